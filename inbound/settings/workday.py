"""`[workday]`"""

import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator

from inbound.errors import UsageError
from inbound.settings.values import Duration, Section, Timeout


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def encrypted(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or parts.scheme not in ("http", "https") or parts.port == 0:
        raise ValueError("write an address that starts with https://")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ValueError("use https://, as plain http is only for loopback")
    return url


Url = Annotated[str, AfterValidator(encrypted)]


class WorkdaySettings(Section):
    url: Url
    tenant: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    client_id: str | None = None
    client_secret: SecretStr | None = None
    refresh_token: SecretStr | None = None
    version: str = Field(default="v46.2", pattern=r"^v[0-9]+\.[0-9]+$")
    concurrency: int = Field(default=10, ge=1, le=128)
    timeout: Timeout = 60
    attempts: int = Field(default=6, ge=1)
    retry_interval: Duration = 0.5

    @field_validator("url")
    @classmethod
    def _host_only(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.username:
            raise ValueError("leave the user and password out of the address")
        if parts.path.startswith(("/ccx", "/api")):
            raise ValueError(f"write only the host: {parts.scheme}://{parts.netloc}")
        return url.rstrip("/")

    def require_secrets(self) -> None:
        """Fail early. Commands that never sign in need no secrets."""
        self.grant()

    def grant(self) -> dict[str, str]:
        """The form that asks for a token. Commands that never sign in need no secrets."""
        form = {
            "client_id": self.client_id,
            "client_secret": self.client_secret and self.client_secret.get_secret_value(),
            "refresh_token": self.refresh_token and self.refresh_token.get_secret_value(),
        }
        if missing := [f"INBOUND_WORKDAY__{key.upper()}" for key in form if not form[key]]:
            raise UsageError(
                f"Signing in to Workday needs {' and '.join(missing)}. Set each in the "
                "environment, or in the .env file that has the config's name."
            )
        return {key: str(value) for key, value in form.items()} | {"grant_type": "refresh_token"}
