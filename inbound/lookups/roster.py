"""Rows from a CSV, XLSX or JSON file."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal

from inbound.errors import LookupFailed
from inbound.lookups import Wanted
from inbound.lookups.paths import field_read_by, picked, with_paths
from inbound.model import Row
from inbound.settings.lookup import RosterSettings
from inbound.tables import MAX_BYTES, TableError, read_table


class WholeTable(ABC):
    """A lookup that can only be read from end to end."""

    @abstractmethod
    def all_rows(self) -> Iterable[Row]: ...

    def can_select(self, key: str) -> bool:
        return False

    def rows(self, key: str, values: Collection[str]) -> Iterable[Row]:
        return self.all_rows()

    def expected(self) -> Iterable[Row]:
        return self.all_rows()

    def sample(self) -> Row | None:
        return next(iter(self.all_rows()), None)


class RosterLookup(WholeTable):
    def __init__(self, settings: RosterSettings, wanted: Wanted) -> None:
        self._settings = settings
        self._wanted = wanted

    def all_rows(self) -> Iterator[Row]:
        settings, path = self._settings, self._settings.path
        unseen = settings.keys.keys() & settings.paths.keys()
        is_empty = True
        try:
            for row in with_paths(self._read(), settings.paths):
                is_empty = False
                unseen = {key for key in unseen if key not in row}
                yield row
        except OSError as error:
            raise LookupFailed(
                f"Cannot read the roster {path}: {error.strerror}. Check `lookup.path`"
            ) from None
        except TableError as error:
            raise LookupFailed(str(error)) from None
        if is_empty:
            advice = "Check `rows`" if settings.rows else "Export it again"
            raise LookupFailed(f"The roster {path} has no rows. {advice}")
        if unseen:
            raise LookupFailed(f"`paths.{min(unseen)}` finds nothing in {path}. Correct the path")

    def _read(self) -> Iterator[Row]:
        settings, wanted = self._settings, self._wanted
        data, encoding = settings.path.read_bytes(), settings.encoding
        if settings.rows and len(data) <= MAX_BYTES:  # a larger one is refused below
            try:
                document = json.loads(data.decode(encoding), parse_float=Decimal)
                rows = list(picked(document, settings.rows))
                data, encoding = json.dumps(rows, default=str).encode(), "utf-8"
            except (ValueError, LookupError, RecursionError) as error:
                raise LookupFailed(
                    f"Cannot read {settings.path} as JSON: {error}. Check it and `encoding`"
                ) from None
        table = read_table(
            data,
            str(settings.path),
            [name for name in dict.fromkeys(wanted.required) if name not in settings.paths],
            optional=[
                *filter(None, (*wanted.optional, *map(field_read_by, settings.paths.values())))
            ],
            sheet=settings.sheet,
            encoding=encoding,
        )
        return (row for _, row in table)
