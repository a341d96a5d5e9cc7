"""`[alerts]`, and the other settings that tell the outside how things stand."""

import json
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from inbound.settings.values import Section, Texts, Timeout
from inbound.settings.workday import encrypted, is_loopback
from inbound.templates import Template

# What a webhook's template can read, with text that breaks any JSON which does not quote it.
_SAMPLE = {
    "kind": "attention",
    "feed": "payslips",
    "event": 1,
    "at": "2027-01-01T00:00:00+00:00",
    "title": '"\\\n',
    "text": '"\\\n',
    "counts": {"rejected": 1},
    "reasons": {"name_mismatch": 1},
}


def _safe_for_secrets(url: SecretStr) -> SecretStr:
    try:
        encrypted(url.get_secret_value())
    except ValueError:  # whose text may quote a part of the address
        raise ValueError("write an https:// address, as plain http is only for loopback") from None
    return url


def _host_and_port(value: object) -> str:
    found = re.fullmatch(r"(?:(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9.-]*):)?([0-9]{1,5})", str(value))
    if not found or not 0 < int(found[2]) < 65536:
        raise ValueError('write a port, or a host and a port, such as 9464 or "0.0.0.0:9464"')
    return f"{found[1] or '127.0.0.1'}:{found[2]}"


def _mailbox(address: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+", address):
        raise ValueError('write a bare address such as "hr@example.com", and several as a list')
    return address


def _writes_json(text: str) -> str:
    template = Template(text)
    if unknown := template.names() - _SAMPLE.keys():
        raise ValueError(f"`{min(unknown)}` is none of {', '.join(_SAMPLE)}")
    try:
        json.loads(template.render(_SAMPLE))
    except ValueError:
        raise ValueError("it must give JSON for any text: write {{ text | tojson }}") from None
    return text


SecretUrl = Annotated[SecretStr, AfterValidator(_safe_for_secrets)]
Listen = Annotated[str, BeforeValidator(_host_and_port, str | int)]


class EmailSettings(Section):
    host: str = Field(min_length=1)
    port: int = Field(default=587, ge=1, le=65535)
    sender: Annotated[str, AfterValidator(_mailbox)]
    to: Annotated[Texts, AfterValidator(lambda to: [*map(_mailbox, to)])] = Field(min_length=1)
    starttls: bool = True
    user: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if not (self.starttls or is_loopback(self.host)):
            raise ValueError("`starttls = false` is only for loopback")
        if self.password and not self.user:
            raise ValueError("`password` needs `user`")
        return self


class WebhookSettings(Section):
    url: SecretUrl
    template: Annotated[str, AfterValidator(_writes_json)] | None = None


class AlertSettings(Section):
    filenames: bool = False
    timeout: Timeout = 10
    heartbeat_url: SecretUrl | None = None
    email: EmailSettings | None = None
    webhook: WebhookSettings | None = None

    @property
    def channels(self) -> list[str]:
        return [name for name in ("email", "webhook") if getattr(self, name)]
