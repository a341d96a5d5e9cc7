"""One feed in the daemon, on a thread of its own, so that no feed can delay another."""

import math
import threading
import time
from dataclasses import replace

import structlog

from inbound.counts import Summary
from inbound.errors import Halted, InboundError, SourceError, Stopped
from inbound.ledger import facts, queries
from inbound.ledger.event import Event
from inbound.model import Status
from inbound.pickup import Pickup
from inbound.pipeline import Order
from inbound.reasons import Outcome
from inbound.schedule import Interval, last_pickup, schedule_of
from inbound.service import alerts
from inbound.service.doorbell import Doorbell
from inbound.service.lookout import Lookout
from inbound.service.unattended import run_and_alert
from inbound.text import duration
from inbound.wiring import Feed, Site

_FIRST_RETRY, _LAST_RETRY = 2.0, 15 * 60.0
_SERVER_RETRY = 60.0  # quick retries with a bad password would lock the account
_WARM_FOR = 60  # how long idle content workers are kept for the next file
_REMATCH_EVERY = 3600
_TICK = 15  # so that a change of the clock, or what a command left pending, is noticed


class Runner(threading.Thread):
    def __init__(self, site: Site, name: str, stop: threading.Event) -> None:
        super().__init__(name=f"feed-{name}", daemon=True)
        self.feed = Feed(site, name, stop)
        self.feed.stays_warm = True
        self._log = structlog.get_logger().bind(feed=name)
        self._wake = threading.Event()
        self._retired = False
        self._active_at = time.time()
        self._event: Event | None = None

        settings, source = self.feed.settings, self.feed.settings.source
        self._is_local = source.kind == "local"
        self._schedule = settings.schedule and schedule_of(settings.schedule, settings.timezone)
        self._lookout = Lookout(source.settle)
        self._doorbell = None
        if source.kind == "local" and not self._schedule:
            self._doorbell = Doorbell(source, self._wake.set)
        self._poll_at = 0.0
        self._retry_at = math.inf
        self._retry_in = 0.0
        self._ran_at = 0.0
        self._source_is_down = False

    def retire(self) -> None:
        """End once the event that is under way, if any, has ended."""
        self._retired = True
        self._wake.set()

    @property
    def is_in_event(self) -> bool:
        return self._event is not None

    def problem(self) -> str | None:
        event = self._event
        still_for = time.time() - max(self._active_at, event.active_at if event else 0)
        if still_for > self.feed.site.config.stuck_after:
            return f"{self.feed.name} has made no progress for {duration(still_for)}"
        return None if self.is_alive() else f"{self.feed.name} has stopped"

    def run(self) -> None:
        with self.feed.site.watching(self.feed.name):
            self._serve()

    def _serve(self) -> None:
        while not self._retired:
            self._wake.clear()
            self._active_at = time.time()
            try:
                due = self._keep_schedule() if self._schedule else self._keep_watch()
            except Stopped:
                break
            except Exception as error:  # the feed must outlive a full disk, and our own faults
                known = isinstance(error, InboundError)
                self._log.critical(str(error) if known else f"inbound has a fault: {error!r}")
                due = self._back_off(_FIRST_RETRY if known else _SERVER_RETRY)
                self._poll_at = due
                self._pause_until(due)
            if time.time() > self._ran_at + _WARM_FOR and not (
                self._doorbell and self._doorbell.rang
            ):
                self.feed.inspector.close()
            patience = min(_TICK, self.feed.site.config.stuck_after / 2)
            if not self._retired:
                self._wake.wait(min(patience, max(0, due - time.time())))
        self.feed.inspector.close()
        if self._doorbell:
            self._doorbell.close()

    def _pause_until(self, moment: float) -> None:
        while not self._retired and (left := moment - time.time()) > 0:
            self._active_at = time.time()
            self._wake.wait(min(left, _TICK))
            self._wake.clear()

    def _keep_schedule(self) -> float:
        """Do what is due, and return when the next thing is."""
        assert self._schedule
        ledger, fact, now = self.feed.ledger, last_pickup(self.feed.name), time.time()
        if (last := facts.recall(ledger, fact)) is None:
            last = 0 if isinstance(self._schedule, Interval) else now
            facts.note(ledger, fact, last)
        due = self._schedule.next_after(last)
        if due <= now:  # however many were missed, this one stands for them all
            self._run(Pickup.of_feed(self.feed))
            if not self.feed.stop.is_set():
                facts.note(ledger, fact, now)
            return now
        if self._is_retry_due():
            self._run(Pickup.of_feed(self.feed) if self._source_is_down else None)
        return min(due, self._retry_at)

    def _keep_watch(self) -> float:
        doorbell, now = self._doorbell, time.time()
        rang = doorbell.rang if doorbell else None
        if rang:
            self.feed.inspector.start()  # while the file settles
        look_at = min(self._lookout.due(rang) or math.inf, self._poll_at)
        is_retry = self._is_retry_due()
        if now < look_at and not is_retry:
            return min(look_at, self._retry_at)
        if is_retry:
            self._lookout.offer_again()
        rematch = self.feed.settings.rematch and now > self._ran_at + _REMATCH_EVERY
        if self._look() or is_retry or (rematch and self._has(Outcome.UNMATCHED)):
            self._run(Pickup.of_feed(self.feed, self._lookout.is_settled))
        elif self._retry_at == math.inf and not self._source_is_down:
            alerts.after_quiet_look(self.feed.site, self.feed.name)
        return now

    def _look(self) -> bool:
        """List the source. Whether there is cause for an event: a ready file, or a change in
        whether the source can be listed at all."""
        source, began, work = self.feed.settings.source, time.time(), time.thread_time()
        written = self._doorbell.answer() if self._doorbell else {}
        try:
            if self._doorbell:
                self._doorbell.follow()
            with Pickup.of_feed(self.feed) as pickup:
                new = pickup.candidates()
        except SourceError:
            self._lookout.see((), {}, began)
            self._poll_at = began + min(source.poll or math.inf, 2 if self._is_local else 300)
            return not self._source_is_down
        self._lookout.see(new, written, time.time())
        # A huge folder is listed less often, so that waiting stays under 1% of a core.
        usual = max(10 if self._is_local else 300, 200 * (time.thread_time() - work))
        self._poll_at = time.time() + (source.poll or usual)
        return self._lookout.offer(source.max_files) or self._source_is_down

    def _is_retry_due(self) -> bool:
        if self._retry_at == math.inf:  # a command or a dead process may have left work
            return self._has(Outcome.PENDING) or bool(
                Event.left_open(self.feed.ledger, self.feed.name)
            )
        return self._retry_at <= time.time()

    def _has(self, outcome: Outcome) -> bool:
        return queries.any_with(self.feed.ledger, self.feed.name, outcome)

    def _run(self, pickup: Pickup | None) -> None:
        def follow(event: Event) -> None:
            self._event = event

        order = replace(
            Order.run(self.feed, wait=True), command="watch", pickup=pickup, watcher=follow
        )
        try:
            summary = run_and_alert(self.feed, order)
        finally:
            self._ran_at, self._event = time.time(), None
        self._source_is_down = bool(summary.notes.get("source_failed"))
        if summary.notes.get("cause") == Halted.__name__:
            self._back_off(_LAST_RETRY)  # time for a person to look
        elif _has_work_left(summary):
            is_server = self._source_is_down and not self._is_local
            self._back_off(_SERVER_RETRY if is_server else _FIRST_RETRY)
        else:
            self._retry_at, self._retry_in = math.inf, 0

    def _back_off(self, least: float) -> float:
        self._retry_in = min(max(least, 2 * self._retry_in), _LAST_RETRY)
        self._retry_at = time.time() + self._retry_in
        return self._retry_at


def _has_work_left(summary: Summary) -> bool:
    unfinished = summary.counts["pending"] or summary.counts["unreadable"]
    cut_off = summary.status is Status.FAILED and summary.counts["waiting"]
    return bool(unfinished or cut_off or {"source_failed", "untidy"} & summary.notes.keys())
