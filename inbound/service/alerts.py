"""Decides when people are told, and what. Nothing here raises or changes an outcome."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import wraps
from itertools import pairwise
from time import time
from typing import Any

import structlog
from sqlalchemy import func, select

from inbound.counts import OUTCOMES, Summary
from inbound.errors import (
    DestinationError,
    Halted,
    InboundError,
    LookupFailed,
    SourceError,
    StateError,
    TenantError,
    UsageError,
)
from inbound.ledger import facts, queries
from inbound.ledger.tables import TO_HEED, documents, event_documents, events, messages
from inbound.model import Level, Status
from inbound.reasons import NEEDS_ATTENTION, Outcome, Reason
from inbound.service import channels
from inbound.service.channels import Alert
from inbound.text import duration, plural, printable, sentence
from inbound.wiring import Site

_MINUTE = 60
_MOST_UNSENT, _LONGEST_UNSENT = 20, 3 * 86400
_MOST_LINES, _LONGEST_LINE = 10, 400
_MOST_TOLD, _MOST_DEADLINES = 2000, 100
_UNREADABLE, _STOPPED = " is unreadable: ", "Stopped on request"
_CAUSES = {
    UsageError: "The config, or the feed's destination, needs a person's decision.",
    SourceError: "The source cannot be reached, signed in to or listed.",
    TenantError: "Workday cannot be reached, or refuses our requests.",
    LookupFailed: "The lookup of workers failed.",
    DestinationError: "The destination is not taking documents.",
    Halted: "A document failed, and the feed is set to stop for that.",
    StateError: "The ledger or the store cannot be used. Check the state folder's owner, the "
    "disk's free space and any database.",
}


@dataclass
class _Memory:
    """What this process knows about a feed."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    state: dict[str, Any] = field(default_factory=dict)  # as last known
    unsaved: bool = False  # the ledger could not take it
    retry_at: float = 0
    tend_at: float = 0
    ping_at: float = 0
    looked: float = 0


_memories: dict[tuple[object, str], _Memory] = {}


def _memory(site: Site, feed: str) -> _Memory:
    return _memories.setdefault((site.config.state_dir, feed), _Memory())


def _harmless[**P](function: Callable[P, None]) -> Callable[P, None]:
    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            function(*args, **kwargs)
        except Exception as error:
            why = str(error) if isinstance(error, InboundError) else type(error).__name__
            structlog.get_logger().warning(sentence(f"Alerts could not be worked out: {why}"))

    return guarded


@_harmless
def after_event(site: Site, summary: Summary) -> None:
    feed, failed = summary.feed, summary.status is Status.FAILED
    if not failed:
        _heartbeat(site, feed)
    if not site.config.alerts.channels:
        return
    with _state(site, feed) as (state, new):
        if failed and "failing" not in state:
            state["failing"] = time()
            new.append(_failure(site, summary))
        warnings = _warnings(site, summary) if summary.exit_status else []
        stopped = any(text.startswith(_STOPPED) for text in warnings)
        if not (failed or stopped or summary.counts["pending"]):
            new += _recovery(state, feed, summary)
        warnings = [text for text in warnings if not text.startswith(_STOPPED)]
        news = _not_yet_told(state, warnings, saw_all=not (failed or stopped))
        new += _attention(site, summary, news)


@_harmless
def after_trouble(site: Site, feed_name: str, error: InboundError) -> None:
    """A failure that left no event."""
    if not site.config.alerts.channels:
        return
    with _state(site, feed_name) as (state, new):
        if "failing" not in state:
            state["failing"] = time()
            lines = [cause for kind, cause in _CAUSES.items() if isinstance(error, kind)]
            lines += _quoted(site, [str(error)]) or ["The log says more."]
            new.append(Alert("failure", feed_name, f"{feed_name} failed", "\n".join(lines)))


@_harmless
def after_quiet_look(site: Site, feed_name: str) -> None:
    """All was well, and nothing was new."""
    memory = _memory(site, feed_name)
    memory.looked = time()
    if site.config.alerts.channels and "failing" in _recall(site, feed_name):
        if queries.backlog(site.ledger, feed_name, Outcome.PENDING).documents:
            return  # a look at the source says nothing about the destination
        with _state(site, feed_name) as (state, new):
            new += _recovery(state, feed_name, None)
    if time() >= memory.ping_at:
        _heartbeat(site, feed_name)


@_harmless
def after_recovery(site: Site, name: str) -> None:
    """The end of what `after_trouble` reported, for something that has no events."""
    if site.config.alerts.channels:
        with _state(site, name) as (state, new):
            new += _recovery(state, name, None)


def last_quiet_look(site: Site, feed_name: str) -> float:
    return _memory(site, feed_name).looked


