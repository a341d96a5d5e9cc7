"""How much a server is asked at once.

SFTP has no status for "too many". So a refused request is tried once more, alone: if it then
succeeds, the crowd was the cause, and the window narrows.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

WIDEST = 1024
_MAX_HANDLES, _MAX_STATED_HANDLES = 256, 512  # the second, where a server says that it takes them
_TRIALS = 4  # after which a server that never showed a limit is believed


@dataclass
class Window:
    """What was learned of a server. It outlives a connection."""

    size: int = WIDEST  # requests in flight, and also open files
    has_limit: bool = False
    meant: Counter[tuple[int, str | None]] = field(default_factory=Counter)

    def narrow(self, size: int) -> None:
        self.size = max(1, min(self.size, size))

    def doubts(self, kind: int, refusal: OSError) -> bool:
        return self.size > 1 and (self.has_limit or self.meant[kind, refusal.strerror] < _TRIALS)


class Request(NamedTuple):
    kind: int
    body: bytes
    reply: int
    decode: Callable[[Any], Any]
    then: Callable[[Any], object]
    opens: bool
    closes: bool


class Traffic:
    """One connection's requests, from being asked to being answered."""

    def __init__(self, window: Window) -> None:
        self.sent: dict[int, Request] = {}
        self.peak = self.answered = 0
        self._window = window
        self._waiting: deque[Request] = deque()
        self._opens: deque[Request] = deque()
        self._doubted: deque[Request] = deque()
        self._doubted_opens: deque[Request] = deque()
        self._on_trial = False
        self._handles = 0
        self._max_handles = _MAX_HANDLES
        self._number = 0

    @property
    def max_handles(self) -> int:
        return min(self._max_handles, self._window.size)

    @property
    def unanswered(self) -> int:
        return len(self.sent) + len(self._waiting) + len(self._doubted)

    def limit_handles(self, stated: int) -> None:
        self._max_handles = min(stated or _MAX_HANDLES, _MAX_STATED_HANDLES)

    def add(self, request: Request) -> None:
        (self._opens if request.opens else self._waiting).append(request)

    def due(self) -> Iterator[tuple[int, Request]]:
        while len(self.sent) < self._window.size and (request := self._next()):
            self._number = (self._number + 1) & 0xFFFFFFFF
            self.sent[self._number] = request
            self._handles += request.opens
            yield self._number, request
        self.peak = max(self.peak, len(self.sent), self._handles)

    def answer(self, number: int, reply: object) -> None:
        request, window = self.sent.pop(number), self._window
        self.answered += 1
        refusal = reply if isinstance(reply, OSError) else None
        if refusal and request.opens:
            self._handles -= 1
        if isinstance(refusal, FileNotFoundError):
            refusal = None
        if self._on_trial:
            self._on_trial = False
            if refusal:
                window.meant[request.kind, refusal.strerror] += 1
            else:
                window.has_limit = True
                window.narrow(min(window.size, _MAX_HANDLES) // 2)
            if not (refusal and window.doubts(request.kind, refusal)):
                self._ask_again()
        elif refusal and window.doubts(request.kind, refusal):
            (self._doubted_opens if request.opens else self._doubted).append(request)
            return
        self._handles -= request.closes
        request.then(reply)

    def _next(self) -> Request | None:
        if self._on_trial:
            return None
        if self._doubted:
            return None if self.sent else self._try_alone(self._doubted)
        if self._waiting:
            return self._waiting.popleft()
        if self._doubted_opens:
            return None if self.sent or self._handles else self._try_alone(self._doubted_opens)
        return self._opens.popleft() if self._opens and self._handles < self.max_handles else None

    def _try_alone(self, doubted: deque[Request]) -> Request:
        self._on_trial = True
        return doubted.popleft()

    def _ask_again(self) -> None:
        for doubted, queue in (self._doubted, self._waiting), (self._doubted_opens, self._opens):
            queue.extendleft(reversed(doubted))
            doubted.clear()
