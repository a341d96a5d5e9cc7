"""The requests of SFTP version 3 that we need, over any stream of bytes.

The protocol is draft-ietf-secsh-filexfer-02, and `limits@openssh.com` is in OpenSSH's PROTOCOL.
A request only joins a queue. `exchange` sends the queue, and hands each reply to its callback.
"""

import struct
import time
from collections.abc import Callable
from typing import Any, Protocol

from inbound.errors import SourceError
from inbound.sources.sftp_fields import U32, Fields
from inbound.sources.sftp_window import Request, Traffic, Window
from inbound.sources.walk import Item

INIT, VERSION, OPEN, CLOSE, READ, WRITE = 1, 2, 3, 4, 5, 6
OPENDIR, READDIR, REALPATH, STAT, EXTENDED = 11, 12, 16, 17, 200
REMOVE, MKDIR, RENAME = 13, 14, 18
STATUS, HANDLE, DATA, NAME, ATTRS, EXTENDED_REPLY = 101, 102, 103, 104, 105, 201

_OK, _EOF = 0, 1
_LIMITS = b"limits@openssh.com"
_MAX_PACKET = 16 * 1024**2
_MAX_READ = 256 * 1024

_HEAD = struct.Struct(">IBI")  # length, type, request ID
_RANGE = struct.Struct(">QI")

type Then[T] = Callable[[T | OSError], object]


class Lost(SourceError):
    """The connection broke or fell silent. Another may do better."""


