"""Locks that end with their holder. These serve one host, and `advisory` several."""

import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, text

from inbound.errors import state_error

_EXCLUDE = text("SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) AS key")


class Held:
    """A lock that is ours. On one host it stays ours for as long as we live."""

    is_lost = False

    def confirm(self) -> None:
        """Raises `StateError` if the lock may have gone to another host."""


class Locks(Protocol):
    def hold(
        self, name: str, *, wait: bool = True, shared: bool = False
    ) -> AbstractContextManager[Held | None]:
        """Yields None if someone else has it."""

    def is_held(self, name: str) -> bool: ...


class FileLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def hold(self, name: str, *, wait: bool = True, shared: bool = False) -> Iterator[Held | None]:
        path = self._path(name)
        try:
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise state_error(path, error) from None
        try:
            mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            try:
                fcntl.flock(descriptor, mode | (0 if wait else fcntl.LOCK_NB))
                held = Held()
            except BlockingIOError:
                held = None
            yield held
        finally:
            os.close(descriptor)

    def is_held(self, name: str) -> bool:
        if not self._path(name).exists():
            return False
        with self.hold(name, wait=False) as held:
            return not held

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.lock"


def run_lock(feed: str) -> str:
    return f"feed-{feed}"


def watch_lock(feed: str) -> str:
    return f"watch-{feed}"


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1


def exclude(db: Connection, names: Iterable[str]) -> None:
    """Keep others who write under these names waiting until this transaction ends.

    SQLite has only one writer at a time.
    """
    if db.dialect.name == "postgresql":  # in order, so that two cannot wait for each other
        db.execute(_EXCLUDE, {"keys": sorted(set(map(lock_number, names)))})
