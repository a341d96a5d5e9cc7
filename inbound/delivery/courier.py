"""Sends documents in parallel. One thread does all the bookkeeping, in grouped commits."""

import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

from inbound.delivery import intents
from inbound.delivery.streak import LONG, Streak
from inbound.destinations import Destination, Reach, Refused, Stored, Unknown
from inbound.errors import DestinationError, Halted, InboundError, Stopped
from inbound.ledger import deliveries
from inbound.ledger.event import Batch, Event
from inbound.ledger.queue import settle
from inbound.model import Delivery, Document, Fate
from inbound.reasons import Outcome

_BACKLOG = 256  # documents that may wait here before the pipeline has to
_BYTES_OUT = 64 * 1024**2  # a request holds its file in memory, a few times over
_LINGER = 0.05  # how long a result may wait for others to share its commit

type Result = Stored | Refused | Unknown | BaseException


@dataclass
class Doubt:
    """A document whose content has an intent that nobody has confirmed."""

    document: Document
    intent: Delivery
    cause: Unknown | None = None


@dataclass
class _Sent:
    turn: int
    document: Document
    intent: Delivery
    result: Result


class Courier:
    """Serves one pass over an event's documents. What it does not settle stays undecided."""

    def __init__(
        self,
        event: Event,
        destination: Destination,
        claimant: intents.Claimant,
        stop: threading.Event,
        stop_on_error: bool,
    ) -> None:
        self.doubts: list[Doubt] = []
        self.put_off = False  # some documents should be offered again
        self.streak = Streak()
        self._event = event
        self._destination = destination
        self._claimant = claimant
        self._stop = stop
        self._stop_on_error = stop_on_error
        self._unanswered: set[str] = set()
        self._error: BaseException | None = None
        self._inbox: queue.SimpleQueue[Sequence[Document] | _Sent | None] = queue.SimpleQueue()
        self._room = threading.Condition()
        self._backlog = 0
        self._waiting: deque[Document] = deque()
        self._out: dict[str, Document] = {}
        self._turns = itertools.count()

    def __enter__(self) -> Self:
        self.doubts, self.put_off, self.streak.passed_over = [], False, 0
        self._unanswered.clear()
        self._senders = ThreadPoolExecutor(self._destination.parallel, "send")
        self._clerk = threading.Thread(target=self._keep_books, name="courier")
        self._clerk.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        self._inbox.put(None)
        self._clerk.join()
        self._senders.shutdown()
        if self._error and not error:
            raise self._error

    def send(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        with self._room:
            self._room.wait_for(lambda: self._backlog < _BACKLOG or self._error)
            if self._error:
                raise self._error
            self._backlog += len(documents)
        self._inbox.put(documents)

    def judge_refusals(self) -> None:
        """After a pass: settle the last refusals, unless they look like everyone's."""
        refused, general = self.streak.end()
        if general:
            assert refused[-1].fate
            raise DestinationError(f"Uploads are being refused. {refused[-1].fate.detail}")
        if refused:
            with self._event.batch() as batch:
                settle(batch, refused)

    def _keep_books(self) -> None:
        results: list[_Sent] = []
        closing, due = False, 0.0
        try:
            while not closing or self._waiting or self._out:
                if not (self._hungry(results) and self._waiting):
                    try:
                        wait = max(0, due - time.monotonic()) if results else None
                        mail = self._inbox.get(timeout=wait)
                    except queue.Empty:
                        mail = ()
                    if isinstance(mail, _Sent):
                        due = due if results else time.monotonic() + _LINGER
                        results.append(mail)
                    elif mail is None:
                        closing = True
                    else:
                        self._waiting.extend(mail)
                    all_back = closing and len(results) == len(self._out)
                    if not (results and (all_back or time.monotonic() >= due)):
                        continue
                self._commit(results)
                results = []
        except BaseException as error:
            self._fail(error)

    @property
    def _ahead(self) -> int:
        """Few intents until one upload has worked, as each may have to be read back."""
        parallel = self._destination.parallel
        return max(parallel * 3 // 2, 24) if self.streak.any_success else min(parallel, LONG * 2)

    def _hungry(self, results: Sequence[_Sent]) -> bool:
        if len(self._out) - len(results) > self._ahead * 2 // 3:
            return False
        back = sum(sent.document.size for sent in results)
        return sum(document.size for document in self._out.values()) - back < _BYTES_OUT

    def _commit(self, results: Sequence[_Sent]) -> None:
        with self._event.batch() as batch:
            decided = self._record(batch, results)
            claims = self._claimant.claim(batch.db, self._next())
            settle(batch, decided + claims.decided)
        for document in claims.granted:
            assert document.delivery
            self._out[document.delivery.key] = document
            self._senders.submit(self._send, next(self._turns), document, document.delivery)
        for document, intent in claims.contested:
            if intent.key in self._out or intent.key in self._unanswered:  # this pass has a copy
                self.put_off = True
            else:
                self.doubts.append(Doubt(document, intent))

    def _next(self) -> list[Document]:
        chosen: list[Document] = []
        size = sum(document.size for document in self._out.values())
        before = len(self._waiting)
        if self._error or self._stop.is_set():
            self._waiting.clear()
        while self._waiting and len(self._out) + len(chosen) < self._ahead and size < _BYTES_OUT:
            if self.streak.admits(document := self._waiting.popleft()):
                chosen.append(document)
                size += document.size
            else:
                self.put_off = True
        with self._room:
            self._backlog -= before - len(self._waiting)
            self._room.notify()
        return chosen

    def _record(self, batch: Batch, results: Sequence[_Sent]) -> list[Document]:
        decided, stored, unsent = [], [], []
        for sent in results:
            document, intent = sent.document, sent.intent
            del self._out[intent.key]
            match sent.result:
                case Stored(reference, echoed, detail):
                    intent.reference, intent.echoed = reference, echoed
                    document.fate = Fate(None, detail)
                    stored.append(intent)
                    decided += [document, *self.streak.success(sent.turn)]
                case Refused(fate, reach):
                    unsent.append(intent)
                    document.fate = fate
                    if reach is Reach.THIS_ONE or self.streak.trusting or self._stop_on_error:
                        decided.append(document)
                    else:
                        self.streak.suspect(sent.turn, reach, document)
                case Unknown() as cause:
                    deliveries.extend(batch.db, intent, time.time())
                    self.doubts.append(Doubt(document, intent, cause))
                    self._unanswered.add(intent.key)
                    if cause.outage:
                        self._fail(DestinationError(cause.why))
                    elif not cause.exists:
                        self.streak.unanswered()
                case Stopped() | InboundError():
                    unsent.append(intent)
            document.content = None
        deliveries.confirm(batch.db, stored)
        deliveries.withdraw(batch.db, unsent)
        return decided

    def _send(self, turn: int, document: Document, intent: Delivery) -> None:
        def before_write() -> None:
            if self._error or self._stop.is_set():
                raise Stopped
            self._event.turn.confirm()
            if time.time() > intent.sent_by - document.size / 1_000_000:
                with self._event.ledger.write() as db:
                    if not deliveries.extend(db, intent, intents.send_by(document)):
                        raise Stopped

        result: Result
        try:
            result = self._destination.send(document, intent, before_write)
        except Stopped as stopped:
            result = stopped
        except BaseException as error:
            result = error
            self._fail(error)
        if self._stop_on_error and _is_failure(result):
            self._fail(Halted(f"{document.path} failed, and `stop_on_error` is set"))
        self._inbox.put(_Sent(turn, document, intent, result))

    def _fail(self, error: BaseException) -> None:
        with self._room:
            self._error = self._error or error
            self._room.notify()


def _is_failure(result: Result) -> bool:
    if isinstance(result, Unknown):
        return not result.exists
    return isinstance(result, Refused) and result.fate.outcome is Outcome.FAILED
