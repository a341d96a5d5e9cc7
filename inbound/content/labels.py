"""Which IDs does a page label as its worker's?

Words are put into lines and cells by where they lie, since the order of drawing means nothing.
Distances are in line heights.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import NamedTuple

_words = partial(re.compile, flags=re.IGNORECASE)
_WHO = r"(?:employee|empl?|ee|worker|staff|personnel|associate)(?:['\u2019]?s)?\.?"
_WHAT = r"(?:(?:id|i\.d|ident(?:ification|ifier))(?:\.? (?:number|no))?|number|num|nbr|n[or°º])"
_LABEL = _words(
    rf"(?<!\w)(?:{_WHO}[ _-]?(?:{_WHAT}(?![^\W\d])\.?|#)|employee code\b"
    r"|(?:personal|pers\.?|mitarbeiter)[ -]?(?:nummer|nr)\b\.?|personeelsnummer\b"
    r"|(?:n[o°º]\.? (?:de )?)?matricule\b(?: (?:du )?salari[ée]\b)?)"
)
_HINT = _words(r"emp|ee|worker|staff|pers|associate|mitarbeiter|matricule")
_WRAPPED = _words(rf"{_WHO}"), _words(rf"(?:{_WHAT}\.?|#):?")

_APPROVER = (
    r"(?:approv(?:er|al)s?|reviewer|signatory|genehmigt von|approuvé par"
    r"|(?:approved|authori[sz]ed|reviewed|prepared|checked|issued|processed|verified) by)"
)
_ROLE = rf"(?:{_APPROVER}|manager|mgr\.?|supervisor|reports to|vorgesetzte[rn]?|responsable)"
_OWNER = rf"\b{_ROLE}(?:['\u2019]?s)?"
_QUALIFIER = r"(?:(?:line|reporting|direct|approving|hiring|your|hr|immediate) )?"
_APPROVES = _words(rf"\b{_APPROVER}(?!\w)")
_OWNS = _words(rf"{_OWNER}(?: ?[-/:\u2013])? ?\(?$")
_INTRODUCES = _words(rf"{_OWNER}(?: name)?(?: ?:| is\b|(?<= by)|(?<= to))")
_HEADING = _words(rf"{_QUALIFIER}{_OWNER}(?: (?:details|information|info|approval|sign-off))?:?")
_OWNED = _words(rf"\W*(?:(?:of|for|du|des|der) (?:the )?|(?<=[(/-])|(?<=- )){_QUALIFIER}{_OWNER}")
_OWN_HEADING = _words(rf"{_WHO}(?: (?:details|information|info|name))?(?::.*)?")
_TITLE = _words(r"\b(?:position|title|job|role|occupation|designation|grade|poste|emploi)\b")
_NAME = re.compile(r"[^\W\d_a-z][^\s\d:]*(?: [^\W\d_a-z][^\s\d:]*){1,3}")

_LEAD = _words(r"(?:[\s:#=.|_(\[\u2013\u2014]|-(?!\d)|is\b)*")
_TOKEN = re.compile(r"[^\s|;()\[\]]+")
_NOT_AN_ID = _words(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{2,4}|[\d,.]+[.,]\d\d"  # date, amount
    r"|\d{3}-\d{2,3}-\d{4}|\d{1,5}\)? \d{3,4}(?:[ -]\d{3,4}|[.,]\d\d)?|\d\d(?: \d\d){3,}"  # phone
    r"|\d\d?\.? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.?,? \d{2,4}"
    r"|\d+ (?:%|€|eur|usd|gbp|(?:hour|day|week|month|year|digit|character|time)s?)"
    r"|n/?a|none|pending|unknown|tb[acd])(?![\w/-]|[.,]\d)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SAME_CELL, _NEXT_LINE, _NEXT_ROW, _FAR = 0.75, 3.0, 4.5, 12.0


class Word(NamedTuple):
    """Placed as if the page were turned until the word is upright."""

    text: str
    angle: int
    left: float
    right: float
    baseline: float
    height: float


@dataclass(slots=True)
class _Cell:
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


class _Whose(Enum):
    OWN = auto()
    UNCLEAR = auto()  # next to a manager: the worker's only if the page has no better ID
    OTHER = auto()


def bare(worker_id: str) -> str:
    return worker_id.casefold().lstrip("0")


def distinct(ids: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for worker_id in ids:
        first.setdefault(bare(worker_id), worker_id)
    return tuple(first.values())


def by_regex(text: str, regex: re.Pattern[str], id_format: re.Pattern[str]) -> tuple[str, ...]:
    group = regex.groupindex.get("id", min(regex.groups, 1))
    values = ((match[group] or "").strip() for match in regex.finditer(text))
    return distinct(value for value in values if value and id_format.fullmatch(value))


def may_have_label(text: str) -> bool:
    return bool(_HINT.search("".join(text.split())))


def by_label(words: Iterable[Word], id_format: re.Pattern[str]) -> tuple[str, ...]:
    by_angle: dict[int, list[Word]] = {}
    for word in words:
        by_angle.setdefault(word.angle, []).append(word)
    found: dict[_Whose, list[str]] = {whose: [] for whose in _Whose}
    for upright in by_angle.values():
        for whose, value in _Sheet(_lines(upright), id_format).sightings():
            found[whose].append(value)
    return distinct(found[_Whose.OWN] or found[_Whose.UNCLEAR])


def _lines(words: list[Word]) -> list[list[_Cell]]:
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: -word.baseline):
        top = rows[-1][0] if rows else None
        if not top or top.baseline - word.baseline > 0.45 * min(top.height, word.height):
            rows.append([])
        rows[-1].append(word)
    return [_cells(row, line) for line, row in enumerate(rows)]


def _cells(row: list[Word], line: int) -> list[_Cell]:
    cells: list[_Cell] = []
    for word in sorted(row, key=lambda word: word.left):
        if not word.text.strip("|_") or word.text.startswith("---"):
            continue  # a typed rule or blank
        gap = (word.left - cells[-1].right) / word.height if cells else _FAR
        if gap > _SAME_CELL:
            cells.append(_Cell("", word.left, word.right, word.baseline, word.height, line))
        elif gap < -0.2 and word.text == cells[-1].words[-1][1].text:
            continue  # drawn twice, to look bold
        elif abs(gap) > 0.1:
            cells[-1].text += " "
        cell = cells[-1]
        cell.words.append((len(cell.text), word))
        cell.text += word.text
        cell.right = word.right
    return cells


@dataclass(slots=True)
class _Sheet:
    lines: list[list[_Cell]]
    id_format: re.Pattern[str]

    def sightings(self) -> Iterator[tuple[_Whose, str]]:
        for line in self.lines:
            for cell in line:
                start = 0
                for label in _LABEL.finditer(cell.text):
                    whose = self._whose(cell, cell.text[start : label.start()], label.end())
                    yield from ((whose, value) for value in self._values(cell, *label.span()))
                    start = label.end()
                if _WRAPPED[0].fullmatch(cell.text):
                    rest = next(self._column(cell, 1, 1.6), None)
                    if rest and _WRAPPED[1].fullmatch(rest.text):
                        whose = self._whose(cell, "", len(cell.text))
                        under = self._below(rest, cell.left, cell.right)
                        for value in under or self._values(rest, 0, len(rest.text)):
                            yield whose, value

    def _value(self, text: str) -> tuple[str, str] | None:
        """The ID that `text` starts with, and what follows it."""
        lead = _LEAD.match(text)
        token = _TOKEN.match(text, lead.end() if lead else 0)
        if not token or _NOT_AN_ID.match(text, token.start()):
            return None
        value, rest = token[0].rstrip(".,_"), text[token.end() :].strip()
        # Where the format allows letters alone, any word would fit it.
        plausible = any(map(str.isdigit, value)) or (text.startswith(":") and not rest)
        return (value, rest) if value and plausible and self.id_format.fullmatch(value) else None

    def _values(self, cell: _Cell, start: int, end: int) -> list[str]:
        before, after = cell.text[:start], cell.text[end:]
        if found := self._value(after):
            return [found[0]]
        colon = ":" in after or after.startswith("..")
        ends_cell = not any(map(str.isalnum, after))
        prose = re.search(r"\b[a-z]{2,} $", before) or re.match(r",| [a-z]", after)
        if (prose and not (colon and ends_cell)) or (colon and not ends_cell):
            return []
        below = self._below(cell, cell.x(start), cell.x(end))
        beside = self._neighbour(cell, 1) if ends_cell else None
        if beside and beside.text == ":":
            colon, beside = True, self._neighbour(beside, 1)
        if not beside or not (found := self._value(beside.text)):
            return below
        value, rest = found
        far = beside.left - cell.right > _FAR * cell.height
        colon = colon or beside.text.startswith(":")
        heads_column = not colon and next(self._column(beside, 1), None)
        if below and (far or heads_column):
            return below
        if _YEAR.fullmatch(value) and (far or (heads_column and self._heads_numbers(cell))):
            return []
        if far and ((rest[:1].isalnum() and ":" not in rest) or self._has_own_label(beside, cell)):
            return []
        return [value]

    def _heads_numbers(self, cell: _Cell) -> bool:
        under = next(self._column(cell, 1), None)
        return bool(under and re.search(r"\d", under.text))

    def _has_own_label(self, value: _Cell, label: _Cell) -> bool:
        """Is there a caption over `value`, rather than the value of the label above ours?"""
        over = next(self._column(value, -1, 2), None)
        return bool(over and not any(c.overlaps(label.left, label.right) for c in self._row(over)))

    def _below(self, header: _Cell, left: float, right: float) -> list[str]:
        values: list[str] = []
        baseline = header.baseline
        for line in filter(None, islice(self.lines, header.line + 1, None)):
            if baseline - line[0].baseline > header.height * (_NEXT_ROW if values else _NEXT_LINE):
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

    def _in_same_place(self, header: _Cell, line: list[_Cell]) -> _Cell | None:
        """In a wide column, a value can lie clear of a header that is aligned another way."""
        headers = self._row(header)
        if not 1 < len(line) == len(headers) or header.text.endswith(":"):
            return None
        cell = line[headers.index(header)]
        before, after = self._neighbour(header, -1), self._neighbour(header, 1)
        clear = (not before or before.right < cell.left) and (not after or cell.right < after.left)
        return cell if clear else None

    def _in_column(self, cell: _Cell, header: _Cell, left: float, right: float) -> str | None:
        # Narrow columns run together into one cell, in the header or in the row.
        start = next((at for at, word in cell.words if word.right > left), 0)
        previous = self._neighbour(cell, -1)
        before = cell.text[:start].strip() or (previous.text if previous else "")
        edges = self._header_edges(header)
        if before.endswith(":") or (start and all(edge >= left for edge in edges)):
            return None
        edge = min((edge for edge in edges if edge > right), default=math.inf) - 2 * header.height
        end = next((at for at, word in cell.words if at > start and word.left >= edge), None)
        found = self._value(cell.text[start:end])
        return found[0] if found and not found[1][:1].isalnum() else None  # not "10115 Berlin"

    def _header_edges(self, header: _Cell) -> list[float]:
        """Where the header row's words start. Beside a wrapped header, they sit half a line up."""
        cells = (c for line in self.lines[max(header.line - 1, 0) : header.line + 1] for c in line)
        level = (c for c in cells if c.baseline - header.baseline < 0.8 * header.height)
        return [word.left for c in level for _, word in c.words if word.text[0].isalnum()]

    def _whose(self, cell: _Cell, before: str, end: int) -> _Whose:
        after = cell.text[end:]
        if _OWNED.match(after):
            return _Whose.OTHER
        if _INTRODUCES.search(before) or (_OWNS.search(before) and not _TITLE.search(before)):
            untitled = before.rstrip().endswith(("-", "/", "\u2013"))  # Jo Roe - Manager - Emp #
            return _Whose.UNCLEAR if untitled and not _HEADING.match(before) else _Whose.OTHER
        if (found := self._value(after)) and _OWNED.match(found[1]):
            return _unclear(found[1])
        row = self._row(cell)
        for other in row[: row.index(cell)][-2:]:
            if _introduces(other.text) and not self._is_job_title(other):
                return _unclear(other.text) if _INTRODUCES.search(other.text) else _Whose.UNCLEAR
        return self._by_heading(cell)

    def _by_heading(self, cell: _Cell) -> _Whose:
        for over in islice(self._column(cell, -1), 4):
            if _LABEL.search(over.text) or _OWN_HEADING.fullmatch(over.text):
                return _Whose.OWN
            if not _introduces(over.text) or self._is_job_title(over):
                continue
            beside = self._neighbour(over, 1)
            named = beside and not _OWN_HEADING.fullmatch(beside.text)
            higher = next(self._column(over, -1, 1.6), None)
            under_name = higher and _NAME.fullmatch(higher.text)
            is_heading = _HEADING.fullmatch(over.text) and not named and not under_name
            return _Whose.OTHER if is_heading else _unclear(over.text)
        # A heading over a table need not reach the ID's column.
        line = self.lines[cell.line - 1] if cell.line else []
        if len(line) == 1 and _HEADING.fullmatch(line[0].text) and not self._is_job_title(line[0]):
            return _Whose.UNCLEAR
        return _Whose.OWN

    def _is_job_title(self, cell: _Cell) -> bool:
        captions = self._neighbour(cell, -1), next(self._column(cell, -1, 2), None)
        return any(c and _TITLE.search(c.text) and _is_caption(c.text) for c in captions)

    def _row(self, cell: _Cell) -> list[_Cell]:
        return self.lines[cell.line]

    def _neighbour(self, cell: _Cell, step: int) -> _Cell | None:
        row = self._row(cell)
        index = row.index(cell) + step
        return row[index] if 0 <= index < len(row) else None

    def _column(self, cell: _Cell, step: int, reach: float = _NEXT_LINE) -> Iterator[_Cell]:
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


def _is_caption(text: str) -> bool:
    return ":" not in text.rstrip(":")


def _introduces(text: str) -> bool:
    return bool(_HEADING.fullmatch(text) or _INTRODUCES.search(text))


def _unclear(role: str) -> _Whose:
    """A manager is often listed among the worker's own details. An approver is not."""
    return _Whose.OTHER if _APPROVES.search(role) else _Whose.UNCLEAR
