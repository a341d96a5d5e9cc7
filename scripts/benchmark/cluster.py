"""Many feeds and a slow tenant: one daemon on SQLite, and 1, 2 and 4 workers on PostgreSQL."""

import os
import time
import tomllib
from contextlib import ExitStack
from functools import partial

import tomli_w

from tests.servers.postgresql import Postgres, programs

from . import inputs
from .arrivals import check_tenant
from .bench import CONCURRENCY
from .failure import require
from .product import Inbound, records
from .servers import stand_in
from .table import Table, seconds
from .timing import Timing
from .watch import running

FEEDS = 24
# Latency, the ceiling and files for each feed: first the tenant is the limit, then waiting for it.
TENANTS = (0.1, 16, 100), (2, 128, 5)
PATIENCE = 600


def with_feeds(inbound, batch, ceiling=CONCURRENCY, database_url=None):
    config = tomllib.loads(inbound.config.read_text())
    feed = next(iter(config["feeds"].values()))
    if ceiling > CONCURRENCY:  # WQL queries take turns, so they would be the limit here
        rows = "".join(f"{inputs.worker_id(number)}\n" for number in range(batch.count))
        (inbound.home / "roster.csv").write_text(f"employeeID\n{rows}")
        feed["lookup"] = {"kind": "roster", "path": "roster.csv"}
    config["feeds"] = {
        folder.name: feed | {"source": feed["source"] | {"folders": str(folder)}}
        for folder in sorted(batch.folder.iterdir())
    }
    config["workday"]["concurrency"] = ceiling
    inbound.config.write_text(
        tomli_w.dumps(config | ({"database_url": database_url} if database_url else {}))
    )


def has_all(tenant, count):
    """The calls first, since listing the documents costs the stand-in time."""
    has_begun_all = tenant.ask("calls").get("Put_Worker_Document", 0) >= count
    return has_begun_all and len(list(tenant.documents())) >= count


def deliver(bench, tenant, batch, ceiling, postgres, workers):
    """From starting the processes until the tenant has every file."""
    inbound = Inbound(bench, tenant, batch.folder)
    with_feeds(inbound, batch, ceiling, workers and postgres.new_database())
    inbound.forget()
    os.sync()
    started = time.perf_counter()
    with ExitStack() as stack:
        options = ["--cluster"] if workers else []
        processes = [stack.enter_context(running(inbound, *options)) for _ in range(workers or 1)]
        while not has_all(tenant, batch.count):
            is_alive = all(process.poll() is None for process in processes)
            require(is_alive and time.perf_counter() < started + PATIENCE, "Not all arrived")
            time.sleep(0.05)
        timing = Timing(time.perf_counter() - started)
    check_tenant(tenant, batch.receipts)
    require(all(each["balanced"] for each in records(inbound("events", "--json"))), "Unbalanced")
    return timing


def cluster(bench):
    """24 feeds against slow tenants, with 1, 2 and 4 workers."""
    require(programs(), "This case needs the package postgresql")
    table = Table(f"{FEEDS} feeds of small PDFs in local folders, start-up included.")
    kinds = {"one daemon on SQLite": 0, "1 worker": 1, "2 workers": 2, "4 workers": 4}
    with Postgres(durable=True) as postgres:
        for latency, ceiling, files in TENANTS:
            batch = inputs.small(bench, FEEDS * bench.scaled(files), bench.scaled(files))
            with stand_in(bench, batch.count, latency=latency, capacity=ceiling) as tenant:
                work = partial(deliver, bench, tenant, batch, ceiling, postgres)
                times = bench.compare({name: partial(work, n) for name, n in kinds.items()})
            for name, timing in times.items():
                what = f"{batch.count:,} files, {latency:g} s, {ceiling} at once: {name}"
                table.add(
                    what, seconds(timing.seconds), f"{batch.count / timing.seconds:.1f} a second"
                )
    return table
