"""SOAP 1.1 as Workday speaks it: envelopes, faults, schema checks, references and paging."""

import base64
from datetime import UTC, datetime
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from .server import Refusal, Reply, rest_error
from .sign_in import credentials

ENVELOPE = "http://schemas.xmlsoap.org/soap/envelope/"
WORKDAY = "urn:com.workday/bsvc"
WD = f"{{{WORKDAY}}}"
WSSE = "{http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd}"
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def tag(name, *children):
    return f"<wd:{name}>{''.join(children)}</wd:{name}>"


def leaf(name, value):
    return "" if value is None else tag(name, escape(str(value), {"\r": "&#13;"}))


def file_leaf(data):
    return "" if data is None else tag("File", base64.b64encode(data).decode())


def reference(name, ids, descriptor=None):
    label = f" wd:Descriptor={quoteattr(descriptor)}" if descriptor else ""
    inner = "".join(f'<wd:ID wd:type="{kind}">{escape(v)}</wd:ID>' for kind, v in ids.items())
    return f"<wd:{name}{label}>{inner}</wd:{name}>"


def envelope(status, body):
    text = (
        f'<?xml version="1.0" encoding="UTF-8"?><SOAP-ENV:Envelope xmlns:SOAP-ENV="{ENVELOPE}">'
        f"<SOAP-ENV:Body>{body}</SOAP-ENV:Body></SOAP-ENV:Envelope>"
    )
    return Reply(status, "text/xml;charset=UTF-8", text.encode())


def fault(code, text, detail="", *, violation=False):
    body = (
        f'<SOAP-ENV:Fault xmlns:wd="{WORKDAY}"><faultcode>SOAP-ENV:{code}</faultcode>'
        f"<faultstring>{escape(text)}</faultstring>{detail}</SOAP-ENV:Fault>"
    )
    return Refusal(envelope(500, body), text if violation else None)


def invalid(message, element=None, *, violation=False):
    detail = ""
    if element is not None:
        steps = [element, *element.iterancestors()][-3::-1]
        xpath = "".join(f"/wd:{name_of(step)}[{position(step)}]" for step in steps)
        parts = leaf("Message", message), leaf("Detail_Message", message), leaf("Xpath", xpath)
        detail = f"<detail>{tag('Validation_Fault', tag('Validation_Error', *parts))}</detail>"
    text = f"Validation error occurred. {message}"
    return fault("Client.validationError", text, detail, violation=violation)


def malformed(message, element=None):
    return invalid(message, element, violation=True)


def not_authorized():
    text = "Processing error occurred. The task submitted is not authorized."
    return fault("Server.processingError", text)


def name_of(element):
    return element.tag.rpartition("}")[2]


def position(element):
    return 1 + sum(1 for _ in element.itersiblings(element.tag, preceding=True))


