"""The requests of SFTP version 3 that we need, over any stream of bytes.

The protocol is draft-ietf-secsh-filexfer-02, and `limits@openssh.com` is in OpenSSH's PROTOCOL.
A request only joins a queue. `exchange` sends the queue, and hands each reply to its callback.
"""

import errno
import struct
import time
from collections.abc import Callable
from typing import Any, Protocol

from inbound.errors import SourceError
from inbound.sources.walk import Item, Kind, kind_of
from inbound.text import printable

INIT, VERSION, OPEN, CLOSE, READ = 1, 2, 3, 4, 5
OPENDIR, READDIR, REALPATH, STAT, EXTENDED = 11, 12, 16, 17, 200
STATUS, HANDLE, DATA, NAME, ATTRS, EXTENDED_REPLY = 101, 102, 103, 104, 105, 201

_OK, _EOF = 0, 1
_REFUSALS = {
    2: (errno.ENOENT, "No such file"),
    3: (errno.EACCES, "Permission denied"),
    10: (errno.ENOENT, "No such path"),  # from a later version, yet some servers send it
}
_LS_KINDS = {b"-": Kind.FILE, b"d": Kind.FOLDER, b"l": Kind.LINK} | dict.fromkeys(
    (b"b", b"c", b"p", b"s"), Kind.SPECIAL
)
_LIMITS = b"limits@openssh.com"
_MAX_PACKET = 16 * 1024**2
_MAX_READ = 256 * 1024

_U32, _U64 = struct.Struct(">I"), struct.Struct(">Q")
_HEAD = struct.Struct(">IBI")  # length, type, request ID
_RANGE = struct.Struct(">QI")

type Then[T] = Callable[[T | OSError], object]


