"""`check --upload-to`: uploads a test document, to learn what Workday's contract leaves open."""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from inbound.checkup import categories, questions
from inbound.checkup.checklist import Checklist, Finding, failed, not_checked, ok, warning
from inbound.checkup.tenant import NO_GET_WORKERS, NO_READING_BACK
from inbound.delivery.verify import compare
from inbound.demo.samples import pdf, text_page
from inbound.destinations import CannotRead, Copy, Refused, Stored, Unknown
from inbound.errors import LookupFailed, UsageError
from inbound.join import cell
from inbound.lookups import Wanted
from inbound.lookups.get_workers import GetWorkersLookup
from inbound.model import Delivery, Document, Label, Worker
from inbound.settings.deliver import WorkerDocumentSettings
from inbound.settings.lookup import GetWorkersSettings, LookupSettings
from inbound.text import plural
from inbound.wiring import Feed

_NOTE = "A test by inbound check. It holds no personal data, and may be deleted."


@dataclass(frozen=True)
class _Bytes:
    data: bytes

    def chunks(self) -> Iterator[bytes]:
        yield self.data


def chosen(feeds: list[Feed], category: str | None) -> tuple[Feed, WorkerDocumentSettings, str]:
    """The first feed that uploads documents, and the category to test with."""
    for feed in feeds:
        if (deliver := feed.settings.deliver).kind == "worker_document":
            if not (category := category or next(iter(categories.named(feed, deliver)), None)):
                raise UsageError(f"{feed.name} has no fixed category. Name one with --category")
            return feed, deliver, category
    raise UsageError('--upload-to needs a feed whose `deliver.kind` is "worker_document"')


