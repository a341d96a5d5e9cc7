"""Commands that read from the tenant. They keep no state."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from inbound.cli.options import Options, with_options
from inbound.cli.query_output import Output, pairs_of
from inbound.errors import LookupFailed, UsageError
from inbound.text import printable

if TYPE_CHECKING:
    from inbound.settings.config import Config
    from inbound.workday.tenant import Session


app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Read from Workday: wql, raas, soap.")

Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Limit = Annotated[int | None, Option(min=1, max=999_999, help="Only the first so many rows.")]
Paths = Annotated[
    list[str] | None,
    Option("--path", metavar="NAME=JSONPATH", help="Print only these values. May be repeated."),
]
Stdin = Annotated[bool, Option("--stdin", help="Read IDs from standard input, one a line.")]
PassThrough = Annotated[
    bool, Option("--pass-through", help="Print a row for each ID that matches nothing.")
]
ErrorFile = Annotated[
    Path | None, Option("--errors", dir_okay=False, help="Write the IDs that match nothing here.")
]


def _time(words: str) -> Any:
    return Option(metavar="TIME", help=words)


@app.command()
@with_options
def wql(
    options: Options,
    query: Annotated[str, Argument(help="The query, or a part of the aliases to list.")] = "",
    sources: Annotated[bool, Option("--sources", help="List data sources.")] = False,
    fields: Annotated[str | None, Option(metavar="SOURCE", help="List its fields.")] = None,
    filters: Annotated[str | None, Option(metavar="SOURCE", help="List its filters.")] = None,
    stdin: Stdin = False,
    pass_through: PassThrough = False,
    errors: ErrorFile = None,
    path: Paths = None,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    """Run a WQL query, or search the aliases.

    \b
    inbound query wql "SELECT employeeID, fullName FROM allWorkers" --limit 5
    inbound query wql "SELECT employeeID FROM allWorkers WHERE employeeID IN" --stdin < ids.txt
    inbound query wql --sources worker
    inbound query wql --fields allWorkers name
    """
    from inbound.workday import reads
    from inbound.workday import wql as client

    lists = sum(map(bool, (sources, fields, filters)))
    if lists + stdin > 1 or not (lists or query.strip()):
        raise UsageError("Give a query, or one of --sources, --fields and --filters")
    output = Output(options, csv, path, limit, pass_through, errors)
    with _session(options) as (session, config):
        if sources:
            output.show(reads.data_sources(session, query))
        elif source := fields or filters:
            part: Literal["fields", "dataSourceFilters"]
            part = "fields" if fields else "dataSourceFilters"
            output.show(reads.source_parts(session, source, part, query))
        elif stdin:
            query = client.filled(query, {"params": config.params}).strip()
            if not (end := re.search(r"\b(\w+)\s+IN$", query, re.IGNORECASE)):
                raise UsageError("With --stdin, end the query with a field and IN: employeeID IN")
            ids = _ids(stdin)
            rows = (r for each in client.in_queries(query, ids) for r in client.rows(session, each))
            output.show(output.matching(ids, rows, lambda row: str(row.get(end[1], "")), str))
        else:
            query = client.filled(query, {"params": config.params})
            if limit and not re.search(r"\bLIMIT\s+\d+\s*$", query, re.IGNORECASE):
                query += f" LIMIT {limit}"
            output.show(client.rows(session, query))


@app.command()
@with_options
def raas(
    options: Options,
    report: Annotated[str, Argument(metavar="OWNER/REPORT")],
    format: Annotated[
        Literal["json", "csv", "simplexml", "xml"], Option(help="What Workday is asked to send.")
    ] = "json",
    prompt: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="May be repeated.")
    ] = None,
    timeout: Annotated[str, Option(metavar="DURATION", help="How long to wait.")] = "30m",
    rows: Annotated[str | None, Option(metavar="JSONPATH", help="Where the rows are.")] = None,
    path: Paths = None,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    """Run a custom report.

    \b
    inbound query raas ISU_Inbound/Payroll_Numbers --prompt Company=ACME --csv
    """
    from inbound.settings.values import seconds
    from inbound.workday import raas as client

    try:
        wait = seconds(timeout)
    except ValueError as error:
        raise UsageError(f"--timeout: {error}") from None
    if not isinstance(wait, float) or not 0 < wait <= 86400:
        raise UsageError("--timeout must be more than 0, and at most a day")
    output, prompts = Output(options, csv, path, limit), pairs_of("--prompt", prompt)
    with _session(options) as (session, _):
        output.show(client.rows(session, report, format, prompts, wait, rows))


@app.command()
@with_options
def soap(
    options: Options,
    service: Annotated[str, Argument(metavar="SERVICE")],
    operation: Annotated[str, Argument(metavar="OPERATION")],
    group: Annotated[
        list[str] | None, Option(metavar="FLAG", help="A response-group flag. May be repeated.")
    ] = None,
    id: Annotated[list[str] | None, Option("--id", help="A reference. May be repeated.")] = None,
    stdin: Stdin = False,
    id_type: Annotated[
        str | None, Option(help="Default: Employee_ID for workers, otherwise WID.")
    ] = None,
    reference: Annotated[
        str | None, Option(help="The IDs' element. Default for Get_Locations: Location_Reference.")
    ] = None,
    criterion: Annotated[
        list[str] | None,
        Option(metavar="PATH[:ID_TYPE]=VALUE", help="Part of Request_Criteria. May be repeated."),
    ] = None,
    updated_from: Annotated[str | None, _time("Transactions entered since.")] = None,
    updated_through: Annotated[str | None, _time("Default: now.")] = None,
    effective_from: Annotated[str | None, _time("Transactions in effect since.")] = None,
    effective_through: Annotated[str | None, _time("Default: now.")] = None,
    as_of: Annotated[str | None, Option(metavar="DATE", help="The effective date.")] = None,
    as_of_entry: Annotated[str | None, _time("The entry time. Default: now.")] = None,
    page: Annotated[int | None, Option(min=1, help="Only this page.")] = None,
    page_size: Annotated[int, Option(min=0, max=999, help="0 sends no Response_Filter.")] = 100,
    pool: Annotated[int, Option(min=1, max=128, help="Pages at once, up to `concurrency`.")] = 4,
    raw: Annotated[bool, Option("--raw", help="Keep prefixes and the lists of IDs.")] = False,
    pass_through: PassThrough = False,
    errors: ErrorFile = None,
    path: Paths = None,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    """Run a Get_ operation.

    \b
    inbound query soap Staffing Get_Workers --id 21001 --group Include_Organizations --json
    inbound query soap Staffing Get_Workers --updated-from 2026-01-01 --path 'id=$..Worker_ID'
    inbound query soap Staffing Get_Workers --stdin --errors unknown.txt --csv < ids.txt
    """
    from inbound.workday import reads, simplify
    from inbound.workday.soap import Fault

    criteria = [
        *_log_range("Updated", updated_from, updated_through),
        *_log_range("Effective", effective_from, effective_through),
        *(criterion or ()),
    ]
    has_ids, groups = bool(id or stdin), group or []
    if has_ids and (criteria or page):
        raise UsageError("Workday takes IDs or criteria, not both, and --page is not for IDs")
    if has_ids and groups:  # so that each entry shows which ID it answers
        groups = [
            "Include_Reference",
            *(g for g in groups if not re.match(r"Include_Reference\b", g)),
        ]
    effective = as_of and _moment(as_of)[:10]
    entered = as_of_entry and _moment(as_of_entry)
    read = reads.Read(service, operation, groups, criteria, page_size, effective, entered, pool)
    output = Output(options, csv, path, limit, pass_through, errors)
    with _session(options) as (session, _):
        if has_ids:
            thing = re.sub("ies$", "y", operation.removeprefix("Get_")).removesuffix("s")
            reference = reference or f"{thing.replace('Worker_Photo', 'Worker')}_Reference"
            id_type = id_type or ("Employee_ID" if reference == "Worker_Reference" else "WID")
            reader, ids = reads.ByReference(session, read, reference, id_type), _ids(stdin, id)
            found = output.matching(ids, reader.entries(ids), reader.id_of, reader.comparable)
        else:
            found = reads.entries(session, read, page)
        values = map(simplify.raw if raw else simplify.simplified, found)
        try:
            output.show(each if isinstance(each, dict) else {"value": each} for each in values)
        except Fault as fault:
            raise LookupFailed(printable(f"Workday refused {operation}: {fault}")) from None


@contextmanager
def _session(options: Options) -> Iterator[tuple[Session, Config]]:
    from inbound.workday.tenant import Session, Tenant

    config = options.load()
    if not config.workday:
        raise UsageError("The config needs a [workday] table with url and tenant.")
    tenant = Tenant(config.workday)
    try:
        yield Session(tenant, options.stop), config
    finally:
        options.stop.set()  # ends the retries of pages that nobody will read
        tenant.close()


def _ids(stdin: bool, given: Sequence[str] | None = None) -> list[str]:
    try:
        lines = (
            line.lstrip("\ufeff").strip() for line in chain(given or (), sys.stdin if stdin else ())
        )
        return list(dict.fromkeys(filter(None, lines)))
    except UnicodeError:
        raise UsageError("Standard input must be text in UTF-8, with one ID a line") from None


def _moment(text: str, *, is_end: bool = False) -> str:
    """Local time, unless it has an offset. A date that ends a range counts whole."""
    try:
        if is_end and len(text) <= len("2026-01-31"):
            text = f"{date.fromisoformat(text)}T23:59:59.999"
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.astimezone()).isoformat("T", "milliseconds")
    except ValueError, OverflowError:
        raise UsageError(f"Write {text!r} as 2026-01-31 or 2026-01-31T08:00:00Z") from None


def _log_range(kind: str, start: str | None, end: str | None) -> list[str]:
    if not start:
        if end:
            raise UsageError(f"--{kind.lower()}-through needs --{kind.lower()}-from")
        return []
    name = f"Transaction_Log_Criteria_Data/Transaction_Date_Range_Data/{kind}"
    through = _moment(end or datetime.now().isoformat(), is_end=True)
    return [f"{name}_From={_moment(start)}", f"{name}_Through={through}"]
