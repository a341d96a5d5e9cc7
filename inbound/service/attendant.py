"""Does what is due for one feed, in the daemon and in a cluster alike."""

import time
from dataclasses import dataclass, replace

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
from inbound.service.lookout import Glance, Lookout
from inbound.service.unattended import run_and_alert
from inbound.text import duration
from inbound.wiring import Feed

NEVER = 1e18  # as JSON has no infinity
_FIRST_RETRY, _LAST_RETRY = 2.0, 15 * 60.0
_SERVER_RETRY = 60.0  # quick retries with a bad password would lock the account
_REMATCH_EVERY = 3600


@dataclass
class Agenda:
    """What is remembered from one turn to the next."""

    poll_at: float = 0
    retry_at: float = NEVER
    retry_in: float = 0
    paused_until: float = 0
    ran_at: float = 0
    source_is_down: bool = False

    def start_afresh(self) -> None:
        """After a restart or a reload, which may have put right what was failing."""
        self.poll_at = self.paused_until = self.retry_in = 0
        self.retry_at = NEVER if self.retry_at == NEVER else 0


class Attendant:
    def __init__(
        self,
        feed: Feed,
        agenda: Agenda,
        lookout: Lookout | Glance,
        doorbell: Doorbell | None = None,
    ) -> None:
        self.feed, self.agenda = feed, agenda
        self.event: Event | None = None
        self._lookout, self._doorbell = lookout, doorbell
        self._active_at = time.time()
        settings = feed.settings
        self._is_local = settings.source.kind == "local"
        self._schedule = settings.schedule and schedule_of(settings.schedule, settings.timezone)

    def problem(self) -> str | None:
        event = self.event
        still_for = time.time() - max(self._active_at, event.active_at if event else 0)
        if still_for > self.feed.site.config.stuck_after:
            return f"{self.feed.name} has made no progress for {duration(still_for)}"
        return None

    def attend(self) -> float:
        """Do what is due, and return when the next thing is."""
        self._active_at = time.time()
        if self._active_at < self.agenda.paused_until:
            return self.agenda.paused_until
        try:
            return self._keep_schedule() if self._schedule else self._keep_watch()
        except Stopped:
            raise
        except Exception as error:  # the feed must outlive a full disk, and our own faults
            known = isinstance(error, InboundError)
            said = str(error) if known else f"inbound has a fault: {error!r}"
            structlog.get_logger().critical(said, feed=self.feed.name)
            due = self._back_off(_FIRST_RETRY if known else _SERVER_RETRY)
            self.agenda.poll_at = self.agenda.paused_until = due
            return due

    def _keep_schedule(self) -> float:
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
            self._run(Pickup.of_feed(self.feed) if self.agenda.source_is_down else None)
        return min(due, self.agenda.retry_at)

    def _keep_watch(self) -> float:
        doorbell, now = self._doorbell, time.time()
        rang = doorbell.rang if doorbell else None
        if rang:
            self.feed.inspector.start()  # while the file settles
        look_at = min(self._lookout.due(rang) or NEVER, self.agenda.poll_at)
        is_retry = self._is_retry_due()
        if now < look_at and not is_retry:
            return min(look_at, self.agenda.retry_at)
        if is_retry:
            self._lookout.offer_again()
        rematch = self.feed.settings.rematch and now > self.agenda.ran_at + _REMATCH_EVERY
        if self._look() or is_retry or (rematch and self._has(Outcome.UNMATCHED)):
            self._run(Pickup.of_feed(self.feed, self._lookout.judge()))
        elif self.agenda.retry_at == NEVER and not self.agenda.source_is_down:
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
            self.agenda.poll_at = began + min(source.poll or NEVER, 2 if self._is_local else 300)
            return not self.agenda.source_is_down
        self._lookout.see(new, written, time.time())
        # A huge folder is listed less often, so that waiting stays under 1% of a core.
        usual = max(10 if self._is_local else 300, 200 * (time.thread_time() - work))
        self.agenda.poll_at = time.time() + (source.poll or usual)
        return self._lookout.offer(source.max_files) or self.agenda.source_is_down

    def _is_retry_due(self) -> bool:
        if self.agenda.retry_at == NEVER:  # a command or a dead process may have left work
            return self._has(Outcome.PENDING) or queries.has_open_event(
                self.feed.ledger, self.feed.name
            )
        return self.agenda.retry_at <= time.time()

    def _has(self, outcome: Outcome) -> bool:
        return queries.any_with(self.feed.ledger, self.feed.name, outcome)

    def _run(self, pickup: Pickup | None) -> None:
        def follow(event: Event) -> None:
            self.event = event

        order = replace(
            Order.run(self.feed, wait=True), command="watch", pickup=pickup, watcher=follow
        )
        try:
            summary = run_and_alert(self.feed, order)
        finally:
            self.agenda.ran_at, self.event = time.time(), None
        if self.feed.stop.is_set():  # perhaps before it had counted them
            self._lookout.offer_again()
        self.agenda.source_is_down = bool(summary.notes.get("source_failed"))
        if summary.notes.get("cause") == Halted.__name__:
            self._back_off(_LAST_RETRY)  # time for a person to look
        elif _has_work_left(summary):
            is_server = self.agenda.source_is_down and not self._is_local
            self._back_off(_SERVER_RETRY if is_server else _FIRST_RETRY)
        else:
            self.agenda.retry_at, self.agenda.retry_in = NEVER, 0

    def _back_off(self, least: float) -> float:
        self.agenda.retry_in = min(max(least, 2 * self.agenda.retry_in), _LAST_RETRY)
        self.agenda.retry_at = time.time() + self.agenda.retry_in
        return self.agenda.retry_at


def _has_work_left(summary: Summary) -> bool:
    unfinished = summary.counts["pending"] or summary.counts["unreadable"]
    cut_off = summary.status is Status.FAILED and (
        summary.counts["waiting"] or not (summary.counts["listed"] or summary.counts["resumed"])
    )
    return bool(unfinished or cut_off or {"source_failed", "untidy"} & summary.notes.keys())
