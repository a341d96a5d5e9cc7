"""Notices writes in a feed's drop folders. Only a wake-up: the listing is the truth."""

import os
import threading
import time
from collections.abc import Callable

import structlog
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from inbound.settings.feed import FeedSettings
from inbound.settings.source import LocalSettings
from inbound.sources.walk import split_at_glob

# Not opens and reads, which are mostly our own.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Doorbell(events.FileSystemEventHandler):
    def __init__(self, settings: LocalSettings, wake: Callable[[], None]) -> None:
        splits = map(split_at_glob, settings.folders)
        self._folders = [(path, bool(rest) or settings.recursive) for path, rest in splits]
        self._wake = wake
        self._observer: BaseObserver | None = None
        self._watched: list[tuple[int, int] | None] = []
        self._lock = threading.Lock()
        self._touched: dict[bytes, float] = {}
        self.rang: tuple[float, float] | None = None  # first and last, since `answer`

    def dispatch(self, event: events.FileSystemEvent) -> None:
        now = time.time()
        with self._lock:
            self._touched[os.fsencode(event.dest_path or event.src_path)] = now
            before, self.rang = self.rang, (self.rang[0] if self.rang else now, now)
        if isinstance(event, events.DirDeletedEvent):
            self._watched = []  # a folder that is put back may get the same inode
        if not before:
            self._wake()

    def answer(self) -> dict[bytes, float]:
        """When each path was last written, since the last call."""
        with self._lock:
            touched, self._touched, self.rang = self._touched, {}, None
        return touched

    def follow(self) -> None:
        """Watch the folders that have these names now, as one may have been replaced."""
        identities = [_identity(path) for path, _ in self._folders]
        if identities == self._watched:
            return
        self.close()
        self._watched = identities
        try:
            self._observer = observer = Observer(timeout=60)
            observer.start()
            for (path, recursive), identity in zip(self._folders, identities, strict=True):
                if identity:
                    observer.schedule(
                        self, os.fsdecode(path), recursive=recursive, event_filter=_WRITES
                    )
        except OSError as error:
            structlog.get_logger().warning(
                f"Cannot watch the drop folder ({error.strerror}), so new files are found only by "
                "the periodic listing. Check the limits under fs.inotify."
            )

    def close(self) -> None:
        if observer := self._observer:
            self._observer = None
            observer.stop()
            observer.join()


def doorbell_of(settings: FeedSettings, wake: Callable[[], None]) -> Doorbell | None:
    source = settings.source
    return Doorbell(source, wake) if source.kind == "local" and not settings.schedule else None


def _identity(path: bytes) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino
