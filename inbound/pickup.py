"""An event's dealings with its source: what is there, and what of it to fetch."""

import glob
import os
import time
from collections.abc import Callable, Iterator
from itertools import batched
from pathlib import Path
from typing import NamedTuple, Self

from inbound.errors import SourceError, Stopped, UsageError
from inbound.folder_manifests import FolderManifests
from inbound.identify import Identifier
from inbound.ledger import arrivals
from inbound.ledger.event import Event
from inbound.model import Document, Entry, Level
from inbound.retrieval import Retrieval, report_unreadable
from inbound.settings.source import LocalSettings, SourceSettings
from inbound.sources.markers import Markers
from inbound.sources.sealed import SealedSource
from inbound.sources.selection import Selection, select
from inbound.text import plural, printable
from inbound.tidying import tidy
from inbound.triage import Triage
from inbound.values import ValueMaker, event_values
from inbound.wiring import Feed, open_source

_AT_ONCE = 2000
_ENOUGH_TO_JUDGE = 200


class Glimpse(NamedTuple):
    """The new files of a listing before the event's own."""

    files: frozenset[Entry]
    ended: float


class Pickup:
    def __init__(self, feed: Feed, settings: SourceSettings, *, remembers: bool = True) -> None:
        values = ValueMaker(feed.settings, feed.values | event_values(0, feed.name, time.time()))
        self._identifier = names = Identifier(feed.settings, values, feed.secrecy)
        self._tags = ("Retrieved", *feed.settings.tags)
        self.source = open_source(settings)
        if feed.secrecy:
            self.source = SealedSource(self.source, names.seal_path, names.reveal_path)
        self.remembers = remembers
        self.earlier: Glimpse | SourceError | None = None  # how an earlier listing went
        self.has_waited = False  # for files to settle
        self._listed_at = 0.0
        self._feed = feed
        self._settings = settings
        self._markers = Markers(settings.done_file) if settings.done_file else None
        self._manifests: FolderManifests | None = None
        self._is_listed = False
        self._is_settled: Callable[[Entry], bool] | None = None

    @classmethod
    def of_feed(cls, feed: Feed, is_settled: Callable[[Entry], bool] | None = None) -> Self:
        """With `is_settled`, the caller has been watching, and there is no need to wait."""
        pickup = cls(feed, feed.settings.source)
        pickup._is_settled = is_settled
        return pickup

    @classmethod
    def of_folder(cls, feed: Feed, folder: Path) -> Self:
        """A folder in place of the feed's source: nothing in it is known, and it is left as is."""
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.")
        source = feed.settings.source
        deep = any("/" in pattern.text.replace("[^/]", "") for pattern in feed.settings.patterns())
        settings = LocalSettings(
            kind="local",
            folders=[glob.escape(os.path.abspath(folder))],
            recursive=source.recursive or deep or len(source.folders) > 1 or _has_glob(source),
            settle=0,
            exclude=[
                *source.exclude,
                *([Markers(source.done_file).glob] if source.done_file else []),
            ],
            **source.model_dump(include={"include", "max_size"}),
        )
        return cls(feed, settings, remembers=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()

    def survey(self) -> Selection:
        """One listing, with nothing changed."""
        if isinstance(self.earlier, SourceError):
            raise self.earlier
        self._listed_at = time.monotonic()
        ledger = self._feed.ledger if self.remembers else None
        listing, settings = self.source.list(), self._settings
        if manifest := self._feed.settings.manifest:
            also = [manifest.name + suffix for suffix in ("", ".pgp", ".gpg", ".asc")]
            settings = settings.model_copy(update={"include": [*settings.include, *also]})
        if self._manifests:
            listing = self._manifests.observe(listing)
        return select(listing, settings, self._markers, self._feed.name, ledger)

    def candidates(self) -> list[Entry]:
        """The files that an event would have something to do about, once they have settled."""
        selection = self.survey()
        if self._markers:
            selection.postpone_unless(self._markers.is_ready)
        return selection.new + selection.oversize

    def glimpse(self) -> Glimpse:
        return Glimpse(frozenset(self.candidates()), time.monotonic())

    def postpone(self, selection: Selection, *, settle: float) -> Iterator[str]:
        """Leave for a later run what is not ready, or is too much. Yields why."""
        settings, markers = self._settings, self._markers
        if markers and (count := selection.postpone_unless(markers.is_ready)):
            yield f"{plural(count, 'file')} waiting for a new `{settings.done_file}`."
        if self._is_settled:
            selection.postpone_unless(self._is_settled)
        elif selection.new and settle:
            self._let_settle(selection, settle)
        selection.new = self._identifier.in_order(selection.new, self.document)
        if count := selection.postpone_beyond(settings.max_files):
            yield f"{plural(count, 'file')} beyond `max_files` left for the next run."

    def _let_settle(self, selection: Selection, settle: float) -> None:
        """A file has settled if two listings, that far apart, show it the same."""
        since = time.monotonic()
        if isinstance(self.earlier, Glimpse) and self.earlier.files.issuperset(selection.new):
            since = self.earlier.ended
        if self._listed_at < since + settle:
            self.has_waited = True
            if self._feed.stop.wait(since + settle - time.monotonic()):
                raise Stopped
            selection.postpone_changed(self.source.list())

    def begin(self, event: Event, triage: Triage, retrieval: Retrieval) -> list[Entry]:
        """List, count and start fetching. Returns the files whose workers are to be looked up."""
        self._feed.warm_up()
        if triage.manifests:
            self._manifests = FolderManifests(triage.manifests, self._feed.site.store)
        elif "interrupted" in event.notes:
            self._tidy(event, set())  # a file that was claimed must be put back before the listing
        selection = self._choose(event)
        entries = selection.new
        if manifests := self._manifests:
            with retrieval:
                first = manifests.among(entries)
                retrieval.start(self.source, first, remember=self.remembers, announce=False)
            entries = manifests.govern(event, entries, self._needs_no_manifest)
        retrieval.start(self.source, entries, remember=self.remembers)
        triage.inspector.start(len(entries))
        self._is_listed = True
        # A small `max_files` must not hide that the batch is another company's.
        more = selection.beyond[: max(0, _ENOUGH_TO_JUDGE - len(entries))]
        return entries + more if more else entries

    def document(self, entry: Entry) -> Document:
        """The document that a file will be, as far as the listing tells."""
        given = self._manifests.given.get(entry.path) if self._manifests else None
        path = printable(entry.path)
        return Document(0, entry.path, path, entry.size, given=given, tags=self._tags)

    def describe(self, entry: Entry) -> Document:
        """With the ID that its name gives, so that it can be found while it is pending."""
        self._identifier.identify(document := self.document(entry))
        return document

    def _needs_no_manifest(self, entry: Entry) -> bool:
        return not self.remembers or not self._identifier.identify(self.document(entry))

    def _choose(self, event: Event) -> Selection:
        selection = self.survey()
        notes = list(self.postpone(selection, settle=self._settings.settle))
        limit = self._settings.max_size
        with event.batch() as batch:
            batch.tally.update(selection.tally, waiting=len(selection.new))
            for note in notes:
                batch.say(Level.INFO, note)
            for entry in selection.oversize:
                why = f"it has {entry.size:,} bytes, and `source.max_size` is {limit:,}"
                report_unreadable(batch, entry, why)
            for paths in batched(selection.replacing, _AT_ONCE, strict=False):
                arrivals.hold_replaced(batch.db, event.feed, paths)
        return selection

    def tidy(self, event: Event) -> None:
        if self._is_listed:
            self._tidy(event, self._manifests.needed(event) if self._manifests else set())

    def _tidy(self, event: Event, keep: set[bytes]) -> None:
        if self._settings.after != "leave":
            tidy(event, self.source, self._settings, self._markers, keep, self._feed.stop)

    def mark_known(self, event: Event, before: float | None) -> None:
        """The baseline: these files are never fetched, and never tidied."""
        selection = self.survey()
        selection.new += selection.oversize
        if before is not None:
            selection.postpone_unless(lambda entry: entry.mtime < before * 1e9)
        with event.batch() as batch:
            batch.tally.update(selection.tally)
            for entries in batched(selection.new, _AT_ONCE, strict=False):
                arrivals.remember(batch.db, event.feed, [(entry, None) for entry in entries])
                batch.tally["known"] += len(entries)
            batch.say(Level.INFO, f"Marked {plural(len(selection.new), 'file')} as known.")


def _has_glob(source: SourceSettings) -> bool:
    return any(glob.escape(folder) != folder for folder in source.folders)