class Stream(Protocol):
    """Either call raises OSError once the connection is lost."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """All that has arrived. Waits a fraction of a second at most, and may return nothing."""

    @property
    def alive(self) -> bool: ...

    def last_words(self) -> str:
        """What to add to an error about this connection."""

    def close(self) -> None: ...


class Session:
    def __init__(self, stream: Stream, server: str, timeout: float, window: Window) -> None:
        self.stream = stream
        self.read_size = 32 * 1024  # every server must take this
        self.traffic = Traffic(window)
        self.extensions: set[bytes] = set()
        self._server, self._timeout = server, timeout
        self._queue = [_HEAD.pack(5, INIT, 3)]
        self._pieces: list[bytes] = []
        self._missing = 4  # bytes that must arrive before there is anything to decode
        self._silence = 0.0
        self._greeted = False
        while not self._greeted:
            self.exchange()
        if _LIMITS in self.extensions:
            self._ask(EXTENDED, _string(_LIMITS), EXTENDED_REPLY, Fields.limits, self._set_limits)

    @property
    def unanswered(self) -> int:
        """An open that must wait for other files to be closed is not counted."""
        self._queue_what_is_due()
        return self.traffic.unanswered

    def open(self, path: bytes, then: Then[bytes]) -> None:
        for_reading = U32.pack(1) + U32.pack(0)
        self._ask(OPEN, _string(path) + for_reading, HANDLE, Fields.string, then)

    def read(self, handle: bytes, offset: int, size: int, then: Then[memoryview | None]) -> None:
        """The reply is None at the end of the file."""
        self._ask(READ, _string(handle) + _RANGE.pack(offset, size), DATA, Fields.view, then)

    def create(self, path: bytes, then: Then[bytes]) -> None:
        write_create_truncate = U32.pack(0x02 | 0x08 | 0x10) + U32.pack(0)
        self._ask(OPEN, _string(path) + write_create_truncate, HANDLE, Fields.string, then)

    def write(self, handle: bytes, offset: int, data: bytes, then: Then[None]) -> None:
        body = _string(handle) + _RANGE.pack(offset, len(data)) + data
        self._ask(WRITE, body, STATUS, Fields.view, then)

    def close(self, handle: bytes, then: Then[None]) -> None:
        self._ask(CLOSE, _string(handle), STATUS, Fields.view, then)

    def open_folder(self, path: bytes, then: Then[bytes]) -> None:
        self._ask(OPENDIR, _string(path), HANDLE, Fields.string, then)

    def read_folder(self, handle: bytes, then: Then[list[Item] | None]) -> None:
        """The reply is None at the end of the folder."""
        self._ask(READDIR, _string(handle), NAME, Fields.items, then)

    def real_path(self, path: bytes, then: Then[bytes]) -> None:
        self._ask(REALPATH, _string(path), NAME, Fields.first_name, then)

    def stat(self, path: bytes, then: Then[Item]) -> None:
        self._ask(STAT, _string(path), ATTRS, Fields.attributes, then)

    def rename(self, old: bytes, new: bytes, then: Then[None]) -> None:
        """The protocol forbids it to overwrite, yet on some servers it does."""
        self._ask(RENAME, _string(old) + _string(new), STATUS, Fields.view, then)

    def remove(self, path: bytes, then: Then[None]) -> None:
        self._ask(REMOVE, _string(path), STATUS, Fields.view, then)

    def make_folder(self, path: bytes, then: Then[None]) -> None:
        self._ask(MKDIR, _string(path) + U32.pack(0), STATUS, Fields.view, then)

    def exchange(self) -> None:
        """Send the queue, and take the replies that arrive within a moment."""
        started = time.monotonic()
        self._queue_what_is_due()
        try:
            if self._queue:
                self.stream.send(b"".join(self._queue))
                self._queue.clear()
            data = self.stream.receive()
        except TimeoutError:
            raise self._silent() from None
        except OSError:
            raise Lost(
                f"The connection to {self._server} was lost. Run again: nothing is fetched twice. "
                "If it keeps happening, ask the server's owner what its log says."
                + self.stream.last_words()
            ) from None
        self._silence = 0 if data else self._silence + time.monotonic() - started
        if self._silence >= self._timeout:
            raise self._silent()
        if data:
            self._pieces.append(data)
            self._missing -= len(data)
            if self._missing <= 0:
                self._take_packets()

    def _ask(
        self, kind: int, body: bytes, reply: int, decode: Callable[[Fields], Any], then: Then[Any]
    ) -> None:
        self.traffic.add(Request(kind, body, reply, decode, then, reply == HANDLE, kind == CLOSE))

    def _queue_what_is_due(self) -> None:
        for number, request in self.traffic.due():
            self._queue.append(_HEAD.pack(5 + len(request.body), request.kind, number))
            self._queue.append(request.body)

    def _take_packets(self) -> None:
        data = memoryview(b"".join(self._pieces))
        while True:
            end = 4 + U32.unpack_from(data)[0] if len(data) >= 4 else _HEAD.size
            if not _HEAD.size <= end <= _MAX_PACKET:
                raise self._garbled()
            if len(data) < end:
                break
            try:
                number, reply = self._decode(data[:end])
            except struct.error, KeyError:
                raise self._garbled() from None
            if self._greeted:
                self.traffic.answer(number, reply)
            else:
                self.extensions, self._greeted = reply, True
            data = data[end:]
        self._pieces = [bytes(data)] if data else []
        self._missing = (end if len(data) >= 4 else 4) - len(data)

    def _decode(self, packet: memoryview) -> tuple[int, Any]:
        _, kind, number = _HEAD.unpack_from(packet)
        fields = Fields(packet, _HEAD.size)
        if not self._greeted:
            if kind != VERSION or number != 3:
                raise self._garbled()
            return number, fields.extensions()
        request = self.traffic.sent[number]
        expected, decode = request.reply, request.decode
        if kind == STATUS:
            code = fields.number()
            if code == _OK and expected == STATUS:
                return number, None
            if code == _EOF and decode in (Fields.view, Fields.items):
                return number, None
            return number, fields.refusal(code)
        if kind != expected:
            raise self._garbled()
        return number, decode(fields)

    def _set_limits(self, limits: tuple[int, int] | OSError) -> None:
        if not isinstance(limits, OSError):
            read_size, handles = limits  # zero means that the server does not say
            self.read_size = min(read_size or self.read_size, _MAX_READ)
            self.traffic.limit_handles(handles)

    def _silent(self) -> Lost:
        return Lost(
            f"{self._server} did not answer for {self._timeout:g}s. "
            "Run again, or raise the source's `timeout` if the server is just slow."
            + self.stream.last_words()
        )

    def _garbled(self) -> SourceError:
        return SourceError(
            f"{self._server} sent something that is not SFTP version 3. Ask its owner to check "
            "that this account has SFTP, and that its login script prints nothing."
        )


def _string(value: bytes) -> bytes:
    return U32.pack(len(value)) + value
