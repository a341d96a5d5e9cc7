"""What templates can use."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from inbound.content import plain_name
from inbound.model import Document, Row
from inbound.secrecy import masked
from inbound.settings.feed import FeedSettings
from inbound.templates import absent
from inbound.text import hidden

type Values = dict[str, Any]


def event_values(event: int, feed: str, started: float) -> Values:
    when = datetime.fromtimestamp(started).astimezone()
    return {"event": {"id": event, "feed": feed, "started": when, "date": when.date().isoformat()}}


def recorded_values(row: Any) -> Values:
    """For a document's row in the ledger."""
    from inbound.ledger.queue import document

    return _with_absences(row.template_values or {}) | _about(document(row))


class ValueMaker:
    """Only join keys, `filter` and `sort` get a `sensitive` value whole. The rest get it masked."""

    def __init__(self, settings: FeedSettings, shared: Mapping[str, Any]) -> None:
        self.shared = dict(shared)
        self._secret_fields = settings.secret_fields()
        self._secret_columns = {
            column
            for join in settings.all_joins()
            for key, template in join.secret_keys.items()
            for column in (key, *re.findall(r"\w+", template))
        } - {"id"}

    def learned(self, document: Document, *, whole: bool = False) -> Values:
        """What is known of it beyond its ledger row, as plain JSON."""
        fields, columns = ((), ()) if whole else (self._secret_fields, self._secret_columns)
        values: Values = _masked(document.fields, fields)
        values["worker"] = None
        if worker := document.worker:
            own = {"id": worker.id, "wid": worker.wid or "", "name": worker.name}
            values["worker"] = _masked(worker.row, columns) | own
        values["joins"] = {
            name: [_masked(row, columns) for row in found]
            if isinstance(found, list)
            else found and _masked(found, columns)
            for name, found in document.joined.items()
        }
        return values

    def of(self, document: Document, *, whole: bool = False) -> Values:
        return _with_absences(self.learned(document, whole=whole)) | _about(document) | self.shared

    def for_choosing(self, document: Document) -> Values:
        """For `filter` and `sort`, which have short names too."""
        values = self.of(document, whole=True)
        return {key: values["document"][key] for key in ("name", "size", "tags")} | values


def _masked(row: Row, secret: Any) -> Values:
    if not secret:
        return dict(row)
    return {key: masked(str(value)) if key in secret else value for key, value in row.items()}


def _with_absences(learned: Values) -> Values:
    joins = {
        name: absent(name) if found is None else found
        for name, found in learned.get("joins", {}).items()
    }
    return learned | joins | {"joins": joins, "worker": learned.get("worker") or absent("worker")}


def _about(document: Document) -> Values:
    name = plain_name(hidden(document.name))
    path = PurePosixPath(name)
    about = {
        "id": document.id,
        "name": name,
        "stem": path.stem,
        "suffix": path.suffix,
        "path": document.path,
        "size": document.size,
        "sha256": document.sha256,
        "tags": document.tags,
    }
    return {"document": about}
