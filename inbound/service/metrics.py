"""`/metrics` for Prometheus, and `/healthz`."""

import selectors
import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import Connection, func, select

from inbound.counts import OUTCOMES
from inbound.errors import InboundError, UsageError
from inbound.ledger.tables import documents, events
from inbound.model import Status
from inbound.reasons import UNSETTLED
from inbound.service.alerts import last_quiet_look
from inbound.wiring import Site

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_TEXT = "text/plain; charset=utf-8"


class _Totals:
    """An event that has ended never changes, so each is added up only once."""

    def __init__(self, place: object) -> None:
        self.place = place
        self.succeeded: defaultdict[str, float] = defaultdict(float)
        self._ended: Counter[tuple[str, str]] = Counter()
        self._seen = 0
        self._running: list[int] = []

    def read(self, db: Connection) -> Counter[tuple[str, str]]:
        """By feed and outcome, with what running events have decided so far."""
        top = db.scalar(select(func.max(events.c.id))) or 0
        unended = select(events).where(events.c.finished.is_(None))
        running = [row for row in db.execute(unended) if row.id <= top]
        ids = [row.id for row in running]
        query = select(
            events.c.feed,
            func.max(events.c.finished).filter(events.c.status != Status.FAILED),
            *(func.sum(events.c.counts[outcome].as_integer()) for outcome in OUTCOMES),
        )
        query = query.where(events.c.id.not_in(ids)).group_by(events.c.feed)
        fresh = events.c.id.between(self._seen + 1, top), events.c.id.in_(self._running)
        for row in [row for which in fresh for row in db.execute(query.where(which))]:
            feed, succeeded, *sums = row
            self.succeeded[feed] = max(self.succeeded[feed], succeeded or 0)
            for outcome, count in zip(OUTCOMES, sums, strict=True):
                self._ended[feed, outcome] += int(count or 0)
        self._seen, self._running = top, ids
        totals = self._ended.copy()
        for event in running:
            totals.update({(event.feed, outcome): event.counts[outcome] for outcome in OUTCOMES})
        return totals


class Metrics:
    """`site` is asked anew at each scrape, since a reload replaces it."""

    def __init__(self, site: Callable[[], Site], problems: Callable[[], list[str]]) -> None:
        self._site, self._problems = site, problems
        self._totals = _Totals(None)
        self._lock = threading.Lock()
        self._registry = registry = prometheus.CollectorRegistry(auto_describe=False)
        self._latency = prometheus.Histogram(
            "inbound_tenant_request_duration_seconds",
            "How long requests to Workday took.",
            buckets=_SECONDS,
            registry=registry,
        )
        self._throttles = prometheus.Counter(
            "inbound_tenant_throttles", "Requests that Workday was too busy for.", registry=registry
        )
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, seconds: float, trouble: str | None) -> None:
        self._latency.observe(seconds)
        if trouble == "Busy":
            self._throttles.inc()

    def collect(self) -> list[Metric]:
        site = self._site()
        with self._lock, site.ledger.read() as db:
            if self._totals.place != site.config.state_dir:
                self._totals = _Totals(site.config.state_dir)
            found = [*self._of_events(site, db), *_of_backlog(site, db)]
        problems = _gauge("problems", "Lines that /healthz reports.")
        problems.add_metric([], len(self._problems()))
        found.append(problems)
        if site.config.workday:
            limit = _gauge("tenant_concurrency_limit", "Requests now allowed in flight.")
            limit.add_metric([], site.tenant().throttle.limit)
            found.append(limit)
        return found

    def _of_events(self, site: Site, db: Connection) -> list[Metric]:
        totals = self._totals.read(db)
        decided = CounterMetricFamily(
            "inbound_documents", "Outcomes that events gave.", labels=("feed", "outcome")
        )
        success = _gauge(
            "last_success_timestamp_seconds", "The last good event or look, or 0.", "feed"
        )
        last = _gauge("last_event_status", "1 for how the last event ended.", "feed", "status")
        ended = select(events.c.status).where(events.c.finished.is_not(None))
        for feed in site.config.feeds:
            for outcome in OUTCOMES:
                decided.add_metric([feed, outcome], totals[feed, outcome])
            looked = last_quiet_look(site, feed)
            success.add_metric([feed], max(self._totals.succeeded[feed], looked))
            latest = ended.where(events.c.feed == feed).order_by(events.c.id.desc()).limit(1)
            ended_as = db.scalar(latest)
            for status in Status:
                if status is not Status.RUNNING:
                    last.add_metric([feed, status.value], status == ended_as)
        return [decided, success, last]

    def answer(self, path: str) -> tuple[int, str, bytes]:
        if path == "/healthz":
            problems = self._problems()
            lines = "".join(f"{line}\n" for line in problems or ["ok"])
            return 503 if problems else 200, _TEXT, lines.encode()
        if path != "/metrics":
            return 404, _TEXT, b"There are /metrics and /healthz.\n"
        try:
            page = prometheus.generate_latest(self._registry)
        except InboundError as error:
            return 503, _TEXT, f"{error}\n".encode()
        return 200, prometheus.CONTENT_TYPE_PLAIN_0_0_4, page

    @contextmanager
    def serve(self, listen: str) -> Iterator[None]:
        host, _, port = listen.rpartition(":")
        try:
            server = _Server(host.strip("[]") or "127.0.0.1", int(port), self)
        except OSError as error:
            raise UsageError(
                f"Cannot listen on {listen}: {error.strerror}. Change `listen`, or stop the "
                "program that has the port."
            ) from None
        ours, theirs = socket.socketpair()
        thread = threading.Thread(target=server.serve_until, args=(theirs,), name="metrics")
        with server, theirs:
            thread.start()
            try:
                yield
            finally:
                ours.close()
                thread.join()


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"inbound_{name}", meaning, labels=labels)


def _of_backlog(site: Site, db: Connection) -> list[Metric]:
    groups = documents.c.feed, documents.c.outcome
    query = select(*groups, func.count(), func.min(documents.c.received))
    rows = db.execute(query.where(documents.c.settled.is_(None)).group_by(*groups))
    found = {(feed, outcome): (count, oldest) for feed, outcome, count, oldest in rows}
    counts = _gauge("unsettled_documents", "Documents not yet settled.", "feed", "outcome")
    ages = _gauge("oldest_unsettled_age_seconds", "The oldest one's age, or 0.", "feed", "outcome")
    now = time.time()
    for feed in site.config.feeds:
        for outcome in UNSETTLED:
            count, oldest = found.get((feed, outcome.value), (0, now))
            counts.add_metric([feed, outcome.value], count)
            ages.add_metric([feed, outcome.value], now - oldest)
    return [counts, ages]


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    timeout = 0

    def __init__(self, host: str, port: int, metrics: Metrics) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.metrics = metrics
        super().__init__((host, port), _Handler)

    def serve_until(self, closed: socket.socket) -> None:
        """`serve_forever` would wake twice a second to see whether it should end."""
        with selectors.DefaultSelector() as selector:
            for each in (self.socket, closed):
                selector.register(each, selectors.EVENT_READ)
            while all(key.fileobj is not closed for key, _ in selector.select()):
                self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        status, content_type, body = self.server.metrics.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would drown the log."""
