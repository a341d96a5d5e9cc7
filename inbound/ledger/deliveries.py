"""Deliveries. Inserting one is the intent to send, so two senders cannot both have it."""

import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from inbound.ledger.tables import deliveries, documents, event_documents
from inbound.model import Delivery, Label, Worker
from inbound.reasons import Outcome

_ALL = select(deliveries)
# What went to a fallback is with no worker, so it keeps no document from being tried again.
_OF_DOCUMENTS = _ALL.where(
    deliveries.c.document_id.in_(bindparam("ids", expanding=True)), ~deliveries.c.is_fallback
)
_KEYS = deliveries.c.key.in_(bindparam("keys", expanding=True))
_CONTENTS = deliveries.c.content_key.in_(bindparam("contents", expanding=True))
_WORKERS = deliveries.c.worker_id.in_(bindparam("workers", expanding=True))
_TEXTS = deliveries.c.text_key.in_(bindparam("texts", expanding=True)) & _WORKERS
_OF_KEYS = _ALL.where(_KEYS)
_ALIKE = _ALL.where(_CONTENTS | _TEXTS, ~deliveries.c.is_fallback)
# A handbook may have gone to everyone, so only these workers' copies are read.
_ALIKE_FOR_THEM = _ALL.where(_KEYS | (_CONTENTS & _WORKERS) | _TEXTS)
_ADD = insert(deliveries)
_CHANGE = update(deliveries).where(deliveries.c.key == bindparam("of"))
# An intent is ours to change only while nobody else has changed it.
_UNCHANGED = (
    deliveries.c.key == bindparam("of"),
    deliveries.c.sent_by == bindparam("was"),
    deliveries.c.confirmed.is_(False),
)
_EXTEND = update(deliveries).where(*_UNCHANGED)
_WITHDRAW = delete(deliveries).where(*_UNCHANGED)


def delivery_key(destination: str, worker: Worker, category: str, content_key: str) -> str:
    parts = json.dumps([destination, worker.wid or worker.id, category, content_key])
    return f"inbound-{hashlib.sha256(parts.encode()).hexdigest()[:40]}"


def delivery(row: Row[Any]) -> Delivery:
    return Delivery(
        row.key,
        row.destination,
        Worker(row.worker_id, row.worker_wid, row.worker_name),
        Label(row.category, row.filename),
        row.content_key,
        row.text_key,
        row.sha256,
        row.document_id,
        row.event_id,
        row.sent_by,
        row.checked,
        row.is_fallback,
        row.confirmed,
        row.reference,
        row.echoed,
    )


def of_documents(db: Connection, ids: Collection[int]) -> dict[int, Delivery]:
    return {row.document_id: delivery(row) for row in db.execute(_OF_DOCUMENTS, {"ids": ids})}


def of_keys(db: Connection, keys: Sequence[str]) -> dict[str, Delivery]:
    return {row.key: delivery(row) for row in db.execute(_OF_KEYS, {"keys": keys})}


def resembling(db: Connection, intents: Sequence[Delivery], *, any_worker: bool) -> list[Delivery]:
    """Deliveries of the same content, or of the same text to the same worker."""
    values = {
        "keys": [intent.key for intent in intents],
        "contents": list({intent.content_key for intent in intents}),
        "texts": list({intent.text_key for intent in intents if intent.text_key}),
        "workers": list({intent.worker.id for intent in intents}),
    }
    return list(map(delivery, db.execute(_ALIKE if any_worker else _ALIKE_FOR_THEM, values)))


def holders(db: Connection, content_key: str) -> set[str]:
    """A few of the workers who were sent this content."""
    query = select(deliveries.c.worker_id).where(
        deliveries.c.content_key == content_key, ~deliveries.c.is_fallback
    )
    return set(db.scalars(query.limit(3)))


def landed(db: Connection, destination: str, most: int, category: str | None) -> list[Delivery]:
    """The latest deliveries that the destination confirmed."""
    query = _ALL.where(deliveries.c.destination == destination, deliveries.c.confirmed)
    if category is not None:
        query = query.where(deliveries.c.category == category)
    latest = query.order_by(deliveries.c.document_id.desc()).limit(most)
    return list(map(delivery, db.execute(latest)))


def of_feed(db: Connection, feed: str, destination: str, most: int) -> list[Delivery]:
    """The feed's latest deliveries to this destination, the confirmed ones first."""
    query = _ALL.join(documents).where(
        documents.c.feed == feed, deliveries.c.destination == destination
    )
    latest = query.order_by(deliveries.c.confirmed.desc(), deliveries.c.sent_by.desc())
    return list(map(delivery, db.execute(latest.limit(most))))


def delivered_in(db: Connection, event: int, sample: int | None) -> list[int]:
    """The documents that this event delivered: all, or so many at random."""
    query = select(event_documents.c.document_id).where(
        event_documents.c.event_id == event, event_documents.c.outcome == Outcome.DELIVERED
    )
    return list(db.scalars(query.order_by(func.random()).limit(sample) if sample else query))


def intend(db: Connection, intents: Sequence[Delivery]) -> None:
    rows = [
        {
            "key": intent.key,
            "destination": intent.destination,
            "worker_id": intent.worker.id,
            "worker_wid": intent.worker.wid,
            "worker_name": intent.worker.name,
            "category": intent.label.category,
            "content_key": intent.content_key,
            "text_key": intent.text_key,
            "filename": intent.label.filename,
            "sha256": intent.sha256,
            "document_id": intent.document_id,
            "event_id": intent.event_id,
            "sent_by": intent.sent_by,
            "checked": intent.checked,
            "is_fallback": intent.is_fallback,
            "confirmed": False,
            "echoed": False,
        }
        for intent in intents
    ]
    if rows:
        db.execute(_ADD, rows)


def extend(db: Connection, intent: Delivery, sent_by: float) -> bool:
    """Move the time by which the send has begun. False if the intent is no longer ours."""
    values = {"of": intent.key, "was": intent.sent_by, "sent_by": sent_by}
    if ours := db.execute(_EXTEND, values).rowcount == 1:
        intent.sent_by = sent_by
    return ours


def confirm(db: Connection, stored: Sequence[Delivery]) -> None:
    rows = [
        {"of": each.key, "confirmed": True, "reference": each.reference, "echoed": each.echoed}
        for each in stored
    ]
    if rows:
        db.execute(_CHANGE, rows)


def withdraw(db: Connection, unsent: Sequence[Delivery]) -> None:
    """Only for intents that certainly stored nothing."""
    if unsent:
        db.execute(_WITHDRAW, [{"of": intent.key, "was": intent.sent_by} for intent in unsent])


def forget(db: Connection, document_ids: Sequence[int]) -> None:
    """The destination is known not to have these, so they may be sent again."""
    db.execute(delete(deliveries).where(deliveries.c.document_id.in_(document_ids)))
