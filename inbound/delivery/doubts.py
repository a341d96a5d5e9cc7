"""Finds out what became of uploads that were never confirmed. Nothing is ever sent blind."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from inbound.delivery.courier import Doubt
from inbound.destinations import CannotRead, Copy, Destination
from inbound.errors import Stopped
from inbound.ledger import deliveries, senders
from inbound.ledger.event import Event
from inbound.ledger.queue import settle
from inbound.model import Delivery, Document, Fate, Level
from inbound.reasons import Reason
from inbound.text import plural

_WITNESSES = 3  # one of them may have been deleted by hand
_READERS = 4  # a worker's documents come with all their bytes
_MAY_WAKE = (
    "the host that ran event {} may be frozen and send it yet, while this destination is not "
    "known to refuse a repeat"
)


def adopt(document: Document, delivery: Delivery) -> None:
    """The delivery stands as it was recorded, whatever today's config would make of the file."""
    document.worker, document.label = delivery.worker, delivery.label
    document.worker_id, document.content_key = delivery.worker.id, delivery.content_key
    document.sha256, document.checked = delivery.sha256, delivery.checked


class Doubts:
    def __init__(
        self,
        event: Event,
        destination: Destination,
        identity: str,
        stop: threading.Event,
        attempts: int,
        is_running: Callable[[int], bool],
    ) -> None:
        self._event = event
        self._destination = destination
        self._identity = identity
        self._stop = stop
        self._attempts = attempts
        self._is_running = is_running
        self._unknown: list[int] = []
        self._lost: Counter[int] = Counter()

    def resolve(self, doubts: Sequence[Doubt]) -> None:
        """Settle each document, or clear the way for the next pass to send it."""
        if not doubts:
            return
        # Begun afresh each time, as an upload that has landed since can serve as a witness.
        self._unseen = cache(self._why_unseen)
        self._by_key = any(delivery.echoed for delivery in self._landed(1, None))
        with ThreadPoolExecutor(_READERS, "read-back") as readers:
            done = readers.map(self._first_look, doubts)
            early = [doubt for doubt, is_done in zip(doubts, done, strict=True) if not is_done]
            if early:
                self._wait_for(early)
            self._unseen.cache_clear()
            list(readers.map(self._last_look, early))

    def _is_elsewhere(self, intent: Delivery) -> bool:
        return intent.event_id != self._event.id and self._is_running(intent.event_id)

    def _may_wake(self, intent: Delivery) -> bool:
        event = self._event
        return intent.event_id != event.id and senders.may_wake(event.ledger, intent.event_id)

    def _first_look(self, doubt: Doubt) -> bool:
        return not self._is_elsewhere(doubt.intent) and self._look(doubt)

    def _look(self, doubt: Doubt) -> bool:
        """False if the upload is not to be seen."""
        exists = bool(doubt.cause and doubt.cause.exists)
        try:
            by_key = self._by_key or exists
            copy = self._destination.search(doubt.intent, by_key=by_key)
        except CannotRead as error:
            self._hold(doubt, str(error))
            return True
        if copy:
            self._found(doubt, copy, by_key)
        elif exists:
            self._hold(doubt, "it cannot be read back")
        return bool(copy) or exists

    def _wait_for(self, doubts: Sequence[Doubt]) -> None:
        """A request that timed out for us may still be at work in the tenant."""
        grace = self._destination.grace
        intents = [each.intent for each in doubts if grace or self._is_elsewhere(each.intent)]
        until = max((intent.sent_by + (grace or 5) for intent in intents), default=0)
        if (seconds := until - time.time()) > 5:
            text = f"Waiting {seconds:.0f} s to learn the fate of {plural(len(doubts), 'upload')}."
            self._event.say(Level.INFO, text)
        while time.time() < until and any(map(self._is_unchanged, intents)):
            if self._stop.wait(min(0.25, until - time.time())):
                raise Stopped

    def _is_unchanged(self, intent: Delivery) -> bool:
        with self._event.ledger.read() as db:
            now = deliveries.of_keys(db, [intent.key]).get(intent.key)
        return bool(now and not now.confirmed and now.sent_by == intent.sent_by)

    def _last_look(self, doubt: Doubt) -> None:
        document, intent = doubt.document, doubt.intent
        if not self._is_unchanged(intent):
            return
        if self._is_elsewhere(intent):
            self._settle(document, Fate(Reason.IN_FLIGHT, f"event {intent.event_id} is sending it"))
            return
        # Asked before the look: a host may land its upload and then say that it has stopped.
        may_repeat = not self._by_key and self._may_wake(intent)
        if self._look(doubt):
            return
        if may_repeat:
            self._hold(doubt, _MAY_WAKE.format(intent.event_id))
        elif self._destination.grace and (why := self._unseen(intent.label.category)):
            self._hold(doubt, why)
        else:
            with self._event.batch() as batch:
                deliveries.withdraw(batch.db, [intent])
            self._lost[document.id] += 1
            if doubt.cause and self._lost[document.id] >= self._attempts:
                detail = f"{plural(self._attempts, 'upload')} stored nothing: {doubt.cause.why}"
                self._settle(document, Fate(Reason.NO_ANSWER, detail))

    def _why_unseen(self, category: str) -> str | None:
        """A hidden document looks like a missing one, unless we can see one that did land."""
        witnesses = self._landed(_WITNESSES, category)
        if not witnesses and self._by_key:  # a repeat of our ID would be noticed
            witnesses = self._landed(_WITNESSES, None)
        try:
            if any(self._destination.search(each, by_key=self._by_key) for each in witnesses):
                return None
        except CannotRead as error:
            return str(error)
        if witnesses:
            return "reading back does not show the uploads that are known to have landed"
        return "it was not found, but no upload in its category has landed to prove the search"

    def _landed(self, most: int, category: str | None) -> list[Delivery]:
        with self._event.ledger.read() as db:
            return deliveries.landed(db, self._identity, most, category)

    def _found(self, doubt: Doubt, copy: Copy, by_key: bool) -> None:
        document, intent = doubt.document, doubt.intent
        if copy.worker and not copy.worker.is_(intent.worker):
            self._hold(doubt, "the destination has a document with its ID on another worker")
            return
        intent.reference, intent.echoed = copy.reference, by_key
        was_there = doubt.cause and doubt.cause.exists
        if was_there and not (document.earlier or self._lost[document.id]):
            document.fate = Fate(Reason.ALREADY_DELIVERED, "the destination had it already")
        else:
            document.fate = Fate()
        with self._event.batch() as batch:
            deliveries.confirm(batch.db, [intent])
            if intent.document_id == document.id:  # else the next pass finds it a duplicate
                settle(batch, [document])

    def _hold(self, doubt: Doubt, why: str) -> None:
        self._unknown.append(doubt.document.id)
        self._event.notes["unconfirmed"] = len(self._unknown)
        cause = doubt.cause.why if doubt.cause else "an earlier upload was never confirmed"
        self._settle(doubt.document, Fate(Reason.UPLOAD_UNKNOWN, f"{cause}, and {why}"))

    def _settle(self, document: Document, fate: Fate) -> None:
        document.fate = fate
        with self._event.batch() as batch:
            settle(batch, [document])
