"""Never lost: real processes, real signals."""

import json
import random
import resource
import signal
import stat
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.office import LONG, PUT, on_puts, slip, wait_until

pytestmark = pytest.mark.both_ledgers


@pytest.mark.parametrize("seed", range(10 if LONG else 1))
@pytest.mark.parametrize("honours_id", [True, False])
def test_kill_9_at_random_moments_loses_and_repeats_nothing(sftp_office, tenant, honours_id, seed):
    office, chance = sftp_office, random.Random(f"{seed} {honours_id}")
    tenant.honours_id, tenant.latency = honours_id, 0.01
    office.source["after"] = "delete"
    office.workday["timeout"] = "2s"
    office.drop_slips(1000, size=8000)
    stored = office.state / "store/0"

    def progress():
        """Moves during the download, the uploads and the tidying alike."""
        fetched = 16 * len(list(stored.glob("*")))
        return fetched + len(tenant.documents) + 1000 - len(list(office.inbox.glob("HR*")))

    kills = 0
    while any(office.inbox.iterdir()):
        goal = progress() + chance.randrange(100 if LONG else 500)
        with office.start("run") as process:
            wait_until(lambda: process.poll() is not None or progress() >= goal)  # noqa: B023
            with suppress(subprocess.TimeoutExpired):
                process.wait(chance.random() / 20)
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL), office.log[-2000:]
        kills += process.returncode != 0
    office.run()

    assert kills >= 3
    office.assert_each_arrived_once()
    assert all(event["balanced"] for event in office("events", "--json").records)
    assert {each["outcome"] for each in office.documents()} == {"delivered"}


def test_the_next_run_closes_a_killed_event_and_repeats_its_warnings(office, tenant):
    office.drop("A.pdf", b"")
    office.drop_slips(30)
    tenant.mishap = on_puts("hang", lambda nth: nth == 25)
    with office.start("run") as process:
        wait_until(lambda: len(tenant.documents) == 30)
        process.kill()

    resumed = office.run()

    old, new = office("events", "--json").records
    assert (old["status"], old["balanced"]) == ("failed", True)
    assert old["counts"]["pending"] == new["counts"]["resumed"] == new["counts"]["delivered"] > 0
    assert resumed.status == 3
    assert ["A.pdf is rejected" in line for line in resumed.warnings] == [True]
    office.assert_each_arrived_once()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_uploads_in_flight_and_closes_the_event(office, tenant, number):
    tenant.latency = 0.2
    office.drop_slips(150)
    with office.start("run", "--json") as process:
        wait_until(lambda: tenant.documents)
        process.send_signal(number)
        event = json.loads(process.stdout.read())
    tenant.latency = 0

    assert (process.returncode, event["balanced"]) == (3, True)
    assert event["counts"]["delivered"] == len(tenant.documents) < 150
    assert office.run("--set", "feeds.pay.verify=0").status == 0
    assert not tenant.calls["Get_Worker_Documents"]  # no intent was left in doubt
    office.assert_each_arrived_once()


def test_cron_steps_aside_for_a_running_feed_and_a_person_waits(office, tenant):
    go_on = threading.Event()
    tenant.mishap = on_puts(None, lambda nth: go_on.wait(60))
    office.drop_slips(1)
    with office.start("run") as first:
        wait_until(lambda: tenant.calls[PUT])
        overlapping = office.run()
        with office.start("reprocess", "pay", office.inbox) as person:
            wait_until(lambda: "Waiting for another run" in office.log)
            go_on.set()
            assert "1 duplicate" in person.stdout.read()
        first.communicate()

    assert (overlapping.status, overlapping.out) == (0, "")
    assert "under way" in overlapping.warnings[0]
    office.assert_each_arrived_once()


@pytest.mark.parametrize(("room", "count", "size"), [(600_000, 2, 700_000), (400_000, 300, 0)])
@pytest.mark.sqlite
def test_a_full_disk_is_a_clear_error_and_loses_nothing(office, tenant, room, count, size):
    """A limit on file size stands in for it: first in the store, then in the ledger."""
    office.source["after"] = "delete"
    office.workday["timeout"] = "1s"
    office.run()
    office.drop_slips(count, size=size)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = office.start("run", preexec_fn=limit, stderr=subprocess.PIPE)
    _, log = process.communicate()

    assert process.returncode == 1
    assert "free space" in log
    assert "Traceback" not in log
    assert office.run().status == 0
    office.assert_each_arrived_once()


@pytest.mark.sqlite
def test_state_is_private_and_holds_no_secret(office, tenant):
    office.drop("HR_21001_Pay.pdf", slip(21001))

    result = office.run("--verbose")

    modes = {stat.S_IMODE(path.stat().st_mode) for path in [office.state, *office.state.rglob("*")]}
    assert modes == {0o700, 0o600}
    written = result.err.encode() + (office.state / "ledger.sqlite").read_bytes()
    for secret in (
        tenant.workday["client_secret"],
        tenant.workday["refresh_token"],
        "%PDF",
        "JVBER",
    ):
        assert secret.encode() not in written
