"""What the destinations in Workday have in common."""

import base64
import hashlib

from inbound.destinations import Reach, Refused, Unknown
from inbound.errors import DestinationError
from inbound.model import Fate, Label, Worker
from inbound.reasons import Reason
from inbound.workday import soap
from inbound.workday.replies import Refusal
from inbound.workday.soap import WD, Element
from inbound.workday.tenant import Unanswered

_MAX_FILENAME = 255


def check_filename(label: Label) -> Label | Fate:
    if 0 < len(label.filename) <= _MAX_FILENAME:
        return label
    return Fate(
        Reason.TEMPLATE_FAILED,
        f"`deliver.filename` came to {len(label.filename)} characters, "
        f"and Workday takes 1 to {_MAX_FILENAME}",
    )


def reference_to(worker: Worker, worker_type: str, name: str = "Worker_Reference") -> bytes:
    return soap.reference(name, "WID" if worker.wid else worker_type, worker.wid or worker.id)


def worker_in(reference: Element | None) -> Worker | None:
    ids = soap.ids(reference)
    worker_id = ids.get("Employee_ID") or ids.get("Contingent_Worker_ID", "")
    return Worker(worker_id, ids.get("WID")) if ids else None


def file_sha256(element: Element) -> str | None:
    content = element.findtext("*/wd:File", namespaces=WD)
    return hashlib.sha256(base64.b64decode(content)).hexdigest() if content else None


def failure(error: Unanswered | Refusal, needs: str) -> Refused | Unknown:
    """What a failed request means for its document. `needs` names the permission."""
    if isinstance(error, Unanswered):
        return Unknown(str(error), outage=error.is_outage)
    said = f"Workday answered: {error}"
    if isinstance(error, soap.NotAuthorized):
        return Refused(Fate(Reason.NOT_AUTHORIZED, f"{said}. {needs}"), Reach.PERMISSION)
    if isinstance(error, soap.Fault):
        return Refused(Fate(Reason.REFUSED, said))
    if error.status == 404:
        raise DestinationError(str(error)) from None
    # Not Workday's own answer, but a gateway's: a size limit, or a content filter.
    reach = Reach.THIS_ONE if error.status == 413 else Reach.PERMISSION
    return Refused(Fate(Reason.REFUSED, str(error)), reach)
