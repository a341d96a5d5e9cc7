"""Reading the ledger."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, func, select

from inbound.counts import Summary
from inbound.errors import UsageError
from inbound.ledger import tables
from inbound.ledger.database import Ledger
from inbound.ledger.event import summary
from inbound.ledger.queue import packed_tags, unsettled
from inbound.model import CONFIRMED
from inbound.reasons import UNSETTLED, Outcome, Reason

_documents, _events, _in_event = tables.documents.c, tables.events.c, tables.event_documents.c


def rows(ledger: Ledger, query: Select[*tuple[Any, ...]]) -> Iterator[Row[Any]]:
    with ledger.read(streaming=True) as db:
        yield from db.execute(query.execution_options(yield_per=1000))


def events(ledger: Ledger, feed: str | None = None, most: int | None = None) -> list[Summary]:
    """The latest events, oldest first."""
    query = select(tables.events).order_by(_events.id.desc()).limit(most)
    if feed:
        query = query.where(_events.feed == feed)
    return [*map(summary, rows(ledger, query))][::-1]


def event(ledger: Ledger, number: int | None) -> Summary:
    """An event by its number, or the latest."""
    query = select(tables.events).order_by(_events.id.desc()).limit(1)
    found = list(rows(ledger, query if number is None else query.where(_events.id == number)))
    if not found:
        which = "no event yet" if number is None else f"no event {number}"
        raise UsageError(f"There is {which}. `inbound events` lists them.")
    return summary(found[0])


def last_delivering(ledger: Ledger) -> int | None:
    delivering = _events.counts["delivered"].as_integer() > 0
    query = select(_events.id).where(delivering).order_by(_events.id.desc()).limit(1)
    return next((int(row.id) for row in list(rows(ledger, query))), None)


def messages(ledger: Ledger, number: int, *, everything: bool) -> Iterator[Row[Any]]:
    query = select(tables.messages).where(tables.messages.c.event_id == number)
    query = query if everything else query.where(tables.TO_HEED)
    return rows(ledger, query.order_by(tables.messages.c.id))


def documents(ledger: Ledger, *conditions: ColumnElement[bool]) -> Iterator[Row[Any]]:
    return rows(ledger, select(tables.documents).where(*conditions).order_by(_documents.id))


def matching(
    *,
    ids: Sequence[int] = (),
    feed: str | None = None,
    event: int | None = None,
    outcomes: Sequence[Outcome] = (),
    reason: str | None = None,
    worker: str | None = None,
    tag: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> list[ColumnElement[bool]]:
    """Conditions on documents as they stand today."""
    conditions: list[ColumnElement[bool]] = []
    if ids:
        conditions.append(_documents.id.in_(ids))
    if feed:
        conditions.append(_documents.feed == feed)
    if event is not None:
        members = select(_in_event.document_id).where(_in_event.event_id == event)
        conditions.append(_documents.id.in_(members))
    if outcomes:
        conditions.append(_documents.outcome.in_(outcomes))
        if set(outcomes) <= set(UNSETTLED):  # which an index serves
            conditions.append(_documents.settled.is_(None))
    if reason:
        conditions.append(_documents.reason == reason)
    if worker:
        conditions.append(_documents.worker_id == worker)
    if since is not None:
        conditions.append(_documents.received >= since)
    if until is not None:
        conditions.append(_documents.received < until)
    if tag:
        conditions.append(_documents.tags.icontains(packed_tags([tag]), autoescape=True))
    return conditions


def document(ledger: Ledger, number: int) -> Row[Any]:
    for row in list(documents(ledger, _documents.id == number)):
        return row
    raise UsageError(f"There is no document {number}. `inbound documents` lists them.")


class Step(NamedTuple):
    at: float
    who: str
    action: str
    note: str


def history(ledger: Ledger, number: int) -> list[Step]:
    """How each of the document's events left it, and what was done to it in between."""
    in_events = select(tables.event_documents, _events.command, _events.started, _events.finished)
    in_events = in_events.join(tables.events).where(_in_event.document_id == number)
    steps = [
        Step(
            row.finished or row.started,
            f"event {row.event_id} ({row.command})",
            row.outcome or Outcome.PENDING,
            ": ".join(filter(None, (row.reason, row.detail))),
        )
        for row in rows(ledger, in_events)
    ]
    acts = select(tables.history).where(tables.history.c.document_id == number)
    return sorted(steps + [Step(r.at, r.who, r.action, r.note) for r in rows(ledger, acts)])


class Backlog(NamedTuple):
    documents: int
    oldest: float | None


def backlog(ledger: Ledger, feed: str, *outcomes: Outcome) -> Backlog:
    """What waits for a person, or else what has one of these outcomes."""
    query = select(func.count(), func.min(_documents.received)).where(unsettled(feed, *outcomes))
    with ledger.read() as db:
        return Backlog(*db.execute(query).one())


def text_checks(ledger: Ledger, event: int) -> tuple[int, int]:
    """How many documents their text confirmed, and how many it held."""
    confirmed = (_in_event.outcome == Outcome.DELIVERED) & (_documents.checked == CONFIRMED)
    held = _in_event.reason.in_((Reason.NAMES_ANOTHER, Reason.NAMES_SEVERAL))
    query = select(func.count().filter(confirmed), func.count().filter(held))
    query = query.select_from(tables.event_documents.join(tables.documents))
    with ledger.read() as db:
        confirmed_count, held_count = db.execute(query.where(_in_event.event_id == event)).one()
    return confirmed_count, held_count


def has_open_event(ledger: Ledger, feed: str) -> bool:
    query = select(_events.id).where(_events.feed == feed, _events.finished.is_(None)).limit(1)
    with ledger.read() as db:
        return bool(db.scalar(query))


def any_with(ledger: Ledger, feed: str, outcome: Outcome) -> bool:
    query = select(_documents.id).where(unsettled(feed, outcome)).limit(1)
    return bool(list(rows(ledger, query)))


def backlog_reasons(ledger: Ledger, feed: str) -> dict[str, int]:
    """The most frequent first."""
    query = select(_documents.reason, func.count().label("n")).where(unsettled(feed))
    query = query.group_by(_documents.reason).order_by(func.count().desc(), _documents.reason)
    return {row.reason: row.n for row in rows(ledger, query)}
