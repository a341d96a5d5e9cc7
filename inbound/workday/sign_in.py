"""The tenant's bearer token, from the OAuth refresh-token grant."""

import threading
import time
from collections.abc import Callable

from httpx2 import Response

from inbound.errors import TenantError
from inbound.settings.workday import WorkdaySettings
from inbound.workday.replies import NoAnswer, NotSignedIn, Refusal, json_reply

# The reply gives no lifetime. Workday's own client renews after this long.
_TOKEN_LIFE = 15 * 60
# Repeated bad sign-ins lock the account, so a refusal is remembered for this long.
_PAUSE_AFTER_REFUSAL = 60 * 60


class SignIn:
    def __init__(
        self, settings: WorkdaySettings, post: Callable[[str, dict[str, str]], Response]
    ) -> None:
        self._settings = settings
        self._post = post
        self._lock = threading.Lock()
        self._token = ""
        self._good_until = 0.0
        self._refusal = ""
        self._refused_until = 0.0

    def token(self) -> str:
        with self._lock:
            if time.monotonic() < self._refused_until:
                raise TenantError(self._refusal)
            if time.monotonic() >= self._good_until:
                self._token = self._grant()
                self._good_until = time.monotonic() + _TOKEN_LIFE
            return self._token

    def expire(self, token: str) -> None:
        """Many threads may find the same token expired. Only the first one causes a renewal."""
        with self._lock:
            if token == self._token:
                self._good_until = 0

    def refused(self, why: str) -> TenantError:
        self._refusal = why
        self._refused_until = time.monotonic() + _PAUSE_AFTER_REFUSAL
        return TenantError(why)

    def forget_refusal(self) -> None:
        self._refused_until = 0

    def _grant(self) -> str:
        settings = self._settings
        response = self._post(f"/ccx/oauth2/{settings.tenant}/token", settings.grant())
        try:
            token = json_reply(response).get("access_token")
        except (NotSignedIn, Refusal) as error:
            if response.status_code not in (400, 401):
                raise TenantError(
                    f"Workday gave no token: {error}. Check `workday.url` and `workday.tenant`"
                ) from None
            raise self.refused(
                f"Workday refused the API client (HTTP {response.status_code}). Check client_id, "
                "client_secret and refresh_token, and that they belong to this tenant"
            ) from None
        if not isinstance(token, str) or not token.isprintable():
            raise NoAnswer("Workday's token reply held no access_token")
        return token
