"""The ledger as the queue: documents enter an event, are taken in batches, and are settled."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, bindparam, insert, literal, select, update

from inbound.ledger import deliveries
from inbound.ledger.database import Ledger
from inbound.ledger.event import Batch, Event
from inbound.ledger.tables import documents, event_documents
from inbound.model import Delivery, Document, Fate, Level
from inbound.reasons import NEEDS_ATTENTION, UNSETTLED, Outcome, Reason
from inbound.text import printable

_ADD = insert(documents).returning(documents.c.id)
_ENTER = insert(event_documents)
_TAKE = (
    select(documents, event_documents.c.origin)
    .join(event_documents, event_documents.c.document_id == documents.c.id)
    .where(
        event_documents.c.event_id == bindparam("event"),
        event_documents.c.document_id > bindparam("after"),
        event_documents.c.outcome.is_(None),
    )
    .order_by(event_documents.c.document_id)
    .limit(bindparam("most"))
)
_SETTLE = update(documents).where(documents.c.id == bindparam("document"))
_DECIDE = update(event_documents).where(
    event_documents.c.event_id == bindparam("event"),
    event_documents.c.document_id == bindparam("document"),
)
_LEVELS = dict.fromkeys(UNSETTLED, Level.WARNING) | {Outcome.FAILED: Level.ERROR}


def unsettled(feed: str, *outcomes: Outcome) -> ColumnElement[bool]:
    return and_(
        documents.c.feed == feed,
        documents.c.settled.is_(None),
        documents.c.outcome.in_(outcomes or NEEDS_ATTENTION),
    )


def packed_tags(tags: Sequence[str]) -> str:
    return "".join(f"\n{printable(tag)}" for tag in tags) + "\n"


def unpacked_tags(packed: str) -> tuple[str, ...]:
    return tuple(packed.split("\n")[1:-1])


def hold_columns(hold: Fate | None) -> dict[str, Any]:
    return {"hold": hold and hold.reason, "hold_detail": hold and hold.detail}


def add(batch: Batch, origin: str, rows: Sequence[dict[str, Any]]) -> list[int]:
    """Record new documents as pending, and return their IDs in the same order."""
    event = batch.event
    shared = {
        "feed": event.feed,
        "event_id": event.id,
        "outcome": Outcome.PENDING,
        "reason": Reason.NOT_REACHED,
        "received": time.time(),
    }
    ids = sorted(batch.db.scalars(_ADD, [shared | row for row in rows]))
    entered = [{"event_id": event.id, "document_id": id_, "origin": origin} for id_ in ids]
    batch.db.execute(_ENTER, entered)
    batch.tally[origin] += len(rows)
    return ids


def resume(batch: Batch, which: ColumnElement[bool]) -> None:
    """Bring earlier documents into this event. Each keeps its reason until it has a new one."""
    chosen = select(literal(batch.event.id), documents.c.id, literal("resumed")).where(which)
    columns = ["event_id", "document_id", "origin"]
    entered = _ENTER.from_select(columns, chosen).execution_options(preserve_rowcount=True)
    batch.tally["resumed"] += batch.db.execute(entered).rowcount
    batch.db.execute(update(documents).where(which).values(outcome=Outcome.PENDING, settled=None))


def hold_new(batch: Batch, hold: Fate) -> None:
    """Put a hold on the event's files that no event has decided on, and on those still to come."""
    ids = select(event_documents.c.document_id).where(event_documents.c.event_id == batch.event.id)
    new = update(documents).where(
        documents.c.id.in_(ids),
        documents.c.reason == Reason.NOT_REACHED,
        documents.c.parent_id.is_(None),
        documents.c.hold.is_(None),
    )
    batch.db.execute(new.values(hold_columns(hold)))
    batch.event.hold = hold


def take(event: Event, after: int, most: int) -> list[Document]:
    """The next documents that this event has not decided."""
    with event.ledger.read() as db:
        rows = db.execute(_TAKE, {"event": event.id, "after": after, "most": most}).all()
        intents = deliveries.of_documents(db, [row.id for row in rows])
    return [document(row, intents.get(row.id), resumed=row.origin == "resumed") for row in rows]


