"""WQL's REST resources: pages of a query's result, and the lists of aliases."""

import json

from . import wql_sources
from .records import wid_of
from .server import Refusal, html_reply, json_reply, rest_error
from .wql_grammar import Parser

LONGEST_GET = 2_048
LONGEST_POST = 16_000


def query_text(request):
    if request.method == "GET":
        text = dict(request.params).get("query", "")
        if len(text) > LONGEST_GET:
            raise Refusal(html_reply(400, "Bad Request"), "A GET query is over 2,048 characters.")
        return text
    match request.method, request.media_type, parsed(request.body):
        case "POST", "application/json", {"query": str(text), **rest} if not rest:
            if len(text) > LONGEST_POST:
                raise rest_error(400, "The query is over 16,000 characters.", violation=True)
            return text
    raise rest_error(400, 'Send a GET, or a POST of JSON with only "query".', violation=True)


def parsed(body):
    try:
        return json.loads(body)
    except ValueError:
        return None


def window(request, default, most):
    params = dict(request.params)
    limit, offset = params.get("limit", str(default)), params.get("offset", "0")
    if not (limit.isdecimal() and offset.isdecimal() and 1 <= int(limit) <= most):
        raise rest_error(400, f"limit is 1 to {most}, and offset is 0 or more.", violation=True)
    return int(limit), int(offset)


def page(tenant, request, shift_total=False):
    text = query_text(request)
    limit, offset = window(request, 1_000, 10_000)
    cached = tenant.cached_query
    if offset == 0:
        rows = wql_sources.run(tenant, Parser(text).query())
        tenant.queries.append(text)
        tenant.cached_query = text, rows
    elif cached is None:
        raise rest_error(400, "Run the query with offset 0 first.", violation=True)
    else:
        # The session keeps one result: a client that interleaves queries gets the wrong rows.
        cached_text, rows = cached
        if cached_text != text:
            tenant.violations.append("A later page was read after another query had replaced it.")
    data = rows[offset : offset + min(limit, tenant.page_cap)]
    return json_reply({"total": len(rows) + shift_total, "data": data})


def listing(tenant, request, path):
    limit, offset = window(request, 20, 100)
    by_id = {wid_of("alias", alias): alias for alias in wql_sources.aliases(tenant)}
    match request.method, path.split("/")[1:]:
        case "GET", []:
            names = by_id.values()
        case "GET", [wid] if wid in by_id:
            return json_reply(entry(by_id[wid]))
        case "GET", [wid, "fields"] if wid in by_id:
            names = wql_sources.open_source(tenant, by_id[wid]).fields.keys()
            names = names - set(tenant.forbidden_fields)
        case "GET", [wid, "dataSourceFilters"] if wid in by_id:
            names = wql_sources.open_source(tenant, by_id[wid]).filters
        case _:
            raise rest_error(404, f"not found: {path}")
    params = dict(request.params)
    wanted = params.get("alias", params.get("searchString", "")).lower()
    found = sorted(name for name in names if wanted in name.lower())
    data = [entry(name) for name in found[offset : offset + limit]]
    return json_reply({"total": len(found), "data": data})


def entry(alias):
    return {"id": wid_of("alias", alias), "alias": alias, "descriptor": alias}
