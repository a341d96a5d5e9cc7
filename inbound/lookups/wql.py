"""Rows from WQL, as many keys to a query as fit."""

import re
from collections.abc import Collection, Iterable, Iterator

from inbound.errors import UsageError
from inbound.lookups import Wanted
from inbound.lookups.paths import field_read_by, with_paths
from inbound.model import Row
from inbound.settings.lookup import WqlSettings
from inbound.workday import wql
from inbound.workday.tenant import Session
from inbound.workday.wql_text import NAME, Query

_FIELD = re.compile(rf"{NAME}( *\{{ *{NAME}( *, *{NAME})* *\}})?")
_ROOM_FOR_KEYS = 2000  # bytes; with less, reading every row is the better way


class WqlLookup:
    def __init__(self, settings: WqlSettings, wanted: Wanted, session: Session) -> None:
        self._session = session
        self._paths = settings.paths
        values = {"params": wanted.params, "maps": wanted.maps}
        self._query = Query(wql.filled(settings.query or _own_query(settings, wanted), values))
        self._expected = self._query.text
        if isinstance(settings.expect, str):
            before, after = self._query.around_condition()
            self._expected = f"{before}({wql.filled(settings.expect, values)}){after}"
        # WQL leaves empty fields out, so a field that was never selected would only look empty.
        needed = map(_name, _fields(wanted.required, settings))
        if lacking := [name for name in needed if name not in self._query.columns]:
            raise UsageError(
                f"The lookup's `query` does not select {', '.join(lacking)}, which the join needs. "
                f"It selects {', '.join(self._query.columns)}. Add to its SELECT, or correct the "
                "name in `key`, `id_field` or `fields`"
            )

    def can_select(self, key: str) -> bool:
        query = self._query
        has_room = len(query.text.encode()) + len(key) + _ROOM_FOR_KEYS < wql.MAX_QUERY
        is_field = key in query.plain_columns and key not in self._paths
        return query.can_narrow and is_field and has_room

    def rows(self, key: str, values: Collection[str]) -> Iterator[Row]:
        if not self.can_select(key):
            yield from self.all_rows()
            return
        before, after = self._query.around_condition()
        for query in wql.in_queries(f"{before}{key} IN", values, after):
            yield from self._run(query)

    def all_rows(self) -> Iterable[Row]:
        return self._run(self._query.text)

    def expected(self) -> Iterable[Row]:
        return self._run(self._expected)

    def sample(self) -> Row | None:
        rows = list(self._run(self._query.first_row()))  # to its end, which frees the WQL turn
        return rows[0] if rows else None

    def _run(self, query: str) -> Iterable[Row]:
        return with_paths(wql.rows(self._session, query), self._paths)


def _name(field: str) -> str:
    """`manager{fullName}` comes back as `manager`."""
    return field.partition("{")[0].strip()


def _fields(names: Iterable[str], settings: WqlSettings) -> list[str]:
    """The fields that these names are read from."""
    paths = settings.paths
    fields = (field_read_by(paths[name]) if name in paths else name for name in names)
    return list(dict.fromkeys(filter(None, fields)))


def _own_query(settings: WqlSettings, wanted: Wanted) -> str:
    asked = (*wanted.required, *wanted.optional)
    own = [n for n in (settings.wid_field, settings.id_field, settings.name_field) if n in asked]
    selected: dict[str, str] = {}
    for field in _fields((*own, *settings.fields, *asked, *settings.paths), settings):
        if not _FIELD.fullmatch(field):
            raise UsageError(
                f"{field!r} is not the name of a WQL field. Write its alias, such as employeeID "
                "or manager{fullName}, or write the whole `query`"
            )
        if "{" in field or field not in selected:
            selected[_name(field)] = field
    return f"SELECT {', '.join(selected.values())} FROM {settings.data_source}"
