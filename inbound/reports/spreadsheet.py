"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

# Some spreadsheets skip leading space, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?")


def safe_cell(value: object) -> str:
    """The value as text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def write_csv(
    file: TextIO, header: Iterable[object], rows: Iterable[Iterable[object]], separator: str = ","
) -> None:
    """Lines end in CRLF, as RFC 4180 has it, so open the file with `newline=""`."""
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(map(safe_cell, header))
    writer.writerows(map(safe_cell, row) for row in rows)