class Trial:
    """It records nothing in the ledger."""

    def __init__(
        self, feed: Feed, deliver: WorkerDocumentSettings, category: str, worker_id: str
    ) -> None:
        self._feed = feed
        self._session = feed.site.session(feed.stop)
        self._stored = self._perhaps_stored = 0
        worker = self._find(worker_id, deliver)
        key, now = f"inbound-check-{secrets.token_hex(8)}", datetime.now(UTC)
        data = pdf([text_page([_NOTE, f"{now:%Y-%m-%d %H:%M} UTC", key])])
        label, sha256 = Label(category, f"{key}.pdf", _NOTE), hashlib.sha256(data).hexdigest()
        self._document = Document(
            0, b"", label.filename, len(data), content=_Bytes(data), content_type="application/pdf"
        )
        self._delivery = Delivery(
            key, feed.address, worker, label, sha256, None, sha256, 0, 0, time.time(), None, False
        )

    @property
    def question(self) -> str:
        settings, worker = self._session.settings, self._delivery.worker
        return (
            f"This attaches up to 2 test PDFs to {worker.name or 'an unnamed worker'} "
            f"({worker.id}), in the category {self._delivery.label.category}, in the tenant "
            f"{settings.tenant} at {settings.url}. inbound cannot delete an upload, and the "
            "worker may see it. Use a sandbox."
        )

    def run(self, checklist: Checklist) -> None:
        check, session, worker = checklist.check, self._session, self._delivery.worker
        try:
            uploaded = check("test upload", self._upload)
            check("ID is kept", self._echo, needs=uploaded)
            readable = checklist.failure_of("reading back", self._feed.name) or uploaded
            check("read by WID", self._by_wid, needs=readable)
            check("read by File_ID", self._by_file_id, needs=readable)
            check("read by worker", self._by_worker, needs=uploaded)
            check("repeat is refused", self._repeat, needs=uploaded)
            questions.ask(checklist, session, worker)
        finally:
            checklist.add("left behind", self._left_behind())

    def _find(self, worker_id: str, deliver: WorkerDocumentSettings) -> Worker:
        """As the tenant names them, or else as the feed's lookup does."""
        own = GetWorkersSettings(
            kind="get_workers",
            worker_type="employee" if deliver.worker_type == "Employee_ID" else "contingent",
        )
        settings: LookupSettings = own
        try:
            lookup = GetWorkersLookup(own, Wanted([]), self._session)
            rows = list(lookup.rows(settings.id_field, [worker_id]))
        except LookupFailed:
            settings = self._feed.settings.lookup
            rows = list(self._feed.lookup.rows(settings.id_field, [worker_id]))
        rows = [row for row in rows if cell(row.get(settings.id_field)) == worker_id]
        if len(rows) != 1:
            raise UsageError(
                f"Found {plural(len(rows), 'worker')} with the {deliver.worker_type} "
                f"{worker_id!r}, so nothing was uploaded. Give --upload-to the ID of one worker"
            )
        wid = cell(rows[0].get(settings.wid_field), "id")
        return Worker(worker_id, wid or None, cell(rows[0].get(settings.name_field)))

    def _send(self) -> Stored | Refused | Unknown:
        sent = self._feed.destination.send(self._document, self._delivery, lambda: None)
        self._stored += isinstance(sent, Stored)
        self._perhaps_stored += isinstance(sent, Unknown) and not sent.exists
        return sent

    def _upload(self) -> Finding:
        sent = self._send()
        if isinstance(sent, Refused):
            return failed(sent.fate.detail)
        if isinstance(sent, Unknown):
            return failed(f"The upload may or may not be stored: {sent.why}. Try again later")
        self._delivery = replace(self._delivery, reference=sent.reference, echoed=sent.echoed)
        return ok(f"Workday stored {self._delivery.label.filename} as {sent.reference}")

    def _echo(self) -> Finding:
        if self._delivery.echoed:
            return ok("Yes: our ID became the document's File_ID", True)
        return ok("No: after a lost reply, inbound searches the worker's documents instead", False)

    def _by_wid(self) -> Finding:
        return self._read_back(self._feed.destination.read, failed, NO_READING_BACK)

    def _by_file_id(self) -> Finding:
        search = self._feed.destination.search
        if self._delivery.echoed:
            return self._read_back(lambda d: search(d, by_key=True), warning, NO_READING_BACK)
        return not_checked("This tenant does not keep our ID, so inbound never asks by it")

    def _by_worker(self) -> Finding:
        search = self._feed.destination.search
        advice = f"{NO_GET_WORKERS}, and access to this category's documents"
        severity = warning if self._delivery.echoed else failed
        return self._read_back(lambda d: search(d, by_key=False), severity, advice, whole=False)

    def _read_back(
        self,
        read: Callable[[Delivery], Copy | None],
        severity: Callable[[str, bool], Finding],
        advice: str,
        *,
        whole: bool = True,
    ) -> Finding:
        """A search among a worker's documents compares the bytes itself."""
        try:
            copy = read(self._delivery)
            if copy is None:
                return severity(
                    "No: Workday hides the document that it has just stored, as if it did not "
                    "exist. Give the integration user's security group access to the category "
                    f"{self._delivery.label.category}. Until then, a lost reply can lead to a "
                    "second copy",
                    False,
                )
            if whole and (fault := compare(self._delivery, copy)):
                return severity(f"No: {fault.detail}. `inbound verify` would report each", False)
        except CannotRead as error:
            return severity(f"No: {error}. {advice}", False)
        return ok("Yes: it came back on the same worker, with the same bytes", True)

    def _repeat(self) -> Finding:
        sent = self._send()
        if isinstance(sent, Stored):
            if sent.reference == self._delivery.reference:
                self._stored -= 1
                return ok("No, but it stored no second copy", False)
            return ok("No: it stored a second copy, so only inbound's ledger prevents one", False)
        if isinstance(sent, Unknown) and sent.exists:
            return ok(f"Yes. {sent.why}", True)
        if isinstance(sent, Refused):
            return warning(f"Yes, in words that inbound does not know. {sent.fate.detail}", True)
        return not_checked(f"The repeat got no answer: {sent.why}")

    def _left_behind(self) -> Finding:
        if not (self._stored or self._perhaps_stored):
            return ok("No document", 0)
        perhaps = f", and perhaps {self._perhaps_stored} more," if self._perhaps_stored else ""
        return ok(
            f"{plural(self._stored, 'document')}{perhaps} named {self._delivery.label.filename} "
            f"on worker {self._delivery.worker.id}, to delete by hand in Workday",
            self._stored,
        )
