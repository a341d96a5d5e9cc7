"""Takes documents from a name to a labelled parcel, or to the fate that stops them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from inbound import join
from inbound.content import Job
from inbound.content.inspector import Inspector
from inbound.lookups.answers import Answers
from inbound.model import Document, Fate
from inbound.reasons import Reason
from inbound.templates import TemplateError
from inbound.wiring import Feed


class Triage:
    def __init__(self, feed: Feed, event: dict[str, Any]) -> None:
        self.inspector = Inspector(feed.settings.content)
        self._feed = feed
        self._event = event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.inspector.__exit__()
        if "_answers" in vars(self):
            self._answers.close()

    @cached_property
    def _answers(self) -> Answers:
        field = self._feed.settings.lookup.id_field
        return Answers(self._feed.lookup, lambda row: join.cell(row.get(field)))

    def id_in(self, raw_path: bytes) -> str | None:
        fields = self._feed.names.read(raw_path)
        return None if isinstance(fields, Fate) else fields["id"]

    def look_up(self, raw_paths: Iterable[bytes]) -> None:
        """Find the workers for all these names at once, before any file is here."""
        self._answers.ask(filter(None, map(self.id_in, raw_paths)))
        # Naming near misses costs one more query, which a big event is spared unless none match.
        widest = self._answers.widest()
        if self._answers.asked() <= 1000 or not widest:
            self._answers.ask(join.respellings(self._answers.misses(), widest))

    def decide(self, documents: Sequence[Document], *, inspect: bool = True) -> None:
        """Afterwards each document has a fate, or a worker and a label."""
        steps = (self._read_names, *([self._inspect] if inspect else []), self._join, self._label)
        for step in steps:
            if documents := [document for document in documents if not document.fate]:
                step(documents)

    def _read_names(self, documents: Sequence[Document]) -> None:
        for document in documents:
            fields = self._feed.names.read(document.raw_path)
            if isinstance(fields, Fate):
                document.fate = fields
            else:
                document.fields, document.worker_id = fields, fields["id"]

    def _inspect(self, documents: Sequence[Document]) -> None:
        blobs = [self._feed.site.store.blob(document.sha256) for document in documents]
        jobs = [Job(Path(blob), each.name) for blob, each in zip(blobs, documents, strict=True)]
        findings = self.inspector.inspect(jobs)
        for document, blob, found in zip(documents, blobs, findings, strict=True):
            document.content, document.content_key = blob, document.sha256
            document.content_type, document.fate = found.content_type, found.fate

    def _join(self, documents: Sequence[Document]) -> None:
        keys = [document.worker_id or "" for document in documents]
        self._answers.ask(keys)
        near = self._answers.near(keys)
        for document, key in zip(documents, keys, strict=True):
            match = join.match(key, near.get(join.loosened(key), ()), self._feed.settings.lookup)
            if isinstance(match, Fate):
                document.fate = match
            else:
                document.worker = match

    def _label(self, documents: Sequence[Document]) -> None:
        limit = self._feed.settings.deliver.max_size
        for document in documents:
            try:
                label = self._feed.destination.label(self._values(document))
            except TemplateError as error:
                label = Fate(Reason.TEMPLATE_FAILED, str(error))
            if isinstance(label, Fate):
                document.fate = label
            elif limit and document.size > limit:
                detail = f"it has {document.size:,} bytes, and the destination takes {limit:,}"
                document.fate = Fate(Reason.TOO_LARGE, detail)
            else:
                document.label = label

    def _values(self, document: Document) -> dict[str, Any]:
        """What templates can use."""
        worker, name = document.worker, PurePosixPath(document.name)
        assert worker
        return document.fields | {
            "document": {
                "id": document.id,
                "name": document.name,
                "stem": name.stem,
                "suffix": name.suffix,
                "path": document.path,
                "size": document.size,
                "sha256": document.sha256,
                "tags": document.tags,
            },
            "worker": {**worker.row, "id": worker.id, "wid": worker.wid or "", "name": worker.name},
            "event": self._event,
        }


def event_values(event: int, feed: str, started: float) -> dict[str, Any]:
    when = datetime.fromtimestamp(started).astimezone()
    return {"id": event, "feed": feed, "started": when, "date": when.date().isoformat()}
