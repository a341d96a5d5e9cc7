"""A running event: its tallies and messages, committed with the work that they describe."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from inbound.counts import OUTCOMES, TERMS, Summary, sums
from inbound.errors import StateError
from inbound.ledger import senders
from inbound.ledger.database import Ledger
from inbound.ledger.locks import Held, exclude
from inbound.ledger.tables import TO_HEED, documents, event_documents, events, messages
from inbound.model import Fate, Level, Status
from inbound.reasons import Outcome, Reason
from inbound.text import printable

_CHANGE = update(events).where(events.c.id == bindparam("event"))
_SAVE = _CHANGE.where(events.c.revision == bindparam("was"))
_SAY = insert(messages)
_STATUS = {
    Level.CRITICAL: Status.FAILED,
    Level.ERROR: Status.ERRORS,
    Level.WARNING: Status.WARNINGS,
}


@dataclass
class Batch:
    """One transaction of an event."""

    db: Connection
    event: Event
    tally: Counter[str] = field(default_factory=Counter)
    said: list[tuple[Level, str, dict[str, Any]]] = field(default_factory=list)

    def say(self, level: Level, text: str, **facts: Any) -> None:
        self.said.append((level, printable(text), facts))


class Event:
    """Each write counts the row's revision up, and fails if another hand has done so. A host that
    wakes after its event was taken over can therefore change nothing."""

    def __init__(self, ledger: Ledger, row: Row[Any], turn: Held) -> None:
        self.ledger = ledger
        self.turn = turn  # the feed's lock
        self._revision: int = row.revision
        self.is_ours = not row.revision  # as against taken over
        self.id: int = row.id
        self.feed: str = row.feed
        self.started: float = row.started
        self.counts: dict[str, int] = row.counts
        self.notes: dict[str, Any] = row.notes
        self.hold: Fate | None = None  # for each file that it retrieves from now on
        self.active_at = time.time()
        self._lock = threading.Lock()
        self._log = structlog.get_logger().bind(feed=self.feed, event_id=self.id)

    @classmethod
    def open(cls, ledger: Ledger, feed: str, command: str, turn: Held) -> Event:
        new = insert(events).values(
            feed=feed,
            command=command,
            status=Status.RUNNING,
            balanced=False,
            counts=dict.fromkeys(TERMS, 0),
            notes={},
            started=time.time(),
            revision=0,
            sender=senders.this_process() if ledger.is_shared else None,
        )
        with ledger.write() as db:
            exclude(db, ["events"])  # so that they appear in the order of their numbers
            return cls(ledger, db.execute(new.returning(events)).one(), turn)

    @classmethod
    def take_over(cls, ledger: Ledger, feed: str, turn: Held) -> list[Event]:
        """Under the feed's lock, an open event is one whose process died or lost the lock."""
        left_open = update(events).where(events.c.feed == feed, events.c.finished.is_(None))
        taken = left_open.values(revision=events.c.revision + 1).returning(events)
        turn.confirm()
        with ledger.write() as db:
            return [cls(ledger, row, turn) for row in db.execute(taken)]

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        with self._lock:
            self.turn.confirm()
            with self.ledger.write() as db:
                yield (batch := Batch(db, self))
                counts = {term: count + batch.tally[term] for term, count in self.counts.items()}
                change = {"event": self.id, "was": self._revision, "revision": self._revision + 1}
                if not db.execute(
                    _SAVE, change | ({"counts": counts} if batch.tally else {})
                ).rowcount:
                    raise StateError(
                        f"Event {self.id} is no longer this process's to write. The next run of "
                        f"{self.feed}, on any host, resumes it. Nothing was lost."
                    )
                if batch.said:
                    db.execute(_SAY, self._message_rows(batch.said))
            self._revision += 1
            self.counts, self.active_at = counts, time.time()
        for level, text, facts in batch.said:
            getattr(self._log, level.lower())(text, **facts)

    def say(self, level: Level, text: str) -> None:
        with self.batch() as batch:
            batch.say(level, text)

    def close(self) -> Summary:
        """Leave the undecided documents pending, count the rows again, and check both sums."""
        with self.batch() as batch:
            undecided = (event_documents.c.event_id == self.id, event_documents.c.outcome.is_(None))
            ids = select(event_documents.c.document_id).where(*undecided)
            left = {"outcome": Outcome.PENDING, "reason": Reason.NOT_REACHED, "detail": None}
            batch.db.execute(update(documents).where(documents.c.id.in_(ids)).values(left))
            marked = batch.db.execute(update(event_documents).where(*undecided).values(left))
            batch.tally["pending"] += marked.rowcount
        with self.batch() as batch:
            counts = self.counts | self._recount(batch.db)
            checks = sums(counts) + [
                (False, f"{term} was tallied as {tally}, but the ledger has {counts[term]}")
                for term, tally in self.counts.items()
                if tally != counts[term]
            ]
            for holds, text in checks:
                batch.say(Level.INFO if holds else Level.CRITICAL, text)
            balanced = all(holds for holds, _ in checks)
            ended = _CHANGE.values(
                status=self._status(batch.db) if balanced else Status.FAILED,
                balanced=balanced,
                counts=counts,
                notes=self.notes,
                finished=time.time(),
                **({"sender": None} if self.is_ours else {}),
            )
            return summary(batch.db.execute(ended.returning(events), {"event": self.id}).one())

    def _recount(self, db: Connection) -> dict[str, int]:
        counts = dict.fromkeys(("retrieved", "resumed", "extracted", *OUTCOMES), 0)
        groups = (event_documents.c.origin, event_documents.c.outcome)
        query = (
            select(*groups, func.count())
            .join(documents)
            .where(event_documents.c.event_id == self.id)
            .group_by(*groups)
        )
        for origin, outcome, count in db.execute(query):
            counts[origin] += count
            counts[outcome] += count
        return counts

    def _status(self, db: Connection) -> Status:
        query = select(messages.c.level).where(messages.c.event_id == self.id, TO_HEED)
        levels = set(db.scalars(query.distinct()))
        return next((_STATUS[level] for level in _STATUS if level in levels), Status.COMPLETED)

    def _message_rows(
        self, said: Sequence[tuple[Level, str, dict[str, Any]]]
    ) -> list[dict[str, Any]]:
        shared = {"event_id": self.id, "at": time.time()}
        return [
            shared | {"level": level, "text": text, "document_id": facts.get("document")}
            for level, text, facts in said
        ]


def summary(row: Row[Any]) -> Summary:
    return Summary(
        row.id,
        row.feed,
        row.command,
        Status(row.status),
        row.balanced,
        row.counts,
        row.started,
        row.finished,
        row.notes,
    )
