"""What a reply from the tenant means. Only a parsed answer is ever taken for success."""

from typing import Any, NoReturn

from httpx2 import Response

from inbound.errors import TenantError


class Passing(TenantError):
    """Trouble that may be over in a moment."""


class Busy(Passing):
    """The tenant is throttling. Nothing was stored."""


class Unreachable(Passing):
    """No connection was made. Nothing was stored."""


class NoAnswer(Passing):
    """The request may or may not have been carried out."""


class Maintenance(TenantError):
    """A web page came in place of an answer, which says nothing of what was stored."""


class NotSignedIn(TenantError):
    """The token or the password was refused. Nothing was stored."""


class Refusal(TenantError):
    """The tenant understood the request and would not carry it out."""

    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


def refuse_pages(response: Response) -> NoReturn:
    """Raise for a reply that held no answer from the service itself."""
    status, where = response.status_code, response.url.host
    if status == 401:
        raise NotSignedIn("Workday refused the sign-in (HTTP 401)")
    if status == 429:
        raise Busy("Workday is throttling requests (HTTP 429)")
    if status >= 500 or status == 408:
        raise NoAnswer(f"{where} answered HTTP {status}")
    if status >= 400:
        raise Refusal(
            f"{where} answered HTTP {status} for {response.url.path}. "
            "Check `workday.url` and `workday.tenant`, and any proxy on the way",
            status,
        )
    if status >= 300 or "html" in response.headers.get("content-type", ""):
        raise Maintenance(
            f"{where} answered with a web page or a redirect (HTTP {status}), as Workday does "
            "during maintenance. If this lasts, check that `workday.url` is the services host"
        )
    raise NoAnswer(f"{where} sent a reply that could not be read")


def json_reply(response: Response) -> dict[str, Any]:
    """The body of a REST reply. Numbers keep their spelling, as an ID may come as one."""
    try:
        body = response.json(parse_float=str)
    except ValueError:
        body = None
    status = response.status_code
    if isinstance(body, dict) and status in (200, 201):
        return body
    if isinstance(body, dict) and "error" in body and status in (400, 403, 404, 500):
        details = [each.get("error") for each in body.get("errors", ()) if isinstance(each, dict)]
        text = "; ".join(dict.fromkeys(str(each) for each in [body["error"], *details] if each))
        raise NoAnswer(f"Workday reported: {text}") if status == 500 else Refusal(text, status)
    refuse_pages(response)
