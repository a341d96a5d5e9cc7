"""The open points about a tenant that reading alone can settle, and those that nothing can."""

import secrets

from inbound.checkup.checklist import Checklist, Finding, not_checked, ok, warning
from inbound.checkup.tenant import ask_for_nothing
from inbound.errors import LookupFailed
from inbound.model import Worker
from inbound.settings.lookup import WqlSettings
from inbound.workday import soap, wql
from inbound.workday.replies import NotSignedIn, Refusal, json_reply
from inbound.workday.soap import WD
from inbound.workday.tenant import Session

_UNSETTLED = {
    "token life": "It would take an hour to see a token expire, and how SOAP then answers",
    "size limit": "It would leave a file of 30 MB behind",
    "throttling": "It would take overloading the tenant",
    "future hires": "Try `inbound plan` on a file for one",
    "quotes in WQL": "inbound sends no value that holds one",
    "validate only": "inbound never relies on X-Validate-Only",
    "photo formats": "It would replace a worker's photo",
    "reading domain": "Workday does not say which domain let a request through",
}
_NEEDS_CLIENT = "This takes an API client, and the config signs in by password"


def ask(checklist: Checklist, session: Session, worker: Worker) -> None:
    checklist.check("unknown is a fault", _unknown_reference, session)
    checklist.check("invalid is ignored", _invalid_is_ignored, session, worker)
    checklist.check("filter is enough", _filter_is_enough, session)
    checklist.check("IN ignores case", _in_ignores_case, session, worker)
    checklist.check("token rotates", _token_rotates, session)
    for point, why in _UNSETTLED.items():
        checklist.add(point, not_checked(why))


def _unknown_reference(session: Session) -> Finding:
    try:
        ask_for_nothing(session, "Staffing", "Get_Worker_Documents", "Worker_Document_Reference")
    except soap.NotAuthorized:
        return not_checked("Workday refuses Get_Worker_Documents")
    except soap.Fault as fault:
        if fault.is_unknown_id:
            return ok(f"Yes: {fault}", True)
        return warning(
            f"Yes, in words that inbound does not know: {fault}. An upload whose reply is lost "
            "will wait for a person",
            True,
        )
    return ok("No: an unknown document gives an answer, and no fault", False)


def _invalid_is_ignored(session: Session, worker: Worker) -> Finding:
    if not worker.wid:
        return not_checked("The worker's WID is not known")
    both = (
        soap.reference("Worker_Reference", "WID", w) for w in (worker.wid, secrets.token_hex(16))
    )
    start = b'<wd:Request_References wd:Ignore_Invalid_References="true">'
    group = soap.element("Response_Group", soap.text("Include_Reference", "true"))
    try:
        answer = soap.call(
            session, "Staffing", "Get_Workers", start, *both, b"</wd:Request_References>", group
        )
    except soap.Fault as fault:
        if fault.is_unknown_id:
            return ok("No: one unknown ID faults Get_Workers, whatever the request asks", False)
        return not_checked(f"Workday refused Get_Workers: {fault}")
    if answer.find("wd:Response_Data/wd:Worker", WD) is None:
        return not_checked("Get_Workers gave neither the worker nor a fault")
    return ok("Yes: with Ignore_Invalid_References, Get_Workers gave the known worker", True)


def _filter_is_enough(session: Session) -> Finding:
    if session.uses_password:
        return not_checked(_NEEDS_CLIENT)
    source = WqlSettings(kind="wql").data_source
    try:
        if list(wql.rows(session, f"SELECT workdayID FROM {source} LIMIT 1")):
            return ok(f"Yes: {source} gave a worker", True)
    except LookupFailed as error:
        refusal = error.__context__
        if isinstance(refusal, Refusal) and refusal.status == 400:
            return warning(f'No: {refusal}. Set `lookup.data_source = "allWorkers"`', False)
    return not_checked(f"The integration user can read no worker from {source}")


def _in_ignores_case(session: Session, worker: Worker) -> Finding:
    if session.uses_password:
        return not_checked(_NEEDS_CLIENT)
    has_letters = worker.id != worker.id.swapcase()
    field, value = ("employeeID", worker.id) if has_letters else ("fullName", worker.name)
    if value == value.swapcase() or not wql.quotable(worker.id + value):
        return not_checked("Choose a worker whose ID or name has letters, and no quote")

    def finds(spelling: str) -> bool:
        only = "" if has_letters else f"employeeID IN ('{worker.id}') AND "
        query = f"SELECT workdayID FROM allWorkers WHERE {only}{field} IN ('{spelling}')"
        return bool(list(wql.rows(session, query)))

    try:
        if not finds(value):
            return not_checked(f"WQL does not find this worker by {field} in allWorkers")
        ignores = finds(value.swapcase())
    except LookupFailed:
        return not_checked(f"WQL would not select by {field} from allWorkers")
    return ok(f"{'Yes' if ignores else 'No'}, as tried on {field}", ignores)


def _token_rotates(session: Session) -> Finding:
    if session.uses_password:
        return not_checked(_NEEDS_CLIENT)
    form = session.settings.token_form()
    path = f"/ccx/oauth2/{session.settings.tenant}/token"
    advice = "inbound keeps no new one: give the API client non-expiring refresh tokens"
    try:
        reply = json_reply(session.tenant.http("POST", path, data=form))
    except NotSignedIn, Refusal:
        return warning(f"Perhaps: the refresh token was refused on its second use. {advice}")
    if reply.get("refresh_token", form["refresh_token"]) == form["refresh_token"]:
        return ok("No: the refresh token worked twice, and the reply held no other", False)
    return warning(f"Yes: the reply held another refresh token. {advice}", True)
