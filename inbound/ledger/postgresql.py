"""What differs when the ledger is on PostgreSQL."""

import threading
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import create_engine
from sqlalchemy.exc import DBAPIError

from inbound.errors import StateError
from inbound.ledger.advisory import AdvisoryLocks
from inbound.ledger.database import Ledger
from inbound.ledger.server import Server
from inbound.ledger.tables import metadata

_WRITERS = 4  # for one process, so that a few hosts stay within the server's usual 100 connections

for _table in metadata.tables.values():
    for _index in _table.indexes:
        _index.dialect_kwargs["postgresql_where"] = _index.dialect_kwargs["sqlite_where"]


class PostgresLedger(Ledger):
    locks: AdvisoryLocks
    _begin_writing = "BEGIN"
    # A cursor needs a transaction, and whoever reads our output may take their time.
    _begin_streaming = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0"

    def __init__(self, server: Server) -> None:
        self.server = server
        engine = create_engine(
            "postgresql+psycopg://",
            creator=server.connect,
            isolation_level="AUTOCOMMIT",
            pool_pre_ping=True,
            pool_size=2 * _WRITERS,
            max_overflow=-1,
            hide_parameters=True,
        )
        super().__init__(engine, f"PostgreSQL at {server.place}")
        self._writing: AbstractContextManager[Any] = threading.Semaphore(_WRITERS)
        with self.read() as db:
            self.schema: str = db.exec_driver_sql("SELECT current_schema()").scalar_one()
        if not self.schema:
            self.engine.dispose()
            raise server.trouble("no schema in its search_path exists and is open to this user")
        self.locks = self.other_hosts = AdvisoryLocks(server, self.schema)

    def close(self) -> None:
        self.locks.close()
        super().close()

    def _trouble(self, error: DBAPIError) -> StateError:
        return self.server.trouble(error.orig)
