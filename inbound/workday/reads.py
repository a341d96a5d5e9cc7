"""Any SOAP `Get_` operation, by page or by reference, and WQL's lists of aliases."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import batched, groupby
from typing import Any, Literal
from urllib.parse import quote

from inbound.errors import LookupFailed, UsageError
from inbound.workday import soap
from inbound.workday.replies import Refusal, json_reply
from inbound.workday.soap import WD, Element
from inbound.workday.tenant import Request, Session

MAX_COUNT = 999
# Many invalid requests get a client throttled. Past these, we list the IDs, or else give up.
MAX_INVALID_BEFORE_LISTING = 10
MAX_INVALID = 100
WORKER_EXCLUSIONS = {
    "Employee_ID": ("Exclude_Contingent_Workers=true",),
    "Contingent_Worker_ID": ("Exclude_Employees=true",),
    "WID": (),
}
_NAME = "[A-Za-z][A-Za-z0-9_-]*"
_CRITERION = re.compile(rf"((?:{_NAME}/){{0,9}}{_NAME}(?::{_NAME})?)=(.*)", re.DOTALL)
_UNKNOWN = re.compile(r"(?:^|\s)'(.*?)' is not a valid ID value for type = '([^']*)'")


@dataclass(frozen=True)
class Read:
    """What to ask for. Groups and criteria are sent in the order given."""

    service: str
    operation: str
    groups: Sequence[str] = ()  # Flag, or Flag=false
    criteria: Sequence[str] = ()  # Path/To/Element=value, or X_Reference:ID_Type=value
    count: int = MAX_COUNT  # 0 for an operation that has no Response_Filter
    effective: str | None = None
    entered: str | None = None
    pool: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"Get_{_NAME}", self.operation):
            raise UsageError(f"Only Get_ operations can be run, and {self.operation!r} is not one")
        for name in (self.service, *(re.sub("=(true|false)$", "", flag) for flag in self.groups)):
            _check_name(name)
        for criterion in self.criteria:
            if not _CRITERION.fullmatch(criterion):
                raise UsageError(
                    f"Write the criterion {criterion!r} as Element=value, Parent/Element=value "
                    "(up to 10 levels) or Some_Reference:ID_Type=value"
                )


def _check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{name!r} is no Workday name. Spell it as the schema does, with _")


def entries(session: Session, read: Read, page: int | None = None) -> Iterator[Element]:
    """The entries of one page, or of all pages in order, all as of one moment."""
    if read.operation.lower() == "get_worker_documents":
        raise UsageError(
            "Get_Worker_Documents without references would read every file in the tenant. "
            "Name the documents with --id or --stdin"
        )
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    read = replace(read, entered=read.entered or now)
    found, total, pages = _page(session, read, page or 1)
    yield from found
    if page:
        return
    received = len(found)
    later = _in_order(session, read, lambda n: _page(session, read, n), range(2, pages + 1))
    for found, page_total, _ in later:
        if page_total != total:
            raise LookupFailed(f"The total of {read.operation} changed between pages. Run again")
        received += len(found)
        yield from found
    if received < total:
        raise LookupFailed(f"{read.operation} gave {received} of its {total} entries. Run again")


def _page(
    session: Session, read: Read, number: int, references: Sequence[bytes] = ()
) -> tuple[list[Element], int, int]:
    """A page's entries, and the totals of entries and of pages."""
    window = {
        "As_Of_Effective_Date": read.effective,
        "As_Of_Entry_DateTime": read.entered,
        "Page": number,
        "Count": read.count,
    }
    criteria = [(path.split("/"), v) for path, _, v in (c.partition("=") for c in read.criteria)]
    flags = (flag.partition("=") for flag in read.groups)
    parts = {
        "Request_References": references,
        "Request_Criteria": _nested(criteria),
        "Response_Filter": [soap.text(k, str(v)) for k, v in window.items() if v and read.count],
        "Response_Group": [soap.text(name, value or "true") for name, _, value in flags],
    }
    body = (soap.element(name, *children) for name, children in parts.items() if children)
    answer = soap.call(session, read.service, read.operation, *body)
    results = answer.find("wd:Response_Results", WD)
    found = answer.findall("wd:Response_Data/*", WD)
    if results is None and answer.find("wd:Response_Data", WD) is None:
        found = [each for each in answer.findall("*") if not _is_echo(each)]
    try:
        total = int(answer.findtext("wd:Response_Results/wd:Total_Results", "", WD) or len(found))
        pages = int(answer.findtext("wd:Response_Results/wd:Total_Pages", "", WD) or 1)
    except ValueError:
        raise LookupFailed(f"The totals in the reply to {read.operation} are no numbers") from None
    return found, total, pages


def _is_echo(element: Element) -> bool:
    return str(element.tag).rpartition("}")[2].startswith(("Request_", "Response_"))


def _nested(values: Sequence[tuple[list[str], str]]) -> list[bytes]:
    """Neighbours with the same parent share that element."""
    parts = []
    for parent, group in groupby(values, lambda each: each[0][0] if each[0][1:] else None):
        if parent:
            parts.append(soap.element(parent, *_nested([(path[1:], v) for path, v in group])))
            continue
        for path, value in group:
            name, _, kind = path[0].partition(":")
            parts.append(soap.reference(name, kind, value) if kind else soap.text(name, value))
    return parts


def _in_order[T, R](
    session: Session, read: Read, fetch: Callable[[T], R], jobs: Iterable[T]
) -> Iterator[R]:
    """Runs no further ahead of its reader than the pool is large."""
    size = _pool_size(session, read)
    pool = ThreadPoolExecutor(size, "read")
    try:
        yield from pool.map(fetch, jobs, buffersize=size)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _pool_size(session: Session, read: Read) -> int:
    return min(read.pool or session.settings.concurrency, session.settings.concurrency)


