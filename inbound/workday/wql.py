"""WQL queries, paged to their total."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from inbound.errors import LookupFailed
from inbound.workday.replies import Refusal, json_reply
from inbound.workday.tenant import Request, Session
from inbound.workday.wql_text import filled as filled
from inbound.workday.wql_text import quotable as quotable

MAX_QUERY = 16_000
_PAGE = 10_000
_HINTS = {
    400: "Check the data source and the field names. `allWorkers` is a data source that needs "
    "no filter",
    403: "The API client needs the scope System, and the integration user the domain Workday "
    "Query Language and View on the data that the query reads",
    404: "Check `workday.url` and `workday.tenant`",
}


def in_queries(start: str, values: Iterable[str], end: str = "") -> Iterator[str]:
    """`start ('a','b')end`, as few times as the limit on a query's length allows."""
    room = MAX_QUERY - len(f"{start} (){end}".encode())
    items: list[str] = []
    used = 0
    for value in values:
        size = len(value.encode()) + len("'',")
        if not quotable(value) or size > room:
            continue
        if used + size > room + 1:  # the last item has no comma
            yield f"{start} ({','.join(items)}){end}"
            items, used = [], 0
        items.append(f"'{value}'")
        used += size
    if items:
        yield f"{start} ({','.join(items)}){end}"


def rows(session: Session, query: str) -> Iterator[dict[str, Any]]:
    # Later pages come from the session's last query, so queries take turns.
    with session.tenant.wql_turn(session.stop):
        total, received = None, 0
        while total is None or received < total:
            page_total, page = _page(session, query, received)
            received += len(page)
            if total not in (None, page_total) or received > page_total:
                raise LookupFailed("WQL's total changed between pages. Run again")
            if not page and received < page_total:
                raise LookupFailed(f"WQL gave {received} of its {page_total} rows. Run again")
            total = page_total
            yield from page


def _page(session: Session, query: str, offset: int) -> tuple[int, list[dict[str, Any]]]:
    # POST even for a short query, to keep people's IDs out of URLs.
    request = Request(
        f"/ccx/api/wql/v1/{session.settings.tenant}/data",
        content=json.dumps({"query": query}).encode(),
        params={"limit": _PAGE, "offset": offset},
        headers={"content-type": "application/json"},
        goes_first=True,
    )
    try:
        body = session.call(request, json_reply)
    except Refusal as refusal:
        hint = _HINTS.get(refusal.status, "Check the query")
        raise LookupFailed(f"Workday refused the WQL query: {refusal}. {hint}") from None
    total, data = str(body.get("total")), body.get("data", [])
    if not total.isdecimal() or not isinstance(data, list):
        raise LookupFailed("WQL's reply had no total and rows. Check `workday.url`")
    return int(total), data
