"""Content workers that one feed has finished with, kept for the next feed with the same rules."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from inbound.content.inspector import Inspector
from inbound.wiring import Feed

WARM_FOR = 60  # how long idle content workers are kept for the next file


class WarmInspectors:
    def __init__(self, most: int) -> None:
        self._most = most
        self._idle: list[Inspector] = []  # the oldest first
        self._lock = threading.Lock()

    @contextmanager
    def lent_to(self, feed: Feed) -> Iterator[None]:
        rules = feed.settings.rules()
        with self._lock:
            found = next((each for each in reversed(self._idle) if each.rules == rules), None)
            if found:
                self._idle.remove(found)
        inspector = found or Inspector(rules, feed.site.scratch)
        feed.inspector, feed.stays_warm = inspector, True
        try:
            yield
        finally:
            if inspector.pids:
                with self._lock:
                    self._idle.append(inspector)
            self.close(idle_for=WARM_FOR)

    def close(self, *, idle_for: float = 0) -> None:
        with self._lock:
            cutoff = time.monotonic() - idle_for
            kept = [each for each in self._idle if each.used_at > cutoff][-self._most :]
            cold, self._idle = [each for each in self._idle if each not in kept], kept
        for inspector in cold:
            inspector.close()