def document(row: Row[Any], intent: Delivery | None = None, *, resumed: bool = True) -> Document:
    return Document(
        id=row.id,
        raw_path=row.raw_path,
        path=row.path,
        size=row.size,
        blob=row.blob,
        sha256=row.sha256 or "",
        locator=row.locator,
        parent_id=row.parent_id,
        root_id=row.root_id,
        given=row.given,
        checked=row.checked,
        template_values=row.template_values,
        tags=unpacked_tags(row.tags),
        earlier=Reason(row.reason) if resumed and row.reason else None,
        delivery=intent,
        hold=Fate(Reason(row.hold), row.hold_detail) if row.hold else None,
        name_id=row.name_id or "",
        worker_id=row.worker_id,
        content_key=row.content_key or "",
    )


def lately_unmatched(ledger: Ledger, feed: str, seconds: float) -> list[Document]:
    no_worker = (Reason.NO_SUCH_WORKER, Reason.REQUIRED_MATCH)
    recent = documents.c.received > time.time() - seconds
    query = select(documents).where(unsettled(feed), documents.c.reason.in_(no_worker), recent)
    with ledger.read() as db:
        return list(map(document, db.execute(query)))


def undecided(event: Event) -> Iterator[Document]:
    after = 0
    while taken := take(event, after, 1000):
        after = taken[-1].id
        yield from taken


def settle(batch: Batch, decided: Sequence[Document]) -> None:
    """Record each document's fate: on the document, on the event, in the tally and in words."""
    now = time.time()
    today, in_event = [], []
    for document in decided:
        fate, worker, label = document.fate, document.worker, document.label
        assert fate
        if document.diverted and fate.outcome in (Outcome.DELIVERED, Outcome.DUPLICATE):
            missed = document.diverted
            fate = Fate(missed.reason, f"{missed.detail}, so it went to the fallback")
        verdict = {
            "document": document.id,
            "outcome": fate.outcome,
            "reason": fate.reason,
            "detail": printable(fate.detail) or None,
        }
        in_event.append(verdict | {"event": batch.event.id})
        learned = {
            "name_id": document.name_id,
            "worker_id": document.worker_id,
            "worker_name": worker.name if worker else None,
            "category": label.category if label else None,
            "size": document.size,
            "sha256": document.sha256 or None,
            "content_key": document.content_key or None,
            "checked": document.checked,
            "template_values": document.template_values,
            **hold_columns(document.hold),
            "settled": None if fate.outcome in UNSETTLED else now,
        }
        today.append(verdict | learned)
        batch.tally[fate.outcome] += 1
        batch.say(
            _LEVELS.get(fate.outcome, Level.INFO),
            _in_words(document, fate),
            document=document.id,
            outcome=fate.outcome,
            reason=fate.reason,
            worker_id=document.worker_id,
        )
        for level, text in document.messages:
            batch.say(level, text, document=document.id)
            if level is not Level.INFO:
                batch.event.notes["attention"] = True
    if decided:
        batch.db.execute(_SETTLE, today)
        batch.db.execute(_DECIDE, in_event)
    if parts := [part for document in decided for part in document.parts]:
        _add_parts(batch, parts)


def _add_parts(batch: Batch, parts: Sequence[Document]) -> None:
    rows = [
        {
            "raw_path": part.raw_path,
            "path": part.path,
            "size": part.size,
            "mtime": 0,
            "blob": part.blob,
            "sha256": part.sha256 or None,
            "locator": part.locator,
            "parent_id": part.parent_id,
            "root_id": part.root_id,
            "given": part.given,
            "tags": packed_tags(part.tags),
            "worker_id": part.worker_id,
            **hold_columns(part.hold),
        }
        for part in parts
    ]
    for part, number in zip(parts, add(batch, "extracted", rows), strict=True):
        part.id = number
    settle(batch, [part for part in parts if part.fate])


def _in_words(document: Document, fate: Fate) -> str:
    if not fate.reason:
        said = f" It said: {fate.detail}" if fate.detail else ""
        return f"{document.path} was delivered to {document.worker_id}.{said}"
    return f"{document.path} is {fate.outcome}: {fate.detail}. {fate.reason.next_step}"
