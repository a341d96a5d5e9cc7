"""Decides, from earlier deliveries, which documents may be sent."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from inbound.ledger import deliveries
from inbound.ledger.locks import exclude
from inbound.model import PINNED, Delivery, Document, Fate, Worker
from inbound.reasons import Reason


def send_by(document: Document) -> float:
    """Intents are recorded in groups, a little ahead of their sends. A big file takes longer."""
    return time.time() + 1 + document.size / 1_000_000


@dataclass
class Claims:
    granted: list[Document] = field(default_factory=list)  # each now has its intent
    decided: list[Document] = field(default_factory=list)  # each now has its fate
    contested: list[tuple[Document, Delivery]] = field(default_factory=list)  # an intent is open


@dataclass(frozen=True)
class Claimant:
    event: int
    destination: str
    shared_content: bool
    is_fallback: bool = False
    # For a dry run: what it would have sent so far, which is kept here and not in the ledger.
    rehearsed: dict[str, Delivery] | None = None

    def claim(self, db: Connection, documents: Sequence[Document]) -> Claims:
        """Call inside a write transaction, which then also records the intents."""
        claims = Claims()
        if not documents:
            return claims
        intents = [self._intent(document) for document in documents]
        if self.rehearsed is None:
            exclude(
                db, (key for each in intents for key in (each.content_key, each.text_key) if key)
            )
        alike: defaultdict[str | None, list[Delivery]] = defaultdict(list)
        for earlier in deliveries.resembling(db, intents, any_worker=not self.shared_content):
            _index(alike, earlier)
        if self.rehearsed:
            for key in {key for each in intents for key in _found_by(each)} & self.rehearsed.keys():
                _index(alike, self.rehearsed[key])
        for document, intent in zip(documents, intents, strict=True):
            same_bytes = alike[intent.content_key]
            same = next((each for each in same_bytes if _same_place(each, intent)), None)
            if same and not same.confirmed:
                claims.contested.append((document, same))
                continue
            if same:
                detail = f"{_source(same)} brought it to {same.worker.id}"
                document.fate = Fate(Reason.ALREADY_DELIVERED, detail)
            elif not (document.is_assigned or self.is_fallback):
                is_shared = self.shared_content or PINNED in document.fields
                same_text = alike[intent.text_key] if intent.text_key else []
                document.fate = self._objection(intent, [] if is_shared else same_bytes, same_text)
            if document.fate:
                claims.decided.append(document)
            else:
                document.delivery = intent
                intent.confirmed = self.rehearsed is not None
                _index(alike, intent)
                claims.granted.append(document)
        self._record(db, [each.delivery for each in claims.granted if each.delivery])
        return claims

    def _record(self, db: Connection, intents: Sequence[Delivery]) -> None:
        if self.rehearsed is None:
            deliveries.intend(db, intents)
        else:
            self.rehearsed.update((key, each) for each in intents for key in _found_by(each))

    def _objection(
        self, intent: Delivery, same_bytes: Sequence[Delivery], same_text: Sequence[Delivery]
    ) -> Fate | None:
        for each in same_bytes:
            if not each.worker.is_(intent.worker):
                detail = f"the same bytes went to {each.worker.id} as {_source(each)}"
                return Fate(Reason.SENT_TO_ANOTHER, detail)
        for each in same_text:
            if _same_place(each, intent):
                detail = f"its bytes are new, but its text is that of {_source(each)}"
                return Fate(Reason.LIKELY_REEXPORT, f"{detail}, which {each.worker.id} has")
        return None

    def _intent(self, document: Document) -> Delivery:
        worker, label = document.worker or Worker(document.name_id), document.label
        assert label
        return Delivery(
            deliveries.delivery_key(self.destination, worker, label.category, document.content_key),
            self.destination,
            worker,
            label,
            document.content_key,
            document.text_key,
            document.sha256,
            document.id,
            self.event,
            send_by(document),
            document.checked,
            self.is_fallback,
        )


def _found_by(delivery: Delivery) -> tuple[str, ...]:
    return delivery.key, delivery.content_key, f"{delivery.text_key} {delivery.worker.id}"


def _source(delivery: Delivery) -> str:
    return f"document {delivery.document_id}" if delivery.document_id else "another of these files"


def _index(alike: defaultdict[str | None, list[Delivery]], delivery: Delivery) -> None:
    for key in {delivery.content_key, delivery.text_key} - {None}:
        alike[key].append(delivery)


def _same_place(one: Delivery, other: Delivery) -> bool:
    return (
        one.destination == other.destination
        and one.label.category == other.label.category
        and one.worker.is_(other.worker)
    )
