"""Prints what a query found, and accounts for the IDs that matched nothing."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from typer import Exit

from inbound.cli.options import Options
from inbound.errors import UsageError
from inbound.text import plural, printable

type Row = Mapping[str, Any]


def pairs_of(option: str, given: Sequence[str] | None) -> dict[str, str]:
    pairs = {
        name: value
        for name, is_pair, value in (g.partition("=") for g in given or ())
        if name and is_pair
    }
    if len(pairs) < len(given or ()):
        raise UsageError(f"Write each {option} as NAME=VALUE, with a name of its own")
    return pairs


@dataclass
class Output:
    options: Options
    csv: bool
    path: Sequence[str] | None
    limit: int | None
    pass_through: bool = False
    errors: Path | None = None

    def __post_init__(self) -> None:
        from inbound.lookups.paths import compiled

        if self.csv and self.options.json:
            raise UsageError("Choose --csv or --json, not both")
        self._paths = pairs_of("--path", self.path)
        for path in self._paths.values():
            try:
                compiled(path)
            except ValueError as error:
                raise UsageError(f"--path {path!r} is {error}") from None
        self._unmatched: list[str] = []

    def matching[T](
        self,
        ids: Sequence[str],
        found: Iterable[T],
        id_of: Callable[[T], str],
        comparable: Callable[[str], str],
    ) -> Iterator[T]:
        """Passes `found` on, and at its end notes the IDs that none of it had."""
        if self.limit:
            raise UsageError("--limit would hide which IDs match nothing. Give fewer IDs instead")
        seen = set()
        for each in found:
            if not (value := id_of(each)):
                raise UsageError("A result does not show the ID that it matches. Ask for that too")
            seen.add(value)
            yield each
        self._unmatched += (value for value in ids if comparable(value) not in seen)

    def show(self, rows: Iterable[Row]) -> None:
        from inbound.lookups.paths import with_paths

        rows = islice(rows, self.limit)
        if paths := self._paths:
            rows = ({name: row.get(name) for name in paths} for row in with_paths(rows, paths))
        if self.pass_through:
            rows = chain(rows, ({"unmatched": value} for value in self._unmatched))
        with ExitStack() as stack:
            try:  # before the first request, and for appending, so that a failure costs nothing
                file = self.errors and stack.enter_context(
                    self.errors.open("a", encoding="utf-8", errors="surrogateescape")
                )
            except OSError as error:
                raise UsageError(f"Cannot write to {self.errors}: {error.strerror}") from None
            self._print(rows)
            if file:
                if self.errors and self.errors.is_file():
                    file.truncate(0)
                file.writelines(f"{value}\n" for value in self._unmatched)
        if self._unmatched and not (self.errors or self.pass_through):
            some = printable(", ".join(self._unmatched[:10]))
            print(
                f"inbound: {plural(len(self._unmatched), 'ID')} matched nothing: {some}. "
                "To keep them all, add --errors FILE or --pass-through.",
                file=sys.stderr,
            )
            raise Exit(3)

    def _print(self, rows: Iterable[Row]) -> None:
        from tempfile import SpooledTemporaryFile

        if self.options.json:
            sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
            sys.stdout.flush()
            return
        # Workday leaves empty fields out, so the columns are known only after the last row.
        header: dict[str, object] = {}
        with SpooledTemporaryFile(4 << 20, "w+", encoding="ascii") as spool:
            for row in rows:
                flat = dict(_cells(row))
                header |= flat
                spool.write(f"{json.dumps(flat)}\n")
            spool.seek(0)
            cells = ([*map(json.loads(line).get, header)] for line in spool)
            if not self.csv:
                from inbound.reports.terminal import table

                table(list(header), cells, "No rows.")
            elif header:
                from inbound.reports.spreadsheet import write_csv

                write_csv(sys.stdout, header, cells)


def _cells(row: Row, parent: str = "") -> Iterator[tuple[str, str | None]]:
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from _cells(value, f"{parent}{name}.")
        else:
            is_plain = value is None or isinstance(value, str)
            yield parent + name, value if is_plain else json.dumps(value, ensure_ascii=False)
