"""An event's counts, and the two sums that they must satisfy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from inbound.model import Status
from inbound.reasons import UNSETTLED, Outcome

type Counts = Mapping[str, int]

OUTCOMES = tuple(outcome.value for outcome in Outcome if outcome is not Outcome.DISMISSED)
SUMS = (
    (("listed",), ("retrieved", "known", "ignored", "waiting", "unreadable")),
    (("retrieved", "resumed", "extracted"), OUTCOMES),
)
TERMS = tuple(dict.fromkeys(term for sides in SUMS for side in sides for term in side))


def sums(counts: Counts) -> list[tuple[bool, str]]:
    """Whether each sum holds, and the sum written out."""
    results = []
    for sides in SUMS:
        holds = len({sum(counts[term] for term in side) for side in sides}) == 1
        written = (" + ".join(f"{term} {counts[term]}" for term in side) for side in sides)
        results.append((holds, (" = " if holds else " != ").join(written)))
    return results


@dataclass(frozen=True)
class Summary:
    """An event, as its row in the ledger tells it."""

    event: int
    feed: str
    command: str
    status: Status
    balanced: bool
    counts: Counts
    started: float
    finished: float | None
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def exit_status(self) -> int:
        if self.status is Status.FAILED:
            return int(self.notes.get("exit_status", 1))
        open_ = self.counts["unreadable"] + sum(self.counts[outcome] for outcome in UNSETTLED)
        return 3 if open_ or self.notes.get("attention") else 0
