"""Remembers new files from one listing to the next, so that each settles on its own clock.

A file that is still being written then never holds back one that is finished. No I/O.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from inbound.model import Entry

_GATHER = 0.5  # how long a settled file waits for others that are about to settle
_QUIET = 0.1  # a pause this long ends a burst


class Lookout:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._since: dict[Entry, float] = {}
        self._offered: set[Entry] = set()  # had an event, and yet are still new
        self._now = 0.0

    def see(self, new: Iterable[Entry], written: Mapping[bytes, float], now: float) -> None:
        """`written` has the last write that we were told of. Else a file counts from now."""
        before, self._since, self._now = self._since, {}, now
        for entry in new:
            if entry.path in written:  # its mtime counts too, in case later notices were lost
                self._since[entry] = max(written[entry.path], min(entry.mtime / 1e9, now))
            else:
                self._since[entry] = before.get(entry, now)
        self._offered &= self._since.keys()

    def is_settled(self, entry: Entry) -> bool:
        return not self._settle or self._since.get(entry, self._now) + self._settle <= self._now

    def judge(self) -> Callable[[Entry], bool] | None:
        """What tells an event which files have settled."""
        return self.is_settled

    def offer(self, most: int | None) -> bool:
        """Whether a file is ready that no event has had yet. Those count as offered from now."""
        ready = [
            each for each in self._since if each not in self._offered and self.is_settled(each)
        ]
        self._offered.update(ready[:most])
        return bool(ready)

    def offer_again(self) -> None:
        self._offered.clear()

    def due(self, rang: tuple[float, float] | None) -> float | None:
        """When to list again for the files that are settling, and for the writes just heard."""
        times = [since for each, since in self._since.items() if not self.is_settled(each)]
        times += rang or ()
        return min(min(times) + _GATHER, max(times) + _QUIET) + self._settle if times else None


@dataclass
class Glance:
    """In a cluster the next listing may be another host's. So the event waits for files to settle,
    as under cron, and all that is remembered is a digest of the new ones."""

    seen: str = ""
    offered: str = ""
    again: bool = False  # the last listing led to an event, which may have left files

    def see(self, new: Iterable[Entry], written: Mapping[bytes, float], now: float) -> None:
        entries = sorted(new)
        self.seen = hashlib.sha256(repr(entries).encode()).hexdigest() if entries else ""
        self.again = False

    def judge(self) -> None:
        return None

    def offer(self, most: int | None) -> bool:
        self.again, self.offered = self.seen not in ("", self.offered), self.seen
        return self.again

    def offer_again(self) -> None:
        self.offered = ""

    def due(self, rang: tuple[float, float] | None) -> float | None:
        return 1 if self.again else None  # long past
