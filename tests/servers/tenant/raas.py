"""Custom reports as a service, in JSON, CSV and both XML forms."""

import csv
import io

from . import soap
from .server import Reply, json_reply, rest_error
from .wql_sources import is_empty


def run(tenant, request, owner, name):
    report = tenant.reports.get(f"{owner}/{name}", tenant.reports.get(name))
    if report is None or request.method != "GET":
        raise rest_error(404, f"Report not found: {owner}/{name}")
    prompts = dict(request.params)
    form = prompts.pop("format", "xml")
    rows = report(prompts) if callable(report) else report
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not callable(report):
        for prompt, value in prompts.items():
            rows = prompted(rows, columns, prompt, value)
    rows = [{column: v for column, v in row.items() if not is_empty(v)} for row in rows]
    match form:
        case "json":
            return json_reply({"Report_Entry": [plain(row) for row in rows]})
        case "csv":
            return as_csv(columns, rows)
        case "xml" | "simplexml":
            body = element("Report_Entry", rows if form == "xml" else plain(rows))
            namespace = soap.quoteattr(f"urn:com.workday.report/{name}")
            text = (
                '<?xml version="1.0" encoding="UTF-8"?>'
                f"<wd:Report_Data xmlns:wd={namespace}>{body}</wd:Report_Data>"
            )
            return Reply(200, "text/xml;charset=UTF-8", text.encode())
    raise rest_error(400, f"Invalid format: {form}", violation=True)


def prompted(rows, columns, prompt, value):
    """Each column of a fixed report is also a prompt. `Name!WID=a!b` picks instances."""
    column, _, id_type = prompt.partition("!")
    if column not in columns:
        raise rest_error(400, f"Invalid prompt: {prompt}")
    if not id_type:
        return [row for row in rows if plain(row.get(column, "")) == value]
    wids = value.split("!")
    return [row for row in rows if is_instance(row.get(column)) and row[column]["id"] in wids]


def is_instance(value):
    return isinstance(value, dict) and value.keys() == {"descriptor", "id"}


def plain(value):
    """Outside Workday's own XML form every value is text, and an instance is its descriptor."""
    if is_instance(value):
        return value["descriptor"]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return str(int(value) if isinstance(value, bool) else value)


def element(name, value):
    if is_instance(value):
        return soap.reference(name, {"WID": value["id"]}, value["descriptor"])
    if isinstance(value, dict):
        return soap.tag(name, *(element(*item) for item in value.items()))
    if isinstance(value, list):
        return "".join(element(name, item) for item in value)
    return soap.leaf(name, plain(value))


def as_csv(columns, rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, columns)
    writer.writeheader()
    for row in map(plain, rows):
        writer.writerow(
            {c: "; ".join(map(str, v)) if isinstance(v, list) else v for c, v in row.items()}
        )
    return Reply(200, "text/csv;charset=UTF-8", out.getvalue().encode())
