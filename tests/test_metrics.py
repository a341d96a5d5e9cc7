"""What Prometheus and a health check see."""

import socket
from contextlib import contextmanager

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from inbound.errors import UsageError
from inbound.ledger.event import Event
from inbound.ledger.locks import Held
from inbound.pipeline import Order, run_event
from inbound.service import alerts
from inbound.service.metrics import Metrics
from inbound.settings.load import load
from inbound.wiring import Feed
from tests.office import slip
from tests.test_alerts import free_port, site_of

pytestmark = pytest.mark.both_ledgers


@contextmanager
def serving(office, problems=()):
    with site_of(office) as site:
        metrics, listen = Metrics(lambda: site, lambda: list(problems)), f"127.0.0.1:{free_port()}"
        with metrics.serve(listen):
            yield site, metrics, f"http://{listen}"


def scrape(url):
    page = httpx2.get(f"{url}/metrics").raise_for_status().text
    return {
        " ".join([sample.name.removeprefix("inbound_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def test_metrics_follow_the_ledger(office):
    office.workday["attempts"] = 1
    with serving(office) as (site, _, url):
        assert scrape(url)["last_success_timestamp_seconds pay"] == 0
        office.drop_slips(3)
        office.drop("notes.pdf", slip(21009))
        office.run()
        first = scrape(url)
        office.drop_slips(2, first=21010)
        office.tenant.stop()
        office.run()
        failing = scrape(url)
        office.tenant.start()
        office.run()
        last = scrape(url)
        alerts.after_quiet_look(site, "pay")
        quiet = scrape(url)

    def seen(name):
        return [each[name] for each in (first, failing, last)]

    assert seen("documents_total pay delivered") == [3, 3, 5]
    assert seen("unsettled_documents pay rejected") == [1, 1, 1]
    assert seen("unsettled_documents pay pending") == [0, 2, 0]
    assert seen("last_event_status pay failed") == [0, 1, 0]
    success = "last_success_timestamp_seconds pay"
    assert 0 < first[success] == failing[success] < last[success] < quiet[success]
    age = "oldest_unsettled_age_seconds pay rejected"
    assert 0 < first[age] < last[age]


def test_an_event_that_ends_after_a_later_one_is_counted_once(office):
    with serving(office) as (site, _, url):
        slow = Event.open(site.ledger, "pay", "run", Held())
        with slow.batch() as batch:
            batch.tally["delivered"] += 2
        Event.open(site.ledger, "pay", "run", Held()).close()
        assert scrape(url)["documents_total pay delivered"] == 2
        with slow.batch() as batch:
            batch.tally["delivered"] += 1
            batch.db.exec_driver_sql("UPDATE events SET finished = started")
        assert [scrape(url)["documents_total pay delivered"] for _ in range(2)] == [3, 3]


def test_requests_and_throttles_are_counted(office):
    office.drop_slips(4)
    with serving(office) as (site, metrics, url):
        site.tenant().on_request = metrics.observe
        feed = Feed(site, "pay")
        run_event(feed, Order.run(feed, wait=False))
        metrics.observe(0.1, "Busy")
        metrics.observe(0.1, "NoAnswer")
        site.tenant().throttle.strained()
        seen = scrape(url)
    assert seen["tenant_request_duration_seconds_count"] >= 4 + 1 + 2
    assert (seen["tenant_throttles_total"], seen["tenant_concurrency_limit"]) == (1, 9)


def test_health_fails_with_its_reasons_and_the_port_is_given_back(office):
    problems = []
    with serving(office, problems) as (_, _, url):
        assert httpx2.get(f"{url}/healthz").status_code == 200
        problems.append("pay is stuck")
        reply = httpx2.get(f"{url}/healthz")
        assert (reply.status_code, reply.text) == (503, "pay is stuck\n")
        assert scrape(url)["problems"] == 1
        assert httpx2.get(url).status_code == 404
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(url)


def test_a_taken_port_is_a_usage_error(office):
    with socket.create_server(("127.0.0.1", 0)) as taken, site_of(office) as site:
        server = Metrics(lambda: site, list).serve(f"127.0.0.1:{taken.getsockname()[1]}")
        with pytest.raises(UsageError, match="Change `listen`"), server:
            pass


def test_listen_is_loopback_unless_a_host_is_named(office):
    def listen(value):
        office.config["listen"] = value
        office.save()
        return load(office.path).listen

    assert {listen(value) for value in (9464, "9464", ":9464")} == {"127.0.0.1:9464"}
    assert [listen("0.0.0.0:80"), listen("[::1]:80")] == ["0.0.0.0:80", "[::1]:80"]
    for value in (0, 70000, "localhost", "http://localhost:80", True):
        with pytest.raises(UsageError, match="listen: write a port"):
            listen(value)
