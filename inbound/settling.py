"""What people do about documents that need attention: retry, assign and dismiss."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, or_, select

from inbound.errors import UsageError
from inbound.ledger import decisions, deliveries, queries, queue
from inbound.ledger.event import Batch
from inbound.ledger.tables import documents
from inbound.model import Decision, Document, Fate, Worker
from inbound.pipeline import Order
from inbound.reasons import Outcome, Reason
from inbound.tables import TableError, read_table
from inbound.triage import Triage
from inbound.wiring import Feed, Site

_OPEN = documents.c.settled.is_(None)
_REOPENABLE = or_(_OPEN, documents.c.outcome.in_((Outcome.DISMISSED, Outcome.SKIPPED)))


def feeds_of(site: Site, which: ColumnElement[bool]) -> list[str]:
    query = select(documents.c.feed).where(which).distinct().order_by(documents.c.feed)
    return [row.feed for row in queries.rows(site.ledger, query)]


def chosen(
    site: Site, numbers: Sequence[int], filters: Sequence[ColumnElement[bool]], *, reopen: bool
) -> ColumnElement[bool]:
    """Unsettled documents. With `reopen`, a dismissed or skipped one too if it is named."""
    if not numbers and not filters:
        raise UsageError("Name documents by number, or with --event, --outcome or --reason")
    for number in numbers:
        (reopenable if reopen else _unsettled)(site, number)
    is_open = _REOPENABLE if numbers and reopen else _OPEN
    return and_(is_open, *filters, *queries.matching(ids=numbers))


def _unsettled(site: Site, number: int, *also: Outcome) -> Row[Any]:
    row = queries.document(site.ledger, number)
    if row.settled and row.outcome not in also:
        raise UsageError(f"Document {number} is already {row.outcome}, so nothing was done")
    return row


def reopenable(site: Site, number: int) -> Row[Any]:
    row = _unsettled(site, number, Outcome.DISMISSED, Outcome.SKIPPED)
    if not os.path.exists(site.store.blob(row.blob)):
        raise UsageError(
            f"The bytes of document {number} have been pruned. Get the file again, and "
            f"run `inbound reprocess {row.feed} FOLDER`"
        )
    return row


def retry(feed: Feed, which: ColumnElement[bool], *, named: bool, resend: bool) -> Order:
    """Only a person who names a document, or its reason, lifts its hold."""
    which, who = and_(which, documents.c.feed == feed.name), decisions.operator()

    def resume(batch: Batch) -> None:
        decisions.record(batch.db, which, who, "retry", "send again" if resend else "")
        if named:
            decisions.unbind(batch.db, which, only_dismissals=True)
            decisions.set_hold(batch.db, which, None)
        else:
            decisions.set_hold(
                batch.db, and_(which, documents.c.outcome == Outcome.UNMATCHED), None
            )
        if resend:
            numbers = batch.db.scalars(select(documents.c.id).where(which)).all()
            intents = deliveries.of_documents(batch.db, numbers).values()
            deliveries.withdraw(batch.db, list(intents))
        queue.resume(batch, which)

    return Order("retry", resume=resume)


def dismiss(site: Site, which: ColumnElement[bool], note: str) -> int:
    who, count = decisions.operator(), 0
    for name in feeds_of(site, which):
        theirs = and_(which, documents.c.feed == name)
        with site.turn(name, wait=True), site.ledger.write() as db:
            decisions.bind(db, theirs, Decision(who))
            count += decisions.overrule(db, theirs, who, Fate(Reason.BY_PERSON, note))
    return count


@dataclass(frozen=True)
class Assignment:
    document: int
    worker_id: str
    wid: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)


def read_assignments(path: Path) -> list[Assignment]:
    found: dict[int, Assignment] = {}
    try:
        table = read_table(
            path.read_bytes(), str(path), ["document", "worker_id"], optional=["wid"]
        )
        for line, row in table:
            number, worker_id = str(row["document"]), str(row["worker_id"])
            if not (number.isdecimal() and len(number) < 19 and worker_id):
                raise UsageError(f"{path}, row {line}: give a document's number and a worker's ID")
            new = Assignment(int(number), worker_id, row.get("wid") or None)
            if found.setdefault(new.document, new) != new:
                raise UsageError(f"{path}, row {line}: document {number} has two workers. Keep one")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from None
    except TableError as error:
        raise UsageError(str(error)) from None
    if not found:
        raise UsageError(f"{path} has no rows under its `document` and `worker_id` columns")
    return list(found.values())


def rehearse(site: Site, assignments: Sequence[Assignment]) -> dict[str, list[Document]]:
    """By feed: each document as the pipeline would see it. Raises unless all can be sent."""
    who = decisions.operator()
    by_feed: dict[str, list[Document]] = {}
    for each in assignments:
        row = reopenable(site, each.document)
        with site.ledger.read() as db:
            if deliveries.of_documents(db, [row.id]):
                raise UsageError(
                    f"Document {row.id} may already be with {row.worker_id}. "
                    f"{Reason.UPLOAD_UNKNOWN.next_step}"
                )
        document = queue.document(row)
        document.decision = Decision(who, Worker(each.worker_id, each.wid), each.fields)
        by_feed.setdefault(row.feed, []).append(document)
    if faults := [fault for item in by_feed.items() for fault in _faults(site, *item)]:
        raise UsageError("\n".join(["Nothing was assigned.", *faults]))
    return by_feed


def _faults(site: Site, name: str, assigned: Sequence[Document]) -> Iterator[str]:
    feed = Feed(site, name)
    with Triage(feed, 0, time.time()) as triage:
        chosen = (each.decision and each.decision.worker for each in assigned)
        triage.finder.want_ids(worker.id for worker in chosen if worker)
        for some in batched(assigned, 128, strict=False):
            triage.decide(some)
            for document in some:
                document.content = None
                if fate := document.fate:
                    is_field = fate.reason is Reason.TEMPLATE_FAILED
                    hint = ". Give what its name lacks with --field NAME=VALUE" if is_field else ""
                    yield f"Document {document.id} would be {fate.outcome}: {fate.detail}{hint}"


def cautions(site: Site, document: Document) -> str:
    """What a person should know before overruling the guard."""
    with site.ledger.read() as db:
        others = deliveries.holders(db, document.content_key) - {document.worker_id}
    said = [f"the same bytes went to {each}" for each in sorted(filter(None, others))]
    return "; ".join([*said, *([f"text: {document.checked}"] if document.checked else [])])


def assign(assigned: Sequence[Document]) -> Order:
    def resume(batch: Batch) -> None:
        for document in assigned:
            worker, decision = document.worker, document.decision
            assert worker
            assert decision
            which = and_(documents.c.id == document.id, _REOPENABLE)
            decisions.record(batch.db, which, decision.who, "assign", f"{worker.id} {worker.name}")
            decisions.rekey(batch.db, which, document)
            decisions.bind(batch.db, which, Decision(decision.who, worker, decision.fields))
            queue.resume(batch, which)

    return Order("assign", resume=resume)
