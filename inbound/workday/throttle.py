"""Keeps the requests in flight at what the tenant takes, up to the configured ceiling."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """One refusal gives up one place, and two clean rounds win one back.

    Halving, as TCP does, would leave the tenant idle for much of the time. Places go to
    whoever has waited longest, so that one feed cannot starve another.
    """

    def __init__(self, ceiling: int) -> None:
        self.ceiling = self.limit = ceiling
        self.answers = 0
        self._clean = 0
        self._in_flight = 0
        self._waiting: deque[threading.Lock] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def place(self, *, first: bool = False) -> Iterator[None]:
        turn = threading.Lock()
        turn.acquire()
        with self._lock:
            (self._waiting.appendleft if first else self._waiting.append)(turn)
            self._admit()
        turn.acquire()
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1
                self._admit()

    def strained(self) -> None:
        with self._lock:
            self.limit = max(1, self.limit - 1)
            self._clean = 0

    def answered(self) -> None:
        with self._lock:
            self.answers += 1
            self._clean += 1
            if self._clean >= 2 * self.limit and self.limit < self.ceiling:
                self.limit += 1
                self._clean = 0

    def _admit(self) -> None:
        while self._waiting and self._in_flight < self.limit:
            self._in_flight += 1
            self._waiting.popleft().release()
