"""Which files at a source are already known."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from inbound.ledger.tables import arrivals
from inbound.model import Entry

_THESE = (
    arrivals.c.feed == bindparam("feed"),
    arrivals.c.raw_path.in_(bindparam("paths", expanding=True)),
)
_KNOWN = select(arrivals.c.raw_path, arrivals.c.size, arrivals.c.mtime).where(*_THESE)
_FORGET = delete(arrivals).where(*_THESE)
_ADD = insert(arrivals)


def known(db: Connection, feed: str, entries: Sequence[Entry]) -> dict[bytes, tuple[int, int]]:
    """The size and mtime last seen at each of these paths."""
    rows = db.execute(_KNOWN, {"feed": feed, "paths": [entry.path for entry in entries]})
    return {path: (size, mtime) for path, size, mtime in rows.all()}


def remember(db: Connection, feed: str, files: Sequence[tuple[Entry, int | None]]) -> None:
    """Each file, with its document, takes the place of whatever was at its path."""
    forget(db, feed, [entry.path for entry, _ in files])
    rows: list[dict[str, Any]] = [
        {"feed": feed, "raw_path": e.path, "size": e.size, "mtime": e.mtime, "document_id": id_}
        for e, id_ in files
    ]
    db.execute(_ADD, rows)


def forget(db: Connection, feed: str, paths: Sequence[bytes]) -> None:
    db.execute(_FORGET, {"feed": feed, "paths": paths})
