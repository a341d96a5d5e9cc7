"""Checks of signing in to Workday, and of what the integration user may read."""

import secrets
import threading
from contextlib import suppress

from inbound.checkup.checklist import Finding, failed, ok, warning
from inbound.wiring import Feed, Site
from inbound.workday import soap
from inbound.workday.tenant import Session

NO_READING_BACK = (
    "Give the integration user Get on the domain that secures Get Worker Documents, which the "
    "report View Security for Securable Item names, and the API client that domain's scope"
)
NO_GET_WORKERS = "Give the integration user Get on Worker Data: Public Worker Reports"


def sign_in(site: Site) -> Finding:
    session = site.session(threading.Event())
    settings = session.settings
    settings.require_secrets()
    if not session.uses_password:
        session.tenant.sign_in.token()
        return ok(f"{settings.url} gave a token for the tenant {settings.tenant}")
    # A password is proven only by a request. Any fault but its own shows that it was taken.
    with suppress(soap.Fault):
        ask_for_nothing(session, "Staffing", "Get_Workers", "Worker_Reference")
    return ok(f"The tenant {settings.tenant} took the password of {settings.username}")


def ask_for_nothing(session: Session, service: str, operation: str, reference: str) -> soap.Element:
    """Asks for a WID that nothing has, so that no one's data is read."""
    nothing = soap.reference(reference, "WID", secrets.token_hex(16))
    return soap.call(session, service, operation, soap.element("Request_References", nothing))


def _refusal(feed: Feed, service: str, operation: str, reference: str) -> str | None:
    try:
        ask_for_nothing(feed.site.session(feed.stop), service, operation, reference)
    except soap.Fault as fault:
        if not fault.is_unknown_id:
            return f"Workday refused {operation}: {fault}"
    return None


def documents_read_back(feed: Feed) -> Finding:
    if refusal := _refusal(feed, "Staffing", "Get_Worker_Documents", "Worker_Document_Reference"):
        return (failed if feed.settings.sample_size else warning)(f"{refusal}. {NO_READING_BACK}")
    # A lookup by Get_Workers has already said so if that is refused.
    if feed.settings.lookup.kind != "get_workers" and (
        refusal := _refusal(feed, "Staffing", "Get_Workers", "Worker_Reference")
    ):
        return warning(
            f"{refusal}. An upload whose reply is lost may then wait for a person. {NO_GET_WORKERS}"
        )
    return ok("Workday did not refuse Get_Worker_Documents. No real document was asked for")


def photos_read_back(feed: Feed) -> Finding:
    deliver = feed.settings.deliver
    if refusal := _refusal(feed, "Human_Resources", "Get_Worker_Photos", "Worker_Reference"):
        is_needed = feed.settings.sample_size or (deliver.kind == "photo" and deliver.add_only)
        return (failed if is_needed else warning)(
            f"{refusal}. Give the integration user Get on the domain that secures it"
        )
    return ok("Workday did not refuse Get_Worker_Photos. No real photo was asked for")
