"""Routes each request, and plays the tenant's bad days: load, maintenance and mishaps."""

import re
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial

from . import raas, services, soap, wql
from .records import Document
from .server import Refusal, Reply, Silence, html_reply, json_reply, rest_error

TOKEN = re.compile(r"/ccx/oauth2/([^/]+)/token")
WQL = re.compile(r"(?:/ccx)?/api/wql/v1/([^/]+)/(data|dataSources(?:/.+)?)")
REPORT = re.compile(r"/ccx/service/customreport2/([^/]+)/([^/]+)/([^/]+)")
SERVICE = re.compile(r"/ccx/service/([^/]+)/([^/]+)/([^/]+)")
MAINTENANCE_PATH = "/maintenance-page"
LISTED = [f.name for f in fields(Document) if f.name != "data"]


@dataclass(slots=True)
class Call:
    operation: str
    sign_in: Callable[[], None]
    perform: Callable[[], Reply]
    is_soap: bool = False


def answer(tenant, request):
    if request.path.startswith("/_stand_in/"):
        return inspect(tenant, request)
    if request.path == MAINTENANCE_PATH:
        tenant.violations.append("The client followed a redirect.")
        return maintenance_page()
    return settle(tenant, lambda: admit(tenant, route(tenant, request)))


def settle(tenant, step):
    try:
        return step()
    except Refusal as refusal:
        if refusal.violation:
            tenant.violations.append(refusal.violation)
        return refusal.reply
    except Exception:
        tenant.violations.append(f"The stand-in itself failed: {traceback.format_exc()}")
        return html_reply(500, "The stand-in itself failed")


def route(tenant, request):
    account = tenant.account
    if (found := SERVICE.fullmatch(request.path)) and found[1] == tenant.name:
        operation, header, body = soap.open_envelope(request)
        return Call(
            operation,
            partial(soap.sign_in, tenant, request, header),
            partial(services.perform, tenant, found[2], found[3], operation, body),
            is_soap=True,
        )
    if (found := TOKEN.fullmatch(request.path)) and found[1] == tenant.name:
        return Call("token", lambda: None, partial(account.grant, request))
    if (found := WQL.fullmatch(request.path)) and found[1] == tenant.name:
        sign_in = partial(account.require_token, request)
        if found[2] == "data":
            return Call("wql", sign_in, partial(wql.page, tenant, request))
        return Call("dataSources", sign_in, partial(wql.listing, tenant, request, found[2]))
    if (found := REPORT.fullmatch(request.path)) and found[1] == tenant.name:
        return Call(
            "raas",
            partial(account.require_token_or_basic, request),
            partial(raas.run, tenant, request, found[2], found[3]),
        )
    raise rest_error(404, f"not found: {request.path}")


def admit(tenant, call):
    with tenant.lock:
        tenant.calls[call.operation] += 1
        nth = tenant.calls[call.operation]
        if tenant.maintenance == "redirect":
            return html_reply(302, "Found", Location=tenant.url + MAINTENANCE_PATH)
        if tenant.maintenance:
            return maintenance_page()
        if tenant.capacity is not None and tenant.in_flight >= tenant.capacity:
            tenant.throttled += 1
            raise busy(call)
        tenant.in_flight += 1
        tenant.peak_concurrency = max(tenant.peak_concurrency, tenant.in_flight)
    try:
        if tenant.latency:
            time.sleep(tenant.latency)
        call.sign_in()
        if call.operation in tenant.forbidden_operations:
            raise soap.not_authorized() if call.is_soap else rest_error(403, "permission denied")
        mishap = tenant.mishap
        return play(tenant, call, mishap(call.operation, nth) if mishap else None)
    finally:
        # Before the reply is written, so a client that keeps to the capacity is never refused.
        with tenant.lock:
            tenant.in_flight -= 1


def play(tenant, call, mishap):
    match mishap:
        case None:
            return call.perform()
        case "shift_total":
            return call.perform(shift_total=True) if call.operation == "wql" else call.perform()
        case "lose_reply":
            settle(tenant, call.perform)
            return Silence.CLOSE
        case "lose_request":
            return Silence.CLOSE
        case "hang":
            settle(tenant, call.perform)
            return Silence.HANG
        case "late":
            timer = threading.Timer(tenant.late_by, settle, [tenant, call.perform])
            timer.daemon = True
            timer.start()
            return Silence.CLOSE
        case "gateway_stored":
            settle(tenant, call.perform)
            return html_reply(502, "Bad Gateway")
        case "gateway_lost":
            return html_reply(504, "Gateway Timeout")
        case "busy":
            raise busy(call)
        case "server_error":
            text = "An unexpected error occurred."
            raise soap.fault("Server", text) if call.is_soap else rest_error(500, text)
    raise ValueError(f"Unknown mishap {mishap!r}")


def busy(call):
    if call.is_soap:
        return soap.fault("Server.processingError", "The server is busy. Try again later.")
    return rest_error(429, "too many requests")


def maintenance_page():
    return html_reply(200, "Workday is down for scheduled maintenance")


def inspect(tenant, request):
    """What a test would read from attributes, for a tenant in another process."""
    match request.method, request.path.removeprefix("/_stand_in/"):
        case "GET", "documents":
            lines = (
                json_reply({name: getattr(document, name) for name in LISTED}).body + b"\n"
                for document in tenant.documents.copy()
            )
            return Reply(200, "application/x-ndjson", b"".join(lines))
        case "GET", "calls":
            return json_reply(dict(tenant.calls))
        case "GET", "violations":
            return json_reply(tenant.violations)
        case "POST", "reset":
            tenant.reset()
            return json_reply({})
    return rest_error(404, "not found").reply
