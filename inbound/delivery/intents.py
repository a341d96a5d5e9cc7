"""Decides, inside one transaction, which documents may be sent, and records that they will be."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from inbound.ledger import deliveries
from inbound.ledger.event import Batch
from inbound.model import Delivery, Document, Fate
from inbound.reasons import Reason


def send_by(document: Document) -> float:
    """Intents are recorded in groups, a little ahead of their sends. A big file takes longer."""
    return time.time() + 1 + document.size / 1_000_000


@dataclass
class Claims:
    granted: list[Document] = field(default_factory=list)  # each now has its intent
    decided: list[Document] = field(default_factory=list)  # each now has its fate
    contested: list[tuple[Document, Delivery]] = field(default_factory=list)  # an intent is open


def claim(batch: Batch, destination: str, documents: Sequence[Document]) -> Claims:
    earlier: dict[str, list[Delivery]] = {}
    for each in deliveries.of_content(batch.db, {document.content_key for document in documents}):
        earlier.setdefault(each.content_key, []).append(each)
    claims = Claims()
    for document in documents:
        alike = earlier.setdefault(document.content_key, [])
        same = same_delivery(document, destination, alike)
        if same and same.confirmed:
            document.fate = duplicate_of(same)
            claims.decided.append(document)
        elif same:
            claims.contested.append((document, same))
        else:
            document.delivery = _intent(batch, destination, document)
            alike.append(document.delivery)
            claims.granted.append(document)
    deliveries.intend(batch.db, [each.delivery for each in claims.granted if each.delivery])
    return claims


def same_delivery(
    document: Document, destination: str, alike: Sequence[Delivery]
) -> Delivery | None:
    assert document.worker
    assert document.label
    for each in alike:
        if (
            each.destination == destination
            and each.label.category == document.label.category
            and each.worker.is_(document.worker)
        ):
            return each
    return None


def duplicate_of(delivery: Delivery) -> Fate:
    detail = f"document {delivery.document_id} brought it to {delivery.worker.id}"
    return Fate(Reason.ALREADY_DELIVERED, detail)


def _intent(batch: Batch, destination: str, document: Document) -> Delivery:
    worker, label = document.worker, document.label
    assert worker
    assert label
    return Delivery(
        deliveries.delivery_key(destination, worker, label.category, document.content_key),
        destination,
        worker,
        label,
        document.content_key,
        document.sha256,
        document.id,
        batch.event.id,
        send_by(document),
    )
