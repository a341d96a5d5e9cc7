"""Tables as people save them: CSV, TSV, TXT, XLSX or JSON."""

import csv
import datetime
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from inbound.text import printable

MAX_BYTES = 256 * 1024**2
MAX_UNPACKED_BYTES = 1024**3  # of a workbook
MAX_COLUMNS = 1000
HEADER_WITHIN = 100  # rows

type Row = dict[str, Any]
type Rows = Iterator[tuple[int, Row]]

_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits
_PADDING = " \t\r\n\v\f\x1a\xa0\u2007\u200b\u200e\u200f\u202f\u3000\ufeff"
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_ROUNDED = re.compile(r"-?\d+(?:[.,]\d+[eE][+-]?|[eE]\+)\d+")
# ="007" is how exports stop Excel from dropping zeros; 7.0 is how scripts write a numeric cell.
_DRESSED = re.compile(r'="([^"]*)"|(-?\d+)\.0')


class TableError(Exception):
    """The message names the file, the cause and the next step."""


def read_table(
    data: bytes,
    name: str,
    required: Sequence[str],
    *,
    optional: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Rows:
    """Each row that is not blank, with its number: a file's line, a sheet's row, a list's item.

    Columns that are asked for are keyed as asked, and others by their own header. Cells are
    trimmed text, empty where blank; only JSON's nested values stay lists and objects. An optional
    column that the table lacks is in no row. TableError can come at any row, so read to the end
    before acting on the first.
    """
    columns = _Columns(required, optional)
    try:
        if len(data) > MAX_BYTES:
            raise TableError(f"it is over {MAX_BYTES >> 20} MiB. Leave out columns or rows.")
        match name.rpartition(".")[2].lower():
            case "csv" | "tsv" | "txt":
                yield from _read_delimited(_decode(data, encoding), columns)
            case "xlsx":
                yield from _read_workbook(data, sheet, columns)
            case "json":
                yield from _read_json(_decode(data, encoding), columns)
            case _:
                raise TableError("save it as .csv, .tsv, .txt, .xlsx or .json, and name it so.")
    except TableError as error:
        raise TableError(printable(f"Cannot read {name}: {error}")) from None


class _Header(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class _Columns:
    """The columns asked for, and how to know them in a table."""

    def __init__(self, required: Sequence[str], optional: Sequence[str]) -> None:
        self.required = required
        self._needed = set(map(_fold, required))
        self._asked = {_fold(name): name for name in (*optional, *required)}
        # One column may be asked for in two spellings.
        self._aliases = [
            (name, key)
            for name in (*optional, *required)
            if name != (key := self._asked[_fold(name)])
        ]

    def asks_for(self, header: str) -> bool:
        return _fold(header) in self._asked

    def lacking(self, cells: Sequence[str]) -> set[str]:
        return self._needed - set(map(_fold, cells))

    def header(self, rows: Iterable[tuple[int, Sequence[object]]]) -> _Header:
        """The likeliest header among the first rows, even if it lacks a column."""

        def likelihood(row: _Header) -> tuple[int, int]:
            # A title may name a column too, but seldom fills more than two cells.
            return -len(self.lacking(row.cells)), min(row.filled, 3)

        first = islice(rows, HEADER_WITHIN)
        headers = [_Header(n, [_text(c) for c in cells[: MAX_COLUMNS + 1]]) for n, cells in first]
        return max(headers, key=likelihood, default=_Header(0, []))

    def keys(self, headers: Sequence[str]) -> list[str]:
        """The key for each header, or "" for a column that has none."""
        if len(headers) > MAX_COLUMNS:
            raise TableError(f"it has over {MAX_COLUMNS:,} columns. Leave some out.")
        if not any(headers):
            raise TableError(f"its first {HEADER_WITHIN} rows are empty. Export it again.")
        if lacking := self.lacking(headers):
            raise TableError(
                f"no column is called {_listed(sorted(self._asked[each] for each in lacking))}. "
                f"The headers seen are {_listed(headers)}. Rename the column or correct its name "
                f"in the config, and keep the header within the first {HEADER_WITHIN} rows."
            )
        keys: list[str] = []
        for position, header in enumerate(headers, 1):
            key = self._asked.get(_fold(header), header)
            if key in keys and self.asks_for(key):
                raise TableError(
                    f"two columns, {_listed([headers[keys.index(key)], header])}, "
                    f'could both be "{key}". Rename or remove one.'
                )
            keys.append(f"{key} (column {position})" if key and key in keys else key)
        return keys

    def checked(self, number: int, row: Row) -> tuple[int, Row]:
        for alias, key in self._aliases:
            if key in row:
                row[alias] = row[key]
        for key in self.required:
            value = row[key]
            if not isinstance(value, str) or "\n" in value or "\r" in value:
                raise TableError(
                    f'row {number} has several values or lines under "{key}". '
                    "Leave one, and look for a stray quote."
                )
            if _ROUNDED.fullmatch(value):
                raise TableError(
                    f'row {number} has a number under "{key}" that has lost digits, '
                    "as in 1.23E+11. Export the table again with that column formatted as text."
                )
            if dressed := _DRESSED.fullmatch(value):
                row[key] = dressed[2] or dressed[1]
        return number, row

    def below(self, header: _Header, rows: Iterable[tuple[int, Sequence[object]]]) -> Rows:
        keys = self.keys(header.cells)
        blank = dict.fromkeys(keys, "")
        for number, values in rows:
            cells = list(map(_text, values))
            if any(cells[len(keys) :]):  # its cells may have slid under the wrong headers
                raise TableError(
                    f"row {number} has {len(cells)} cells but the header has {len(keys)}. "
                    "Put quotes around any cell that holds the separator."
                )
            if any(cells) and cells != header.cells:
                row = blank | dict(zip(keys, cells, strict=False))
                row.pop("", None)
                yield self.checked(number, row)


def _fold(header: str) -> str:
    return "".join(filter(str.isalnum, header.casefold())) or header


def _listed(names: Sequence[str]) -> str:
    shown = [f'"{name[:40]}"' for name in names if name]
    return ", ".join(shown[:30]) + (" and more" if len(shown) > 30 else "")


def _text(value: object) -> str:
    match value:
        case str():
            return value.strip(_PADDING)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():  # as a spreadsheet shows it, so a rounded number looks rounded
            return f"{value:.15g}" if abs(value) < _EXACT_BELOW else f"{value:.14E}"
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(getattr(value, "value", value))  # a cell's error, such as #N/A, or a duration


def _decode(data: bytes, encoding: str) -> str:
    advice = 'Save it as UTF-8, or set `encoding` to what it is, such as "cp1252" or "utf-16".'
    try:
        text = data.decode(encoding)
    except LookupError:
        raise TableError(f'no encoding is called "{encoding}". {advice}') from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"line {line} is not {encoding} text. {advice}") from None
    if "\0" in text:
        raise TableError(f"it holds zero bytes, so it is not {encoding} text. {advice}")
    return text.removeprefix("\ufeff")


def _read_delimited(text: str, columns: _Columns) -> Rows:
    def header_with(separator: str) -> _Header:
        # Leniently, as a title may hold quotes.
        rows: list[tuple[int, list[str]]] = []
        with suppress(TableError):
            rows.extend(islice(_records(text, separator, skip, strict=False), HEADER_WITHIN))
        return columns.header(rows)

    def fit(separator: str) -> tuple[int, int, int]:
        header = headers[separator]
        return -len(columns.lacking(header.cells)), header.filled, len(header.cells)

    declared = re.match(r'(?i)"?sep=([,;\t|:~^])', text)
    skip = 1 if declared else 0
    headers = {each: header_with(each) for each in (declared[1] if declared else ",;\t|")}
    separator = max(headers, key=fit)
    header = headers[separator]
    if '" ' in text:  # the csv module takes spaces before a quoted cell, but not after
        edge = rf"[^{re.escape(separator)}\r\n]"
        text = re.sub(rf'(?<!{edge}) *+("(?:[^"]++|"")*+") *+(?!{edge})', r"\1", text)
    rows = _records(text, separator, header.number - 1, strict=True)
    return columns.below(header, islice(rows, 1, None))


def _records(
    text: str, separator: str, skip: int, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    lines = islice((line[0] for line in _LINE.finditer(text)), max(skip, 0), None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = skip + 1
    try:
        for cells in reader:
            yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error:
        raise TableError(
            f"row {number} has a quote that does not close where its cell ends, or a cell of over "
            f"{csv.field_size_limit():,} characters. Correct that row."
        ) from None


def _read_workbook(data: bytes, sheet: str | None, columns: _Columns) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    found = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TableError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Use CSV.")
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                shown = [name for name in book.sheet_names if name.casefold() == sheet.casefold()]
            if not shown:
                raise TableError(f"set `sheet` to one of its sheets: {_listed(book.sheet_names)}.")
            for name in shown:
                cells = book.get_sheet_by_name(name, load_merged_cells=False)
                values: Iterator[Sequence[object]] = cells.iter_rows(preserve_errors=True)
                rows = enumerate(values, 1)
                first = list(islice(rows, HEADER_WITHIN))
                header = columns.header(first)
                found[name] = header, chain(first[header.number :], rows)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise TableError(
            f"it does not open as a workbook ({str(error)[:100]}). "
            "Save it again as .xlsx with no password, or as CSV."
        ) from None
    fitting = [name for name, (header, _) in found.items() if not columns.lacking(header.cells)]
    if len(fitting) > 1:
        raise TableError(f"the sheets {_listed(fitting)} all have its columns. Set `sheet` to one.")
    return columns.below(*found[(fitting or shown)[0]])


def _read_json(text: str, columns: _Columns) -> Rows:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Row:
        if len(item := dict(pairs)) < len(pairs):
            raise TableError(f"an object repeats a key: {_listed([k for k, _ in pairs])}. Fix it.")
        return item

    def is_table(value: object) -> bool:
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)

    try:  # numbers stay as written, so that no digit is lost
        items = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise TableError(f"line {error.lineno} is not JSON ({error.msg}). Correct it.") from None
    except RecursionError:
        raise TableError("it is nested too deeply. Save it as a list of flat objects.") from None
    if isinstance(items, dict):
        tables = list(filter(is_table, items.values()))
        tables = list(filter(None, tables)) or tables
        items = tables[0] if len(tables) == 1 else None
    if not is_table(items):
        raise TableError(
            "make it a list of objects, or an object that holds exactly one such list."
        )
    # Exports leave out empty fields, so the headers are those of all the objects together.
    headers = list(dict.fromkeys(chain.from_iterable(items)))
    keys = dict(zip(headers, columns.keys(list(map(_text, headers))) if items else [], strict=True))
    blank = dict.fromkeys(filter(columns.asks_for, keys.values()), "")
    for number, item in enumerate(items, 1):
        row = {keys[k]: v if isinstance(v, list | dict) else _text(v) for k, v in item.items()}
        if any(row.values()):
            yield columns.checked(number, blank | row)
