"""`[feeds.X.lookup]`"""

from typing import Annotated, Literal

from pydantic import Field

from inbound.settings.values import LocalPath, Section, Texts


class _Lookup(Section):
    id_field: str = "employeeID"
    wid_field: str = "workdayID"
    name_field: str = "fullName"


class WqlSettings(_Lookup):
    kind: Literal["wql"]
    data_source: str = "workersForHCMReporting (dataSourceFilter = allWorkers)"
    fields: Texts = Field(default=[])


class RosterSettings(_Lookup):
    kind: Literal["roster"]
    path: LocalPath
    sheet: str | None = None
    encoding: str = "utf-8-sig"


LookupSettings = Annotated[WqlSettings | RosterSettings, Field(discriminator="kind")]