@_harmless
def check_silence(site: Site, feed_name: str) -> None:
    """Also sends what is unsent. Reads the ledger only at a deadline, and once a minute."""
    settings, memory, now = site.config.feeds[feed_name], _memory(site, feed_name), time()
    if now < memory.tend_at or memory.lock.locked():
        return
    memory.tend_at = now + _MINUTE
    if not (site.config.alerts.channels or settings.expect_by):
        return
    with _state(site, feed_name) as (state, new):
        if not settings.expect_by:
            state.pop("expecting", None)
            return
        from inbound.schedule import Cron

        cron = Cron(settings.expect_by, settings.timezone)
        rule = [settings.expect_by, settings.timezone]
        if state.get("expecting", {}).get("rule") != rule:
            state["expecting"] = {"rule": rule, "judged": now}
        deadlines = [cron.last_before(now)]  # the latest first
        while deadlines[-1] > state["expecting"]["judged"] and len(deadlines) <= _MOST_DEADLINES:
            deadlines.append(cron.last_before(deadlines[-1]))
        new += _silence(site, feed_name, deadlines)
        state["expecting"]["judged"] = max(deadlines[0], state["expecting"]["judged"])
        memory.tend_at = min(memory.tend_at, cron.next_after(deadlines[0]))


def send_test(site: Site) -> dict[str, str | None]:
    """For each channel, what went wrong."""
    settings = site.config.alerts
    alert = Alert("test", None, "A test alert", "Alerts from inbound reach this channel.")
    return {channel: channels.send(settings, channel, alert) for channel in settings.channels}


def _heartbeat(site: Site, feed: str) -> None:
    settings = site.config.alerts
    if url := site.config.feeds[feed].heartbeat_url or settings.heartbeat_url:
        _memory(site, feed).ping_at = time() + _MINUTE
        if problem := channels.ping(url, settings.timeout):
            structlog.get_logger().warning(f"The heartbeat was not sent: {problem}.", feed=feed)


def _recall(site: Site, feed: str) -> dict[str, Any]:
    memory = _memory(site, feed)
    if not memory.unsaved:
        with suppress(StateError):
            return facts.recall(site.ledger, f"{feed} alerts") or {}
    return memory.state


@contextmanager
def _state(site: Site, feed: str) -> Iterator[tuple[dict[str, Any], list[Alert]]]:
    """The feed's state to change, and a list for new alerts. Works without a ledger too."""
    memory = _memory(site, feed)
    new: list[Alert] = []

    def save() -> None:
        memory.state, memory.unsaved = state, True
        with suppress(StateError):
            facts.note(site.ledger, f"{feed} alerts", state or None)
            memory.unsaved = False

    with memory.lock, ExitStack() as locks:
        with suppress(StateError):
            locks.enter_context(site.ledger.locks.hold(f"alerts-{feed}"))
        state = _recall(site, feed)
        try:
            yield state, new
        finally:
            for channel in site.config.alerts.channels if new else ():
                unsent = state.setdefault("unsent", {}).setdefault(channel, [])
                unsent += map(asdict, new)
            save()  # first, so that a crash repeats an alert and does not lose it
            if "unsent" in state and (new or time() >= memory.retry_at):
                _send_unsent(site, feed, state)
                memory.retry_at = time() + _MINUTE
                save()


def _send_unsent(site: Site, feed: str, state: dict[str, Any]) -> None:
    log, settings, waiting = structlog.get_logger(), site.config.alerts, state.pop("unsent")
    for channel in settings.channels:
        queue = waiting.get(channel, [])
        recent = [
            each
            for each in queue[-_MOST_UNSENT:]
            if time() - datetime.fromisoformat(each["at"]).timestamp() < _LONGEST_UNSENT
        ]
        if lost := len(queue) - len(recent):
            log.error(f"Gave up sending {plural(lost, 'alert')} by {channel}.", feed=feed)
        while recent:
            if problem := channels.send(settings, channel, Alert(**recent[0])):
                log.warning(
                    f"An alert was not sent by {channel}: {problem}. It will be tried again.",
                    feed=feed,
                )
                state.setdefault("unsent", {})[channel] = recent
                break
            del recent[0]


def _failure(site: Site, summary: Summary) -> Alert:
    said = queries.messages(site.ledger, summary.event, everything=False)
    lines = [f"Event {summary.event} failed."]
    lines += [text for kind, text in _CAUSES.items() if kind.__name__ == summary.notes.get("cause")]
    with suppress(StateError):
        lines += _quoted(site, [row.text for row in said if row.level == Level.CRITICAL])
    lines.append("Nothing more is sent about this outage until it is over.")
    return _about(summary, "failure", f"{summary.feed} failed", lines)


def _recovery(state: dict[str, Any], feed: str, summary: Summary | None) -> list[Alert]:
    if "failing" not in state:
        return []
    title = f"{feed} works again"
    text = f"It had been failing for {duration(time() - state.pop('failing'))}."
    if summary:
        return [_about(summary, "recovery", title, [text])]
    return [Alert("recovery", feed, title, text)]


