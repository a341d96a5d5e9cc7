"""What a run would do. Nothing is stored, sent or recorded."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path

from inbound.content import Job
from inbound.delivery.address import destination_identity
from inbound.delivery.intents import Claimant
from inbound.errors import SourceError
from inbound.ledger import queries, queue
from inbound.manifests import file_key
from inbound.model import Document, Entry, Fate
from inbound.pickup import Pickup
from inbound.reasons import Outcome, Reason
from inbound.text import plural, printable
from inbound.triage import Triage
from inbound.wiring import Feed


class Plan:
    """With `opens_files`, for a local folder, it also looks inside each file."""

    def __init__(self, feed: Feed, pickup: Pickup, *, opens_files: bool = False) -> None:
        self.tally: Counter[str] = Counter()
        self.notes: list[str] = []
        self.opens_files = opens_files
        self._feed = feed
        self._pickup = pickup
        identity = destination_identity(feed, remember=False)
        self._claimant = Claimant(0, identity, feed.settings.shared_content, rehearsed={})
        self._rows: dict[str, dict[str, str]] | None = None  # of the folder's manifests

    def documents(self) -> Iterator[Document]:
        """Each with the fate that it would meet. `tally` is complete when they have been read."""
        feed = self._feed
        with self._pickup:
            selection = self._pickup.survey()
            self.notes += self._pickup.postpone(selection, settle=0)
        self.tally.update(selection.tally, unreadable=len(selection.oversize))
        unfinished = queue.unsettled(feed.name, Outcome.PENDING)
        pending = list(queries.documents(feed.ledger, unfinished)) if self._pickup.remembers else []
        with Triage(feed, 0, time.time()) as triage:
            files, manifests = self._read_manifests(triage, selection.new)

            def everything() -> Iterator[Document]:
                new = (self._document(triage, entry) for entry in files)
                return chain(map(queue.document, pending), new)

            triage.foreign = triage.look_up(everything)
            for document in chain(manifests, self._decided(triage, everything())):
                self.tally[document.fate.outcome if document.fate else Outcome.DELIVERED] += 1
                yield document

    def _document(self, triage: Triage, entry: Entry) -> Document:
        document = self._pickup.document(entry)
        if self.opens_files:
            document.local_file = Path(os.fsdecode(triage.identifier.reveal_path(entry.path)))
        if triage.manifests and self._rows is not None:
            document.given = self._rows.get(file_key(triage.manifests.path_of(entry.path)), {})
        return document

    def _read_manifests(
        self, triage: Triage, entries: list[Entry]
    ) -> tuple[list[Entry], list[Document]]:
        if not (reader := triage.manifests):
            return entries, []
        lists = {each for each in entries if reader.is_manifest(reader.path_of(each.path))}
        documents = [self._document(triage, entry) for entry in sorted(lists)]
        for document in documents:
            document.fate = Fate(Reason.MANIFEST, "a run reads it")
            if document.local_file:
                job = Job(document.local_file, document.name)
                manifest = reader.read(reader.path_of(document.raw_path), job)
                if isinstance(manifest, Fate):
                    document.fate = manifest
                    continue
                document.fate = Fate(Reason.MANIFEST, plural(len(manifest.rows), "row"))
                self._rows = (self._rows or {}) | manifest.rows
                self.notes += manifest.without_file(
                    {file_key(reader.path_of(e.path)) for e in entries}
                )
        return [entry for entry in entries if entry not in lists], documents

    def _decided(self, triage: Triage, documents: Iterable[Document]) -> Iterator[Document]:
        for some in batched(documents, 128 if self.opens_files else 1000, strict=False):
            undecided = [document for document in some if not document.fate]
            if self.opens_files:
                _hash(undecided)
            triage.decide(undecided, inspect=self.opens_files)
            for document in undecided:
                document.content, document.fate = None, document.fate or document.diverted
                if self._is_unread_manifests_file(document):
                    document.fate = Fate(Reason.NOT_REACHED, "a run finds its ID in the manifest")
            if self.opens_files:
                self._compare_with_deliveries([each for each in undecided if not each.fate])
            for document in some:
                self.notes += [printable(text) for _, text in document.messages]
                yield document
            yield from self._decided(triage, [part for whole in some for part in whole.parts])

    def _is_unread_manifests_file(self, document: Document) -> bool:
        is_unlisted = document.fate and document.fate.reason is Reason.NOT_IN_MANIFEST
        return bool(is_unlisted) and not self.opens_files

    def _compare_with_deliveries(self, documents: Sequence[Document]) -> None:
        with self._feed.ledger.read() as db:
            claims = self._claimant.claim(db, documents)
        for document, _ in claims.contested:
            document.fate = Fate(Reason.NO_ANSWER, "an earlier upload of it was never confirmed")


def _hash(documents: Iterable[Document]) -> None:
    for document in documents:
        if document.local_file and not document.blob:
            try:
                with document.local_file.open("rb") as file:
                    document.blob = hashlib.file_digest(file, "sha256").hexdigest()
            except OSError as error:
                raise SourceError(f"Cannot read {document.path}: {error.strerror}") from None
            document.sha256 = document.blob
