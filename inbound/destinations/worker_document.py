"""Attaches a file to a worker with `Put_Worker_Document`, and reads it back."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from inbound.destinations import CannotRead, Copy, Reach, Refused, Stored, Unknown, workday
from inbound.destinations.labels import Labeller
from inbound.model import Delivery, Document, Fate, Label, Worker
from inbound.reasons import Reason
from inbound.settings.deliver import WorkerDocumentSettings
from inbound.text import sentence
from inbound.workday import soap
from inbound.workday.replies import Refusal
from inbound.workday.soap import WD, Element
from inbound.workday.tenant import Session, Unanswered

_NEEDS = "An upload needs Put on the domain Worker Data: Add Worker Documents"


class WorkerDocuments:
    def __init__(self, settings: WorkerDocumentSettings, session: Session) -> None:
        self._settings = settings
        self._session = session
        self._labeller = Labeller(settings)
        # Twice the ceiling, so that the next request is built while the last one is out.
        self.parallel = 2 * session.settings.concurrency
        self.grace: float | None = session.settings.timeout

    def label(self, values: Mapping[str, Any]) -> Label | Fate:
        label = self._labeller(values)
        if not label.category:
            return Fate(Reason.TEMPLATE_FAILED, "`deliver.category` came out empty")
        return workday.check_filename(label)

    def send(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown:
        label = delivery.label
        data = soap.element(
            "Worker_Document_Data",
            soap.text("ID", delivery.key),
            soap.text("Filename", label.filename),
            soap.text("Comment", label.comment) if label.comment else b"",
            soap.file("File", b"".join(document.chunks())),
            soap.reference(
                "Document_Category_Reference", self._settings.category_type, label.category
            ),
            self._worker_reference(delivery.worker),
            soap.text("Content_Type", document.content_type),
        )
        try:
            answer = soap.call(
                self._session,
                "Staffing",
                "Put_Worker_Document",
                data,
                attributes='wd:Add_Only="true"',
                before_write=before_write,
            )
        except (Unanswered, Refusal) as error:
            return _particular(error) or workday.failure(error, _NEEDS)
        ids = soap.ids(answer.find("wd:Worker_Document_Reference", WD))
        if "WID" not in ids:
            return Unknown("Workday's reply named no document")
        return Stored(ids["WID"], echoed=ids.get("File_ID") == delivery.key)

    def search(self, delivery: Delivery, *, by_key: bool) -> Copy | None:
        return self._get("File_ID", delivery.key) if by_key else self._among_workers(delivery)

    def read(self, delivery: Delivery) -> Copy | None:
        return self._get("WID", delivery.reference or "")

    def _worker_reference(self, worker: Worker) -> bytes:
        return workday.reference_to(worker, self._settings.worker_type)

    def _ask(self, operation: str, reference: bytes, *includes: str) -> Element | None:
        """None if the tenant knows no such reference."""
        references = soap.element("Request_References", reference)
        group = soap.element("Response_Group", *(soap.text(each, "true") for each in includes))
        try:
            return soap.call(self._session, "Staffing", operation, references, group)
        except Refusal as refusal:
            if isinstance(refusal, soap.Fault) and refusal.is_unknown_id:
                return None
            raise CannotRead(f"Workday refused {operation}: {refusal}") from None

    def _get(self, id_type: str, value: str) -> Copy | None:
        answer = self._ask(
            "Get_Worker_Documents",
            soap.reference("Worker_Document_Reference", id_type, value),
            "Include_Reference",
            "Include_Worker_Document_Data",
        )
        found = None if answer is None else answer.find("wd:Response_Data/wd:Worker_Document", WD)
        return None if found is None else _copy(found)

    def _among_workers(self, delivery: Delivery) -> Copy | None:
        answer = self._ask(
            "Get_Workers",
            self._worker_reference(delivery.worker),
            "Include_Reference",
            "Include_Worker_Documents",
        )
        if answer is None or answer.find("wd:Response_Data/wd:Worker", WD) is None:
            raise CannotRead("Get_Workers does not show this worker")
        for found in answer.iterfind(".//wd:Worker_Document_Data/wd:Worker_Document", WD):
            category = soap.ids(found.find("*/wd:Document_Category_Reference", WD))
            wanted = delivery.label.category
            if category.get(self._settings.category_type, wanted).casefold() != wanted.casefold():
                continue
            copy = _copy(found)
            if copy.sha256 == delivery.sha256:
                return copy
            if copy.sha256 is None and copy.filename in (None, delivery.label.filename):
                raise CannotRead("Get_Workers lists a document that may be it, without its content")
        return None


def _copy(document: Element) -> Copy:
    return Copy(
        soap.ids(document.find("wd:Worker_Document_Reference", WD)).get("WID", ""),
        workday.worker_in(document.find("*/wd:Worker_Reference", WD)),
        document.findtext("*/wd:Filename", namespaces=WD),
        workday.file_sha256(document),
    )


def _particular(error: Unanswered | Refusal) -> Refused | Unknown | None:
    """The faults that only a worker document can meet."""
    if not isinstance(error, soap.Fault) or isinstance(error, soap.NotAuthorized):
        return None
    said = f"Workday answered: {error}"
    if "already exists" in said:
        return Unknown(said, exists=True)
    if re.search(r"document.category", f"{error} {error.where}", re.IGNORECASE):
        fix = "Check `deliver.category`, its map if it has one, and `category_type`"
        return Refused(Fate(Reason.UNKNOWN_CATEGORY, f"{sentence(said)} {fix}"), Reach.CATEGORY)
    return None
