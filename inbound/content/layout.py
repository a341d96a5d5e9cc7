"""A page's words, put into lines and cells by where they lie: the order of drawing means nothing.

Distances are in line heights.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_SAME_CELL, NEXT_LINE = 0.75, 3.0


class Word(NamedTuple):
    """Placed as if the page were turned until the word is upright."""

    text: str
    angle: int
    left: float
    right: float
    baseline: float
    height: float


@dataclass(slots=True)
class Cell:
    """Words on one line with no more than a space between them."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    line: int
    words: list[tuple[int, Word]] = field(default_factory=list)  # each with its place in `text`

    def x(self, index: int) -> float:
        start, word = next(item for item in reversed(self.words) if item[0] <= index)
        return word.left + (word.right - word.left) * min(1, (index - start) / len(word.text))

    def overlaps(self, left: float, right: float) -> bool:
        return self.left < right and left < self.right


@dataclass(slots=True)
class Grid:
    lines: list[list[Cell]]

    def row(self, cell: Cell) -> list[Cell]:
        return self.lines[cell.line]

    def neighbour(self, cell: Cell, step: int) -> Cell | None:
        row = self.row(cell)
        index = row.index(cell) + step
        return row[index] if 0 <= index < len(row) else None

    def column(self, cell: Cell, step: int, reach: float = NEXT_LINE) -> Iterator[Cell]:
        """The cells under this one (or over it, for a step of -1) as far as the first wide gap."""
        baseline = cell.baseline
        for index in range(cell.line + step, len(self.lines) if step > 0 else -1, step):
            for other in self.lines[index]:
                if abs(other.baseline - baseline) > reach * cell.height:
                    return
                if other.overlaps(cell.left, cell.right):
                    baseline = other.baseline
                    yield other
                    break


def grids(words: Iterable[Word]) -> list[Grid]:
    """One for each angle at which the page has text."""
    by_angle: dict[int, list[Word]] = {}
    for word in words:
        by_angle.setdefault(word.angle, []).append(word)
    return [Grid(_lines(upright)) for upright in by_angle.values()]


def _lines(words: list[Word]) -> list[list[Cell]]:
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: -word.baseline):
        top = rows[-1][0] if rows else None
        if not top or top.baseline - word.baseline > 0.45 * min(top.height, word.height):
            rows.append([])
        rows[-1].append(word)
    return [_cells(row, line) for line, row in enumerate(rows)]


def _cells(row: list[Word], line: int) -> list[Cell]:
    cells: list[Cell] = []
    for word in sorted(row, key=lambda word: word.left):
        if not word.text.strip("|_") or word.text.startswith("---"):
            continue  # a typed rule or blank
        gap = (word.left - cells[-1].right) / word.height if cells else math.inf
        if gap > _SAME_CELL:
            cells.append(Cell("", word.left, word.right, word.baseline, word.height, line))
        elif gap < -0.2 and word.text == cells[-1].words[-1][1].text:
            continue  # drawn twice, to look bold
        elif abs(gap) > 0.1:
            cells[-1].text += " "
        cell = cells[-1]
        cell.words.append((len(cell.text), word))
        cell.text += word.text
        cell.right = word.right
    return cells
