"""The daemon, as a real process under real signals."""

import ctypes
import email
import os
import shutil
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller

from inbound.ledger import facts
from inbound.schedule import last_pickup
from tests.office import on_puts, slip, wait_until, workers
from tests.servers.tenant import Worker


@contextmanager
def watching(office):
    with office.start("watch") as process:
        try:
            wait_until(lambda: "Watching." in office.log or process.poll() is not None)
            yield process
        finally:
            process.terminate()
            try:
                status = process.wait(60)
            finally:
                process.kill()
    assert status == 0, office.log[-2000:]
    assert "Traceback" not in office.log
    assert "has a fault" not in office.log


def events(office):
    return [each for each in office("events", "--json").records if each["finished"]]


def arrived(tenant, count):
    wait_until(lambda: len(tenant.documents) >= count, 240)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_write_wakes_the_feed_and_a_slow_writer_is_waited_for(office, tenant):
    office.source |= {"settle": "1.5s", "poll": "1h"}
    with watching(office):
        data = slip(21001)
        with (office.inbox / "HR_21001_Pay.pdf").open("wb", buffering=0) as file:
            for start in range(0, len(data), 200):
                time.sleep(0.1)
                file.write(data[start : start + 200])
        last_write = time.time()
        arrived(tenant, 1)
        assert time.time() - last_write >= 1.5

    assert office.fates() == {"HR_21001_Pay.pdf": "delivered"}
    assert len(events(office)) == 1


def test_a_signal_that_lands_on_another_thread_still_stops_it(office):
    with watching(office) as process:
        threads = set(map(int, os.listdir(f"/proc/{process.pid}/task"))) - {process.pid}
        assert ctypes.CDLL(None).tgkill(process.pid, min(threads), signal.SIGTERM) == 0
        assert process.wait(30) == 0


def test_a_burst_of_ten_thousand_arrives_once_in_a_few_events(office, tenant):
    for worker in workers(10_000)[2000:]:
        tenant.add_worker(worker)
    office.source |= {"settle": "0.5s", "after": "delete"}
    with watching(office):
        office.drop_slips(10_000)
        arrived(tenant, 10_000)
        wait_until(lambda: not os.listdir(office.inbox))

    office.assert_each_arrived_once()
    assert all(each["balanced"] for each in events(office))
    assert len(events(office)) < 20
    assert len(tenant.queries) < 25


def test_the_listing_finds_what_sends_no_events_and_writes_nothing_when_idle(office, tenant):
    """A write through another link to the file reaches no watch on the folder."""
    office.source["poll"] = "0.2s"
    (hidden := office.folder / "elsewhere").write_bytes(b"")
    os.link(hidden, office.inbox / "HR_21001_Pay.pdf")
    with watching(office):
        wait_until(lambda: events(office))
        hidden.write_bytes(slip(21001))
        arrived(tenant, 1)
        time.sleep(1)

    assert all(each["counts"]["retrieved"] for each in events(office))


def test_a_folder_that_is_removed_and_put_back_is_watched_again(office, tenant):
    office.source["poll"] = "1h"
    with watching(office):
        office.drop_slips(1)
        arrived(tenant, 1)
        shutil.rmtree(office.inbox)
        wait_until(lambda: any(each["status"] == "failed" for each in events(office)))
        office.drop_slips(1, first=21002)
        wait_until(
            lambda: len(tenant.documents) == 2 and events(office)[-1]["status"] == "completed"
        )
        office.drop_slips(1, first=21003)
        arrived(tenant, 3)


def test_an_outage_needs_no_person_and_alerts_once_each_way(office, tenant):
    subjects = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            subjects.append(email.message_from_bytes(envelope.content)["subject"])
            return "250 OK"

    mail = Controller(Inbox(), hostname="127.0.0.1", port=free_port())
    mail.start()
    addresses = {"sender": "inbound@example.com", "to": "hr@example.com"}
    office.config["alerts"] = {"email": {"host": "127.0.0.1", "port": mail.port, **addresses}}
    tenant.stop()
    try:
        with watching(office):
            office.drop_slips(20)
            wait_until(lambda: sum(each["status"] == "failed" for each in events(office)) >= 2)
            tenant.start()
            arrived(tenant, 20)
            wait_until(lambda: len(subjects) == 2)
    finally:
        mail.stop()

    office.assert_each_arrived_once()
    assert len(subjects) == 2
    assert subjects[0] != subjects[1]


