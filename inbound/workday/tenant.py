"""Requests to a tenant: pooled, signed in, throttled, and repeated where that is safe."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import httpx2
import structlog
import tenacity

from inbound.errors import Stopped, TenantError
from inbound.settings.workday import WorkdaySettings
from inbound.workday.replies import Busy, Maintenance, NoAnswer, NotSignedIn, Passing, Unreachable
from inbound.workday.sign_in import SignIn
from inbound.workday.throttle import Throttle

if TYPE_CHECKING:
    from inbound.ledger.advisory import AdvisoryLocks

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


class Unanswered(TenantError):
    """A write may or may not have been carried out, so it was not repeated."""

    def __init__(self, cause: TenantError) -> None:
        super().__init__(str(cause))
        self.is_outage = isinstance(cause, Maintenance)


@dataclass
class Request:
    path: str
    method: str = "POST"
    content: bytes | None = field(default=None, repr=False)
    params: Mapping[str, Any] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    # Not repeated when no answer comes, as the tenant may still be working on it.
    is_costly: bool = False
    # Ahead of waiting uploads, as other feeds wait for it to end.
    goes_first: bool = False
    # Where a password goes, for a service that takes one.
    password_in: Literal["header", "content"] | None = None
    # Set for a write. Called just before each attempt, and may raise to call it off.
    before_write: Callable[[], None] | None = None


class Tenant:
    """Shared by every feed in the process, along with its token and its ceiling."""

    def __init__(self, settings: WorkdaySettings) -> None:
        self.settings = settings
        self.sign_in = SignIn(settings, lambda path, form: self.http("POST", path, data=form))
        self.throttle = Throttle(settings.concurrency)
        self.other_hosts: AdvisoryLocks | None = None
        self._wql_turn = threading.Lock()
        # Told each request's seconds, and the name of its trouble if it had any.
        self.on_request: Callable[[float, str | None], None] = lambda seconds, trouble: None
        self._opening = threading.Lock()

    @contextmanager
    def place(self, stop: threading.Event, first: bool) -> Iterator[None]:
        """Around a request."""
        places = self.settings.concurrency
        with self.throttle.place(first=first), self._among_hosts("requests", places, stop, first):
            yield

    @contextmanager
    def wql_turn(self, stop: threading.Event) -> Iterator[None]:
        with self._wql_turn, self._among_hosts("WQL", 1, stop, True):
            yield

    def _among_hosts(
        self, what: str, places: int, stop: threading.Event, first: bool
    ) -> AbstractContextManager[None]:
        if not self.other_hosts:
            return nullcontext()
        name = f"{what} to {self.settings.address}"
        return self.other_hosts.one_of(name, places, stop, first=first)

    @cached_property
    def _client(self) -> httpx2.Client:
        try:
            return httpx2.Client(
                timeout=self.settings.timeout,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
                headers={"wd-external-application-id": "inbound"},
            )
        except (OSError, ValueError, ImportError) as error:
            raise TenantError(
                f"Cannot set up HTTPS: {error}. Check SSL_CERT_FILE and HTTPS_PROXY"
            ) from None

    def http(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self._opening:
            client = self._client
        url = self.settings.url
        try:
            return client.request(method, url + path, **options)
        except _NEVER_SENT as error:
            hint = "Check `workday.url`, the network and HTTPS_PROXY"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                hint = "For a private CA, set SSL_CERT_FILE to its certificate"
            raise Unreachable(f"Cannot connect to {url}: {error}. {hint}") from None
        except httpx2.TimeoutException:
            raise NoAnswer(f"{url} did not answer in time") from None
        except httpx2.RequestError as error:
            raise NoAnswer(f"the connection to {url} broke ({type(error).__name__})") from None

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()


class Session:
    """One run's use of the tenant. Its waits end when the run is asked to stop."""

    def __init__(self, tenant: Tenant, stop: threading.Event) -> None:
        self.tenant = tenant
        self.settings = settings = tenant.settings
        self.stop = stop
        self.uses_password = settings.uses_password
        self._log = structlog.get_logger().bind()
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Passing),
            stop=tenacity.stop_after_attempt(settings.attempts),
            wait=tenacity.wait_random_exponential(settings.retry_interval, max=60),
            sleep=self._pause,
            reraise=True,
        )
        self._retrying_if_not_begun = self._retrying.copy(
            retry=tenacity.retry_if_exception_type((Busy, Unreachable))
        )

    def call[T](self, request: Request, read: Callable[[httpx2.Response], T]) -> T:
        """`read` returns the answer, or raises what the reply means."""
        throttle = self.tenant.throttle
        retrying = self._retrying_if_not_begun if request.is_costly else self._retrying
        while True:
            answers = throttle.answers
            try:
                return retrying(lambda: self._signed_in(request, read))
            except Busy as busy:
                if throttle.answers == answers:  # else the tenant works, and we were unlucky
                    raise TenantError(f"{busy}. Try later, or lower `concurrency`") from None

    def _pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise Stopped

    def _signed_in[T](self, request: Request, read: Callable[[httpx2.Response], T]) -> T:
        sign_in = self.tenant.sign_in
        if self.uses_password:
            if not request.password_in:
                self.settings.require_api_client()
            basic = {"authorization": sign_in.basic()} if request.password_in == "header" else {}
            with self.tenant.place(self.stop, request.goes_first), sign_in.by_password(self.stop):
                return self._attempt(request, read, basic)
        for _ in range(2):
            with self.tenant.place(self.stop, request.goes_first):
                token = sign_in.token()
                try:
                    return self._attempt(request, read, {"authorization": f"Bearer {token}"})
                except NotSignedIn as error:
                    sign_in.expire(token)
                    why = str(error)
        raise sign_in.refused(
            f"{why}, even with a new token. Check that the integration user is active, and the "
            "authentication policy that applies to it"
        )

    def _attempt[T](
        self, request: Request, read: Callable[[httpx2.Response], T], signed: Mapping[str, str]
    ) -> T:
        if self.stop.is_set():
            raise Stopped
        if request.before_write:
            request.before_write()
        headers = {**signed, "wd-external-request-id": random.randbytes(16).hex()}
        began, response = time.monotonic(), None
        try:
            response = self.tenant.http(
                request.method,
                request.path,
                content=request.content,
                params=request.params,
                headers={**headers, **request.headers},
                timeout=request.timeout or self.settings.timeout,
            )
            answer = read(response)
        except TenantError as error:
            self._note(headers, response, began, type(error).__name__)
            if isinstance(error, Busy | NoAnswer):
                self.tenant.throttle.strained()
            if request.before_write and isinstance(error, NoAnswer | Maintenance):
                raise Unanswered(error) from None
            raise
        self._note(headers, response, began, None)
        self.tenant.throttle.answered()
        return answer

    def _note(
        self,
        sent: Mapping[str, str],
        response: httpx2.Response | None,
        began: float,
        trouble: str | None,
    ) -> None:
        seconds = time.monotonic() - began
        self.tenant.on_request(seconds, trouble)
        (self._log.info if trouble not in (None, "Busy") else self._log.debug)(
            "Workday request",
            trouble=trouble,
            seconds=round(seconds, 3),
            # Workday's support asks for these.
            request_id=sent["wd-external-request-id"],
            wd_stat_request_id=response and response.headers.get("wd-stat-request-id"),
            x_wd_gid=response and response.headers.get("x-wd-gid"),
        )
