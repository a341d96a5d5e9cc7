"""`[feeds.X.lookup]` and `[feeds.X.joins.NAME]`: where the rows come from."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from inbound.lookups.paths import compiled
from inbound.settings.join import JoinSettings
from inbound.settings.values import LocalPath, TemplateText, Texts, Timeout
from inbound.workday.wql_text import Query, check_condition


def _is_path(path: str) -> str:
    compiled(path)
    return path


def report_name(report: str) -> str:
    parts = report.split("/")
    if len(parts) != 2 or not all(part.strip(". ") for part in parts):
        raise ValueError('write the report\'s owner and name, such as "ISU_Inbound/Roster"')
    return report


def prompt_names(prompts: Mapping[str, str]) -> Mapping[str, str]:
    if "format" in prompts:
        raise ValueError("`format` is a setting of its own, not a prompt")
    return prompts


JsonPath = Annotated[str, AfterValidator(_is_path)]


class _Lookup(JoinSettings):
    fields: Texts = Field(default=[])
    paths: dict[str, JsonPath] = Field(default={})


class WqlSettings(_Lookup):
    kind: Literal["wql"]
    data_source: str = "workersForHCMReporting (dataSourceFilter = allWorkers)"
    query: str | None = None
    expect: str | bool = False

    @field_validator("query")
    @classmethod
    def _is_query(cls, query: str | None) -> str | None:
        return query if query is None else Query(query).text

    @field_validator("expect")
    @classmethod
    def _is_condition(cls, expect: str | bool) -> str | bool:
        if isinstance(expect, str):
            if expect.lower() in ("true", "false"):  # as the environment gives them
                return expect.lower() == "true"
            check_condition(expect)
        return expect

    @model_validator(mode="after")
    def _takes_the_condition(self) -> Self:
        query = Query(self.query or f"SELECT workdayID FROM {self.data_source}")
        if isinstance(self.expect, str) and not query.can_narrow:
            raise ValueError(
                "a condition cannot be added to a query with LIMIT, GROUP BY, WHERE ON or an "
                "aggregate: put it in the query, and write `expect = true`"
            )
        return self


class RosterSettings(_Lookup):
    kind: Literal["roster"]
    path: LocalPath
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    rows: JsonPath | None = None
    expect: bool = False

    @model_validator(mode="after")
    def _rows_are_json(self) -> Self:
        if self.rows and self.path.suffix.lower() != ".json":
            raise ValueError("`rows` is only for a .json roster")
        return self


class RaasSettings(_Lookup):
    kind: Literal["raas"]
    report: Annotated[str, AfterValidator(report_name)]
    format: Literal["json", "csv", "simplexml", "xml"] = "json"
    prompts: Annotated[dict[str, TemplateText], AfterValidator(prompt_names)] = Field(default={})
    timeout: Timeout = 30 * 60
    rows: JsonPath | None = None
    expect: bool = False

    @model_validator(mode="after")
    def _rows_are_json(self) -> Self:
        if self.rows and self.format != "json":
            raise ValueError('`rows` is only for `format = "json"`')
        return self


class GetWorkersSettings(_Lookup):
    kind: Literal["get_workers"]
    worker_type: Literal["both", "employee", "contingent"] = "both"
    groups: Texts = Field(default=[])
    expect: bool = False


LookupSettings = Annotated[
    WqlSettings | RosterSettings | RaasSettings | GetWorkersSettings, Field(discriminator="kind")
]
