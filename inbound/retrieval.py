"""Fetches files in the background, and records them in groups once they are safely on disk."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from inbound.errors import StateError, state_error
from inbound.ledger import arrivals
from inbound.ledger.event import Batch, Event
from inbound.ledger.queue import add, hold_columns, packed_tags
from inbound.ledger.store import Incoming, Store
from inbound.model import Document, Entry, Fate, Level
from inbound.reasons import Reason
from inbound.sources import Source
from inbound.text import plural, printable

_GROUP = 256


def report_unreadable(batch: Batch, entry: Entry, why: str) -> None:
    batch.tally["unreadable"] += 1
    text = f"{printable(entry.path)} is unreadable: {why}. The next run tries again."
    batch.say(Level.WARNING, text, outcome="unreadable")


@dataclass
class _Download:
    retrieval: Retrieval
    entry: Entry
    file: Incoming
    kept: Future[None] | None = None
    flaw: str | None = None

    def write(self, data: bytes | memoryview) -> None:
        self.retrieval.event.active_at = time.time()
        with self._on_disk():
            self.file.write(data)

    def sync(self) -> None:
        with self._on_disk():
            self.file.sync()

    def keep(self, flaw: str | None = None) -> Future[None]:
        self.kept, self.flaw = Future(), flaw
        self.retrieval.whole.put(self)
        return self.kept

    def unreadable(self, why: str) -> None:
        self.file.discard()
        with self.retrieval.event.batch() as batch:
            batch.tally["waiting"] -= 1
            report_unreadable(batch, self.entry, why)

    def postpone(self) -> None:
        self.file.discard()

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.file.discard()
            raise state_error(self.retrieval.store.folder, error) from None


class Retrieval:
    """Each file is counted as waiting until it is kept or found unreadable, so a run that is
    cut off at any moment has still counted every file."""

    def __init__(
        self,
        event: Event,
        store: Store,
        stop: threading.Event,
        describe: Callable[[Entry], Document] | None,
    ) -> None:
        self.event = event
        self.store = store
        self.whole: queue.SimpleQueue[_Download | None] = queue.SimpleQueue()
        self._stop = stop
        self._describe = describe
        self._error: BaseException | None = None
        self._abandoned = False
        self._threads: list[threading.Thread] = []
        self._news = threading.Event()
        self._finished = True
        self._announces = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        """After a failed lookup or upload the download goes on: the files are safer with us."""
        self._abandoned = isinstance(error, StateError | KeyboardInterrupt)
        for thread in self._threads:
            thread.join()
        if self._error and not error:
            raise self._error
        if self._error:
            self.event.say(Level.CRITICAL, str(self._error))

    def start(
        self, source: Source, entries: Sequence[Entry], *, remember: bool, announce: bool = True
    ) -> None:
        self._finished, self._announces = False, announce
        self._threads = [
            threading.Thread(target=self._fetch, args=(source, entries), name="fetch"),
            threading.Thread(target=self._keep_groups, args=(remember,), name="keep"),
        ]
        for thread in self._threads:
            thread.start()

    def wait_for_more(self) -> bool:
        """False once every file that will come has been announced."""
        if self._finished and not self._news.is_set():
            return False
        self._news.wait()
        self._news.clear()
        return True

    @property
    def stopping(self) -> bool:
        return self._stop.is_set() or self._abandoned or self._error is not None

    def begin(self, entry: Entry) -> _Download:
        return _Download(self, entry, self.store.begin(self.event.feed))

    def _fetch(self, source: Source, entries: Sequence[Entry]) -> None:
        try:
            source.fetch(entries, self)
        except BaseException as error:
            self._error = self._error or error
        finally:
            self.whole.put(None)

    def _keep_groups(self, remember: bool) -> None:
        last = False
        while not last:
            mail = [self.whole.get()]
            while len(mail) < _GROUP and not self.whole.empty():
                mail.append(self.whole.get())
            group = [download for download in mail if download]
            last = mail[-1] is None
            error = None
            try:
                self._keep(group, remember, last)
            except BaseException as trouble:
                self._error = error = trouble
            for download in group:
                assert download.kept
                if error:
                    download.file.discard()
                    download.kept.set_exception(error)
                else:
                    download.kept.set_result(None)
            self._news.set()
        self._finished = True
        self._news.set()

    def _keep(self, group: Sequence[_Download], remember: bool, last: bool) -> None:
        try:
            with self.store.guard():
                self.store.keep([download.file for download in group])
                self._record(group, remember, last)
        except OSError as error:
            raise state_error(self.store.folder, error) from None

    def _record(self, group: Sequence[_Download], remember: bool, last: bool) -> None:
        rows = [self._row(download) for download in group]
        with self.event.batch() as batch:
            if group:
                for row, download in zip(rows, group, strict=True):
                    short = Fate(Reason.SHORT_DOWNLOAD, download.flaw) if download.flaw else None
                    row.update(hold_columns(short or self.event.hold))
                ids = add(batch, "retrieved", rows)
                batch.tally["waiting"] -= len(group)
                if remember:
                    files = [(each.entry, id_) for each, id_ in zip(group, ids, strict=True)]
                    arrivals.remember(batch.db, self.event.feed, files)
            if last and self._announces:
                count = self.event.counts["retrieved"] + len(group)
                batch.say(Level.INFO, f"Retrieved {plural(count, 'file')}.", retrieved=count)

    def _row(self, download: _Download) -> dict[str, Any]:
        assert self._describe
        document, sha256 = self._describe(download.entry), download.file.sha256
        return {
            "raw_path": document.raw_path,
            "path": document.path,
            "size": download.file.size,
            "mtime": download.entry.mtime,
            "blob": sha256,
            "sha256": sha256,
            "tags": packed_tags(document.tags),
            "given": document.given,
            "worker_id": document.worker_id,
        }
