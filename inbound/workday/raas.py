"""Custom reports (RaaS). A report has no pages and no total, so only a whole reply is read."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from httpx2 import Response
from lxml import etree

from inbound.errors import LookupFailed, UsageError
from inbound.lookups.paths import compiled, picked
from inbound.settings.lookup import prompt_names, report_name
from inbound.workday import soap
from inbound.workday.replies import NoAnswer, Refusal, json_reply, refuse_pages
from inbound.workday.tenant import Request, Session

type Rows = list[dict[str, Any]]

FORMATS = ("json", "csv", "simplexml", "xml")
_HINTS = {
    400: "Check the prompts' names and values",
    403: "Share the report with the integration user, who also needs View on its fields",
    404: "Check its owner and name, and that it is enabled as a web service",
}


def rows(
    session: Session,
    report: str,
    format: str,
    prompts: Mapping[str, str],
    timeout: float,
    rows_path: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Empty fields are left out. Only `xml` has an instance's IDs: the rest have its descriptor."""
    try:
        owner, name = report_name(report).split("/")
        prompt_names(prompts)
        if format not in FORMATS:
            raise ValueError(f"its format is one of {', '.join(FORMATS)}")
        if rows_path and compiled(rows_path) and format != "json":
            raise ValueError("a path to the rows needs the format json")
    except ValueError as error:
        raise UsageError(f"Cannot ask for the report {report!r}: {error}") from None
    request = Request(
        f"/ccx/service/customreport2/{session.settings.tenant}/{quote(owner)}/{quote(name)}",
        method="GET",
        params={**prompts} if format == "xml" else {**prompts, "format": format},
        timeout=timeout,
        is_costly=True,
        password_in="header",
    )
    try:
        return iter(session.call(request, lambda response: _read(response, format, rows_path)))
    except Refusal as refusal:
        hint = _HINTS.get(refusal.status, "Check its name and prompts, and run it in Workday")
        raise LookupFailed(f"Workday refused the report {report}: {refusal}. {hint}") from None
    except NoAnswer as error:
        raise LookupFailed(
            f"The report {report} did not come: {error}. Run again. If the report is slow, "
            "raise its `timeout` or narrow it with prompts"
        ) from None


def _read(response: Response, format: str, rows_path: str | None) -> Rows:
    if response.status_code != 200:
        _raise_fault(response)
        json_reply(response)
        refuse_pages(response)
    if "html" in response.headers.get("content-type", ""):
        refuse_pages(response)
    # CSV that is cut between two rows looks whole, so only HTTP can tell.
    if format == "csv" and not {"content-length", "transfer-encoding"} & set(response.headers):
        raise LookupFailed("The CSV report came with no length, so may be cut off. Use json")
    try:
        if format == "json":
            return _from_json(response.content, rows_path)
        return _from_csv(response.content) if format == "csv" else _from_xml(response.content)
    except ValueError, csv.Error, etree.XMLSyntaxError, RecursionError:
        raise NoAnswer(f"the reply was cut off, or is not a report in {format}") from None


def _raise_fault(response: Response) -> None:
    """A report's errors may come as SOAP faults, whatever format was asked for."""
    try:
        fault = soap.parse(response.content).find("{*}Body/{*}Fault")
    except etree.XMLSyntaxError:
        return
    if fault is not None:
        soap.raise_fault(fault)


def _from_json(data: bytes, rows_path: str | None) -> Rows:
    body = json.loads(data, parse_float=Decimal)
    entries = body.get("Report_Entry") if isinstance(body, dict) else None
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise ValueError
    return [_as_text(row) for row in (picked(body, rows_path) if rows_path else entries)]


def _as_text(value: Any) -> Any:
    """As the other formats give it."""
    match value:
        case dict():
            return {k: _as_text(v) for k, v in value.items() if v not in (None, "", [], {})}
        case list():
            return [_as_text(item) for item in value if item is not None]
        case bool():
            return str(int(value))
    return str(value)


def _from_csv(data: bytes) -> Rows:
    text = data.decode("utf-8-sig")
    if not text.endswith("\n") or text.lstrip().startswith(("<", "{")):
        raise ValueError
    lines = filter(None, csv.reader(io.StringIO(text, newline=""), strict=True))
    if not (header := next(lines, None)):
        raise ValueError
    if len(set(header)) < len(header):
        raise LookupFailed("Two of the report's columns have one heading. Rename one")
    return [{k: v for k, v in zip(header, line, strict=True) if v} for line in lines]


def _from_xml(data: bytes) -> Rows:
    found = []
    entries = etree.iterparse(
        io.BytesIO(data), tag="{*}Report_Entry", resolve_entities=False, no_network=True
    )
    for _, entry in entries:
        found.append(_fields(entry))
        entry.clear()
    root = entries.root
    if root is None or _name(root) != "Report_Data" or root.getroottree().docinfo.doctype:
        raise ValueError
    return found


def _name(element: etree._Element) -> str:
    return etree.QName(element).localname


def _fields(parent: etree._Element) -> dict[str, Any]:
    """XML cannot tell one value from a list of one."""
    fields: dict[str, list[Any]] = {}
    for child in parent.iterchildren("{*}*"):
        if value := _value(child):
            fields.setdefault(_name(child), []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def _value(element: etree._Element) -> Any:
    if not len(element) and not element.attrib:
        return element.text
    ids = {
        kind: each.text or ""
        for each in element.iterchildren("{*}ID")
        if (kind := _attribute(each, "type"))
    }
    descriptor = _attribute(element, "Descriptor")
    if not ids and not descriptor:
        return _fields(element) or (element.text or "").strip()
    instance = {"descriptor": descriptor, "id": ids.pop("WID", ""), **ids}
    return {name: value for name, value in instance.items() if value}


def _attribute(element: etree._Element, name: str) -> str:
    return next((v for k, v in element.items() if k.rpartition("}")[2] == name), "")
