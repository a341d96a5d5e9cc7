"""Closes the old entries that an event's files have put right.

A shared name is never enough: next month's `21001.pdf` does not replace this month's.
"""

from typing import Any

from sqlalchemy import Row, exists, select

from inbound.ledger import decisions, queries
from inbound.ledger.event import Event
from inbound.ledger.queue import unsettled
from inbound.ledger.store import Store
from inbound.ledger.tables import deliveries, documents, event_documents
from inbound.model import Fate, Level
from inbound.reasons import Outcome, Reason

_ARRIVED = (Outcome.DELIVERED, Outcome.DUPLICATE, Outcome.EXPANDED)
_NOT_WHOLE = (Reason.CUT_SHORT, Reason.EMPTY_FILE, Reason.SHORT_DOWNLOAD)


def close_corrected(event: Event, store: Store, *, shared_content: bool) -> None:
    new = documents.alias()
    theirs = select(new).join(event_documents, event_documents.c.document_id == new.c.id)
    theirs = theirs.where(event_documents.c.event_id == event.id, new.c.outcome != Outcome.PENDING)
    by_content: dict[str | None, list[Row[Any]]] = {}
    by_path: dict[bytes, list[Row[Any]]] = {}
    for old in queries.documents(
        event.ledger,
        unsettled(event.feed),
        documents.c.event_id < event.id,
        documents.c.content_key.in_(theirs.with_only_columns(new.c.content_key))
        | documents.c.raw_path.in_(theirs.with_only_columns(new.c.raw_path)),
        ~exists().where(deliveries.c.document_id == documents.c.id, ~deliveries.c.is_fallback),
    ):
        by_content.setdefault(old.content_key, []).append(old)
        by_path.setdefault(old.raw_path, []).append(old)
    by_content.pop(None, None)
    closed: dict[int, tuple[str, str]] = {}
    for row in queries.rows(event.ledger, theirs) if by_path else ():
        for old in by_content.get(row.content_key, ()):
            if _brought_the_same(old, row, shared_content):
                closed[old.id] = old.path, f"the same bytes arrived as document {row.id}"
        for old in by_path.get(row.raw_path, ()):
            if old.event_id < row.event_id and _completes(old, row, store):
                closed[old.id] = old.path, f"the whole file followed as document {row.id}"
    if closed:
        with event.batch() as batch:
            for number, (path, why) in closed.items():
                fate = Fate(Reason.SUPERSEDED, why)
                decisions.overrule(batch.db, documents.c.id == number, f"event {event.id}", fate)
                batch.say(Level.INFO, f"{path} is closed: {why}.", document=number)


def _brought_the_same(old: Row[Any], new: Row[Any], shared_content: bool) -> bool:
    """Bytes that are meant for several people settle nothing for the others."""
    for_several = shared_content or old.reason == Reason.SENT_TO_ANOTHER
    return new.outcome in _ARRIVED and (old.worker_id == new.worker_id or not for_several)


def _completes(old: Row[Any], new: Row[Any], store: Store) -> bool:
    """Whether the old bytes are the start of the new ones."""
    if old.parent_id or new.parent_id or new.reason in _NOT_WHOLE or old.blob == new.blob:
        return False
    # Some senders make the file at its full size first, so zeros are no mismatch.
    pairs = zip(store.blob(old.blob).chunks(), store.blob(new.blob).chunks(), strict=False)
    return old.size <= new.size and all(
        whole.startswith(start.rstrip(b"\0")) for start, whole in pairs
    )
