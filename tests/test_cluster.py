"""Several hosts: real processes, real signals and a real PostgreSQL."""

import signal
import threading
import time
import urllib.request
from collections import Counter
from itertools import batched, pairwise

import pytest

from inbound.ledger import facts
from inbound.schedule import last_pickup
from tests.hosts import add_feeds, drop_for, hosts
from tests.office import FIRST_ID, PUT, on_puts, wait_until, workers
from tests.servers.postgresql import Postgres
from tests.servers.sshd import free_port

pytestmark = pytest.mark.postgresql


def count(office, rows):
    return office.sql(f"SELECT count(*) FROM {rows}")[0][0]


def wait_until_settled(office, documents, seconds=60):
    def is_settled():
        time.sleep(0.3)
        decided = count(office, "documents WHERE outcome != 'pending'")
        return decided >= documents and not count(office, "events WHERE finished IS NULL")

    wait_until(is_settled, seconds)


def sending(office):
    """The processes that have an upload's intent open."""
    rows = office.sql(
        "SELECT DISTINCT sender FROM events JOIN deliveries ON event_id = events.id "
        "WHERE finished IS NULL AND NOT confirmed"
    )
    return {int(sender.split()[1]) for (sender,) in rows if sender}


@pytest.fixture
def own_postgres(office, postgres):
    """One that the test may stop."""
    with Postgres() as server:
        office.config["database_url"] = server.new_database()
        yield server


