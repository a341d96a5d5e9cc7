"""Sets a worker's photo with `Change_Person_Photo`, and reads it back."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from inbound.destinations import CannotRead, Copy, Refused, Stored, Unknown, workday
from inbound.destinations.labels import Labeller
from inbound.model import Delivery, Document, Fate, Label, Worker
from inbound.reasons import Reason
from inbound.settings.deliver import PhotoSettings
from inbound.workday import soap
from inbound.workday.replies import Refusal
from inbound.workday.soap import WD, Element
from inbound.workday.tenant import Session, Unanswered

_IMAGES = ("image/jpeg", "image/png", "image/gif")
_NEEDS = "The integration user must be allowed to use {} for this worker"


class Photos:
    def __init__(self, settings: PhotoSettings, session: Session) -> None:
        self._settings = settings
        self._session = session
        self._labeller = Labeller(settings)
        self.parallel = 2 * session.settings.concurrency
        self.grace: float | None = session.settings.timeout
        self._turns = [threading.Lock() for _ in range(1024)]  # one worker's files go one by one
        # A photo may not show at once, so `add_only` remembers each worker's last delivery.
        self._sent: dict[str, tuple[int, int]] = {}

    def label(self, values: Mapping[str, Any]) -> Label | Fate:
        return workday.check_filename(self._labeller(values))

    def send(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown:
        if document.content_type not in _IMAGES:
            detail = f"its content is {document.content_type}, not a JPEG, PNG or GIF image"
            return Refused(Fate(Reason.NOT_A_PHOTO, detail))
        if not self._settings.add_only:
            return self._change(document, delivery, before_write)
        who = delivery.worker.wid or delivery.worker.id
        with self._turns[hash(who) % len(self._turns)]:
            event, other = self._sent.get(who, (None, None))
            if event == delivery.event_id and other != document.id:
                return Refused(Fate(Reason.HAS_PHOTO, f"document {other} was sent as their photo"))
            try:
                if _photo_in(self._get(delivery.worker)) is not None:
                    return Refused(Fate(Reason.HAS_PHOTO, "the worker has a photo already"))
            except Refusal as refusal:
                return workday.failure(refusal, _NEEDS.format("Get_Worker_Photos"))
            result = self._change(document, delivery, before_write)
            if not isinstance(result, Refused):
                self._sent[who] = delivery.event_id, document.id
            return result

    def search(self, delivery: Delivery, *, by_key: bool) -> Copy | None:
        return self.read(delivery)

    def read(self, delivery: Delivery) -> Copy | None:
        try:
            found = self._get(delivery.worker)
        except Refusal as refusal:
            raise CannotRead(f"Workday refused Get_Worker_Photos: {refusal}") from None
        if found is None or (photo := _photo_in(found)) is None:
            return None
        if workday.file_sha256(found) != delivery.sha256:
            raise CannotRead(
                f"{delivery.worker.id} has a photo that does not show these bytes: "
                "Workday may have re-encoded this one, or it may be another"
            )
        return Copy(
            delivery.reference or delivery.key,
            workday.worker_in(found.find("wd:Worker_Reference", WD)),
            photo.findtext("wd:Filename", delivery.label.filename, WD),
            delivery.sha256,
        )

    def _change(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown:
        process = soap.element(
            "Business_Process_Parameters",
            soap.text("Auto_Complete", "true"),
            soap.text("Run_Now", "true"),
        )
        data = soap.element(
            "Person_Photo_Data",
            workday.reference_to(delivery.worker, self._settings.worker_type, "Person_Reference"),
            soap.element(
                "Photo_Data",
                soap.text("Filename", delivery.label.filename),
                soap.file("File", b"".join(document.chunks())),
            ),
        )
        operation = "Change_Person_Photo"
        try:
            answer = soap.call(
                self._session,
                "Human_Resources",
                operation,
                process,
                data,
                before_write=before_write,
            )
        except (Unanswered, Refusal) as error:
            return workday.failure(error, _NEEDS.format(operation))
        event = soap.ids(answer.find("wd:Photo_Change_Event_Reference", WD)).get("WID")
        return Stored(event) if event else Unknown("Workday's reply named no photo change")

    def _get(self, worker: Worker) -> Element | None:
        references = soap.element(
            "Request_References", workday.reference_to(worker, self._settings.worker_type)
        )
        answer = soap.call(self._session, "Human_Resources", "Get_Worker_Photos", references)
        return answer.find("wd:Response_Data/wd:Worker_Photo", WD)


def _photo_in(found: Element | None) -> Element | None:
    photo = None if found is None else found.find("wd:Worker_Photo_Data", WD)
    return photo if photo is not None and len(photo) else None
