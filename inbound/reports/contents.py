"""What a report reads from the ledger: an event as it ended, beside how things stand today."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, case, func, or_, select

from inbound.counts import Summary
from inbound.ledger import queries, tables
from inbound.ledger.database import Ledger
from inbound.ledger.queue import unsettled
from inbound.model import Level, Status
from inbound.reasons import UNSETTLED, Outcome, Reason

_today, _then, _said = tables.documents.c, tables.event_documents.c, tables.messages.c
# A running event has not decided all of its documents.
_OUTCOME = func.coalesce(_then.outcome, Outcome.PENDING.value)
_REASON = case((_then.outcome.is_(None), Reason.NOT_REACHED.value), else_=_then.reason)
_OPEN = _today.settled.is_(None)
_UNCHANGED = _OPEN & (func.coalesce(_today.reason, Reason.NOT_REACHED.value) == _REASON)
_KEPT = (
    *("id", "feed", "path", "worker_id", "worker_name", "sha256", "blob", "tags", "category"),
    *("checked", "size", "event_id", "parent_id", "received", "settled"),
)


class Group(NamedTuple):
    """The documents that the event left unsettled for one reason."""

    reason: Reason
    total: int
    open: int
    unchanged: int  # still open for this same reason
    first: list[Row[Any]]


class Backlog(NamedTuple):
    """The documents of the feed's other events that wait for a person today."""

    reasons: Counter[str]
    events: Counter[int]  # by the last event that handled each, whose report has its commands


def _of(event: int, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    both = tables.event_documents.join(tables.documents)
    return select(*columns).select_from(both).where(_then.event_id == event)


def _documents(event: int) -> Select[*tuple[Any, ...]]:
    return _of(
        event,
        *(_today[name] for name in _KEPT),
        *(_then.origin, _OUTCOME.label("outcome"), _REASON.label("reason"), _then.detail),
        *(_today.outcome.label("outcome_today"), _today.reason.label("reason_today")),
    )


def documents(ledger: Ledger, event: int, most: int | None = None) -> Iterator[Row[Any]]:
    """Rows for `records.document`, with the outcome, reason and detail that the event gave."""
    return queries.rows(ledger, _documents(event).order_by(_then.document_id).limit(most))


def settled_since(row: Row[Any]) -> bool:
    return row.outcome in UNSETTLED and row.settled is not None


def has_changed(row: Row[Any]) -> bool:
    return bool(row.outcome != row.outcome_today or row.reason_today not in (None, row.reason))


def groups(ledger: Ledger, event: int, most: int) -> list[Group]:
    """Largest first, each with its first documents. What is settled comes last."""
    left = _OUTCOME.in_(UNSETTLED)
    tallies = (
        func.count().label("total"),
        func.count().filter(_OPEN).label("open"),
        func.count().filter(_UNCHANGED).label("unchanged"),
    )
    query = _of(event, _REASON.label("why"), *tallies).where(left).group_by("why")
    found = []
    for row in list(queries.rows(ledger, query)):
        members = _documents(event).where(left, row.why == _REASON)
        members = members.order_by(~_UNCHANGED, ~_OPEN, _then.document_id).limit(most)
        first = list(queries.rows(ledger, members))
        found.append(Group(Reason(row.why), row.total, row.open, row.unchanged, first))
    return sorted(found, key=lambda group: (-group.open, group.first[0].id))


def backlog(ledger: Ledger, event: Summary) -> Backlog:
    its_events = _then.document_id == _today.id
    last = select(func.max(_then.event_id)).where(its_events).scalar_subquery()
    in_this = select(_then.document_id).where(its_events, _then.event_id == event.event).exists()
    query = select(_today.reason, last.label("last"), func.count().label("n"))
    query = query.where(unsettled(event.feed), ~in_this).group_by(_today.reason, "last")
    found = Backlog(Counter(), Counter())
    for row in queries.rows(ledger, query):
        found.reasons[row.reason] += row.n
        found.events[row.last] += row.n
    return found


def failure(ledger: Ledger, event: Summary) -> str | None:
    """The message that says why the event failed, if it did."""
    if event.status is not Status.FAILED:
        return None
    which = (_said.event_id == event.event, tables.TO_HEED, _said.level == Level.CRITICAL)
    query = select(_said.text).where(*which).order_by(_said.id).limit(1)
    return next((str(row.text) for row in list(queries.rows(ledger, query))), None)


def notices(ledger: Ledger, event: int, most: int) -> tuple[int, list[Row[Any]]]:
    """How many warnings and errors no group tells of, and the gravest of them."""
    grouped = select(_then.document_id).where(_then.event_id == event, _OUTCOME.in_(UNSETTLED))
    apart = or_(_said.document_id.is_(None), _said.document_id.not_in(grouped))
    which = (_said.event_id == event, tables.TO_HEED, apart)
    gravity = case({Level.CRITICAL.value: 0, Level.ERROR.value: 1}, value=_said.level, else_=2)
    query = select(tables.messages).where(*which).order_by(gravity, _said.id).limit(most)
    ((count,),) = queries.rows(ledger, select(func.count()).where(*which))
    return count, list(queries.rows(ledger, query))


def absentees(ledger: Ledger, event: int, most: int | None = None) -> Iterator[Row[Any]]:
    absent = tables.absentees.c
    query = select(absent.worker_id, absent.worker_name).where(absent.event_id == event)
    return queries.rows(ledger, query.order_by(absent.worker_id).limit(most))


def absent_count(event: Summary) -> int | None:
    """None if the event did not look for absentees."""
    count: int | None = (event.notes.get("residuals") or {}).get("absent")
    return count


def common_folder(ledger: Ledger, event: int) -> str:
    """The folder, with its last slash, that holds all the files of the event."""
    folder = None
    for (path,) in queries.rows(ledger, _of(event, _today.path)):
        if folder is None:
            folder = path[: path.rfind("/") + 1]
        while not path.startswith(folder):
            folder = folder[: folder.rfind("/", 0, -1) + 1]
    return folder or ""


def recent(ledger: Ledger, event: Summary, most: int) -> list[Summary]:
    """The feed's latest events, newest first, and this one however old it is."""
    latest = queries.events(ledger, event.feed, most)[::-1]
    return latest if latest[-1].event <= event.event else [*latest, event]
