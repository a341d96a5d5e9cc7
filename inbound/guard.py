"""The wrong-worker guard: does a file's own text agree about whose it is? No I/O."""

from inbound.content import Findings
from inbound.content.names import has_name
from inbound.join import BETWEEN, cell, loosened
from inbound.model import CONFIRMED, Document, Fate
from inbound.reasons import Reason
from inbound.settings.content import ContentSettings


def judge(document: Document, found: Findings, settings: ContentSettings) -> Fate | None:
    """Also notes on the document whether its text confirms the worker, or why not."""
    worker = document.worker
    assert worker
    theirs = cell(worker.row.get(settings.id_field)) if settings.id_field else worker.id
    given = worker.id if document.is_assigned else document.fields.get("id", worker.id)
    in_key = () if document.is_assigned or "id" in document.fields else document.key.split(BETWEEN)
    own = {loosened(each) for each in (given, theirs, *in_key) if each}
    seen_ids = {loosened(seen) for _, seen in found.sightings}
    if settings.id_field and loosened(theirs) not in seen_ids:
        own.clear()  # the sender's number for someone else may look like this worker's ID
    strangers = [(page, seen) for page, seen in found.sightings if loosened(seen) not in own]
    if strangers:
        page, seen = strangers[0]
        document.checked = f"page {page} has the ID '{seen}'"
        whose = f"'{given}'"
        if theirs != given:
            whose += f", whose {settings.id_field or 'ID'} is '{theirs}'"
        detail = f"{document.checked}, but the file is for {whose}"
        if len(seen_ids) > 1:
            return Fate(Reason.NAMES_SEVERAL, f"it names more than one worker: {detail}")
        return None if document.is_assigned else Fate(Reason.NAMES_ANOTHER, detail)
    if found.sightings or has_name(found.text, worker.name):
        document.checked = CONFIRMED
        return None
    document.checked = found.unread or ("it labels no ID" if found.text_key else "it has no text")
    if settings.require and not document.is_assigned:
        detail = f"nothing in it confirms '{worker.id}' by ID or name, as {document.checked}"
        return Fate(Reason.NOT_CONFIRMED, detail)
    return None
