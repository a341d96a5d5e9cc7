"""Locks for several hosts: PostgreSQL's advisory locks, all on one connection.

The server ends a connection that stays silent for `cluster.takeover_after`, and its locks with it.
So a host that is dead, frozen or cut off gives up what it held, with no clock but the server's.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, LiteralString

import psycopg

from inbound.errors import StateError, Stopped
from inbound.ledger.locks import Held, lock_number
from inbound.ledger.server import Server

_PAUSE = 0.01  # for each waiting thread, so that a host asks about 200 times a second
_TAKE: dict[bool, LiteralString] = {
    False: "SELECT key FROM unnest(%s::bigint[]) AS key WHERE pg_try_advisory_lock(key) LIMIT 1",
    True: "SELECT key FROM unnest(%s::bigint[]) AS key WHERE pg_try_advisory_lock_shared(key)",
}
_GIVE_UP: dict[bool, LiteralString] = {
    False: "SELECT pg_advisory_unlock(%s)",
    True: "SELECT pg_advisory_unlock_shared(%s)",
}
_IS_HELD = """SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND classid::bigint << 32 | objid::bigint = %s LIMIT 1"""


class _Session(Held):
    """One connection. Once lost, it and every lock on it stay lost."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._connection = server.connect("idle_session_timeout")
        self._lock = threading.RLock()
        # The server lets a connection take its own lock again, so our threads are counted here.
        self._holders: dict[bool, Counter[int]] = {False: Counter(), True: Counter()}
        self._beat = min(1, server.patience / 4)
        self._heard = time.monotonic()
        self._ended = threading.Event()
        threading.Thread(target=self._keep_alive, name="locks", daemon=True).start()

    def ask(self, query: LiteralString, *values: object) -> Any:
        with self._lock:
            if self.is_lost:
                raise StateError(
                    f"This process lost its locks on PostgreSQL at {self._server.place}, as the "
                    "server was away or this host was frozen or cut off. The next run, on any "
                    "host, resumes its work. Nothing was lost."
                )
            asked = time.monotonic()
            try:
                row = self._connection.execute(query, values).fetchone()
            except psycopg.Error as error:
                self.close()
                raise self._server.trouble(error) from None
            self._heard = asked
            return row and row[0]

    def confirm(self) -> None:
        if self.is_lost or time.monotonic() - self._heard > 2 * self._beat:
            self.ask("SELECT 1")

    def take(self, keys: list[int], shared: bool) -> int | None:
        """One of these keys, if any is free."""
        with self._lock:
            alone, sharing = self._holders[False], self._holders[True]
            free = [key for key in keys if key not in alone and (shared or key not in sharing)]
            taken: int | None = self.ask(_TAKE[shared], free)
            if taken is not None:
                self._holders[shared][taken] += 1
            return taken

    def give_up(self, key: int, shared: bool) -> None:
        """Never raises, as that would hide the result of what the lock was for."""
        with self._lock, suppress(StateError):
            self._holders[shared] -= Counter([key])
            self.ask(_GIVE_UP[shared], key)

    def close(self) -> None:
        with self._lock:
            self.is_lost = True
            self._ended.set()
            self._connection.close()

    def _keep_alive(self) -> None:
        with suppress(StateError):
            while not self._ended.wait(self._beat):
                self.ask("SELECT 1")


class AdvisoryLocks:
    """Names count within one ledger's schema, and a tenant's places within the whole database."""

    def __init__(self, server: Server, schema: str) -> None:
        self._server, self._schema = server, schema
        self._session: _Session | None = None
        self._lock = threading.Lock()
        self._waiting: set[int] = set()  # threads
        self._crowded_until: dict[str, float] = {}

    @contextmanager
    def hold(self, name: str, *, wait: bool = True, shared: bool = False) -> Iterator[Held | None]:
        key = self._key(name)
        while (session := self._connected()).take([key], shared) is None:
            if not wait:
                yield None
                return
            time.sleep(random.uniform(0, 0.05))
        try:
            yield session
        finally:
            session.give_up(key, shared)

    def is_held(self, name: str) -> bool:
        return bool(self._connected().ask(_IS_HELD, self._key(name)))

    @contextmanager
    def one_of(
        self, name: str, count: int, stop: threading.Event, *, first: bool
    ) -> Iterator[None]:
        """Hold one of `count` places. While they are short, every taker pauses first, so that a
        host which has just given one up is no likelier to get it than any other."""
        base = lock_number(name) >> 1
        keys, key = list(range(base, base + count)), None
        self._waiting.add(threading.get_ident())
        try:
            while key is None:
                pause = random.uniform(0, _PAUSE * (1 if first else len(self._waiting)))
                if time.monotonic() < self._crowded_until.get(name, 0) and stop.wait(pause):
                    raise Stopped
                if (key := (session := self._connected()).take(keys, False)) is None:
                    self._crowded_until[name] = time.monotonic() + 1
        finally:
            self._waiting.discard(threading.get_ident())
        try:
            yield
        finally:
            session.give_up(key, False)

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _key(self, name: str) -> int:
        return lock_number(f"{self._schema} {name}")

    def _connected(self) -> _Session:
        with self._lock:
            if not self._session or self._session.is_lost:
                self._session = _Session(self._server)
            return self._session