def test_an_interval_runs_at_once_and_again(sftp_office, tenant):
    sftp_office.feed["schedule"] = "1s"
    sftp_office.drop_slips(1)
    with watching(sftp_office):
        arrived(tenant, 1)
        sftp_office.drop_slips(1, first=21002)
        arrived(tenant, 2)


@pytest.mark.parametrize(("days_down", "pickups"), [(800, 1), (None, 0)])
def test_pickups_that_were_missed_run_once_at_start(office, days_down, pickups):
    office.feed |= {"schedule": "7 3 1 7 *", "timezone": "Europe/Berlin"}
    office.drop_slips(1)
    if days_down:
        with office.ledger() as ledger:
            facts.note(ledger, last_pickup("pay"), time.time() - days_down * 86400)
    for _ in range(2):
        (office.folder / "log").write_text("")
        with watching(office):
            wait_until(lambda: len(events(office)) >= pickups)
            time.sleep(0.5)

    assert len(events(office)) == pickups


def test_a_hanging_feed_delays_no_other_and_fails_the_health_check(office, openssh, tenant):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = openssh.source | {"port": silent.getsockname()[1], "folders": "/", "timeout": "1h"}
        office.config["feeds"]["hung"] = office.feed | {"source": source}
        office.config |= {"listen": str(port := free_port()), "stuck_after": "2s"}

        def health():
            try:
                return urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz").read()
            except urllib.error.HTTPError as error:
                with error:
                    return error.read()

        with watching(office):
            office.drop_slips(1)
            arrived(tenant, 1)
            wait_until(lambda: b"hung has made no progress" in health())
            assert (
                b'outcome="delivered"'
                in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()
            )


def test_feeds_share_one_token_and_one_ceiling(office, tenant):
    tenant.latency, office.workday["concurrency"] = 0.05, 3
    office.source["include"] = "*_2100?_*"
    others = office.source | {"include": "*", "exclude": "*_2100?_*"}
    office.config["feeds"]["rest"] = office.feed | {"source": others}
    office.drop_slips(30)
    with watching(office):
        arrived(tenant, 30)

    assert (tenant.calls["token"], tenant.peak_concurrency <= 3) == (1, True)


def test_commands_work_beside_the_daemon_and_sighup_reloads(office, tenant):
    office.drop("HR_90001_Pay.pdf", slip(90001))
    with watching(office) as process:
        wait_until(lambda: events(office))
        tenant.add_worker(Worker("90001", "New Hire"))
        assert office("retry", 1, "--json").counts["delivered"] == 1
        assert "as files arrive" in office("status").out

        office.path.write_text("feeds = 3")
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: "The old config stays" in office.log)
        office.drop_slips(1)
        arrived(tenant, 2)

        office.feed["deliver"]["category"] = "OTHER"
        office.save()
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: office.log.count("Watching.") == 2)
        office.drop_slips(1, first=21002)
        arrived(tenant, 3)

    assert [stored.category for stored in tenant.documents] == ["PAYSLIP", "PAYSLIP", "OTHER"]


def test_sigterm_finishes_the_upload_in_flight(office, tenant):
    sending = threading.Event()
    tenant.mishap = on_puts(None, lambda nth: sending.set() or time.sleep(2.5))
    office.drop_slips(1)
    with watching(office):
        assert sending.wait(60)

    assert list(office.fates().values()) == ["delivered"]


def test_retention_runs_by_itself_under_cron(office):
    office.config["retention"] = "0s"
    office.drop_slips(1)
    office.drop("bad.pdf", b"x")

    office.run()

    assert len(list((office.state / "store").glob("?/*"))) == 1
