"""Long work says that it is getting on, so that `timeout` catches only a hang."""

import time
from collections.abc import Callable


class Heartbeat:
    """Call it after each step. It passes on at most one call an interval."""

    def __init__(self, send: Callable[[], None] = lambda: None, interval: float = 1) -> None:
        self._send, self._interval = send, interval
        self._last = time.monotonic()

    def __call__(self) -> None:
        if (now := time.monotonic()) - self._last >= self._interval:
            self._last = now
            self._send()
