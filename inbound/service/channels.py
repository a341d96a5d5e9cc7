"""The ways out for an alert. Each returns what went wrong, in words that hold no secret."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from time import time
from typing import Any
from urllib.parse import urlsplit

import structlog
from pydantic import SecretStr

from inbound.settings.alerts import AlertSettings, EmailSettings, WebhookSettings
from inbound.settings.workday import is_loopback
from inbound.templates import Template
from inbound.text import printable

_PRIVATE_CA = "its certificate is not trusted. For a private CA, set SSL_CERT_FILE"


@dataclass(frozen=True)
class Alert:
    """Its fields are the webhook's JSON, and what a template can read."""

    kind: str
    feed: str | None
    title: str
    text: str
    event: int | None = None
    counts: dict[str, int] = field(default_factory=dict)
    reasons: dict[str, int] = field(default_factory=dict)
    at: str = field(default_factory=lambda: datetime.fromtimestamp(int(time()), UTC).isoformat())


class _NotSent(Exception):
    """Its text is safe to log."""


def send(settings: AlertSettings, channel: str, alert: Alert) -> str | None:
    email, webhook, timeout = settings.email, settings.webhook, settings.timeout
    if channel == "email" and email:
        return _within(timeout, lambda: _mail(email, alert, timeout))
    assert webhook
    return _within(timeout, lambda: _post(webhook, alert, timeout))


def ping(url: SecretStr, timeout: float) -> str | None:
    return _within(timeout, lambda: _request("GET", url, timeout))


def _within(timeout: float, attempt: Callable[[], None]) -> str | None:
    """A socket's timeout bounds neither a name lookup nor a server that answers drop by drop."""
    problem: Future[str | None] = Future()

    def run() -> None:
        try:
            attempt()
            problem.set_result(None)
        except _NotSent as error:
            problem.set_result(printable(str(error))[:300])
        except Exception as error:  # whose text may quote the address or the password
            problem.set_result(f"it failed with {type(error).__name__}")

    threading.Thread(target=run, name="alert", daemon=True).start()
    try:
        return problem.result(timeout)
    except TimeoutError:
        return "the server did not answer in time"


def _mail(settings: EmailSettings, alert: Alert, timeout: float) -> None:
    import smtplib
    import ssl
    from contextlib import closing, suppress
    from email.message import EmailMessage
    from email.utils import make_msgid

    message = EmailMessage()
    message["From"] = settings.sender
    message["To"] = ", ".join(settings.to)
    message["Subject"] = f"[inbound] {printable(alert.title)}"
    message["Date"] = datetime.fromisoformat(alert.at)
    message["Message-ID"] = make_msgid(domain=settings.sender.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(alert.text, cte="quoted-printable")
    server = f"{settings.host}:{settings.port}"
    try:
        with closing(smtplib.SMTP(settings.host, settings.port, timeout=timeout)) as smtp:
            smtp.ehlo_or_helo_if_needed()
            if settings.starttls and smtp.has_extn("starttls"):
                smtp.starttls(context=ssl.create_default_context())
            elif not is_loopback(settings.host):
                raise _NotSent(f"{server} does not offer STARTTLS. Check the port")
            if settings.user:
                if not settings.password:
                    raise _NotSent("signing in needs INBOUND_ALERTS__EMAIL__PASSWORD")
                smtp.login(settings.user, settings.password.get_secret_value())
            refused = smtp.send_message(message, settings.sender, settings.to)
            with suppress(OSError):  # the message has been taken
                smtp.quit()
    except ssl.SSLCertVerificationError:
        raise _NotSent(f"{server}: {_PRIVATE_CA}") from None
    except smtplib.SMTPAuthenticationError:
        raise _NotSent(f"{server} refused the sign-in. Check `user` and `password`") from None
    except OSError as error:  # which smtplib's own errors are
        raise _NotSent(f"{server}: {error}") from None
    if refused:  # no failure, or the others would get it again and again
        structlog.get_logger().warning(f"{server} refused an alert for {', '.join(refused)}.")


def _post(settings: WebhookSettings, alert: Alert, timeout: float) -> None:
    values = asdict(alert)
    body = Template(settings.template).render(values) if settings.template else json.dumps(values)
    headers = {"content-type": "application/json"}
    _request("POST", settings.url, timeout, content=body.encode(), headers=headers)


def _request(method: str, secret_url: SecretStr, timeout: float, **options: Any) -> None:
    import httpx2

    url = secret_url.get_secret_value()
    encrypted = urlsplit(url).scheme == "https"  # a proxy would see all of a plain request
    try:
        with httpx2.stream(method, url, timeout=timeout, trust_env=encrypted, **options) as reply:
            if not reply.is_success:
                raise _NotSent(f"the server answered {reply.status_code}. Check the address")
    except httpx2.TimeoutException:
        raise _NotSent("the server did not answer in time") from None
    except httpx2.ConnectError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise _NotSent(_PRIVATE_CA) from None
        raise _NotSent("cannot connect. Check the address, the network and HTTPS_PROXY") from None
