"""The facts that every other module speaks in. No I/O."""

from dataclasses import dataclass
from typing import NamedTuple

from inbound.reasons import Outcome, Reason


class Entry(NamedTuple):
    """A file in a source's listing."""

    path: bytes  # in full and raw, as a name need not be UTF-8
    size: int
    mtime: int  # nanoseconds
    root: int = 0  # path[root:] is the part below the configured folder


@dataclass(frozen=True, slots=True)
class Fate:
    """How a document ended. Only a delivered one has no reason."""

    reason: Reason | None = None
    detail: str = ""

    @property
    def outcome(self) -> Outcome:
        return self.reason.outcome if self.reason else Outcome.DELIVERED
