"""Which IDs does a page label as its worker's?"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

from inbound.content import roles
from inbound.content.layout import NEXT_LINE, Cell, Grid
from inbound.content.values import has_digit, like_an_id, value_of

_words = partial(re.compile, flags=re.IGNORECASE)
_WHO = r"(?:employee|empl?|ee|worker|staff|personnel|associate)(?:['\u2019]?s)?\.?"
_WHAT = r"(?:(?:id|i\.d|ident(?:ification|ifier))(?:\.? (?:number|no))?|number|num|nbr|n[or°º])"
_LABEL = _words(
    rf"(?<!\w)(?:{_WHO}[ _-]?(?:{_WHAT}(?![^\W\d])\.?|#)|employee code\b"
    r"|(?:personal|pers\.?|mitarbeiter)[ -]?(?:nummer|nr)\b\.?|personeelsnummer\b"
    r"|(?:n[o°º]\.? (?:de )?)?matricule\b(?: (?:du )?salari[ée]\b)?"
    # What is `loose` may be another number, so it counts only where a page has no better ID.
    rf"|(?P<loose>{_WHO}[ _-]?(?:code|ref(?:erence)?(?:\.? (?:number|no))?)\b\.?)"
    r"|(?P<alone>^employee(?= ?:)))"
    r"(?: ?(?:/|&|and) ?(?:employee )?name\b)?"
    rf"(?P<system> ?\((?![^)]*\b(?:{roles.ROLE}|old|prev|prior|former|legacy))[a-z ]{{3,20}}\)"
    r"(?= ?[:\d]|$))?"
)
_HINT = _words(r"emp|ee|worker|staff|pers|associate|mitarbeiter|matricule")
_WRAPPED = _words(rf"{_WHO}"), _words(rf"(?:{_WHAT}\.?|#):?")

_OWN_HEADING = _words(rf"{_WHO}(?: (?:details|information|info|name))?(?::.*)?")
_NAME = re.compile(r"[^\W\d_a-z][^\s\d:]*(?: [^\W\d_a-z][^\s\d:]*){1,3}")

_SHARE = _words(r"\b(?:employer|company) ?: ?(?:\W?\d|$)|pension|contribution")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NEXT_ROW, _FAR = 4.5, 12.0  # in line heights


class Labelled(NamedTuple):
    ids: tuple[str, ...]
    unfit: tuple[str, ...]  # what a worker's label has in place of an ID; "" for a blank


class _Whose(Enum):
    OWN = auto()
    UNCLEAR = auto()  # loose, or by a manager: the worker's only if the page has no better ID
    OTHER = auto()


def bare(worker_id: str) -> str:
    return worker_id.casefold().lstrip("0")


def distinct(ids: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for worker_id in ids:
        first.setdefault(bare(worker_id), worker_id)
    return tuple(first.values())


def by_regex(text: str, regex: re.Pattern[str], id_format: re.Pattern[str]) -> Labelled:
    group = regex.groupindex.get("id", min(regex.groups, 1))
    values = [value for match in regex.finditer(text) if (value := (match[group] or "").strip())]
    unfit = (value for value in values if not id_format.fullmatch(value))
    return Labelled(distinct(filter(id_format.fullmatch, values)), distinct(unfit))


def may_have_label(text: str) -> bool:
    return bool(_HINT.search("".join(text.split())))


def by_label(grids: Iterable[Grid], id_format: re.Pattern[str]) -> Labelled:
    found: dict[tuple[_Whose, bool], list[str]] = defaultdict(list)
    for grid in grids:
        for whose, ids, unfit in _Sheet(grid.lines, id_format).sightings():
            found[whose, True] += ids
            found[whose, False] += unfit
    best = _Whose.OWN if found[_Whose.OWN, True] or found[_Whose.OWN, False] else _Whose.UNCLEAR
    return Labelled(distinct(found[best, True]), distinct(found[best, False]))


@dataclass(slots=True)
class _Sheet(Grid):
    id_format: re.Pattern[str]

    def sightings(self) -> Iterator[tuple[_Whose, list[str], list[str]]]:
        """For each label: whose it is, its IDs, and its values that are no IDs."""
        for line in self.lines:
            for cell in line:
                start = 0
                for label in _LABEL.finditer(cell.text):
                    whose = self._whose(cell, cell.text[start : label.start()], label.end())
                    if whose is _Whose.OWN and label.lastgroup:
                        whose = _Whose.UNCLEAR
                    if label["alone"]:
                        yield whose, self._after_employee(cell, label.end()), []
                    else:
                        ids = self._values(cell, *label.span())
                        yield whose, ids, self._unfit(cell, *label.span(), ids)
                    start = label.end()
                if _WRAPPED[0].fullmatch(cell.text):
                    rest = next(self.column(cell, 1, 1.6), None)
                    if rest and _WRAPPED[1].fullmatch(rest.text):
                        whose = self._whose(cell, "", len(cell.text))
                        under = self._below(rest, cell.left, cell.right)
                        ids = under or self._values(rest, 0, len(rest.text))
                        yield whose, ids, self._unfit(rest, 0, len(rest.text), ids)

    def _after_employee(self, cell: Cell, end: int) -> list[str]:
        """Next to "Employer", it is the worker's share of a contribution."""
        near = self.lines[max(cell.line - 1, 0) : cell.line + 2]
        if any(_SHARE.search(other.text) for line in near for other in line):
            return []
        after, beside = cell.text[end:], self.neighbour(cell, 1)
        found = value_of(self.id_format, beside.text if beside and after == ":" else after)
        return [found[0]] if found and has_digit(found[0]) and not found[1][:1].islower() else []

    def _unfit(self, cell: Cell, start: int, end: int, ids: list[str]) -> list[str]:
        after = cell.text[end:]
        ends_cell = not any(map(str.isalnum, after))
        if value := like_an_id(after):
            return [] if ids else [value]
        in_sentence = re.search(r"\b[a-z]{2,} $", cell.text[:start]) or after == "."
        if not after.lstrip().startswith(":") and (in_sentence or not ends_cell):
            return []
        under = takewhile(bool, (like_an_id(other.text) for other in self.column(cell, 1)))
        listed = list(under) if ends_cell else []
        if not ids:
            return listed or [""]
        return [value for value in listed if value not in ids] if listed[:1] == ids[:1] else []

    def _values(self, cell: Cell, start: int, end: int) -> list[str]:
        before, after = cell.text[:start], cell.text[end:]
        if found := value_of(self.id_format, after):
            return [found[0]]
        colon = ":" in after or after.startswith("..")
        ends_cell = not any(map(str.isalnum, after))
        prose = re.search(r"\b[a-z]{2,} $", before) or re.match(r",| [a-z]", after)
        if (prose and not (colon and ends_cell)) or (colon and not ends_cell):
            return []
        below = self._below(cell, cell.x(start), cell.x(end))
        beside = self.neighbour(cell, 1) if ends_cell else None
        if beside and beside.text == ":":
            colon, beside = True, self.neighbour(beside, 1)
        if not beside or not (found := value_of(self.id_format, beside.text)):
            return below
        value, rest = found
        far = beside.left - cell.right > _FAR * cell.height
        colon = colon or beside.text.startswith(":")
        heads_column = not colon and next(self.column(beside, 1), None)
        if below and (far or heads_column):
            return below
        if _YEAR.fullmatch(value) and (far or (heads_column and self._heads_numbers(cell))):
            return []
        if far and ((rest[:1].isalnum() and ":" not in rest) or self._has_own_label(beside, cell)):
            return []
        return [value]

    def _heads_numbers(self, cell: Cell) -> bool:
        under = next(self.column(cell, 1), None)
        return bool(under and re.search(r"\d", under.text))

    def _has_own_label(self, value: Cell, label: Cell) -> bool:
        """Is there a caption over `value`, rather than the value of the label above ours?"""
        over = next(self.column(value, -1, 2), None)
        return bool(over and not any(c.overlaps(label.left, label.right) for c in self.row(over)))

    def _below(self, header: Cell, left: float, right: float) -> list[str]:
        values: list[str] = []
        baseline = header.baseline
        for line in filter(None, islice(self.lines, header.line + 1, None)):
            if baseline - line[0].baseline > header.height * (_NEXT_ROW if values else NEXT_LINE):
                break
            cell = next((c for c in line if c.overlaps(left, right)), None)
            if not (cell := cell or self._in_same_place(header, line)):
                continue
            value = self._in_column(cell, header, left, right)
            if not value or (values and len(line) == 1 and len(value) != len(values[-1])):
                break
            values.append(value)
            baseline = cell.baseline
        return values

    def _in_same_place(self, header: Cell, line: list[Cell]) -> Cell | None:
        """In a wide column, a value can lie clear of a header that is aligned another way."""
        headers = self.row(header)
        if not 1 < len(line) == len(headers) or header.text.endswith(":"):
            return None
        cell = line[headers.index(header)]
        before, after = self.neighbour(header, -1), self.neighbour(header, 1)
        clear = (not before or before.right < cell.left) and (not after or cell.right < after.left)
        return cell if clear else None

    def _in_column(self, cell: Cell, header: Cell, left: float, right: float) -> str | None:
        # Narrow columns run together into one cell, in the header or in the row.
        start = next((at for at, word in cell.words if word.right > left), 0)
        previous = self.neighbour(cell, -1)
        before = cell.text[:start].strip() or (previous.text if previous else "")
        edges = self._header_edges(header)
        if before.endswith(":") or (start and all(edge >= left for edge in edges)):
            return None
        edge = min((edge for edge in edges if edge > right), default=math.inf) - 2 * header.height
        end = next((at for at, word in cell.words if at > start and word.left >= edge), None)
        found = value_of(self.id_format, cell.text[start:end])
        return found[0] if found and not found[1][:1].isalnum() else None  # not "10115 Berlin"

    def _header_edges(self, header: Cell) -> list[float]:
        """Where the header row's words start. Beside a wrapped header, they sit half a line up."""
        cells = (c for line in self.lines[max(header.line - 1, 0) : header.line + 1] for c in line)
        level = (c for c in cells if c.baseline - header.baseline < 0.8 * header.height)
        return [word.left for c in level for _, word in c.words if word.text[0].isalnum()]

    def _whose(self, cell: Cell, before: str, end: int) -> _Whose:
        after = cell.text[end:]
        if roles.OWNED.match(after):
            return _Whose.OTHER
        if roles.INTRODUCES.search(before) or (
            roles.OWNS.search(before) and not roles.TITLE.search(before)
        ):
            untitled = before.rstrip().endswith(("-", "/", "\u2013"))  # Jo Roe - Manager - Emp #
            return _Whose.UNCLEAR if untitled and not roles.HEADING.match(before) else _Whose.OTHER
        if (found := value_of(self.id_format, after)) and roles.OWNED.match(found[1]):
            return _unclear(found[1])
        row = self.row(cell)
        for other in row[: row.index(cell)][-2:]:
            if roles.introduces(other.text) and not roles.is_job_title(self, other):
                return (
                    _unclear(other.text) if roles.INTRODUCES.search(other.text) else _Whose.UNCLEAR
                )
        return self._by_heading(cell)

    def _by_heading(self, cell: Cell) -> _Whose:
        for over in islice(self.column(cell, -1), 4):
            if _LABEL.search(over.text) or _OWN_HEADING.fullmatch(over.text):
                return _Whose.OWN
            if not roles.introduces(over.text) or roles.is_job_title(self, over):
                continue
            beside = self.neighbour(over, 1)
            named = beside and not _OWN_HEADING.fullmatch(beside.text)
            higher = next(self.column(over, -1, 1.6), None)
            under_name = higher and _NAME.fullmatch(higher.text)
            is_heading = roles.HEADING.fullmatch(over.text) and not named and not under_name
            return _Whose.OTHER if is_heading else _unclear(over.text)
        # A heading over a table need not reach the ID's column.
        line = self.lines[cell.line - 1] if cell.line else []
        if (
            len(line) == 1
            and roles.HEADING.fullmatch(line[0].text)
            and not roles.is_job_title(self, line[0])
        ):
            return _Whose.UNCLEAR
        return _Whose.OWN


def _unclear(role: str) -> _Whose:
    """A manager is often listed among the worker's own details. An approver is not."""
    return _Whose.OTHER if roles.APPROVES.search(role) else _Whose.UNCLEAR
