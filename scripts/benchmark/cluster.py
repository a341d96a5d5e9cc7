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
from .failure import require
from .product import Inbound, records
from .servers import stand_in
from .table import Table, seconds
from .timing import Timing
from .watch import running

FEEDS, PER_FEED = 24, 100
TENANTS = (0.1, 16), (0.25, 200)  # latency, and the ceiling
PATIENCE = 600


def with_feeds(inbound, batch, ceiling, database_url):
    config = tomllib.loads(inbound.config.read_text())
    feed = next(iter(config["feeds"].values()))
    config["feeds"] = {
        folder.name: feed | {"source": feed["source"] | {"folders": str(folder)}}
        for folder in sorted(batch.folder.iterdir())
    }
    config["workday"]["concurrency"] = ceiling
    inbound.config.write_text(
        tomli_w.dumps(config | ({"database_url": database_url} if database_url else {}))
    )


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
        while tenant.ask("calls").get("Put_Worker_Document", 0) < batch.count:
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
    batch = inputs.small(bench, FEEDS * (per_feed := bench.scaled(PER_FEED)), per_feed)
    table = Table(f"{FEEDS} feeds of {per_feed} small PDFs in local folders, start-up included.")
    kinds = {"one daemon on SQLite": 0, "1 worker": 1, "2 workers": 2, "4 workers": 4}
    with Postgres(durable=True) as postgres:
        for latency, ceiling in TENANTS:
            with stand_in(bench, batch.count, latency=latency, capacity=ceiling) as tenant:
                work = partial(deliver, bench, tenant, batch, ceiling, postgres)
                times = bench.compare({name: partial(work, n) for name, n in kinds.items()})
            for name, timing in times.items():
                what = f"Stand-in at {latency * 1000:g} ms, {ceiling} at once: {name}"
                table.add(
                    what, seconds(timing.seconds), f"{batch.count / timing.seconds:.0f} a second"
                )
    return table