def _warnings(site: Site, summary: Summary) -> list[str]:
    """The event's warnings, but for those that only say why a document is unsettled."""
    query = (
        select(messages.c.text)
        .outerjoin(documents, documents.c.id == messages.c.document_id)
        .where(messages.c.event_id == summary.event, TO_HEED, messages.c.level != Level.CRITICAL)
        .where(messages.c.document_id.is_(None) | documents.c.settled.is_not(None))
        .order_by(messages.c.id)
    )
    texts = (row.text for row in queries.rows(site.ledger, query))
    return [text for text in texts if summary.notes.get("attention") or _UNREADABLE in text]


def _not_yet_told(state: dict[str, Any], warnings: list[str], *, saw_all: bool) -> list[str]:
    """An unreadable file is tried in every run, and is news only once."""
    by_key = {
        hashlib.sha256(text.split(_UNREADABLE)[0].encode()).hexdigest()[:12]: text
        for text in warnings
    }
    told = set(state.pop("told", ()))
    kept = set(sorted(by_key.keys() | (set() if saw_all else told))[:_MOST_TOLD])
    if kept:
        state["told"] = sorted(kept)
    if not kept - told:  # past the limit, the lowest keys stand for them all
        return []
    return [text for key, text in by_key.items() if key not in told]


def _attention(site: Site, summary: Summary, warnings: list[str]) -> list[Alert]:
    interrupted = summary.notes.get("interrupted")  # whose process told nobody
    if not (warnings or interrupted or any(summary.counts[each] for each in NEEDS_ATTENTION)):
        return []
    numbers = [summary.event, *([interrupted] if interrupted else [])]
    which = queries.matching(outcomes=NEEDS_ATTENTION)
    members = select(event_documents.c.document_id).where(event_documents.c.event_id.in_(numbers))
    which.append(documents.c.id.in_(members))
    tally = select(documents.c.reason, func.count().label("total")).where(*which).group_by("reason")
    reasons = {row.reason: row.total for row in queries.rows(site.ledger, tally.order_by("reason"))}
    some = select(documents.c.id, documents.c.reason, documents.c.path).where(*which)
    named = queries.rows(site.ledger, some.order_by(documents.c.id).limit(_MOST_LINES + 1))
    unreadable = sum(_UNREADABLE in text for text in warnings)
    others = len(warnings) - unreadable
    lines = [f"{count:,} {code}: {Reason(code).next_step}" for code, count in reasons.items()]
    if unreadable:
        lines.append(f"{unreadable:,} unreadable: Check the files' permissions and sizes.")
    if others:
        lines.append(f"{plural(others, 'other warning')}.")
    if not lines:
        return []
    lines += _quoted(site, [f"Document {row.id} ({row.reason}): {row.path}" for row in named])
    lines += _quoted(site, warnings)
    files = sum(reasons.values()) + unreadable
    what = plural(files, "document") if files else plural(others, "warning")
    title = f"{summary.feed}: {what} need{'s' if (files or others) == 1 else ''} attention"
    return [_about(summary, "attention", title, lines, reasons)]


def _silence(site: Site, feed: str, deadlines: list[float]) -> list[Alert]:
    """Deadlines that passed while nothing ran share one alert."""
    retrieving = select(events.c.id).where(events.c.feed == feed).order_by(events.c.id.desc())
    missed = []
    for deadline, before in pairwise(deadlines):
        query = retrieving.where(events.c.started > before, events.c.started <= deadline)
        query = query.where(events.c.counts["retrieved"].as_integer() > 0).limit(1)
        if not list(queries.rows(site.ledger, query)):
            missed.append((before, deadline))
    if not missed:
        return []
    start, end = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC" for at in missed[0])
    text = f"Nothing was retrieved between {start} and the deadline at {end}."
    if len(missed) > 1:
        text += f" {plural(len(missed) - 1, 'earlier deadline')} also passed in silence."
    structlog.get_logger().warning(text, feed=feed)
    text += "\nAsk the sender whether the files were sent, and check that the feed runs."
    return [Alert("silence", feed, f"{feed}: nothing arrived", text)]


def _quoted(site: Site, texts: list[str]) -> list[str]:
    """Text that may hold a filename or an ID leaves the host only by choice."""
    if not site.config.alerts.filenames:
        return []
    lines = [printable(text)[:_LONGEST_LINE] for text in texts[:_MOST_LINES]]
    return lines + (["And more."] if len(texts) > _MOST_LINES else [])


def _about(
    summary: Summary, kind: str, title: str, lines: list[str], reasons: dict[str, int] | None = None
) -> Alert:
    counts = dict(summary.counts)
    tallies = ", ".join(f"{counts[term]:,} {term}" for term in OUTCOMES if counts[term])
    lines = [*lines, tallies and f"This event: {tallies}.", f"See `inbound show {summary.event}`."]
    text = "\n".join(filter(None, lines))
    return Alert(kind, summary.feed, title, text, summary.event, counts, reasons or {})
