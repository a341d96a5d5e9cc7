"""The command that writes an event's report."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

from typer import Option

from inbound.cli.options import EventNumber, Options
from inbound.cli.setup import own_name
from inbound.errors import UsageError
from inbound.text import printable


class Format(StrEnum):
    HTML = "html"
    CSV = "csv"
    JSON = "json"


def report(
    options: Options,
    event: EventNumber = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="- is stdout. Default: FEED-event-N.html."),
    ] = None,
    chosen: Annotated[
        Format | None, Option("--format", help="Default: as the file's name ends.")
    ] = None,
) -> None:
    """Write an event's report: one HTML file for people, or CSV or JSON.

    \b
    inbound report
    inbound report 12 --output december.html
    inbound report 12 --format csv --output -
    """
    from inbound.ledger import queries
    from inbound.reports import exports, page, records
    from inbound.settings.load import config_path

    to_stdout = output == Path("-")
    if to_stdout:
        kind = chosen or (Format.JSON if options.json else Format.HTML)
    else:
        kind = chosen or (_format_of(output) if output else Format.HTML)
    with options.site() as site:
        summary = queries.event(site.ledger, event)
        path = output or Path(f"{summary.feed}-event-{summary.event}.{kind}")
        # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
        encoding = "utf-8-sig" if kind is Format.CSV else "utf-8"
        with _stdout() if to_stdout else _whole(path, encoding) as file:
            if kind is Format.HTML:
                program = own_name(anywhere=True)
                page.write_html(file, site, summary, program, config_path(options.config))
            else:
                write = exports.write_csv if kind is Format.CSV else exports.write_json
                write(file, site.ledger, summary)
    if to_stdout:
        return
    if options.json:
        records.print_lines([{"event": summary.event, "format": kind, "path": str(path)}])
    elif not options.quiet:
        print(f"Wrote the report of event {summary.event} to {printable(str(path))}")


def _format_of(path: Path) -> Format:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in Format:
        raise UsageError("End the name of --output in .html, .csv or .json, or add --format")
    return Format(suffix)


@contextmanager
def _stdout() -> Iterator[TextIO]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    yield sys.stdout
    sys.stdout.flush()


@contextmanager
def _whole(path: Path, encoding: str) -> Iterator[TextIO]:
    """A file of mode 0600 that takes the name only once it is complete."""
    from tempfile import NamedTemporaryFile

    try:
        # The rename would put a file in the place of a device or a pipe.
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a file. Give --output a file's name, or - for stdout")
        target = path.resolve()
        with NamedTemporaryFile(
            "w", encoding=encoding, newline="", dir=target.parent, prefix=".", delete_on_close=False
        ) as draft:
            yield draft.file  # type: ignore[misc]
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, target)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Try another --output") from None
