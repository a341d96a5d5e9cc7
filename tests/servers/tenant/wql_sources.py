"""WQL's data sources, and running a parsed query over one."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from .server import rest_error
from .wql_grammar import Bare

WORKER_SOURCES = {"workersForHCMReporting": ["allWorkers", "allActiveWorkers"], "allWorkers": []}
WORKER_FIELDS = {
    "workdayID": lambda worker: worker.wid,
    "employeeID": lambda worker: worker.id,
    "worker": lambda worker: {"descriptor": worker.name, "id": worker.wid},
    "fullName": lambda worker: worker.name,
    "activeStatus": lambda worker: worker.active,
}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
WID = re.compile(r"[0-9a-f]{32}")


@dataclass
class Source:
    fields: dict[str, Callable]
    filters: list[str]
    candidates: Callable


def aliases(tenant):
    return [*WORKER_SOURCES, *tenant.data_sources]


def open_source(tenant, alias):
    if alias in tenant.data_sources:
        rows = tenant.data_sources[alias]
        rows = rows() if callable(rows) else rows
        fields = {name: operator.methodcaller("get", name) for row in rows for name in row}
        return Source(fields, [], lambda query: rows)
    if alias not in WORKER_SOURCES:
        raise rest_error(400, f"Enter a valid data source. This one is invalid: {alias}")
    records = tenant.records

    def photo(worker):
        held = records.photo_by_worker.get(worker.wid)
        return held and {
            "descriptor": held.filename,
            "id": held.sha256[:32],
            "fileName": held.filename,
        }

    def candidates(query):
        found = narrowed(records, query.where) if query.where else None
        found = list(records.workers.values()) if found is None else found
        if query.source_arguments.get("dataSourceFilter") == "allActiveWorkers":
            return [worker for worker in found if worker.active]
        return found

    extra = {name: lambda w, name=name: w.fields.get(name) for name in records.extra_fields.copy()}
    return Source(WORKER_FIELDS | {"photo": photo} | extra, WORKER_SOURCES[alias], candidates)


def narrowed(records, condition):
    """The only workers that can meet the condition, or None where no index helps."""
    match condition:
        case ("IN" | "=", "employeeID", values):
            # Not in the order asked: a client must join on the ID.
            ids = sorted(set(values), reverse=True)
            return [worker for id in ids for worker in records.workers_by_id.get(id, ())]
        case ("IN" | "=", "workdayID", values):
            return [records.workers[wid] for wid in sorted(set(values)) if wid in records.workers]
        case ("AND", parts) | ("OR", [_] as parts):
            return next((w for p in parts if (w := narrowed(records, p)) is not None), None)
    return None


def run(tenant, query):
    source = open_source(tenant, query.source)
    chosen = query.source_arguments.get("dataSourceFilter")
    if source.filters and chosen is None:
        raise rest_error(400, f"Specify a data source filter for {query.source}.")
    if chosen is not None and chosen not in source.filters:
        raise rest_error(400, f"Enter a valid data source filter. This one is invalid: {chosen}")

    def reader(name):
        if name not in source.fields:
            raise rest_error(400, f"Enter a valid report field. This field is invalid: {name}")
        if name in tenant.forbidden_fields:
            raise rest_error(500, "An unexpected error occurred.")
        return source.fields[name]

    columns = [(column, reader(column.field)) for column in query.columns]
    if len({column.alias for column in query.columns}) < len(columns):
        raise rest_error(400, "Select each field or alias only once.")
    found = source.candidates(query)
    found = list(filter(predicate(query.where, reader) if query.where else None, found))
    for name, descending in reversed(query.order):
        read = reader(name)
        found.sort(key=lambda item, read=read: sort_key(read(item)), reverse=descending)
    return [
        {
            column.alias: shown(tenant, value, column.related)
            for column, read in columns
            if not is_empty(value := read(item))
        }
        for item in found[: query.limit]
    ]


def is_empty(value):
    return value in (None, "", [], {})


def sort_key(value):
    if is_empty(value):
        return (1,)
    value = value[0] if isinstance(value, list) else value
    return 0, value["descriptor"] if isinstance(value, dict) else value


def shown(tenant, value, related):
    if isinstance(value, list):
        return [shown(tenant, item, related) for item in value]
    if isinstance(value, dict):
        if not related:
            return {name: value[name] for name in ("descriptor", "id") if name in value}
        return {
            column.alias: shown(tenant, value[column.field], column.related)
            for column in related
            if not is_empty(value.get(column.field))
        }
    if related:
        raise rest_error(400, "Only an instance field has related fields.")
    return str(value) if tenant.numbers_as_text and type(value) in (int, float) else value


def literal(value):
    """A value's kind and meaning, which its quotes decide."""
    if not isinstance(value, Bare):
        return "text", value
    if WID.fullmatch(value):
        return "instance", str(value)
    if value.lower() in ("true", "false"):
        return "boolean", value.lower() == "true"
    try:
        return "number", float(value)
    except ValueError:
        raise rest_error(400, f"Invalid WQL syntax. Put text in quotes: {value}") from None


def stored(value):
    if isinstance(value, dict):
        return "instance", value.get("id")
    if isinstance(value, bool):
        return "boolean", value
    return ("number", value) if isinstance(value, int | float) else ("text", str(value))


def predicate(condition, reader):
    if condition[0] in ("AND", "OR"):
        parts = [predicate(part, reader) for part in condition[1]]
        combine = all if condition[0] == "AND" else any
        return parts[0] if len(parts) == 1 else lambda item: combine(p(item) for p in parts)
    comparison, name, values = condition
    read = reader(name)
    if comparison.endswith("EMPTY"):
        return lambda item: is_empty(read(item)) == (comparison == "EMPTY")
    targets = set(map(literal, values))
    kinds = {kind for kind, _ in targets}
    mismatch = rest_error(400, f"Enter a target value of the right type for {name}.")
    if name == "employeeID" and kinds != {"text"}:
        raise mismatch

    def test(item):
        value = read(item)
        many = [] if is_empty(value) else value if isinstance(value, list) else [value]
        held = list(map(stored, many))
        if name == "workdayID" and kinds == {"instance"}:
            held = [("instance", value)]
        if any({kind} != kinds for kind, _ in held):
            raise mismatch
        if comparison in ORDERINGS:
            return any(ORDERINGS[comparison](one, target) for one in held for target in targets)
        return targets.isdisjoint(held) == (comparison in ("!=", "NOT IN"))

    return test
