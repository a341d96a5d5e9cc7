"""The tenant as a test sees it: its knobs, its records and what it has observed."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import partial

from . import gateway
from .records import OWNED_CATEGORIES, Records, Worker, wid_of
from .server import Server
from .sign_in import Account


@dataclass(eq=False, repr=False)
class Tenant:
    """Use as a context manager. Any knob but `port` and `tls` may be changed while it runs."""

    workers: InitVar[Iterable[Worker]] = ()
    _: KW_ONLY
    name: str = "acme"
    port: int = 0
    tls: tuple | None = None  # Paths of a certificate and its key.

    username: str = "ISU_Inbound"
    password: str = "stand-in-password"
    client_id: str = "stand-in-client"
    client_secret: str = "stand-in-client-secret"
    refresh_token: str = "stand-in-refresh-token"
    lockout_after: int = 5
    expired_token_style: int | str = 401  # On SOAP: 401 or "fault".

    honours_id: bool = True
    keep_bytes: bool = True  # Without the bytes, a read-back has no File element.
    hides_documents: bool = False
    size_limit: int = 30 * 1024 * 1024
    limit_counts_base64: bool = False
    file_types: Collection[str] | None = None  # Such as {"pdf"}. None allows all.
    categories: Collection[str] = field(
        default_factory=lambda: {"OFFER_LETTER", "PAYSLIP", "TAX_FORM", "OTHER", *OWNED_CATEGORIES}
    )
    inactive_categories: Collection[str] = field(default_factory=set)
    forbidden_operations: Collection[str] = field(default_factory=set)
    forbidden_workers: Collection[str] = field(default_factory=set)  # IDs or WIDs.
    forbidden_categories: Collection[str] = field(default_factory=set)

    page_cap: int = 10_000
    numbers_as_text: bool = False
    forbidden_fields: Collection[str] = field(default_factory=set)
    # Alias to rows, or to a function that returns them.
    data_sources: dict = field(default_factory=dict)
    # "owner/name" or "name" to rows, or to a function from the prompts to rows.
    reports: dict = field(default_factory=dict)

    latency: float = 0
    capacity: int | None = None
    maintenance: bool | str = False  # "redirect" or "page".
    mishap: Callable[[str, int], str | None] | None = None
    late_by: float = 0.5

    def __post_init__(self, workers):
        self.lock = threading.RLock()
        self.records = Records()
        self.account = Account(self)
        self.documents = self.records.documents
        self.photos = self.records.photos
        self.queries = []
        self.violations = []
        self.calls = Counter()
        self.in_flight = self.peak_concurrency = self.throttled = 0
        self.cached_query = None
        self.data_sources = {"documentCategories": self._category_rows} | self.data_sources
        for worker in workers:
            self.records.add_worker(worker)
        self._server = Server(partial(gateway.answer, self), self.port, self.tls)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._server.close()

    def start(self):
        self._server.start()
        self.port = self._server.port

    def stop(self):
        """Drop every connection and refuse new ones, until `start`."""
        self._server.stop()

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def workday(self):
        return {
            "url": self.url,
            "tenant": self.name,
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "refresh_token": self.refresh_token,
        }

    def add_worker(self, worker):
        with self.lock:
            self.records.add_worker(worker)

    def remove_document(self, document):
        with self.lock:
            self.records.remove_document(document)

    def expire_tokens(self):
        self.account.tokens.clear()

    def reset(self):
        """Forget uploads and observations. Workers, knobs and tokens stay."""
        with self.lock:
            self.records.drop_uploads()
            for seen in (self.queries, self.violations, self.calls):
                seen.clear()
            self.peak_concurrency = self.throttled = self.account.bad_sign_ins = 0
            self.cached_query = None

    def _category_rows(self):
        # These aliases are our guess: no public source describes this data source.
        return [
            {
                "workdayID": wid_of("category", name),
                "documentCategory": {"descriptor": name, "id": wid_of("category", name)},
                "referenceID": name,
                "inactive": name in self.inactive_categories,
            }
            for name in sorted({*self.categories, *self.inactive_categories})
        ]
