"""Workers from WQL, as many to a query as fit."""

from collections.abc import Collection, Iterator, Sequence

from inbound.model import Row
from inbound.settings.lookup import WqlSettings
from inbound.workday import wql
from inbound.workday.tenant import Session


class WqlLookup:
    gives_all = False

    def __init__(self, settings: WqlSettings, session: Session, also: Sequence[str]) -> None:
        self._session = session
        own = (settings.wid_field, settings.id_field, settings.name_field)
        fields = ", ".join(dict.fromkeys(filter(None, (*own, *settings.fields, *also))))
        self._start = f"SELECT {fields} FROM {settings.data_source} WHERE {settings.id_field} IN"

    def rows(self, values: Collection[str]) -> Iterator[Row]:
        for query in wql.in_queries(self._start, values):
            yield from wql.rows(self._session, query)
