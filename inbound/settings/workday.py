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
    username: str | None = None
    password: SecretStr | None = None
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

    @field_validator("username", "password")
    @classmethod
    def _can_be_sent(cls, value: str | SecretStr | None) -> str | SecretStr | None:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value or ""
        if not text.isprintable():
            raise ValueError("it holds a line break or another control character: take that out")
        if isinstance(value, str) and ":" in value:
            raise ValueError("a user name cannot hold a colon")
        return value

    @property
    def address(self) -> str:
        """Which tenant this is, to the ledger and to other hosts."""
        return f"{self.url.lower()}/{self.tenant}"

    @property
    def uses_password(self) -> bool:
        """A whole API client wins over a password."""
        return bool(self.username and self.password) and not all(self._api_client().values())

    def user_and_password(self) -> tuple[str, str]:
        """The user's name is without `@tenant`, however it was written."""
        user = (self.username or "").removesuffix(f"@{self.tenant}")
        return user, self.password.get_secret_value() if self.password else ""

    def require_secrets(self) -> None:
        """Fail early. Commands that never sign in need no secrets."""
        if self.uses_password or all((needed := self._api_client()).values()):
            return
        if not any(needed.values()) and (self.username or self.password):
            needed = dict(zip(("username", "password"), self.user_and_password(), strict=True))
        raise _lacking("Signing in to Workday needs", needed)

    def require_api_client(self) -> None:
        if not all((needed := self._api_client()).values()):
            raise _lacking(
                "Unlike `raas` and `get_workers`, WQL takes no password. It needs an API client:",
                needed,
            )

    def token_form(self) -> dict[str, str]:
        self.require_secrets()
        return self._api_client() | {"grant_type": "refresh_token"}

    def _api_client(self) -> dict[str, str]:
        secrets = {"client_secret": self.client_secret, "refresh_token": self.refresh_token}
        shown = {key: value.get_secret_value() if value else "" for key, value in secrets.items()}
        return {"client_id": self.client_id or "", **shown}


def _lacking(start: str, needed: dict[str, str]) -> UsageError:
    missing = [f"INBOUND_WORKDAY__{key.upper()}" for key, value in needed.items() if not value]
    return UsageError(
        f"{start} {' and '.join(missing)}. Set each in the environment, or in the .env file that "
        "has the config's name."
    )
