"""What a worker process does with one file."""

from inbound.content import Findings, Job, formats, media, pdf
from inbound.content.blob import Blob
from inbound.model import Fate
from inbound.reasons import Reason


def examine(job: Job) -> Findings:
    """An OSError means that our copy cannot be read, which says nothing of the document."""
    content_type = media.content_type(job.name)
    with Blob(job.blob) as blob:
        if not blob.size:
            return Findings(Fate(Reason.EMPTY_FILE, "it has 0 bytes"), content_type)
        if content_type == media.PDF:
            return Findings(pdf.check(blob), content_type)
        return formats.check(blob, job.name)
