"""Any order of arrivals, corrections, crashes and retries keeps both sums and all four promises."""

import itertools
import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from inbound.demo.samples import payslip
from tests.office import LONG, PUT, Office, on_puts, sha256, workers
from tests.servers.tenant import Tenant, Worker

IDS = st.sampled_from(["21001", "21002", "21003", "30000"])
FILES = st.lists(
    st.tuples(IDS, st.sampled_from("AB"), st.integers(1, 3), st.sampled_from([None, None, 700])),
    min_size=1,
    max_size=5,
)
MISHAPS = st.sampled_from([None, "lose_reply", "lose_request", "gateway_stored", "busy"])


class Promises(RuleBasedStateMachine):
    def __init__(self, folder, honours_id):
        super().__init__()
        self.tenant = Tenant(workers(3), honours_id=honours_id).__enter__()
        self.office = Office(folder, self.tenant)
        self.office.source["after"] = "delete"
        self.office.workday["timeout"] = "0.7s"
        self.owners = {}  # by hash, for whole files
        self.at_source = {}  # by name, as the sender left them
        self.clock = itertools.count(10**9)

    def arrive(self, files):
        """A name that is already there makes a correction, and the same bytes a resend."""
        for worker_id, kind, month, cut in files:
            data = payslip(worker_id, period=f"2026-0{month}")[:cut]
            name = f"HR_{worker_id}_{kind}.pdf"
            os.utime(self.office.drop(name, data), (next(self.clock),) * 2)
            self.at_source[name] = sha256(data)
            if not cut:
                self.owners[sha256(data)] = worker_id

    @rule(files=FILES, mishap=MISHAPS, nth=st.integers(1, 3))
    def run(self, files, mishap, nth):
        self.arrive(files)
        unlucky = self.tenant.calls[PUT] + nth
        self.tenant.mishap = on_puts(mishap, lambda n: n == unlucky)
        assert self.office.run().status in (0, 3)
        self.check()

    @rule(files=FILES, operation=st.sampled_from(["wql", PUT]), stored=st.booleans())
    def crash(self, files, operation, stored):
        def kill(now, _):
            if now == operation:
                process.kill()
                return None if stored else "lose_request"
            return None

        self.arrive(files)
        self.tenant.mishap = kill
        with self.office.start("run") as process:
            process.communicate()
        self.check()

    @rule(hire=st.booleans())
    def retry(self, hire):
        if hire and not self.tenant.calls["hired"]:
            self.tenant.calls["hired"] += 1
            self.tenant.add_worker(Worker("30000", "New Hire"))
        self.office("retry", "--feed", "pay")
        self.check()

    @rule()
    def reprocess_and_prune(self):
        self.office("reprocess", "pay", self.office.inbox)
        self.office("prune", "--set", "retention=0s")
        self.check()

    def check(self):
        self.tenant.mishap = None
        stored = [(each.sha256, each.worker_id) for each in self.tenant.documents]
        landed = dict(stored)
        assert len(stored) == len(landed), "twice"
        assert landed.items() <= self.owners.items(), "wrong worker, or half a file"
        for name, content in self.at_source.items():
            assert (self.office.inbox / name).exists() or content in landed, "lost at the source"
        for each in self.office.documents():
            content = each["sha256"]
            if each["outcome"] in ("delivered", "duplicate"):
                assert content in landed, "counted, yet not there"
            elif each["outcome"] != "dismissed":
                assert each["next_step"]
                assert (self.office.state / "store" / content[0] / content).exists(), "lost"
        for event in self.office("events", "--json").records:
            assert event["balanced"] or event["status"] == "running"

    def teardown(self):
        try:
            assert "pending" not in self.office.run().counts
            self.check()
        finally:
            self.tenant.stop()


@pytest.mark.parametrize("honours_id", [True, False])
def test_the_promises_hold(tmp_path, honours_id):
    folders = (tmp_path / str(number) for number in itertools.count())
    effort = settings(
        max_examples=60 if LONG else 4,
        stateful_step_count=12 if LONG else 6,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Promises(next(folders), honours_id), settings=effort)
