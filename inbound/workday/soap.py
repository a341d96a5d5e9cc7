"""SOAP requests and faults. Every fault is HTTP 500, so only its body says what it means."""

import base64
import re
from collections.abc import Callable
from typing import NoReturn
from xml.sax.saxutils import escape, quoteattr

from httpx2 import Response
from lxml import etree

from inbound.errors import TenantError
from inbound.settings.workday import WorkdaySettings
from inbound.workday.replies import Busy, NoAnswer, NotSignedIn, Refusal, refuse_pages
from inbound.workday.tenant import Request, Session

type Element = etree._Element

NAMESPACE = "urn:com.workday/bsvc"
WD = {"wd": NAMESPACE}
_ENVELOPE = "http://schemas.xmlsoap.org/soap/envelope/"
_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BUSY = re.compile(r"busy|throttl|unavailable|too many|overload|try again later", re.IGNORECASE)
_BAD_VERSION = re.compile(r"service or version is invalid|invalid request service version", re.I)
_UNKNOWN_ID = re.compile(r"is not a valid ID value for type", re.IGNORECASE)


class Fault(Refusal):
    """The request was at fault. `where` holds the XPaths that Workday names."""

    def __init__(self, text: str, where: str = "") -> None:
        super().__init__(text, 500)
        self.where = where

    @property
    def is_unknown_id(self) -> bool:
        return bool(_UNKNOWN_ID.search(str(self)))


class NotAuthorized(Fault):
    pass


def text(name: str, value: str) -> bytes:
    return element(name, escape(_NOT_XML.sub("\ufffd", value), {"\r": "&#13;"}).encode())


def file(name: str, data: bytes) -> bytes:
    return element(name, base64.b64encode(data))


def element(name: str, *children: bytes) -> bytes:
    tag = name.encode()
    return b"".join((b"<wd:", tag, b">", *children, b"</wd:", tag, b">"))


def reference(name: str, id_type: str, value: str) -> bytes:
    typed = f"<wd:ID wd:type={quoteattr(id_type)}>".encode()
    return element(name, typed + text("ID", value).removeprefix(b"<wd:ID>"))


def ids(reference: Element | None) -> dict[str, str]:
    """A reference's IDs, by their types."""
    found = () if reference is None else reference.iterfind("wd:ID", WD)
    return {each.get(f"{{{NAMESPACE}}}type", ""): each.text or "" for each in found}


def parse(data: bytes) -> Element:
    # huge_tree, because a file's base64 is one text node of tens of megabytes.
    parser = etree.XMLParser(huge_tree=True, resolve_entities=False, no_network=True)
    return etree.fromstring(data, parser)


def call(
    session: Session,
    service: str,
    operation: str,
    *body: bytes,
    attributes: str = "",
    before_write: Callable[[], None] | None = None,
) -> Element:
    """Returns the operation's response element."""
    settings = session.settings
    start = (
        f'<?xml version="1.0" encoding="UTF-8"?><env:Envelope xmlns:env="{_ENVELOPE}">'
        f"{_security(settings) if session.uses_password else ''}<env:Body>"
        f'<wd:{operation}_Request xmlns:wd="{NAMESPACE}" wd:version="{settings.version}"'
        f" {attributes}>"
    )
    end = f"</wd:{operation}_Request></env:Body></env:Envelope>"
    request = Request(
        f"/ccx/service/{settings.tenant}/{service}/{settings.version}",
        content=b"".join((start.encode(), *body, end.encode())),
        headers={"content-type": "text/xml; charset=utf-8", "soapaction": '""'},
        before_write=before_write,
        password_in="content",
    )
    return session.call(request, lambda response: _answer(response, operation))


def _security(settings: WorkdaySettings) -> str:
    user, password = map(escape, settings.user_and_password())
    return (
        f'<env:Header><wsse:Security xmlns:wsse="{_WSS}-wssecurity-secext-1.0.xsd"'
        ' env:mustUnderstand="1"><wsse:UsernameToken>'
        f"<wsse:Username>{user}@{settings.tenant}</wsse:Username>"
        f'<wsse:Password Type="{_WSS}-username-token-profile-1.0#PasswordText">{password}'
        "</wsse:Password></wsse:UsernameToken></wsse:Security></env:Header>"
    )


def _answer(response: Response, operation: str) -> Element:
    try:
        answer = parse(response.content).find(f"{{{_ENVELOPE}}}Body/*")
    except etree.XMLSyntaxError:
        answer = None
    if answer is not None and answer.tag == f"{{{_ENVELOPE}}}Fault":
        raise_fault(answer)
    if answer is None or answer.tag != f"{{{NAMESPACE}}}{operation}_Response":
        refuse_pages(response)
    return answer


def raise_fault(fault: Element) -> NoReturn:
    code = fault.findtext("{*}faultcode", "")
    said = [fault.findtext("{*}faultstring", "")]
    for message in fault.iterfind(".//wd:Validation_Error/wd:Message", WD):
        if message.text and message.text not in said[0]:
            said.append(message.text)
    # A schema error may quote the element at fault, and that can be the file.
    words = re.sub(r"[A-Za-z0-9+/=]{100,}", "...", " ".join(" ".join(said).split()))
    words = words[:500].rstrip(".")
    if "authentication" in code.lower():
        raise NotSignedIn(f"Workday refused the sign-in: {words}")
    if _BAD_VERSION.search(words):
        raise TenantError(f"Workday answered: {words}. Check `workday.version`")
    # A validation fault may quote a filename, and so hold any word at all.
    if "validation" not in code.lower():
        if "not authorized" in words.lower():
            raise NotAuthorized(words)
        if _BUSY.search(words):
            raise Busy(f"Workday is throttling requests: {words}")
        if "client" not in code.lower():
            raise NoAnswer(f"Workday reported: {words}")
    raise Fault(words, " ".join(each.text or "" for each in fault.iterfind(".//wd:Xpath", WD)))
