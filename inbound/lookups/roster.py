"""Workers from a CSV, XLSX or JSON file."""

from collections.abc import Collection, Iterator, Sequence

from inbound.errors import LookupFailed
from inbound.model import Row
from inbound.settings.lookup import RosterSettings
from inbound.tables import TableError, read_table


class RosterLookup:
    gives_all = True

    def __init__(self, settings: RosterSettings, also: Sequence[str]) -> None:
        self._also = also
        self._settings = settings

    def rows(self, values: Collection[str]) -> Iterator[Row]:
        settings, path = self._settings, self._settings.path
        is_empty = True
        try:
            for _, row in read_table(
                path.read_bytes(),
                str(path),
                list(dict.fromkeys([settings.id_field, *self._also])),
                optional=[field for field in (settings.wid_field, settings.name_field) if field],
                sheet=settings.sheet,
                encoding=settings.encoding,
            ):
                is_empty = False
                yield row
        except OSError as error:
            raise LookupFailed(
                f"Cannot read the roster {path}: {error.strerror}. Check `lookup.path`"
            ) from None
        except TableError as error:
            raise LookupFailed(str(error)) from None
        if is_empty:
            raise LookupFailed(f"The roster {path} has no rows. Export it again")