class ByReference:
    """Reads by ID, where one unknown ID makes Workday refuse the whole request."""

    def __init__(self, session: Session, read: Read, reference: str, id_type: str) -> None:
        _check_name(reference)
        _check_name(id_type)
        self._session, self._read = session, read
        self._reference, self._id_type = reference, id_type
        self._can_list = read.operation == "Get_Workers" and id_type in WORKER_EXCLUSIONS
        self._known: set[str] | None = None
        self._invalid = 0

    def entries(self, ids: Iterable[str], *, mostly_unknown: bool = False) -> Iterator[Element]:
        """The entries of those IDs that the tenant knows."""
        batches = self._batches(dict.fromkeys(filter(None, ids)))
        expected = sum(map(len, batches)) if mostly_unknown else 0
        while batches:
            if self._should_list(self._invalid + expected):
                listed = entries(self._session, self._listing)
                self._known = {self.id_of(each) for each in listed}
                batches = self._batches(value for batch in batches for value in batch)
            if self._invalid >= MAX_INVALID:
                raise LookupFailed(
                    f"Workday refused {self._invalid} requests for unknown IDs, and more could get "
                    f"this client throttled. Check that the IDs are of the type {self._id_type}"
                )
            size = min(_pool_size(self._session, self._read), len(batches))
            if self._can_list and self._known is None:
                size = min(size, MAX_INVALID_BEFORE_LISTING - self._invalid)
            wave = [batches.popleft() for _ in range(size)]
            for found, again in _in_order(self._session, self._read, self._ask, wave):
                yield from found
                if again is not None:
                    self._invalid += 1
                    expected = max(0, expected - 1)
                    batches.extend(filter(None, again))

    def id_of(self, entry: Element) -> str:
        """In the form that `comparable` gives, or empty if the entry shows no such ID."""
        ids = soap.ids(entry.find(f"wd:{self._reference}", WD))
        return self.comparable(ids.get(self._id_type, ""))

    @staticmethod
    def comparable(value: str) -> str:
        """Whether a tenant tells IDs apart by case is its own affair."""
        return value.casefold()

    def _batches(self, ids: Iterable[str]) -> deque[Sequence[str]]:
        known = self._known
        possible = (value for value in ids if known is None or self.comparable(value) in known)
        return deque(batched(possible, self._read.count or MAX_COUNT, strict=False))

    @property
    def _listing(self) -> Read:
        criteria = WORKER_EXCLUSIONS[self._id_type]
        return replace(self._read, groups=["Include_Reference"], criteria=criteria, count=MAX_COUNT)

    @cached_property
    def _listing_pages(self) -> int:
        _, total, _ = _page(self._session, replace(self._listing, count=1), 1)
        return -(-total // MAX_COUNT)

    def _should_list(self, invalid: int) -> bool:
        if not (invalid and self._can_list) or self._known is not None:
            return False
        return invalid >= MAX_INVALID_BEFORE_LISTING or invalid > self._listing_pages

    def _ask(self, ids: Sequence[str]) -> tuple[list[Element], list[Sequence[str]] | None]:
        """The entries, or else what to ask for in place of these IDs."""
        references = [soap.reference(self._reference, self._id_type, value) for value in ids]
        try:
            found, total, _ = _page(self._session, self._read, 1, references)
        except soap.Fault as fault:
            named = _UNKNOWN.findall(str(fault))
            if not fault.is_unknown_id or any(kind != self._id_type for _, kind in named):
                raise
            # A fault's spaces are tidied, so one ID with odd spaces could pass for another.
            is_exact = all(value == " ".join(value.split()) for value in ids)
            unknown = {value for value, _ in named if is_exact}
            rest = [value for value in ids if value not in unknown]
            if len(rest) < len(ids):
                return [], [rest]
            half = len(ids) // 2
            return [], [ids[:half], ids[half:]] if half else []
        if len(found) < total:
            raise LookupFailed(
                f"{self._read.operation} gave {len(found)} of its {total} entries. Give fewer IDs"
            )
        return found, None


def data_sources(session: Session, search: str = "") -> list[dict[str, Any]]:
    """Those whose alias holds `search`. Each has `alias`, `descriptor` and `id`."""
    return _aliases(session, "", search)


def source_parts(
    session: Session, alias: str, part: Literal["fields", "dataSourceFilters"], search: str = ""
) -> list[dict[str, Any]]:
    """A data source's fields or filters, as far as the integration user may see them."""
    for source in data_sources(session, alias):
        if source.get("alias") == alias:
            return _aliases(session, f"/{quote(str(source.get('id')), safe='')}/{part}", search)
    raise LookupFailed(
        f"The tenant shows no data source {alias!r}. List them with `inbound query wql --sources`"
    )


def _aliases(session: Session, below: str, search: str) -> list[dict[str, Any]]:
    path = f"/ccx/api/wql/v1/{session.settings.tenant}/dataSources{below}"
    found: list[dict[str, Any]] = []
    while True:
        params = {"limit": 100, "offset": len(found), **({"alias": search} if search else {})}
        try:
            body = session.call(Request(path, "GET", params=params), json_reply)
        except Refusal as refusal:
            raise LookupFailed(
                f"Workday would not list WQL's aliases: {refusal}. The API client needs the scope "
                "System, and the integration user the domain Workday Query Language"
            ) from None
        total, page = str(body.get("total")), body.get("data", [])
        if not total.isdecimal() or not isinstance(page, list):
            raise LookupFailed("WQL's reply had no total and aliases. Check `workday.url`")
        found += page
        if len(found) >= int(total):
            return found
        if not page:
            raise LookupFailed(f"WQL gave {len(found)} of its {total} aliases. Run again")
