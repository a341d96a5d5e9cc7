"""Many downloads at once, from one SFTP server.

A file is opened, read to its end, kept in its turn, and closed once our copy is safe. If the
connection is lost, each file goes on from where it was.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial

from inbound.errors import SourceError
from inbound.model import Entry
from inbound.sources import Download, Intake
from inbound.sources.sftp_link import Link
from inbound.sources.sftp_session import Lost, Session
from inbound.sources.walk import Item

MAX_FILES = 320
# Bytes asked for and not yet written: what one round trip can carry. More only costs memory.
_LEAST_BYTES, MAX_BYTES = 4 * 1024**2, 14 * 1024**2
_BYTES_A_SECOND = 400e6


@dataclass(slots=True, eq=False)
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
    written_when_lost: int = 0
    changed: bool = False
    released: bool = False  # closed, though it is not whole
    only_copy: bool = False
    finished: bool = False


class Fetch:
    _session: Session

    def __init__(self, link: Link, intake: Intake, max_size: int) -> None:
        self._link, self._intake, self._max_size = link, intake, max_size
        self._files: deque[_File] = deque()  # begun and not ended, in the order given
        self._unopened: deque[_File] = deque()  # begun on a connection that was lost
        self._hungry: deque[_File] = deque()  # open, with bytes still to ask for
        self._kept: deque[tuple[Future[None], _File]] = deque()
        self._latest: _File | None = None
        self._handles = 0
        self._bytes = 0
        self._room = MAX_BYTES

    def run(self, entries: Iterable[Entry]) -> bool:
        """False if it stopped early. The session then has files open, and must be dropped:
        to close a file that we have not kept could make the server delete it."""
        try:
            done = self._carry_on(deque(entries))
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

    def _carry_on(self, rest: deque[Entry]) -> bool:
        while (rest or self._files) and not self._intake.stopping:
            try:
                self._session = self._link.session()
                return self._pump(rest)
            except Lost as error:
                self._forget_the_connection()
                self._end_in_turn()
                if self._intake.stopping or not (rest or self._files):
                    break
                if self._link.recover(error) and self._latest:
                    self._blame(self._latest)
        return False

    def _pump(self, rest: deque[Entry]) -> bool:
        session = self._session
        while not self._intake.stopping:
            self._end_in_turn()
            while self._kept and self._kept[0][0].done():
                kept, file = self._kept.popleft()
                kept.result()
                self._close(file, lambda: None)
            self._start_more(rest)
            self._ask_for_bytes()
            if session.unanswered:
                session.exchange()
            elif self._kept:
                self._kept[0][0].result()
            elif self._files:
                self._end_out_of_turn()
            else:
                return True
        while any(file.released and not file.finished for file in self._files):
            if not session.unanswered:
                break
            session.exchange()  # only the answer tells whether ours is now the only copy
        return False

    def _start_more(self, rest: deque[Entry]) -> None:
        while self._handles < self._session.traffic.max_handles:
            if self._unopened:
                file = self._unopened.popleft()
            elif rest and len(self._files) < MAX_FILES:
                entry = rest.popleft()
                file = _File(entry, self._intake.begin(entry), wanted=entry.size + 1)
                self._files.append(file)
            else:
                return
            self._latest = file
            self._handles += 1
            if file.released:
                self._look_again(file)
            elif file.written:
                self._session.stat(file.entry.path, partial(self._resume, file))
            else:
                self._open(file)

    def _forget_the_connection(self) -> None:
        for file in (*self._files, *(file for _, file in self._kept)):
            file.handle = None
        self._unopened = deque(file for file in self._files if not file.finished)
        for file in self._unopened:
            if not file.released:
                file.asked, file.reading, file.end, file.problem = file.written, 0, None, ""
                file.early.clear()
            if file.written > file.written_when_lost:
                file.written_when_lost = file.written
                self._link.progress()
        self._hungry.clear()
        self._handles = self._bytes = 0

    def _blame(self, file: _File) -> None:
        if not file.finished:
            self._unopened.remove(file)
            file.problem = "the server stalls or hangs up whenever this file is read"
            file.only_copy, file.finished = file.released, True

    def _resume(self, file: _File, now: Item | OSError) -> None:
        """The rest of a file may follow its start only if it is still the same file."""
        if _at_rest(file, now):
            self._open(file)
        else:
            file.problem = "the connection was lost while it was read"
            self._judge(file, now)

    def _open(self, file: _File) -> None:
        self._session.open(file.entry.path, partial(self._opened, file, time.monotonic()))

    def _opened(self, file: _File, asked: float, handle: bytes | OSError) -> None:
        carried = round((time.monotonic() - asked) * _BYTES_A_SECOND)
        self._room = max(_LEAST_BYTES, min(self._room, carried))
        if isinstance(handle, OSError):
            self._handles -= 1
            file.changed = isinstance(handle, FileNotFoundError)
            file.only_copy = file.changed and file.written > 0
            file.problem = f"the server would not open it: {handle.strerror}"
            file.finished = True
        else:
            file.handle = handle
            if file.written >= file.wanted:
                file.wanted = file.written + 1
            self._hungry.append(file)

    def _ask_for_bytes(self) -> None:
        while self._hungry and self._bytes < self._room:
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
            file.wanted = min(file.wanted + _LEAST_BYTES, self._max_size + 1)
            self._hungry.append(file)

    def _compare(self, file: _File) -> None:
        self._bytes -= file.asked - file.written
        file.early.clear()
        if not file.problem and file.written == file.end == file.entry.size:
            file.finished = True
        elif _longer(file):
            self._session.stat(file.entry.path, partial(self._explain, file))
        else:
            self._release(file)

    def _explain(self, file: _File, now: Item | OSError) -> None:
        if _at_rest(file, now):  # and read to its end: the server lists too small a size
            file.finished = True
        else:
            self._release(file)

    def _release(self, file: _File) -> None:
        """Close a file that did not come out whole, and see what the server then has."""
        file.download.sync()
        file.released = True
        self._close(file, partial(self._look_again, file))

    def _look_again(self, file: _File) -> None:
        self._session.stat(file.entry.path, partial(self._judge, file))

    def _judge(self, file: _File, now: Item | OSError) -> None:
        """Either the sender changed the file, or the server is at fault."""
        self._handles -= 1
        file.finished = True
        file.only_copy = isinstance(now, FileNotFoundError)
        file.changed = isinstance(now, Item) and not _at_rest(file, now)
        if not (_longer(file) and _at_rest(file, now)):
            file.problem = _flaw(file)

    def _close(self, file: _File, then: Callable[[], None]) -> None:
        def closed(_: OSError | None) -> None:
            self._link.progress()
            self._handles -= not file.released  # a released file keeps its place until judged
            then()

        if file.handle is not None:
            self._session.close(file.handle, closed)
            file.handle = None

    def _end(self, file: _File) -> None:
        if file.only_copy or (file.released and not file.finished):
            self._kept.append((file.download.keep(_flaw(file)), file))
        elif file.changed or not file.finished:
            file.download.postpone()
        elif file.problem:
            file.download.unreadable(file.problem)
        else:
            self._kept.append((file.download.keep(), file))

    def _end_in_turn(self) -> None:
        while self._files and self._files[0].finished:
            self._end(self._files.popleft())

    def _end_out_of_turn(self) -> None:
        """The server will open the first file only once later ones are closed."""
        for file in [file for file in self._files if file.finished]:
            self._files.remove(file)
            self._end(file)

    def _end_all(self) -> None:
        while self._files:
            self._end(self._files.popleft())


def _at_rest(file: _File, now: Item | OSError) -> bool:
    return isinstance(now, Item) and (now.size, now.mtime) == (file.entry.size, file.entry.mtime)


def _longer(file: _File) -> bool:
    return not file.problem and file.entry.size < file.written == file.end


def _flaw(file: _File) -> str:
    sizes = f"the server listed {file.entry.size:,} bytes and sent {file.written:,}"
    return file.problem or sizes
