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
    """In a cluster the next listing may be another host's, so only a digest of the new files is
    remembered, and they settle together. If they keep changing, the event waits for them itself."""

    settle: float
    seen: str = ""
    offered: str = ""
    since: float = 0  # when `seen` last changed
    first: float = 0  # when it first differed from `offered`
    again: bool = False  # the last listing led to an event, which may have left files

    def __post_init__(self) -> None:
        self._new: set[Entry] = set()
        self._now = 0.0

    def see(self, new: Iterable[Entry], written: Mapping[bytes, float], now: float) -> None:
        self._new, self._now, self.again = set(new), now, False
        seen = hashlib.sha256(repr(sorted(self._new)).encode()).hexdigest() if self._new else ""
        if seen != self.seen:
            self.first = self.first if self._has_news else now
            self.seen, self.since = seen, now
        if not seen:
            self.offered = ""

    def judge(self) -> Callable[[Entry], bool] | None:
        is_steady = self.settle and self.since + self.settle <= self._now
        return self._new.__contains__ if is_steady else None

    def offer(self, most: int | None) -> bool:
        if self._has_news and self._ready_at <= self._now:
            self.again, self.offered = True, self.seen
        return self.again

    def offer_again(self) -> None:
        self.offered = ""

    def due(self, rang: tuple[float, float] | None) -> float | None:
        if self.again:
            return self.since  # which is past
        return self._ready_at if self._has_news else None

    @property
    def _has_news(self) -> bool:
        return self.seen not in ("", self.offered)

    @property
    def _ready_at(self) -> float:
        return min(self.since, self.first + self.settle) + self.settle
