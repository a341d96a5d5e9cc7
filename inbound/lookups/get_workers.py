"""Workers from SOAP's Get_Workers, for a tenant with no API client."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from inbound.errors import LookupFailed, UsageError
from inbound.lookups import Wanted
from inbound.lookups.paths import with_paths
from inbound.model import Row
from inbound.settings.lookup import GetWorkersSettings
from inbound.workday import reads, soap
from inbound.workday.simplify import simplified
from inbound.workday.soap import WD, Element
from inbound.workday.tenant import Session

_ID_TYPES = {"employee": "Employee_ID", "contingent": "Contingent_Worker_ID"}
_LEGAL_NAME = "wd:Worker_Data/wd:Personal_Data/wd:Name_Data/wd:Legal_Name_Data/wd:Name_Detail_Data"


class GetWorkersLookup:
    """An ID that an employee and a contingent worker share gives two rows: a multiple match."""

    def __init__(self, settings: GetWorkersSettings, wanted: Wanted, session: Session) -> None:
        self._settings, self._session = settings, session
        own = (settings.id_field, settings.wid_field, settings.name_field)
        self._fields = list(filter(None, (*own, *settings.paths)))
        if lacking := [field for field in wanted.required if field not in self._fields]:
            raise UsageError(
                f"The get_workers lookup has no field {lacking[0]!r}. It gives "
                f"{', '.join(self._fields)}. Add others under `paths`"
            )
        groups = ["Include_Reference", "Include_Personal_Information", *settings.groups]
        self._read = reads.Read("Staffing", "Get_Workers", list(dict.fromkeys(groups)))
        self._by_type = {
            id_type: reads.ByReference(session, self._read, "Worker_Reference", id_type)
            for kind, id_type in _ID_TYPES.items()
            if settings.worker_type in (kind, "both")
        }
        self._only = reads.WORKER_EXCLUSIONS[_ID_TYPES.get(settings.worker_type, "WID")]

    def can_select(self, key: str) -> bool:
        return key == self._settings.id_field and key not in self._settings.paths

    def rows(self, key: str, values: Collection[str]) -> Iterator[Row]:
        # Of both types, we expect the first to know most of the IDs.
        for nth, reader in enumerate(self._by_type.values()):
            yield from self._rows(reader.entries(values, mostly_unknown=nth > 0))

    def all_rows(self) -> Iterator[Row]:
        return self._rows(reads.entries(self._session, replace(self._read, criteria=self._only)))

    def expected(self) -> Iterator[Row]:
        active = replace(self._read, criteria=["Exclude_Inactive_Workers=true", *self._only])
        return self._rows(reads.entries(self._session, active))

    def sample(self) -> Row | None:
        one = replace(self._read, criteria=self._only, count=1)
        return next(self._rows(reads.entries(self._session, one, page=1)), None)

    def _rows(self, workers: Iterable[Element]) -> Iterator[Row]:
        try:
            for row in with_paths(map(self._row, workers), self._settings.paths):
                yield {field: row[field] for field in self._fields if field in row}
        except soap.Fault as fault:
            hint = "Check `lookup.groups` and their order"
            if isinstance(fault, soap.NotAuthorized):
                hint = "The integration user needs Get on Worker Data: Public Worker Reports"
            raise LookupFailed(f"Workday refused Get_Workers: {fault}. {hint}") from None

    def _row(self, worker: Element) -> Row:
        settings = self._settings
        ids = soap.ids(worker.find("wd:Worker_Reference", WD))
        if "WID" not in ids:
            raise LookupFailed("Get_Workers gave a worker with no reference. Check `lookup.groups`")
        legal = worker.find(_LEGAL_NAME, WD)
        name = None if legal is None else legal.get(f"{{{soap.NAMESPACE}}}Formatted_Name")
        own = {
            settings.id_field: next((ids[kind] for kind in self._by_type if kind in ids), None),
            settings.wid_field: ids["WID"],
            settings.name_field: name or worker.findtext("wd:Worker_Descriptor", None, WD),
        }
        whole: dict[str, object] = simplified(worker) if settings.paths else {}
        return whole | {field: value for field, value in own.items() if value}
