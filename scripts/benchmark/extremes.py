"""The very large and the very small: one huge file, many files, and nothing to do."""

from functools import partial

from . import inputs
from .arrivals import check_copies, check_same, check_tenant
from .failure import need, require
from .peers import sftp_batch
from .product import FAILING_LOOKUP, Inbound, event_of, records
from .servers import sftp_server, stand_in
from .table import Table, at_least, at_most, seconds


def big_file(bench):
    """One 1 GB file, against sftp, and the memory that it takes."""
    need("sftp")
    megabytes = bench.scaled(1_000)
    batch = inputs.big(bench, megabytes)
    with sftp_server(bench) as link, stand_in(bench, 1) as tenant:
        make = partial(Inbound, bench, tenant, batch.folder, link)
        make = partial(make, source={"max_size": f"{megabytes + 1}MB"})
        picker = make(lookup=FAILING_LOOKUP, name="pickup")
        copier = make(deliver={"kind": "folder", "path": str(bench.work / "copies")})

        def into_copies(contender):
            copies = bench.empty("copies")
            timing = contender(copies)
            check_copies(copies, batch.receipts)
            return timing

        def get(copies, *flags):
            return sftp_batch(link, [f'get "{batch.folder}/"* "{copies}"'], "-B", 261_120, *flags)

        ours, whole, plain, synced = bench.compare(
            {
                "inbound, pickup": partial(picker.pick_up, batch),
                "inbound, to a folder": partial(into_copies, lambda _: copier.first_run(1)),
                "sftp": partial(into_copies, get),
                "sftp -f": partial(into_copies, lambda copies: get(copies, "-f")),
            }
        ).values()
    table = Table(f"One PDF of {megabytes:,} MB, no delays. Workday takes none so large.")
    table.time("inbound, into its synced store", ours)
    for name, timing, least in (("sftp", plain, 70), ("sftp -f, which syncs", synced, None)):
        share = 100 * timing.seconds / ours.seconds
        goal = least and at_least(share, least, "%")
        table.add(name, seconds(timing.seconds), f"inbound reaches {share:.0f}%", goal)
    table.memory("Pickup", ours, most=150)
    table.time("inbound, checked and delivered to a folder", whole)
    table.memory("Whole run", whole, most=150)
    return table


def idle_run(inbound):
    timing = inbound("run", "--json")
    counts = event_of(timing)["counts"]
    require(not counts["retrieved"], f"Nothing was new, and yet: {counts}")
    check_tenant(inbound.tenant, [])
    return timing


def with_nothing_to_do(bench, tenant, link=None):
    """An empty source, and a ledger that exists already, as it does under cron."""
    inbound = Inbound(bench, tenant, bench.empty("nothing"), link, name="empty")
    idle_run(inbound)
    return inbound


def known(bench):
    """Nothing new among 100,000 known files, against the bare listing."""
    need("sftp")
    batch = inputs.small(bench, bench.scaled(100_000))
    with sftp_server(bench) as link, stand_in(bench, 1) as tenant:

        def listing():
            timing = sftp_batch(link, [f'cd "{batch.folder}"', "ls -lf"])  # -f: unsorted
            require(timing.out.count(".pdf\n") == batch.count, "sftp did not list every file")
            return timing

        inbound = Inbound(bench, tenant, batch.folder, link)
        baseline = inbound("baseline", "pay")
        ours, bare, start = bench.compare(
            {
                "inbound": partial(idle_run, inbound),
                "sftp ls -l": listing,
                "start-up": partial(idle_run, with_nothing_to_do(bench, tenant, link)),
            }
        ).values()
    table = Table(f"{batch.count:,} known files in one SFTP folder, no delays.")
    table.time("inbound run", ours)
    table.time("Start-up: inbound run on an empty folder", start)
    ratio = (ours.seconds - start.seconds) / bare.seconds
    said = f"inbound takes {ratio:.2f}x, plus start-up"
    table.add("sftp ls -l", seconds(bare.seconds), said, at_most(ratio, 2, "x"))
    table.memory("inbound run", ours)
    table.time("inbound baseline, once", baseline)
    return table


def start_up(bench):
    """--help, and a cron run that finds nothing."""
    with sftp_server(bench) as link, stand_in(bench, 1) as tenant:
        inbound = with_nothing_to_do(bench, tenant, link)

        def usage():
            timing = inbound("--help")
            require("Usage: inbound" in timing.out, f"--help printed: {timing.out}")
            return timing

        helped, ran = bench.compare({"--help": usage, "run": partial(idle_run, inbound)}).values()
    table = Table("An empty SFTP folder, no delays.")
    table.time("inbound --help", helped, most=0.2)
    table.time("inbound run", ran, most=1)
    return table


def scale(bench, sizes=(7_500, 75_000)):
    """7,500 and 75,000 small documents in one event, then questions to that ledger."""
    table = Table("Small PDFs in a local folder, one for each worker, in one event. No delays.")
    costs = []
    for count in map(bench.scaled, sizes):
        batch = inputs.small(bench, count)
        with stand_in(bench, count) as tenant:
            inbound = Inbound(bench, tenant, batch.folder)
            timing = bench.median(f"{count:,}", partial(inbound.deliver, batch))
        costs.append(timing.seconds / count)
        table.add(f"{count:,} documents", seconds(timing.seconds), f"{costs[-1] * 1e3:.2f} ms each")
        table.memory(f"{count:,} documents", timing, most=500)
    spread = max(costs) / min(costs)
    what = "Time for each document, slowest over quickest"
    table.add(what, "", f"{spread:.2f}x", at_most(spread, 1.3, "x"))
    for name, timing in bench.compare(_questions(inbound, batch), runs=3).items():
        table.time(f"{name}, on {count:,} documents", timing, most=1)
    return table


def scale_750k(bench):
    """The same as scale, up to 750,000 documents."""
    return scale(bench, (7_500, 75_000, 750_000))


def _questions(inbound, batch):
    receipt = batch.receipts[batch.count // 2]

    def summary(command):
        timing = inbound(command)
        require(f"{batch.count:,}" in timing.out, f"{command} lacks the count: {timing.out[:999]}")
        return timing

    def documents():
        timing = inbound("documents", "--json", "--worker", receipt.split()[1])
        found = (f"{each['sha256']} {each['worker_id']}" for each in records(timing))
        check_same("documents --worker", [receipt], found)
        return timing

    return {
        "status": partial(summary, "status"),
        "show": partial(summary, "show"),
        "documents --worker": documents,
    }
