"""The geometry of a report's pictures. Heights are pixels, and widths are percentages."""

from collections.abc import Sequence
from typing import NamedTuple

from inbound.counts import OUTCOMES, Counts, Summary
from inbound.reasons import UNSETTLED

_TRUNK, _ROW, _GAP = 96, 18, 8


class Branch(NamedTuple):
    term: str
    number: int
    start: float  # the top of its ribbon, at the trunk
    end: float  # and at its label
    thickness: float


class Fan(NamedTuple):
    height: float
    branches: list[Branch]


class Bar(NamedTuple):
    event: Summary
    parts: list[tuple[str, int, float, float]]  # tone, count, left edge and width


def fan(counts: Counts, terms: Sequence[str]) -> Fan:
    """One trunk that parts into a ribbon for each term. One file in a million still shows."""
    total = sum(counts[term] for term in terms)
    thickness = {term: max(2, _TRUNK * counts[term] / total) for term in terms if counts[term]}
    height = sum(max(_ROW, each) + _GAP for each in thickness.values())
    start, top, branches = (height - sum(thickness.values())) / 2, 0.0, []
    for term, each in thickness.items():
        row = max(_ROW, each) + _GAP
        branches.append(Branch(term, counts[term], start, top + (row - each) / 2, each))
        start, top = start + each, top + row
    return Fan(height, branches)


def bars(events: Sequence[Summary]) -> list[Bar]:
    totals = [sum(each.counts[term] for term in OUTCOMES) for each in events]
    scale, found = 100 / max(1, *totals), []
    for event, total in zip(events, totals, strict=True):
        good, heed = event.counts["delivered"], sum(event.counts[term] for term in UNSETTLED)
        left, parts = 0.0, []
        for tone, count in (("good", good), ("heed", heed), ("quiet", total - good - heed)):
            parts.append((tone, count, left, count * scale))
            left += count * scale
        found.append(Bar(event, parts))
    return found
