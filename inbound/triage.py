"""Takes documents from a name to a labelled parcel, or to the fate that stops them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, Self

from inbound import join
from inbound.content import Job
from inbound.content.inspector import Inspector
from inbound.ledger import decisions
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

    def look_up(self, raw_paths: Iterable[bytes], ids: Iterable[str] = ()) -> None:
        """Find the workers for all these names at once, before any file is here."""
        self._answers.ask(filter(None, chain(ids, map(self.id_in, raw_paths))))
        # Naming near misses costs one more query, which a big event is spared unless none match.
        widest = self._answers.widest()
        if self._answers.asked() <= 1000 or not widest:
            self._answers.ask(join.respellings(self._answers.misses(), widest))

    def decide(self, documents: Sequence[Document], *, inspect: bool = True) -> None:
        """Afterwards each document has a fate, or a worker and a label."""
        if inspect:
            self._inspect(documents)
        misnamed = self._read_names(documents)
        decisions.recall(self._feed.ledger, self._feed.name, documents)
        for document in documents:
            self._heed_people(document, misnamed.get(id(document)))
        for step in (self._join, self._label):
            if documents := [document for document in documents if not document.fate]:
                step(documents)

    def _inspect(self, documents: Sequence[Document]) -> None:
        blobs = [self._feed.site.store.blob(document.sha256) for document in documents]
        jobs = [Job(Path(blob), each.name) for blob, each in zip(blobs, documents, strict=True)]
        findings = self.inspector.inspect(jobs)
        for document, blob, found in zip(documents, blobs, findings, strict=True):
            document.content, document.content_key = blob, document.sha256
            document.content_type, document.fate = found.content_type, found.fate

    def _read_names(self, documents: Sequence[Document]) -> dict[int, Fate]:
        misnamed = {}
        for document in documents:
            fields = self._feed.names.read(document.raw_path)
            if isinstance(fields, Fate):
                misnamed[id(document)] = fields
                document.fields, document.name_id = (
                    self._feed.names.fields_in(document.raw_path),
                    "",
                )
            else:
                document.fields, document.name_id = fields, fields["id"]
            document.worker_id = document.name_id or None
        return misnamed

    def _heed_people(self, document: Document, misnamed: Fate | None) -> None:
        """A person can overrule a name or a hold, but cannot make a bad file good."""
        decision = document.decision
        if not decision:
            kept_short = document.hold and document.hold.reason is Reason.SHORT_DOWNLOAD
            first = document.hold if kept_short else misnamed
            document.fate = first or document.fate or document.hold
        elif decision.worker:
            document.worker_id = decision.worker.id
            document.fields |= {"id": decision.worker.id, **decision.fields}
        else:
            detail = f"{decision.who} dismissed the same file"
            document.fate = Fate(Reason.DISMISSED_BEFORE, detail)

    def _join(self, documents: Sequence[Document]) -> None:
        keys = [document.worker_id or "" for document in documents]
        self._answers.ask(keys)
        near = self._answers.near(keys)
        for document, key in zip(documents, keys, strict=True):
            chosen = document.decision and document.decision.worker
            rows = near.get(join.loosened(key), ())
            match = join.match(
                key, rows, self._feed.settings.lookup, chosen.wid if chosen else None
            )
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
