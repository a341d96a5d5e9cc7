"""Manifests that lie beside their files at the source. They are fetched and read first.

Senders reuse file names, so an old manifest must never speak for a new batch. One speaks only for
files that are at most an hour newer than it, and each of its rows only once.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from inbound.content import Job
from inbound.ledger import arrivals, queue
from inbound.ledger.event import Event
from inbound.ledger.store import Store
from inbound.manifests import Manifest, ManifestReader, file_key
from inbound.model import Document, Entry, Fate, Level
from inbound.naming import Fields
from inbound.reasons import Reason
from inbound.text import plural

_GRACE = 3600 * 10**9


class FolderManifests:
    def __init__(self, reader: ManifestReader, store: Store) -> None:
        self.given: dict[bytes, Fields] = {}  # empty for a file that its manifest does not list
        self._in_grace: set[bytes] = set()
        self._reader = reader
        self._store = store
        self._listed: list[Entry] = []
        self._present: set[str] = set()

    def observe(self, listing: Iterable[Entry]) -> Iterator[Entry]:
        for entry in listing:
            self._present.add(file_key(path := self._reader.path_of(entry.path)))
            if self._reader.is_manifest(path):
                self._listed.append(entry)
            yield entry

    def among(self, entries: Sequence[Entry]) -> list[Entry]:
        listed = set(self._listed)
        return [entry for entry in entries if entry in listed]

    def govern(
        self,
        event: Event,
        entries: Sequence[Entry],
        speaks_for_itself: Callable[[Entry], bool],
    ) -> list[Entry]:
        """The files to fetch now. The others go on waiting."""
        listed = set(self._listed)
        files = [entry for entry in entries if entry not in listed]
        oldest = min((entry.mtime for entry in files), default=None)
        unread = {document.raw_path: document for document in queue.undecided(event)}
        for entry in sorted(listed, key=lambda each: each.mtime):
            document = unread.get(entry.path)
            is_new, is_complete = document is not None, False
            if not document and oldest is not None and oldest <= entry.mtime + _GRACE:
                with event.ledger.read() as db:
                    row = arrivals.document_at(db, event.feed, entry)
                document = queue.document(row) if row else None
            if document and (manifest := self._read(event, document, is_new)):
                is_complete = is_new and all(key in self._present for key in manifest.rows)
                with event.ledger.read() as db:
                    used = arrivals.taken_since(db, event.feed, document.id)
                self._apply(entry, manifest, files, used, is_new)
            if not is_complete and time.time_ns() < entry.mtime + _GRACE:
                self._in_grace.add(entry.path)
        ready = [e for e in files if e.path in self.given or speaks_for_itself(e)]
        if count := len(files) - len(ready):
            text = f"{plural(count, 'file')} waiting for a new manifest."
            event.say(Level.WARNING if listed else Level.INFO, text)
        return ready

    def needed(self, event: Event) -> set[bytes]:
        """The manifests that must stay at the source for now."""
        is_unfinished = event.counts["waiting"] or event.counts["unreadable"]
        return {entry.path for entry in self._listed} if is_unfinished else self._in_grace

    def _read(self, event: Event, document: Document, is_new: bool) -> Manifest | None:
        blob = self._store.blob(document.blob)
        if not os.path.exists(blob):
            return None
        manifest = self._reader.read(
            self._reader.path_of(document.raw_path), Job(Path(blob), document.name)
        )
        if is_new:
            with event.batch() as batch:
                if isinstance(manifest, Fate):
                    document.fate = manifest
                else:
                    document.fate = Fate(Reason.MANIFEST, plural(len(manifest.rows), "row"))
                    for text in manifest.without_file(self._present):
                        event.notes["attention"] = True
                        batch.say(Level.WARNING, text)
                queue.settle(batch, [document])
        return None if isinstance(manifest, Fate) else manifest

    def _apply(
        self,
        source: Entry,
        manifest: Manifest,
        files: Sequence[Entry],
        excepted: Collection[bytes],
        is_new: bool,
    ) -> None:
        folder = source.path[: source.path.rfind(b"/") + 1]
        for entry in files:
            if entry.mtime > source.mtime + _GRACE or entry.path in excepted:
                continue
            if fields := manifest.rows.get(file_key(self._reader.path_of(entry.path))):
                self.given[entry.path] = fields
            elif is_new and entry.path.startswith(folder):
                self.given.setdefault(entry.path, {})
