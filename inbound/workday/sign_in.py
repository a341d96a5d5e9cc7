"""Signing in: a bearer token from the OAuth refresh-token grant, or else a password."""

import base64
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from httpx2 import Response

from inbound.errors import Stopped, TenantError
from inbound.settings.workday import WorkdaySettings
from inbound.workday.replies import NoAnswer, NotSignedIn, Refusal, json_reply

# The reply gives no lifetime. Workday's own client renews after this long.
_TOKEN_LIFE = 15 * 60
# Repeated bad sign-ins lock the account, so a refusal is remembered for this long.
_PAUSE_AFTER_REFUSAL = 60 * 60
# A password may be changed between runs, so one that has lain unused this long is proven again.
_PROOF_LIFE = 30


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
        self._proven_until = 0.0
        self._is_proving = False
        self._proof = threading.Condition()

    @contextmanager
    def by_password(self, stop: threading.Event) -> Iterator[None]:
        """Around a request. Each is a sign-in, so they go one at a time until one is answered."""
        with self._proof:
            while self._is_proving:
                if stop.is_set():
                    raise Stopped
                self._proof.wait(0.1)
            self._check_not_refused()
            is_alone = self._is_proving = time.monotonic() >= self._proven_until
        try:
            yield
            self._proven_until = time.monotonic() + _PROOF_LIFE
        except NotSignedIn:
            raise self.refused(
                "Workday refused the user name or password. Check `workday.username` and "
                "INBOUND_WORKDAY__PASSWORD, that the account is not locked or expired, and that "
                "its authentication policy allows a password"
            ) from None
        finally:
            if is_alone:
                with self._proof:
                    self._is_proving = False
                    self._proof.notify_all()

    def basic(self) -> str:
        return (
            "Basic "
            + base64.b64encode(":".join(self._settings.user_and_password()).encode()).decode()
        )

    def token(self) -> str:
        with self._lock:
            self._check_not_refused()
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
        self._proven_until = 0
        self._refused_until = time.monotonic() + _PAUSE_AFTER_REFUSAL
        return TenantError(why)

    def forget_refusal(self) -> None:
        self._refused_until = 0

    def _check_not_refused(self) -> None:
        if time.monotonic() < self._refused_until:
            raise TenantError(self._refusal)

    def _grant(self) -> str:
        settings = self._settings
        response = self._post(f"/ccx/oauth2/{settings.tenant}/token", settings.token_form())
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
