"""What differs when the ledger is a file, as it is by default."""

import os
import sqlite3
import threading
from pathlib import Path

from sqlalchemy import URL, Engine, StaticPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from inbound.errors import StateError
from inbound.ledger.database import Ledger
from inbound.ledger.locks import FileLocks
from inbound.ledger.tables import metadata

FILE = "ledger.sqlite"


class SqliteLedger(Ledger):
    _begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, state_dir: Path, *, in_memory: bool = False) -> None:
        """`in_memory` gives an empty ledger, for commands that must not create one."""
        path = state_dir / FILE
        super().__init__(_in_memory() if in_memory else _on_disk(path), str(path))
        self.locks = FileLocks(state_dir)
        # SQLite's own wait for a writer is a polling sleep, so our threads queue here.
        self._writing = threading.Lock()

    def bring_up_to_date(self) -> None:
        if not self.format():
            with self.locks.hold("migration"), self.read() as db:
                db.exec_driver_sql("PRAGMA journal_mode = WAL")
        super().bring_up_to_date()

    def _trouble(self, error: DBAPIError) -> StateError:
        return StateError(
            f"Cannot use the ledger at {self.place}: {error.orig}. Check the disk's free "
            "space and the file's owner, then run again. Nothing was lost."
        )


def _in_memory() -> Engine:
    options = {"check_same_thread": False, "isolation_level": None}
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args=options)
    metadata.create_all(engine)
    return engine


def _on_disk(path: Path) -> Engine:
    if not path.exists():  # SQLite gives its side files the same mode
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # Each length of an IN list is a statement of its own, and a long one takes 200 kB.
        connect_args={"timeout": 120, "isolation_level": None, "cached_statements": 16},
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _tune)
    return engine


def _tune(connection: sqlite3.Connection, _: object) -> None:
    # FULL, because an intent must outlive a power cut.
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "cache_size = -20000"):
        connection.execute(f"PRAGMA {pragma}")
