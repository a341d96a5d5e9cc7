"""Takes documents from bytes and a name to a labelled parcel, or to the fate that stops them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Self

from inbound import guard
from inbound.content import Findings, Job, plain_name
from inbound.enrich import FurtherJoin
from inbound.finder import Finder
from inbound.identify import Identifier
from inbound.ledger import decisions
from inbound.ledger.store import Blob
from inbound.manifests import ManifestReader
from inbound.model import Document, Fate, Level, path_text
from inbound.parts import Expander
from inbound.reasons import Reason
from inbound.secrecy import mask_numbers
from inbound.templates import Template, TemplateError, failure_fate
from inbound.values import ValueMaker, event_values
from inbound.wiring import Feed


class Triage:
    def __init__(self, feed: Feed, event: int, started: float) -> None:
        self._feed = feed
        self._settings = settings = feed.settings
        self.inspector = feed.inspector
        self.values = ValueMaker(settings, feed.values | event_values(event, feed.name, started))
        self.identifier = Identifier(settings, self.values, feed.secrecy)
        self.finder = Finder(feed)
        self.further = [FurtherJoin(feed, name, self.values) for name in settings.joins]
        self.manifests = (
            ManifestReader(settings.manifest, self.inspector, self.identifier)
            if settings.manifest
            else None
        )
        self.foreign: Fate | None = None  # the hold for this event's new files, if they get one
        self._expander = Expander(settings, self.identifier, self.manifests)
        self._logs = [Template(join.log) for join in settings.all_joins() if join.log]
        # If so, the workers hold plaintext, which must end with the run.
        self._has_unpacked = bool(settings.pgp.keys) or settings.split

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_unpacked or not self._feed.stays_warm:
            self.inspector.close()
        self.finder.close()
        for join in self.further:
            join.close()

    def look_up(self, documents: Callable[[], Iterable[Document]]) -> Fate | None:
        """One lookup for each join, before any file is here. Returns the batch's hold, if any.

        There can be a million documents, so they are made afresh for each pass over them.
        """
        hold = self.finder.look_up(self.identifier.keys_of(documents()))
        for some in batched(documents() if self.further else (), 2000, strict=False):
            named = [each for each in some if not self.identifier.identify(each) and each.key]
            self.finder.join(named)
            for join in self.further:
                join.want([each for each in named if each.worker])
        return hold

    def decide(self, documents: Sequence[Document], *, inspect: bool = True) -> None:
        """Afterwards each document has a fate, or a label and a worker or the fallback."""
        found = self._inspect(documents) if inspect else {}
        misnamed = {document: self._identify(document) for document in documents}
        decisions.recall(self._feed.ledger, self._feed.name, documents)
        decisions.inherit_holds(self._feed.ledger, self._feed.name, documents)
        for document in documents:
            _heed_people(document, misnamed[document])
        self._expand(_open(documents), found)
        self._join(_open(documents))
        checks = inspect and self._settings.content.check
        for document in documents:
            if checks and document.worker and not document.fate:
                document.fate = guard.judge(document, found[document], self._settings.content)
            document.fate = document.fate or self._hold(document) or self._label(document)
            self._finish(document)

    def _job(self, document: Document) -> Job:
        return Job(Path(self._blob(document)), document.name, document.locator)

    def _blob(self, document: Document) -> Blob:
        store = self._feed.site.store
        return Blob(str(document.local_file)) if document.local_file else store.blob(document.blob)

    def _inspect(self, documents: Sequence[Document]) -> dict[Document, Findings]:
        findings = self.inspector.inspect([*map(self._job, documents)])
        for document, found in zip(documents, findings, strict=True):
            self._has_unpacked |= bool(document.locator or found.parts)
            document.content = found.content or self._blob(document)
            if found.sha256:
                document.size, document.sha256 = found.size, found.sha256
            document.content_key = found.content_key or document.sha256
            document.text_key = found.text_key
            document.content_type, document.fate = found.content_type, found.fate
        return dict(zip(documents, findings, strict=True))

    def _identify(self, document: Document) -> Fate | None:
        fate = self.identifier.identify(document)
        path = plain_name(path_text(document.raw_path)) if fate else ""
        if fate and self.manifests and self.manifests.is_manifest(path):
            return Fate(Reason.BAD_MANIFEST, "a manifest is read only as its folder is listed")
        return fate

    def _expand(self, documents: Sequence[Document], found: Mapping[Document, Findings]) -> None:
        for document in documents:
            if document in found and (inside := found[document].parts):
                self._expander.expand(document, self._job(document), inside)
            elif not found and self.identifier.is_container(document):
                document.fate = Fate(Reason.HAS_PARTS, "its parts are known once it is fetched")
            elif not document.key and not document.is_assigned:
                document.fate = Fate(Reason.NAME_MISMATCH, "its name gives no key to look up")
        if not (wholes := [document for document in documents if document.parts]):
            return

        def parts_of(some: Sequence[Document]) -> Iterator[Document]:
            return (replace(part, joined={}) for whole in some for part in _open(whole.parts))

        together = self.look_up(lambda: parts_of(wholes))
        for whole in wholes:
            hold = self.finder.look_up(self.identifier.keys_of(_open(whole.parts))) or together
            for part in whole.parts:
                part.hold = hold

    def _join(self, documents: Sequence[Document]) -> None:
        self.finder.join(documents)
        if used := [each.key for each in documents if each.worker or each.matches]:
            self.finder.answers.use(used)
        for document in documents:
            if document.matches:
                document.fate = self._hold(document) or self._expander.copy_for_each(document)
        for join in self.further:
            if matched := [each for each in _open(documents) if each.worker]:
                join.join(matched)

    def _hold(self, document: Document) -> Fate | None:
        if document.is_new and not document.parent_id:
            document.hold = document.hold or self.foreign
        return None if document.is_assigned or document.diverted else document.hold

    def _label(self, document: Document) -> Fate | None:
        route = self._feed.fallback if document.diverted else self._feed.route
        assert route
        values = self.values.of(document)
        try:
            label = route.destination.label(values)
            logs = self._logs if document.worker else ()
            document.messages += [(Level.INFO, each.render(values)) for each in logs]
        except TemplateError as error:
            return failure_fate(error)
        if isinstance(label, Fate):
            return label
        if (limit := route.settings.max_size) and document.size > limit:
            detail = f"it has {document.size:,} bytes, and the destination takes {limit:,}"
            return Fate(Reason.TOO_LARGE, detail)
        document.label = label
        return None

    def _finish(self, document: Document) -> None:
        if self._settings.outputs:
            document.template_values = self.values.learned(document)
        if self.identifier.secrecy:  # messages quote names and pages
            own = document.worker_id
            if fate := document.fate:
                document.fate = Fate(fate.reason, mask_numbers(fate.detail, own))
            document.checked = document.checked and mask_numbers(document.checked, own)


def _open(documents: Iterable[Document]) -> list[Document]:
    return [document for document in documents if not document.fate]


def _heed_people(document: Document, misnamed: Fate | None) -> None:
    """A person can overrule a name or a hold, but cannot make a bad file good."""
    decision, hold = document.decision, document.hold
    if not decision:
        first = hold if hold and hold.reason is Reason.SHORT_DOWNLOAD else misnamed
        after_join = hold and hold.reason is Reason.FOREIGN_BATCH
        document.fate = first or document.fate or (None if after_join else hold)
    elif decision.worker:
        document.worker_id = decision.worker.id
        document.fields |= {"id": decision.worker.id, **decision.fields}
        if document.fate and document.fate.reason is Reason.UNCLEAR_PAGE:
            document.fate = None
    else:
        document.fate = Fate(Reason.DISMISSED_BEFORE, f"{decision.who} dismissed the same file")
