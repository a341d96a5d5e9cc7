"""Takes documents from bytes and a name to a labelled parcel, or to the fate that stops them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

from inbound import guard, parts
from inbound.content import Findings, Job, plain_name
from inbound.finder import Finder
from inbound.ledger import decisions
from inbound.manifests import ManifestReader
from inbound.model import Document, Fate, path_text
from inbound.naming import Fields
from inbound.reasons import Reason
from inbound.sources.selection import Globs
from inbound.templates import TemplateError
from inbound.values import document_values
from inbound.wiring import Feed


class Triage:
    def __init__(self, feed: Feed, values: Mapping[str, Any]) -> None:
        self.inspector = feed.inspector
        self.finder = Finder(feed)
        manifest = feed.settings.manifest
        self.manifests = ManifestReader(manifest, self.inspector) if manifest else None
        self.foreign: Fate | None = None  # the hold for this event's new files, if they get one
        # If so, the workers hold plaintext, which must end with the run.
        self._has_unpacked = bool(feed.settings.pgp.keys)
        self._feed = feed
        self._settings = feed.settings
        self._values = values
        self._exclude = Globs(feed.settings.source.exclude)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_unpacked or not self._feed.stays_warm:
            self.inspector.close()
        self.finder.close()

    def is_archive(self, raw_path: bytes) -> bool:
        is_zip = plain_name(path_text(raw_path)).lower().endswith(".zip")
        return is_zip and self._settings.content.unzip

    def read_name(self, raw_path: bytes, given: Fields | None = None) -> Fields | Fate:
        """`given` holds what a manifest or a page says in place of the name."""
        names = self._feed.names
        if self.is_archive(raw_path):
            return {}
        if given is None and (self._settings.pattern or self._settings.regex):
            return names.read(plain_name(path_text(raw_path)))
        if not given:
            return Fate(Reason.NOT_IN_MANIFEST, "no manifest lists it")
        if (given["id"] or not self._settings.split) and not names.id_format.fullmatch(given["id"]):
            wanted = names.id_format.pattern
            return Fate(Reason.INVALID_ID, f"its ID is given as '{given['id']}', not `{wanted}`")
        return given

    def id_in(self, raw_path: bytes, given: Fields | None = None) -> str:
        fields = self.read_name(raw_path, given)
        return "" if isinstance(fields, Fate) else fields.get("id", "")

    def look_up(self, new: Sequence[str], others: Iterable[str] = ()) -> None:
        """One lookup for the whole event. `new` are the IDs that have never been joined."""
        if any(new) or (others := list(filter(None, others))):
            self.finder.look_up(filter(None, chain(new, others)))
            self.foreign = self.finder.foreign(filter(None, new))

    def decide(self, documents: Sequence[Document], *, inspect: bool = True) -> None:
        """Afterwards each document has a fate, or a worker and a label."""
        found = self._inspect(documents) if inspect else {}
        misnamed = {document: self._name(document) for document in documents}
        decisions.recall(self._feed.ledger, self._feed.name, documents)
        decisions.inherit_holds(self._feed.ledger, self._feed.name, documents)
        for document in documents:
            self._heed_people(document, misnamed[document])
        self._expand([each for each in documents if not each.fate], found)
        if joining := [document for document in documents if not document.fate]:
            self.finder.join(joining)
        steps: list[Callable[[Document], Fate | None]] = [self._hold_foreign, self._label]
        if inspect and self._settings.content.check:
            steps.insert(0, lambda each: guard.judge(each, found[each], self._settings.content))
        for document in joining:
            for step in steps:
                document.fate = document.fate or step(document)

    def _job(self, document: Document) -> Job:
        blob = document.local_file or self._feed.site.store.blob(document.blob)
        return Job(Path(blob), document.name, document.locator)

    def _inspect(self, documents: Sequence[Document]) -> dict[Document, Findings]:
        findings = self.inspector.inspect([*map(self._job, documents)])
        self._has_unpacked |= any(
            each.locator or self._settings.split or self.is_archive(each.raw_path)
            for each in documents
        )
        for document, found in zip(documents, findings, strict=True):
            document.content = found.content or self._feed.site.store.blob(document.blob)
            if found.sha256:
                document.size, document.sha256 = found.size, found.sha256
            document.content_key = found.content_key or document.sha256
            document.text_key = found.text_key
            document.content_type, document.fate = found.content_type, found.fate
        return dict(zip(documents, findings, strict=True))

    def _name(self, document: Document) -> Fate | None:
        fields = self.read_name(document.raw_path, document.given)
        path = plain_name(path_text(document.raw_path))
        if isinstance(fields, Fate):
            document.fields = document.given or self._feed.names.fields_in(path)
            document.name_id, document.worker_id = "", None
            if self.manifests and self.manifests.is_manifest(path):
                return Fate(Reason.BAD_MANIFEST, "a manifest is read only as its folder is listed")
            return fields
        document.fields, document.name_id = dict(fields), fields.get("id", "")
        document.worker_id = document.name_id or None
        return None

    def _heed_people(self, document: Document, misnamed: Fate | None) -> None:
        """A person can overrule a name or a hold, but cannot make a bad file good."""
        decision = document.decision
        if not decision:
            kept_short = document.hold and document.hold.reason is Reason.SHORT_DOWNLOAD
            first = document.hold if kept_short else misnamed
            after_join = document.hold and document.hold.reason is Reason.FOREIGN_BATCH
            document.fate = first or document.fate or (None if after_join else document.hold)
        elif decision.worker:
            document.worker_id = decision.worker.id
            document.fields |= {"id": decision.worker.id, **decision.fields}
            if document.fate and document.fate.reason is Reason.UNCLEAR_PAGE:
                document.fate = None
        else:
            document.fate = Fate(Reason.DISMISSED_BEFORE, f"{decision.who} dismissed the same file")

    def _expand(self, documents: Sequence[Document], found: Mapping[Document, Findings]) -> None:
        for document in documents:
            is_combined = self._settings.split and document.given is None
            if document in found and (inside := found[document].parts):
                parts.expand(document, self._job(document), inside, self._exclude, self.manifests)
            elif not found and (is_combined or self.is_archive(document.raw_path)):
                document.fate = Fate(Reason.HAS_PARTS, "its parts are known once it is fetched")
            elif not document.worker_id:
                document.fate = Fate(Reason.NAME_MISMATCH, "it is no PDF, and its name has no ID")
        ids: dict[Document, list[str]] = {}
        for whole in documents:
            for part in whole.parts:
                if not part.fate and (worker_id := self.id_in(part.raw_path, part.given)):
                    part.worker_id = worker_id
                    ids.setdefault(whole, []).append(worker_id)
        if ids:
            self.finder.look_up(chain(*ids.values()))
            together = self.finder.foreign(chain(*ids.values()))
            for whole, keys in ids.items():
                hold = self.finder.foreign(keys) or together
                for part in whole.parts:
                    part.hold = hold

    def _hold_foreign(self, document: Document) -> Fate | None:
        if document.is_new and not document.parent_id:
            document.hold = document.hold or self.foreign
        return None if document.is_assigned else document.hold

    def _label(self, document: Document) -> Fate | None:
        try:
            label = self._feed.destination.label(document_values(document) | dict(self._values))
        except TemplateError as error:
            return Fate(Reason.TEMPLATE_FAILED, str(error))
        if isinstance(label, Fate):
            return label
        if (limit := self._settings.deliver.max_size) and document.size > limit:
            detail = f"it has {document.size:,} bytes, and the destination takes {limit:,}"
            return Fate(Reason.TOO_LARGE, detail)
        document.label = label
        return None
