"""What was done to documents from outside their events, and what people decided."""

import getpass
import os
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    func,
    insert,
    literal,
    select,
    tuple_,
    update,
)

from inbound.ledger.database import Ledger
from inbound.ledger.queue import hold_columns
from inbound.ledger.tables import decisions, documents, history
from inbound.model import Decision, Document, Fate, Worker
from inbound.reasons import UNSETTLED, Reason
from inbound.text import printable

_RECALL = select(decisions).where(
    decisions.c.feed == bindparam("feed"),
    decisions.c.content_key.in_(bindparam("keys", expanding=True)),
)
_FOREIGN = select(documents.c.sha256, documents.c.hold_detail).where(
    documents.c.blob.in_(bindparam("blobs", expanding=True)),
    documents.c.feed.concat("") == bindparam("feed"),  # so that the index on blobs is chosen
    documents.c.reason == Reason.FOREIGN_BATCH,
)
_CONTENT = func.coalesce(documents.c.content_key, documents.c.sha256, documents.c.blob)
_NAME_ID = func.coalesce(documents.c.name_id, documents.c.worker_id, "")


def operator() -> str:
    """The person behind this command, also under sudo."""
    try:
        return printable(os.environ.get("SUDO_USER") or getpass.getuser())
    except OSError:
        return f"uid {os.getuid()}"


def recall(ledger: Ledger, feed: str, some: Sequence[Document]) -> None:
    """Give each document the decision that binds it, if there is one."""
    keys = {key for document in some for key in (document.content_key, document.sha256)}
    with ledger.read() as db:
        rows = db.execute(_RECALL, {"feed": feed, "keys": list(keys)})
        found = {
            (row.content_key, row.name_id): Decision(
                row.who, row.worker_id and Worker(row.worker_id, row.worker_wid), row.fields
            )
            for row in rows
        }
    for document in some if found else ():
        document.decision = (
            document.decision
            or found.get((document.content_key, document.name_id))
            or found.get((document.sha256, document.name_id))
        )


def inherit_holds(ledger: Ledger, feed: str, some: Sequence[Document]) -> None:
    """A file from a foreign batch does not become ours by being sent again alone."""
    new = [each for each in some if each.is_new and not each.hold and not each.parent_id]
    with ledger.read() as db:
        values = {"feed": feed, "blobs": list({document.blob for document in new})}
        held = {row.sha256: row.hold_detail for row in db.execute(_FOREIGN, values)}
    for document in new if held else ():
        if detail := held.get(document.sha256):
            document.hold = Fate(Reason.FOREIGN_BATCH, detail)


def record(db: Connection, which: ColumnElement[bool], who: str, action: str, note: str) -> None:
    values = map(literal, (time.time(), who, action, printable(note)))
    columns = ["document_id", "at", "who", "action", "note"]
    db.execute(insert(history).from_select(columns, select(documents.c.id, *values).where(which)))


def overrule(db: Connection, which: ColumnElement[bool], who: str, fate: Fate) -> int:
    """Change where documents stand today. Their events keep the outcomes that they counted."""
    record(db, which, who, fate.outcome, fate.detail)
    changed = update(documents).values(
        outcome=fate.outcome,
        reason=fate.reason,
        detail=printable(fate.detail),
        settled=None if fate.outcome in UNSETTLED else time.time(),
    )
    return db.execute(changed.where(which)).rowcount


def set_hold(db: Connection, which: ColumnElement[bool], hold: Fate | None) -> None:
    db.execute(update(documents).where(which).values(hold_columns(hold)))


def bind(db: Connection, which: ColumnElement[bool], decision: Decision) -> None:
    """All empty files have the same content, so a decision on one binds no other."""
    unbind(db, which)
    worker = decision.worker
    shared = {
        "who": decision.who,
        "worker_id": worker and worker.id,
        "worker_wid": worker and worker.wid,
        "fields": dict(decision.fields),
    }
    bound = select(documents.c.feed, _CONTENT, _NAME_ID).where(which, documents.c.size > 0)
    rows: list[dict[str, Any]] = [
        shared | {"feed": feed, "content_key": key, "name_id": name_id}
        for feed, key, name_id in db.execute(bound.distinct())
    ]
    if rows:
        db.execute(insert(decisions), rows)


def unbind(db: Connection, which: ColumnElement[bool], *, only_dismissals: bool = False) -> None:
    theirs = select(documents.c.feed, _CONTENT, _NAME_ID).where(which)
    gone = delete(decisions).where(
        tuple_(decisions.c.feed, decisions.c.content_key, decisions.c.name_id).in_(theirs)
    )
    db.execute(gone.where(decisions.c.worker_id.is_(None)) if only_dismissals else gone)


def rekey(db: Connection, which: ColumnElement[bool], document: Document) -> None:
    """Bring the row up to today's reading of the file, which is what a decision must bind."""
    read = {"content_key": document.content_key, "name_id": document.name_id}
    db.execute(update(documents).where(which).values(read))
