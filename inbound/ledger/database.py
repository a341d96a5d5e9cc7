"""Hands out the ledger's transactions, and brings its format up to date."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, Connection, Engine, MetaData, String, Table, insert, inspect, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from inbound.errors import StateError
from inbound.ledger.locks import Locks
from inbound.ledger.tables import metadata

if TYPE_CHECKING:
    from inbound.ledger.advisory import AdvisoryLocks

FORMAT = "0001"
_MIGRATIONS = Path(__file__).with_name("migrations")
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class Ledger(ABC):
    """Outside `write`, each statement is a transaction of its own."""

    locks: Locks
    other_hosts: AdvisoryLocks | None = None  # the same locks, if they reach beyond this host
    _writing: AbstractContextManager[Any]
    _begin_writing: str
    _begin_streaming = ""

    def __init__(self, engine: Engine, place: str) -> None:
        self.engine = engine
        self.place = place
        self.given_up: set[int] = set()  # events that this process ended and could not close

    @property
    def is_shared(self) -> bool:
        return self.other_hosts is not None

    @contextmanager
    def read(self, *, streaming: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                if streaming and self._begin_streaming:
                    connection.exec_driver_sql(self._begin_streaming)
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise self._trouble(error) from None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._writing, self.read() as connection:
            connection.exec_driver_sql(self._begin_writing)
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()

    def format(self) -> str | None:
        """None if there is no ledger yet."""
        with self.read() as db:
            return db.scalar(select(_version)) if inspect(db).has_table(_version.name) else None

    def bring_up_to_date(self) -> None:
        if self.format() == FORMAT:
            return
        with self.locks.hold("migration"):
            if ((found := self.format()) or "") > FORMAT:
                raise StateError(
                    f"A newer inbound wrote the ledger at {self.place}. Upgrade inbound."
                )
            with self.write() as db:
                if found:
                    migrate(db)
                else:  # a test keeps this equal to the migrations, and Alembic is slow to load
                    metadata.create_all(db, checkfirst=False)
                    _version.create(db)
                    db.execute(insert(_version).values(version_num=FORMAT))

    @abstractmethod
    def _trouble(self, error: DBAPIError) -> StateError: ...


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, FORMAT)
