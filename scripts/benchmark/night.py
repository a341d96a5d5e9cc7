"""The night's batch: whole, as a pickup alone, with no delays, in many folders, and throttled."""

from functools import partial

from . import inputs
from .arrivals import files_in
from .bench import CONCURRENCY, ROUND_TRIP, TENANT_LATENCY
from .peers import Downloader, lftp, overlapped, rclone, sftp
from .product import FAILING_LOOKUP, Inbound
from .servers import sftp_server, stand_in
from .table import Table, at_least, seconds

LINK = f"{ROUND_TRIP * 1000:g} ms link"
TENANT = f"stand-in at {TENANT_LATENCY * 1000:g} ms"


def described(batch):
    size = sum(path.stat().st_size for path in files_in(batch.folder))
    return f"{batch.count:,} PDFs, {size / 1e6:.0f} MB"


def night(bench):
    """The night's batch over a slow link to a slow tenant, against lftp and each script."""
    batch = inputs.night(bench)
    with (
        sftp_server(bench, ROUND_TRIP) as link,
        stand_in(bench, batch.count, latency=TENANT_LATENCY) as tenant,
    ):
        peer = Downloader(bench, lftp, link, batch)
        ours, eager, careful, usual = bench.compare(
            {
                "inbound": partial(Inbound(bench, tenant, batch.folder, link).deliver, batch),
                "lftp + eager": partial(overlapped, bench, link, batch, tenant),
                "lftp + careful": partial(peer.deliver, "careful", tenant),
                "lftp + usual": partial(peer.deliver, "usual", tenant),
            }
        ).values()
    table = Table(f"{described(batch)}, {LINK}, {TENANT}.")
    table.time("inbound", ours)
    limit = batch.count * TENANT_LATENCY / CONCURRENCY
    table.cost(f"The limit: files x latency / {CONCURRENCY}", limit, ours.seconds, most=1.15)
    table.speed("lftp and the eager script, overlapped", eager.seconds, ours.seconds)
    table.speed(f"{peer.name} + careful script", careful.seconds, ours.seconds)
    table.speed(f"{peer.name} + usual script", usual.seconds, ours.seconds, least=2.4)
    table.memory("inbound", ours)
    return table


def pickup(bench):
    """The download alone, against lftp, rclone and parallel sftp."""
    batch = inputs.night(bench)
    with sftp_server(bench, ROUND_TRIP) as link, stand_in(bench, 0) as tenant:
        inbound = Inbound(bench, tenant, batch.folder, link, lookup=FAILING_LOOKUP)
        peers = [Downloader(bench, program, link, batch) for program in (lftp, rclone, sftp)]
        times = bench.compare(
            {"inbound": partial(inbound.pick_up, batch)}
            | {peer.name: peer.download for peer in peers}
        )
    table = Table(f"{described(batch)}, {LINK}. The peers do not sync what they write.")
    table.time("inbound, into its synced store, on one connection", ours := times["inbound"])
    for peer in peers:
        least = 2 if peer.program is lftp else None
        table.speed(peer.name, times[peer.name].seconds, ours.seconds, least)
    return table


def no_delay(bench):
    """The night's batch where only the processor limits, against the careful script."""
    batch = inputs.night(bench)
    with sftp_server(bench) as link, stand_in(bench, batch.count) as tenant:
        peers = [Downloader(bench, program, link, batch) for program in (rclone, lftp)]
        times = bench.compare(
            {"inbound": partial(Inbound(bench, tenant, batch.folder, link).deliver, batch)}
            | {
                f"{peer.name} + careful script": partial(peer.deliver, "careful", tenant)
                for peer in peers
            }
        )
    table = Table(f"{described(batch)}, no delays.")
    table.time("inbound", ours := times.pop("inbound"))
    for name, timing in times.items():
        table.cost(name, timing.seconds, ours.seconds, most=1.5)
    table.memory("inbound", ours)
    return table


def folders(bench):
    """The night's batch in folders of four files, against one flat folder."""
    flat, nested = inputs.night(bench), inputs.night(bench, per_folder=4)
    table = Table(f"{described(flat)}, {LINK}, {TENANT}.")
    with (
        sftp_server(bench, ROUND_TRIP) as link,
        stand_in(bench, flat.count, latency=TENANT_LATENCY) as tenant,
        stand_in(bench, 0) as refusing,
    ):
        for what, work, settings in (
            ("Whole run", Inbound.deliver, {"tenant": tenant}),
            ("Pickup alone", Inbound.pick_up, {"tenant": refusing, "lookup": FAILING_LOOKUP}),
        ):
            make = partial(Inbound, bench, link=link, source={"recursive": True}, **settings)
            many, one = bench.compare(
                {
                    f"{what}, {name}": partial(work, make(folder=batch.folder, name=name), batch)
                    for name, batch in {"nested": nested, "flat": flat}.items()
                }
            ).values()
            table.time(f"{what}, {len(list(nested.folder.iterdir())):,} folders", many)
            table.cost(f"{what}, one folder", one.seconds, many.seconds, most=1.3)
    return table


def throttle(bench):
    """A tenant that takes 4 requests at once and refuses the rest."""
    capacity = 4
    batch = inputs.night(bench, files=600)
    with stand_in(bench, batch.count, latency=TENANT_LATENCY, capacity=capacity) as tenant:
        inbound = Inbound(bench, tenant, batch.folder)
        ours = bench.median("inbound", partial(inbound.deliver, batch))
        refused = tenant.ask("calls")["Put_Worker_Document"] - batch.count
    table = Table(f"{described(batch)} in a local folder, {TENANT}, with room for {capacity}.")
    table.time("inbound", ours)
    limit = batch.count * TENANT_LATENCY / capacity
    share = 100 * limit / ours.seconds
    what = f"The limit: files x latency / {capacity}"
    table.add(what, seconds(limit), f"inbound reaches {share:.0f}%", at_least(share, 80, "%"))
    table.add("Uploads refused as busy, in the last run", f"{refused:,}")
    return table
