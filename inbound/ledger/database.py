"""Opens the ledger, brings its format up to date, and hands out transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    MetaData,
    StaticPool,
    String,
    Table,
    create_engine,
    event,
    insert,
    inspect,
)
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from inbound.disk import make_folder
from inbound.errors import StateError, state_error
from inbound.ledger.locks import file_lock
from inbound.ledger.tables import metadata

FORMAT = "0001"
_MIGRATIONS = Path(__file__).with_name("migrations")
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class Ledger:
    def __init__(self, engine: Engine, place: str) -> None:
        self.engine = engine
        self._place = place
        # SQLite's own wait for a writer is a polling sleep, so our threads queue here.
        self._writing = threading.Lock()

    @classmethod
    def open(cls, state_dir: Path, *, create: bool = True) -> Ledger:
        """Without `create`, a ledger that does not exist yet reads as an empty one."""
        path = state_dir / "ledger.sqlite"
        try:
            if not create and not _exists(path):
                return cls._empty()
            make_folder(state_dir, 0o700)
            if create and state_dir.stat().st_mode & 0o077:
                state_dir.chmod(0o700)
            if not _exists(path):  # SQLite gives its side files the same mode
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            url = URL.create("sqlite", database=str(path))
            engine = create_engine(
                url,
                connect_args={"timeout": 120, "isolation_level": None},
                max_overflow=-1,
                hide_parameters=True,
            )
            event.listen(engine, "connect", _tune_sqlite)
            ledger = cls(engine, str(path))
            if ledger._format() != FORMAT:
                with file_lock(state_dir / "migration.lock"):
                    ledger._migrate()
        except OSError as error:
            raise state_error(state_dir, error) from None
        return ledger

    @classmethod
    def _empty(cls) -> Ledger:
        options = {"check_same_thread": False, "isolation_level": None}
        engine = create_engine("sqlite://", poolclass=StaticPool, connect_args=options)
        metadata.create_all(engine)
        return cls(engine, "memory")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except IntegrityError, ProgrammingError:
            raise
        except DBAPIError as error:
            raise StateError(
                f"Cannot use the ledger at {self._place}: {error.orig}. Check the disk's free "
                "space and the file's owner, then run again. Nothing was lost."
            ) from None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._writing, self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()

    def _format(self) -> str | None:
        with self.read() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        if ((found := self._format()) or "") > FORMAT:
            raise StateError(f"A newer inbound wrote the ledger at {self._place}. Upgrade inbound.")
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as connection:
            if found:
                migrate(connection)
            else:  # a test keeps this equal to the migrations, and Alembic is slow to load
                metadata.create_all(connection)
                _version.create(connection)
                connection.execute(insert(_version).values(version_num=FORMAT))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, FORMAT)


def _exists(path: Path) -> bool:
    """`Path.exists` would take another user's ledger for a missing one."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # FULL, because an intent must outlive a power cut.
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "cache_size = -20000"):
        connection.execute(f"PRAGMA {pragma}")