class Stream(Protocol):
    """Either call raises OSError once the connection is lost."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """All that has arrived. Waits a fraction of a second at most, and may return nothing."""

    @property
    def alive(self) -> bool: ...

    def close(self) -> None: ...


class Session:
    def __init__(self, stream: Stream, server: str, timeout: float) -> None:
        self.stream = stream
        self.read_size = 32 * 1024  # every server must take this
        self.max_handles = 256
        self.extensions: set[bytes] = set()
        self._server, self._timeout = server, timeout
        self._last_id = 0
        self._queue = [_HEAD.pack(5, INIT, 3)]
        self._waiting: dict[int, tuple[int, Callable[[_Fields], Any], Then[Any]]] = {}
        self._pieces: list[bytes] = []
        self._missing = 4  # bytes that must arrive before there is anything to decode
        self._silence = 0.0
        self._greeted = False
        while not self._greeted:
            self.exchange()
        if _LIMITS in self.extensions:
            self._ask(EXTENDED, _string(_LIMITS), EXTENDED_REPLY, _Fields.limits, self._set_limits)

    @property
    def unanswered(self) -> int:
        return len(self._waiting)

    def open(self, path: bytes, then: Then[bytes]) -> None:
        for_reading = _U32.pack(1) + _U32.pack(0)
        self._ask(OPEN, _string(path) + for_reading, HANDLE, _Fields.string, then)

    def read(self, handle: bytes, offset: int, size: int, then: Then[memoryview | None]) -> None:
        """The reply is None at the end of the file."""
        self._ask(READ, _string(handle) + _RANGE.pack(offset, size), DATA, _Fields.view, then)

    def close(self, handle: bytes, then: Then[None]) -> None:
        self._ask(CLOSE, _string(handle), STATUS, _Fields.view, then)

    def open_folder(self, path: bytes, then: Then[bytes]) -> None:
        self._ask(OPENDIR, _string(path), HANDLE, _Fields.string, then)

    def read_folder(self, handle: bytes, then: Then[list[Item] | None]) -> None:
        """The reply is None at the end of the folder."""
        self._ask(READDIR, _string(handle), NAME, _Fields.items, then)

    def real_path(self, path: bytes, then: Then[bytes]) -> None:
        self._ask(REALPATH, _string(path), NAME, _Fields.first_name, then)

    def stat(self, path: bytes, then: Then[Item]) -> None:
        self._ask(STAT, _string(path), ATTRS, _Fields.attributes, then)

    def exchange(self) -> None:
        """Send the queue, and take the replies that arrive within a moment."""
        started = time.monotonic()
        try:
            if self._queue:
                self.stream.send(b"".join(self._queue))
                self._queue.clear()
            data = self.stream.receive()
        except TimeoutError:
            raise self._silent() from None
        except OSError:
            raise SourceError(
                f"The connection to {self._server} was lost. Run again: nothing is fetched twice. "
                "If it keeps happening, ask the server's owner what its log says."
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
        self, kind: int, body: bytes, reply: int, decode: Callable[[_Fields], Any], then: Then[Any]
    ) -> None:
        self._last_id = (self._last_id + 1) & 0xFFFFFFFF
        self._waiting[self._last_id] = reply, decode, then
        self._queue.append(_HEAD.pack(5 + len(body), kind, self._last_id) + body)

    def _take_packets(self) -> None:
        data = memoryview(b"".join(self._pieces))
        while True:
            end = 4 + _U32.unpack_from(data)[0] if len(data) >= 4 else _HEAD.size
            if not _HEAD.size <= end <= _MAX_PACKET:
                raise self._garbled()
            if len(data) < end:
                break
            try:
                then, reply = self._decode(data[:end])
            except struct.error, KeyError:
                raise self._garbled() from None
            then(reply)
            data = data[end:]
        self._pieces = [bytes(data)] if data else []
        self._missing = (end if len(data) >= 4 else 4) - len(data)

    def _decode(self, packet: memoryview) -> tuple[Then[Any], Any]:
        _, kind, number = _HEAD.unpack_from(packet)
        fields = _Fields(packet, _HEAD.size)
        if not self._greeted:
            if kind != VERSION or number != 3:
                raise self._garbled()
            return self._greet, fields.extensions()
        expected, decode, then = self._waiting.pop(number)
        if kind == STATUS:
            code = fields.number()
            if code == _OK and expected == STATUS:
                return then, None
            if code == _EOF and decode in (_Fields.view, _Fields.items):
                return then, None
            return then, fields.refusal(code)
        if kind != expected:
            raise self._garbled()
        return then, decode(fields)

    def _greet(self, extensions: Any) -> None:
        self.extensions, self._greeted = extensions, True

    def _set_limits(self, limits: tuple[int, int] | OSError) -> None:
        if not isinstance(limits, OSError):
            read_size, handles = limits  # zero means that the server does not say
            self.read_size = min(read_size or self.read_size, _MAX_READ)
            self.max_handles = min(handles or self.max_handles, self.max_handles)

    def _silent(self) -> SourceError:
        return SourceError(
            f"{self._server} did not answer for {self._timeout:g}s. "
            "Run again, or raise the source's `timeout` if the server is just slow."
        )

    def _garbled(self) -> SourceError:
        return SourceError(
            f"{self._server} sent something that is not SFTP version 3. Ask its owner to check "
            "that this account has SFTP, and that its login script prints nothing."
        )


def _string(value: bytes) -> bytes:
    return _U32.pack(len(value)) + value


class _Fields:
    """Reads a reply from left to right. Raises struct.error if the reply ends early."""

    __slots__ = ("_at", "_packet")

    def __init__(self, packet: memoryview, at: int) -> None:
        self._packet, self._at = packet, at

    def number(self, shape: struct.Struct = _U32) -> int:
        value: int = shape.unpack_from(self._packet, self._at)[0]
        self._at += shape.size
        return value

    def view(self) -> memoryview:
        start = self._at + 4
        self._at = start + _U32.unpack_from(self._packet, self._at)[0]
        if self._at > len(self._packet):
            raise struct.error
        return self._packet[start : self._at]

    def string(self) -> bytes:
        return self.view().tobytes()

    def extensions(self) -> set[bytes]:
        names = set()
        while self._at < len(self._packet):
            names.add(self.string())
            self.view()
        return names

    def limits(self) -> tuple[int, int]:
        _packet, read_size, _write, handles = (self.number(_U64) for _ in range(4))
        return read_size, handles

    def refusal(self, code: int) -> OSError:
        number, text = _REFUSALS.get(code, (errno.EIO, f"SFTP status {code}"))
        said = self.string() if self._at < len(self._packet) else b""  # old servers send no text
        return OSError(number, printable(said[:200]) or text)

    def first_name(self) -> bytes:
        self.number()
        return self.string()

    def items(self) -> list[Item]:
        return [self.attributes(self.string(), self.view()) for _ in range(self.number())]

    def attributes(self, name: bytes = b"", ls_line: bytes | memoryview = b"") -> Item:
        flags = self.number()
        size = self.number(_U64) if flags & 1 else 0
        if flags & 2:  # owner and group
            self._at += 8
        kind = kind_of(self.number() if flags & 4 else 0)
        mtime = self.number(_U64) & 0xFFFFFFFF if flags & 8 else 0  # the upper half is atime
        for _ in range(2 * self.number() if flags & 0x80000000 else 0):
            self.view()
        if kind is Kind.UNKNOWN and len(ls_line) > 10 and set(ls_line[1:10]) <= set(b"rwxsStT-"):
            kind = _LS_KINDS.get(bytes(ls_line[:1]), kind)
        if kind is Kind.FILE and name and not flags & 1:
            kind = Kind.UNKNOWN  # listed without a size, so it needs a stat
        return Item(name, kind, size, mtime * 10**9)
