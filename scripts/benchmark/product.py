"""The real `inbound` command, with a config of its own. Durability and the guard stay on."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import tomli_w

from .arrivals import check_store, check_tenant
from .bench import CONCURRENCY
from .failure import require
from .timing import timed

PROGRAM = Path(sys.executable).with_name("inbound")
# The stand-in refuses this at once, and the download goes on without a lookup.
FAILING_LOOKUP = {"kind": "wql", "data_source": "noSuchDataSource"}


class Inbound:
    """Takes files from `folder`, over `link` if there is one. `feed` overrides the feed's keys."""

    def __init__(self, bench, tenant, folder, link=None, *, name="inbound", source=(), **feed):
        self.tenant, self.link = tenant, link
        self.home = bench.empty(name)
        self.config = self.home / "inbound.toml"
        self.state = self.home / "inbound.state"
        reach = link.source if link else {"kind": "local"}
        defaults = {
            "pattern": "{unit}_{id}_{type}.pdf",
            "source": reach | {"folders": [str(folder)], "settle": "0s"} | dict(source),
            "lookup": {"kind": "wql"},
            "deliver": {"kind": "worker_document", "category": "PAYSLIP"},
        }
        if not tenant.keeps_bytes:
            defaults["verify"] = 0
        workday = tenant.workday | {"concurrency": CONCURRENCY}
        self.config.write_text(
            tomli_w.dumps({"workday": workday, "feeds": {"pay": defaults | feed}})
        )

    def command(self, *arguments):
        wrap = shlex.split(os.environ.get("BENCH_WRAP", ""))
        return [*wrap, PROGRAM, "--config", self.config, *arguments]

    def __call__(self, *arguments, status=0, **options):
        if os.environ.get("BENCH_WRAP"):
            status = None  # a profiler exits with a status of its own
        return timed(self.command(*arguments), status=status, memory=True, **options)

    def forget(self):
        """Make the next run the first, here and at the tenant."""
        if self.state.exists():
            shutil.rmtree(self.state)
        self.tenant.reset()

    def first_run(self, count):
        """A run that delivers `count` documents, each confirmed by its text."""
        self.forget()
        timing = self("run", "--json")
        event = event_of(timing)
        require(event["confirmed"] == count, f"The guard did not confirm all {count}: {event}")
        return timing

    def deliver(self, batch):
        timing = self.first_run(batch.count)
        check_tenant(self.tenant, batch.receipts)
        return timing

    def pick_up(self, batch):
        """With FAILING_LOOKUP: a run that only fills the store."""
        self.forget()
        before = self.link.sign_ins()
        timing = self("run", "--json", status=1)
        connections = self.link.sign_ins() - before
        require(connections == 1, f"The pickup took {connections} connections")
        check_store(self.state / "store", batch.receipts)
        check_tenant(self.tenant, [])
        return timing


def records(timing):
    """The JSON lines that a command printed. A profiler may print lines of its own."""
    return [json.loads(line) for line in timing.out.splitlines() if line.startswith("{")]


def event_of(timing):
    events = records(timing)
    require(len(events) == 1 and events[0]["balanced"], f"Not one balanced event: {timing.out}")
    return events[0]
