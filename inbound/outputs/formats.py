"""Writes an output's rows as CSV, JSON or text. `whole` holds the values of the whole output."""

import csv
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from inbound.outputs.rows import Values, lenient
from inbound.reports.spreadsheet import safe_cell, write_csv
from inbound.settings.outputs import LINE, OutputSettings
from inbound.templates import Template
from inbound.text import printable


def _cells(settings: OutputSettings, rows: Iterable[Values]) -> Iterator[list[str]]:
    columns = [lenient(Template(text)) for text in settings.columns.values()]
    return ([column(values) for column in columns] for values in rows)


def _csv(file: TextIO, settings: OutputSettings, rows: Iterable[Values], whole: Values) -> None:
    def extra_row(cells: list[str]) -> None:
        if cells:
            writer = csv.writer(file, delimiter=settings.separator)
            writer.writerow(safe_cell(Template(text).render(whole)) for text in cells)

    extra_row(settings.header)
    write_csv(file, settings.columns, _cells(settings, rows), settings.separator)
    extra_row(settings.footer)


def _json(file: TextIO, settings: OutputSettings, rows: Iterable[Values], whole: Values) -> None:
    about = {
        "event": whole["event"]["id"],
        "feed": whole["event"]["feed"],
        **{key: whole[key] for key in ("counts", "count", "sums")},
    }
    # A sum is text, which no reader will round.
    file.write(json.dumps(about, default="{:f}".format).removesuffix("}") + ', "documents": [')
    for number, cells in enumerate(_cells(settings, rows)):
        record = json.dumps(dict(zip(settings.columns, cells, strict=True)), ensure_ascii=False)
        file.write(f"{',' if number else ''}\n{record}")
    file.write("\n]}\n")


def _text(file: TextIO, settings: OutputSettings, rows: Iterable[Values], whole: Values) -> None:
    line, plain = lenient(Template(settings.line), None), Template(LINE)
    file.writelines(Template(text).render(whole) + "\n" for text in settings.header)
    for values in map(_on_one_line, rows):
        text = line(values)
        file.write((plain.render(values) if text is None else text) + "\n")
    file.writelines(Template(text).render(whole) + "\n" for text in settings.footer)


def _on_one_line(value: Any) -> Any:
    """A line break in a file's name must not make a line of its own."""
    if isinstance(value, dict):
        return {key: _on_one_line(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_on_one_line(each) for each in value]
    return printable(value) if isinstance(value, str) else value


FORMATS = {"csv": _csv, "json": _json, "text": _text}
