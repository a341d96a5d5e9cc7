"""Which files at a source are already known."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exists, func, insert, select, update

from inbound.ledger.tables import arrivals, documents
from inbound.model import Entry
from inbound.reasons import Outcome, Reason

_THESE = (
    arrivals.c.feed == bindparam("of_feed"),
    arrivals.c.raw_path.in_(bindparam("paths", expanding=True)),
)
_KNOWN = select(arrivals.c.raw_path, arrivals.c.size, arrivals.c.mtime).where(*_THESE)
_FORGET = delete(arrivals).where(*_THESE)
_ADD = insert(arrivals)


def known(db: Connection, feed: str, entries: Sequence[Entry]) -> dict[bytes, tuple[int, int]]:
    """The size and mtime last seen at each of these paths."""
    rows = db.execute(_KNOWN, {"of_feed": feed, "paths": [entry.path for entry in entries]})
    return {path: (size, mtime) for path, size, mtime in rows.all()}


def remember(db: Connection, feed: str, files: Sequence[tuple[Entry, int | None]]) -> None:
    """Each file, with its document, takes the place of whatever was at its path."""
    forget(db, feed, [entry.path for entry, _ in files])
    rows = [
        {
            "feed": feed,
            "raw_path": entry.path,
            "size": entry.size,
            "mtime": entry.mtime,
            "root": entry.root,
            "document_id": document_id,
        }
        for entry, document_id in files
    ]
    db.execute(_ADD, rows)


def forget(db: Connection, feed: str, paths: Sequence[bytes]) -> None:
    db.execute(_FORGET, {"of_feed": feed, "paths": paths})


def hold_replaced(db: Connection, feed: str, paths: Sequence[bytes]) -> None:
    """A newer file is at each of these paths. What is still unsent of the older one must wait."""
    roots = select(arrivals.c.document_id).where(*_THESE)
    unsent = update(documents).where(
        documents.c.id.in_(roots) | documents.c.root_id.in_(roots),
        documents.c.outcome == Outcome.PENDING,
    )
    detail = "a newer file took its place at the source before it was sent"
    held = unsent.values(hold=Reason.REPLACED, hold_detail=detail)
    db.execute(held, {"of_feed": feed, "paths": paths})


def finished(db: Connection, feed: str, after: bytes, most: int) -> list[tuple[Entry, str]]:
    """The next files that are delivered in full, each with its SHA-256."""
    parts = documents.alias()
    query = (
        select(arrivals, documents.c.blob)
        .join(documents)
        .where(
            arrivals.c.feed == feed,
            arrivals.c.raw_path > after,
            documents.c.outcome.in_((Outcome.DELIVERED, Outcome.DUPLICATE, Outcome.EXPANDED))
            | (documents.c.reason == Reason.MANIFEST),
            ~exists().where(parts.c.root_id == documents.c.id, parts.c.settled.is_(None)),
        )
        .order_by(arrivals.c.raw_path)
        .limit(most)
    )
    rows = db.execute(query)
    return [(Entry(row.raw_path, row.size, row.mtime, row.root), row.blob) for row in rows]


def taken_since(db: Connection, feed: str, document: int) -> set[bytes]:
    """The paths of the whole files that were retrieved after this document."""
    query = select(documents.c.raw_path).where(
        documents.c.id > document,
        documents.c.feed == feed,
        func.coalesce(documents.c.reason, "").not_in((Reason.CUT_SHORT, Reason.EMPTY_FILE)),
    )
    return set(db.scalars(query))


def document_at(db: Connection, feed: str, entry: Entry) -> Row[Any] | None:
    """The document that was made of this very file."""
    query = select(documents).join(arrivals).where(*_THESE, arrivals.c.mtime == entry.mtime)
    return db.execute(query, {"of_feed": feed, "paths": [entry.path]}).first()
