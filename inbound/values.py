"""What templates can use."""

from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from inbound.content import plain_name
from inbound.model import Document


def event_values(event: int, feed: str, started: float) -> dict[str, Any]:
    when = datetime.fromtimestamp(started).astimezone()
    return {"event": {"id": event, "feed": feed, "started": when, "date": when.date().isoformat()}}


def document_values(document: Document) -> dict[str, Any]:
    name, worker = PurePosixPath(plain_name(document.name)), document.worker
    values: dict[str, Any] = document.fields | {
        "document": {
            "id": document.id,
            "name": name.name,
            "stem": name.stem,
            "suffix": name.suffix,
            "path": document.path,
            "size": document.size,
            "sha256": document.sha256,
            "tags": document.tags,
        }
    }
    if worker:
        own = {"id": worker.id, "wid": worker.wid or "", "name": worker.name}
        values["worker"] = {**worker.row, **own}
    return values
