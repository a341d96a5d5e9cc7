"""Reading the ledger."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, select

from inbound.counts import Summary
from inbound.errors import UsageError
from inbound.ledger import tables
from inbound.ledger.database import Ledger
from inbound.ledger.event import summary
from inbound.ledger.queue import packed_tags
from inbound.reasons import UNSETTLED, Outcome

_documents, _events, _in_event = tables.documents.c, tables.events.c, tables.event_documents.c


def rows(ledger: Ledger, query: Select[*tuple[Any, ...]]) -> Iterator[Row[Any]]:
    with ledger.read() as db:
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
    if tag:
        conditions.append(_documents.tags.icontains(packed_tags([tag]), autoescape=True))
    return conditions
