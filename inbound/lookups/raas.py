"""Rows from a custom report, which is run once however often they are read."""

import json
from functools import cached_property

from inbound.errors import LookupFailed, UsageError
from inbound.lookups import Wanted
from inbound.lookups.paths import field_read_by, with_paths
from inbound.lookups.roster import WholeTable
from inbound.model import Row
from inbound.settings.lookup import RaasSettings
from inbound.tables import TableError, read_table
from inbound.templates import Template, TemplateError
from inbound.text import printable
from inbound.workday import raas
from inbound.workday.tenant import Session


class RaasLookup(WholeTable):
    def __init__(self, settings: RaasSettings, wanted: Wanted, session: Session) -> None:
        self._settings = settings
        self._wanted = wanted
        self._session = session
        values = {"params": wanted.params, "maps": wanted.maps}
        try:
            self._prompts = {k: Template(v).render(values) for k, v in settings.prompts.items()}
        except TemplateError as error:
            raise UsageError(f"Cannot fill in `prompts`: {error}. Check `params`") from None

    def all_rows(self) -> list[Row]:
        return self._rows

    @cached_property
    def _rows(self) -> list[Row]:
        settings, report = self._settings, self._settings.report
        given = list(
            raas.rows(
                self._session,
                report,
                settings.format,
                self._prompts,
                settings.timeout,
                settings.rows,
            )
        )
        if not any(given):
            raise LookupFailed(
                f"The report {report} has no rows, so no columns were seen. Check `prompts` and "
                "`rows`, and what the integration user may see"
            )
        rows = list(with_paths(self._keyed(given), settings.paths))
        for key in settings.keys:
            if not any(row.get(key) for row in rows):
                seen = list(dict.fromkeys(name for row in given for name in row))
                raise LookupFailed(
                    printable(
                        f'No row of the report {report} has "{key}". The columns seen are '
                        f"{', '.join(seen[:50])}. Name one in `key` or `id_field`"
                    )
                )
        return rows

    def _keyed(self, rows: list[dict[str, object]]) -> list[Row]:
        """Read as a roster is. No column is required, as a report leaves out empty ones."""
        wanted, paths = self._wanted, self._settings.paths
        names = [name for name in (*wanted.optional, *wanted.required) if name not in paths]
        names += filter(None, map(field_read_by, paths.values()))
        data = json.dumps(rows, ensure_ascii=False).encode(errors="backslashreplace")
        try:
            table = read_table(data, f"the report {self._settings.report}.json", (), optional=names)
            return [row for _, row in table]
        except TableError as error:
            raise LookupFailed(str(error).replace(".json:", ":", 1)) from None
