"""Many downloads at once, on one SFTP session.

A file is opened, read to its end, kept in its turn, and closed once our copy is safe.
"""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial

from inbound.errors import SourceError
from inbound.model import Entry
from inbound.sources import Download, Intake
from inbound.sources.sftp_session import Session
from inbound.sources.walk import Item

MAX_FILES = 96
MAX_BYTES = 6 * 1024**2  # asked for and not yet written


@dataclass(slots=True)
class _File:
    entry: Entry
    download: Download
    wanted: int  # one byte past the listed size, to see the end
    handle: bytes | None = None
    asked: int = 0
    written: int = 0
    reading: int = 0
    early: dict[int, bytes] = field(default_factory=dict)  # arrived ahead of a gap
    end: int | None = None
    problem: str = ""
    changed: bool = False
    finished: bool = False


class Fetch:
    def __init__(self, session: Session, intake: Intake, max_size: int) -> None:
        self._session, self._intake, self._max_size = session, intake, max_size
        self._files: deque[_File] = deque()  # begun and not ended, in the order given
        self._hungry: deque[_File] = deque()  # open, with bytes still to ask for
        self._kept: deque[tuple[Future[None], bytes]] = deque()
        self._handles = 0
        self._bytes = 0

    def run(self, entries: Iterable[Entry]) -> bool:
        """False if it stopped early. The session then has files open, and must be dropped:
        to close a file that we have not kept could make the server delete it."""
        try:
            done = self._pump(entries)
            self._end_all()
        except SourceError:
            self._end_all()
            raise
        finally:
            while self._files:
                self._files.popleft().download.postpone()
            wait([kept for kept, _ in self._kept])
        for kept, _ in self._kept:
            kept.result()
        return done

    def _pump(self, entries: Iterable[Entry]) -> bool:
        session, rest = self._session, iter(entries)
        while not self._intake.stopping:
            while self._files and self._files[0].finished:
                self._end(self._files.popleft())
            while self._kept and self._kept[0][0].done():
                self._kept[0][0].result()
                session.close(self._kept.popleft()[1], self._closed)
            while self._has_room() and (entry := next(rest, None)):
                self._begin(entry)
            self._ask_for_bytes()
            if session.unanswered:
                session.exchange()
            elif self._kept:
                self._kept[0][0].result()
            else:
                return True
        return False

    def _has_room(self) -> bool:
        return len(self._files) < MAX_FILES and self._handles < self._session.max_handles

    def _begin(self, entry: Entry) -> None:
        file = _File(entry, self._intake.begin(entry), wanted=entry.size + 1)
        self._files.append(file)
        self._handles += 1
        self._session.open(entry.path, partial(self._opened, file))

    def _opened(self, file: _File, handle: bytes | OSError) -> None:
        if isinstance(handle, OSError):
            self._handles -= 1
            file.changed = isinstance(handle, FileNotFoundError)
            file.problem = f"the server would not open it: {handle.strerror}"
            file.finished = True
        else:
            file.handle = handle
            self._hungry.append(file)

    def _ask_for_bytes(self) -> None:
        while self._hungry and self._bytes < MAX_BYTES:
            file = self._hungry[0]
            if file.asked == file.wanted or file.end is not None or file.problem:
                self._hungry.popleft()
                continue
            # Stop at the listed size, so that the read which finds the end is in flight as well.
            stop = file.entry.size if file.asked < file.entry.size else file.wanted
            size = min(self._session.read_size, stop - file.asked)
            self._read(file, file.asked, size)
            file.asked += size
            self._bytes += size

    def _read(self, file: _File, offset: int, size: int) -> None:
        assert file.handle is not None
        file.reading += 1
        self._session.read(file.handle, offset, size, partial(self._got, file, offset, size))

    def _got(self, file: _File, offset: int, size: int, data: memoryview | OSError | None) -> None:
        file.reading -= 1
        if isinstance(data, OSError) and not offset == file.entry.size > 0:
            file.problem = f"the server would not read it: {data.strerror}"
        elif isinstance(data, OSError) or not data:  # some servers mark the end with an error
            file.end = offset if file.end is None else min(file.end, offset)
        elif len(data) > size:
            file.problem = "the server sent more bytes than were asked for"
        elif not file.problem:
            self._write(file, offset, data)
            if len(data) < size:
                self._read(file, offset + len(data), size - len(data))
        if file.reading:
            return
        if file.end is None and not file.problem and file.written == file.wanted:
            self._read_on(file)
        if file.end is not None or file.problem:
            self._compare(file)

    def _write(self, file: _File, offset: int, data: memoryview) -> None:
        if offset != file.written:
            file.early[offset] = data.tobytes()
            return
        piece: bytes | memoryview | None = data
        while piece:
            file.download.write(piece)
            file.written += len(piece)
            self._bytes -= len(piece)
            piece = file.early.pop(file.written, None)

    def _read_on(self, file: _File) -> None:
        """The file is longer than it was listed."""
        if file.written > self._max_size:
            file.problem = f"it is larger than `max_size`, though listed at {file.entry.size:,}"
        else:
            file.wanted = min(file.wanted + MAX_BYTES // 4, self._max_size + 1)
            self._hungry.append(file)

    def _compare(self, file: _File) -> None:
        self._bytes -= file.asked - file.written
        file.early.clear()
        if file.problem or file.written == file.end == file.entry.size:
            file.finished = True
        else:
            self._session.stat(file.entry.path, partial(self._explain, file))

    def _explain(self, file: _File, now: Item | OSError) -> None:
        """The sizes differ. Either the sender changed the file, or the server is at fault."""
        listed = file.entry
        if isinstance(now, Item) and (now.size, now.mtime) != (listed.size, listed.mtime):
            file.changed = True
        elif isinstance(now, OSError) or not listed.size < file.written == file.end:
            file.problem = f"the server listed {listed.size:,} bytes and sent {file.written:,}"
        # Otherwise the file is at rest and was read to its end: the server lists too small a size.
        file.finished = True

    def _end(self, file: _File) -> None:
        if file.changed or not file.finished:
            file.download.postpone()
        elif file.problem:
            file.download.unreadable(file.problem)
        else:
            assert file.handle is not None
            self._kept.append((file.download.keep(), file.handle))
            return
        if file.handle is not None and file.finished:
            self._session.close(file.handle, self._closed)

    def _end_all(self) -> None:
        while self._files:
            self._end(self._files.popleft())

    def _closed(self, _: OSError | None) -> None:
        self._handles -= 1