def open_envelope(request):
    """Return the operation's name, the SOAP header if any, and the request element."""
    if request.method != "POST" or request.media_type != "text/xml":
        raise rest_error(415, "SOAP 1.1 is a POST of text/xml.", violation=True)
    if "x-validate-only" in request.headers:
        raise malformed("X-Validate-Only may be ignored, and then the upload happens.")
    parser = etree.XMLParser(
        huge_tree=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(request.body, parser)
    except etree.XMLSyntaxError as error:
        raise malformed(f"The request is not well-formed XML: {error}") from None
    body = root.find(f"{{{ENVELOPE}}}Body")
    if root.tag != f"{{{ENVELOPE}}}Envelope" or body is None or len(body) != 1:
        raise malformed("Expected a SOAP 1.1 envelope whose body holds one element.")
    if not (body[0].tag.startswith(WD) and body[0].tag.endswith("_Request")):
        raise malformed(f"Expected a request in the namespace {WORKDAY}, not {body[0].tag}.")
    return name_of(body[0]).removesuffix("_Request"), root.find(f"{{{ENVELOPE}}}Header"), body[0]


def sign_in(tenant, request, header):
    token = None if header is None else header.find(f"{WSSE}Security/{WSSE}UsernameToken")
    if credentials(request, "bearer") is not None:
        if tenant.account.has_token(request):
            return
        if str(tenant.expired_token_style) == "401":
            tenant.account.require_token(request)
    elif token is not None:
        password = token.find(f"{WSSE}Password")
        if tenant.account.sign_in(
            token.findtext(f"{WSSE}Username") == f"{tenant.username}@{tenant.name}"
            and password is not None
            and password.get("Type", "#PasswordText").endswith("#PasswordText")
            and password.text == tenant.password
        ):
            return
    raise fault("Client.authenticationError", "invalid username or password")


def children(element, sequence, attributes=()):
    """Check an element against a sequence such as "ID? Filename Item+", and name its children."""
    for attribute in element.attrib:
        if not attribute.startswith(WD) or attribute.removeprefix(WD) not in attributes:
            raise malformed(f"Invalid attribute {attribute} on {name_of(element)}.", element)
    present, at, found = list(element), 0, {}
    for item in sequence.split():
        name, many, start = item.rstrip("?+*"), item[-1] in "+*", at
        while at < len(present) and present[at].tag == WD + name and (many or at == start):
            at += 1
        if at > start:
            found[name] = present[start:at] if many else present[start]
        elif item[-1] not in "?*":
            instead = present[at].tag.replace(WD, "wd:") if at < len(present) else "nothing"
            raise malformed(f"Expected wd:{name} but found {instead}.", element)
    if at < len(present):
        message = f"Invalid Subelement {present[at].tag} found for parent {name_of(element)}."
        raise malformed(message, present[at])
    return found


def text(element, longest=None):
    if element is None:
        return None
    children(element, "")
    value = element.text or ""
    if longest and len(value) > longest:
        raise invalid(f"{name_of(element)} is longer than {longest} characters.", element)
    return value


def boolean(value, element):
    if value not in BOOLEANS:
        raise malformed(f"'{value}' is not a boolean.", element)
    return BOOLEANS[value]


def flags(element, sequence):
    """The names of the children that are true."""
    return {name for name, e in children(element, sequence).items() if boolean(text(e), e)}


def moment(element):
    try:
        value = datetime.fromisoformat(text(element))
    except ValueError:
        raise malformed(f"{name_of(element)} is not a date or time.", element) from None
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def file_bytes(tenant, element):
    encoded = text(element) or ""
    try:
        data = base64.b64decode(encoded.replace("\n", ""), validate=True)
    except ValueError:
        raise malformed("File is not valid base64.", element) from None
    if len(encoded if tenant.limit_counts_base64 else data) > tenant.size_limit:
        raise invalid("The file exceeds the maximum size for an attachment.", element)
    return data


def resolve(element, id_types, find):
    """Follow a reference. Every ID in it must be known, and name the same thing."""
    found = []
    for identifier in children(element, "ID+", ["Descriptor"])["ID"]:
        children(identifier, "", ["type"])
        kind, value = identifier.get(WD + "type"), identifier.text or ""
        if kind not in id_types:
            raise malformed(f"'{kind}' is not an ID type of {name_of(element)}.", element)
        if (target := find(kind, value)) is None:
            message = f"Invalid ID value.  '{value}' is not a valid ID value for type = '{kind}'"
            raise invalid(message, element)
        found.append(target)
    if any(other != found[0] for other in found[1:]):
        raise malformed(f"The IDs of {name_of(element)} name different things.", element)
    return found[0]


def paged(tenant, response_filter, items, render):
    """Response_Results and Response_Data for the page that the filter asks for."""
    given = {}
    if response_filter is not None:
        sequence = "As_Of_Effective_Date? As_Of_Entry_DateTime? Page? Count?"
        given = children(response_filter, sequence)
    for name in given.keys() - {"Page", "Count"}:
        moment(given[name])
    page, count = text(given.get("Page")) or "1", text(given.get("Count")) or "100"
    if not (page.isdecimal() and count.isdecimal() and int(page) and 1 <= int(count) <= 999):
        raise malformed("Page starts at 1, and Count is 1 to 999.", response_filter)
    page, count = int(page), int(count)
    pages = -(-len(items) // count)
    if page > max(pages, 1):
        raise invalid(f"Page {page} is beyond the last page, {pages}.", response_filter)
    if page > 1 and "As_Of_Entry_DateTime" not in given:
        tenant.violations.append("A later page was read without a fixed As_Of_Entry_DateTime.")
    shown = items[(page - 1) * count : page * count]
    results = tag(
        "Response_Results",
        leaf("Total_Results", len(items)),
        leaf("Total_Pages", pages),
        leaf("Page_Results", len(shown)),
        leaf("Page", page),
    )
    return results + (tag("Response_Data", *map(render, shown)) if shown else "")