@pytest.mark.parametrize(("honours_id", "files"), [(True, 6000), (False, 1500)])
def test_a_kill_a_freeze_and_a_database_restart_lose_and_repeat_nothing(
    office, tenant, own_postgres, honours_id, files
):
    for worker in workers(files)[2000:]:
        tenant.add_worker(worker)
    tenant.honours_id, tenant.latency = honours_id, 0.03
    office.workday["timeout"] = "5s"
    office.source["after"] = "delete"
    office.config["cluster"] = {"takeover_after": "6s", "feeds_at_once": 2}
    shares = batched(range(FIRST_ID, FIRST_ID + files), files // 30, strict=True)
    drops = list(zip(add_feeds(office, 30), shares, strict=True))
    for feed, numbers in drops[:24]:
        drop_for(office, feed, numbers)

    with hosts(office, 3) as (killed, frozen, _):
        wait_until(lambda: len(tenant.documents) > files / 20 and killed.pid in sending(office))
        killed.kill()
        killed.wait()
        wait_until(lambda: frozen.pid in sending(office))
        frozen.send_signal(signal.SIGSTOP)
        its_events = f"events WHERE finished IS NOT NULL AND sender LIKE '% {frozen.pid}'"
        wait_until(lambda: time.sleep(0.1) or count(office, its_events), 120)
        for feed, numbers in drops[24:]:  # only now, as the takeover may come last in the queue
            drop_for(office, feed, numbers)
        frozen.send_signal(signal.SIGCONT)
        wait_until(lambda: sending(office))
        own_postgres.crash()
        assert len(tenant.documents) < files, "the run was over before the last mishap"
        own_postgres.start()
        wait_until_settled(office, files, 300)

    stored = Counter((each.sha256, each.worker_id) for each in tenant.documents)
    assert set(stored.values()) == {1}
    assert stored.keys() <= office.dropped.items()
    documents = office.documents()
    assert {each["sha256"] for each in documents} == office.dropped.keys()
    for each in documents:
        if each["outcome"] in ("delivered", "duplicate"):
            assert (each["sha256"], each["worker_id"]) in stored
        else:
            assert (each["reason"], honours_id) == ("upload_unknown", False)
            assert (office.state / "store" / each["sha256"][0] / each["sha256"]).exists()
    events = office("events", "--json").records
    assert all(event["balanced"] for event in events)
    assert sum(event["status"] == "failed" for event in events) >= 3


@pytest.mark.parametrize("honours_id", [True, False])
def test_a_frozen_hosts_upload_is_sent_again_only_where_a_repeat_is_refused(
    office, tenant, honours_id
):
    tenant.honours_id = honours_id
    office.workday["timeout"] = "3s"
    office.config["cluster"] = {"takeover_after": "2s"}
    office.drop_slips(1)
    office.run()
    office.drop_slips(1, first=21002)
    is_frozen, wakes = threading.Event(), threading.Event()

    def freeze(nth):
        """To all others, a request that is held up here is one that has not been sent yet."""
        if nth == 2:
            sleeper.send_signal(signal.SIGSTOP)
            is_frozen.set()
            wakes.wait(60)

    tenant.mishap = on_puts(None, freeze)
    with office.start("run") as sleeper:
        try:
            assert is_frozen.wait(60)
            taken_over = office.run("--wait")
        finally:
            wakes.set()
            wait_until(lambda: not tenant.in_flight)
            sleeper.send_signal(signal.SIGCONT)

    assert sleeper.returncode == 1
    assert taken_over.counts.get("delivered" if honours_id else "held") == 1
    assert tenant.calls[PUT] == (3 if honours_id else 2)
    if not honours_id:
        assert "may be frozen" in office.documents("--attention")[0]["detail"]
        assert office("retry", 2, "--json").counts["delivered"] == 1
    office.assert_each_arrived_once()
    assert all(event["balanced"] for event in office("events", "--json").records)


def test_a_host_that_lost_the_database_stops_sending_and_says_so(office, tenant, own_postgres):
    tenant.honours_id, tenant.latency = False, 0.1
    office.workday |= {"concurrency": 4, "timeout": "2s"}
    office.config["listen"] = str(port := free_port())
    office.drop_slips(80)

    def health():
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        with opener.open(f"http://127.0.0.1:{port}/healthz") as reply:
            return reply.status

    with hosts(office, 1):
        wait_until(lambda: len(tenant.documents) >= 12)
        own_postgres.crash()
        begun = tenant.calls[PUT]
        wait_until(lambda: health() == 503)
        assert tenant.calls[PUT] <= begun + 4
        own_postgres.start()
        wait_until_settled(office, 80)
        wait_until(lambda: health() == 200)
        wait_until(lambda: "as files arrive" in office("status").out)

    office.assert_each_arrived_once()  # none is held, as the host said that it had stopped


def test_a_pickup_fires_once_however_many_hosts_run(office):
    missed, often = add_feeds(office, 2)
    office.config["feeds"][missed]["schedule"] = "7 3 1 7 *"
    office.config["feeds"][often]["schedule"] = "1s"
    with office.ledger() as ledger:
        facts.note(ledger, last_pickup(missed), time.time() - 800 * 86400)

    with hosts(office, 3):
        wait_until(lambda: time.sleep(0.2) or count(office, f"events WHERE feed = '{often}'") > 3)

    assert count(office, f"events WHERE feed = '{missed}'") == 1
    starts = office.sql(f"SELECT started FROM events WHERE feed = '{often}' ORDER BY id")
    assert all(later - earlier > 0.5 for (earlier,), (later,) in pairwise(starts))


def test_writes_wake_the_feeds_and_the_ceiling_holds_across_hosts(office, tenant):
    tenant.latency = 0.05
    office.workday["concurrency"] = 3
    office.source["poll"] = "1h"
    office.config["cluster"] = {"feeds_at_once": 1}
    feeds = add_feeds(office, 3)

    with hosts(office, 3):
        wait_until(lambda: count(office, "facts WHERE name LIKE 'agenda%'") == 3)
        assert not count(office, "events")
        for place, feed in enumerate(feeds):
            drop_for(office, feed, range(FIRST_ID + place, FIRST_ID + 180, 3))
        wait_until(lambda: len(sending(office)) > 1)
        wait_until_settled(office, 180)

    assert tenant.peak_concurrency == 3
    office.assert_each_arrived_once()


def test_files_settle_between_jobs_and_a_stop_strands_none(office, tenant):
    office.source |= {"settle": "1.5s", "poll": "1h"}
    growing = office.drop("HR_21002_Pay.pdf", b"%PDF-")
    with hosts(office, 1):
        office.drop_slips(1)
        # It never stops changing, so the event itself has to wait, and is stopped as it does.
        while not count(office, "events"):
            with growing.open("ab") as file:
                file.write(b" ")
            time.sleep(0.1)
    assert not tenant.documents
    growing.unlink()

    with hosts(office, 1):
        wait_until_settled(office, 1)
        dropped = time.time()
        office.drop_slips(1, first=21003)
        wait_until_settled(office, 2)

    assert office.sql("SELECT max(started) FROM events")[0][0] >= dropped + 1.5
    office.assert_each_arrived_once()


def test_an_outage_is_retried_and_a_host_takes_only_its_own_feeds(office, tenant):
    ours, theirs = add_feeds(office, 2)
    office.config["feeds"][ours]["source"]["max_files"] = 2
    drop_for(office, theirs, [21100])
    office.dropped.clear()
    drop_for(office, ours, range(21001, 21006))
    tenant.maintenance = "page"

    with hosts(office, 1, ours) as (host,):
        wait_until(lambda: count(office, "events WHERE status = 'failed'"))
        tenant.maintenance = False
        wait_until_settled(office, 5)
        office.assert_each_arrived_once()

        office.config["feeds"][ours]["deliver"] = office.feed["deliver"] | {"category": "OTHER"}
        office.save()
        host.send_signal(signal.SIGHUP)
        wait_until(lambda: office.log.count("Watching.") == 2)
        time.sleep(1)  # for the old config's last job
        drop_for(office, ours, [21006])
        wait_until_settled(office, 6)

    assert [each.category for each in tenant.documents] == ["PAYSLIP"] * 5 + ["OTHER"]
