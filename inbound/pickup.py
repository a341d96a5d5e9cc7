"""An event's dealings with its source: what is there, and what of it to fetch."""

import glob
import os
from pathlib import Path
from typing import Self

from inbound.errors import Stopped, UsageError
from inbound.ledger.event import Event
from inbound.model import Entry
from inbound.retrieval import report_unreadable
from inbound.settings.source import LocalSettings, SourceSettings
from inbound.sources.selection import Selection, select
from inbound.wiring import Feed, open_source


class Pickup:
    def __init__(self, feed: Feed, settings: SourceSettings, *, remembers: bool = True) -> None:
        self.source = open_source(settings)
        self.remembers = remembers
        self._feed = feed
        self._settings = settings

    @classmethod
    def of_feed(cls, feed: Feed) -> Self:
        return cls(feed, feed.settings.source)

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
            **source.model_dump(include={"include", "exclude", "max_size"}),
        )
        return cls(feed, settings, remembers=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()

    def survey(self) -> Selection:
        """One listing, with nothing changed."""
        ledger = self._feed.ledger if self.remembers else None
        return select(self.source.list(), self._settings, self._feed.name, ledger)

    def choose(self, event: Event) -> list[Entry]:
        """The files to fetch. All that were listed are counted on the event."""
        selection = self.survey()
        if selection.new and self._settings.settle:
            if self._feed.stop.wait(self._settings.settle):
                raise Stopped
            selection.postpone_changed(self.source.list())
        limit = self._settings.max_size
        with event.batch() as batch:
            batch.tally.update(selection.tally, waiting=len(selection.new))
            for entry in selection.oversize:
                why = f"it has {entry.size:,} bytes, and `source.max_size` is {limit:,}"
                report_unreadable(batch, entry, why)
        return selection.new


def _has_glob(source: SourceSettings) -> bool:
    return any(glob.escape(folder) != folder for folder in source.folders)
