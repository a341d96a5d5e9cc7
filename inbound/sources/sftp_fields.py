"""The fields of a reply in SFTP version 3."""

import errno
import struct

from inbound.sources.walk import Item, Kind, kind_of
from inbound.text import printable

U32, U64 = struct.Struct(">I"), struct.Struct(">Q")

_REFUSALS = {
    2: (errno.ENOENT, "No such file"),
    3: (errno.EACCES, "Permission denied"),
    10: (errno.ENOENT, "No such path"),  # from a later version, yet some servers send it
}
_LS_KINDS = {b"-": Kind.FILE, b"d": Kind.FOLDER, b"l": Kind.LINK} | dict.fromkeys(
    (b"b", b"c", b"p", b"s"), Kind.SPECIAL
)


class Fields:
    """Reads a reply from left to right. Raises struct.error if the reply ends early."""

    __slots__ = ("_at", "_packet")

    def __init__(self, packet: memoryview, at: int) -> None:
        self._packet, self._at = packet, at

    def number(self, shape: struct.Struct = U32) -> int:
        value: int = shape.unpack_from(self._packet, self._at)[0]
        self._at += shape.size
        return value

    def view(self) -> memoryview:
        start = self._at + 4
        self._at = start + U32.unpack_from(self._packet, self._at)[0]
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
        _packet, read_size, _write, handles = (self.number(U64) for _ in range(4))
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
        size = self.number(U64) if flags & 1 else 0
        if flags & 2:  # owner and group
            self._at += 8
        kind = kind_of(self.number() if flags & 4 else 0)
        mtime = self.number(U64) & 0xFFFFFFFF if flags & 8 else 0  # the upper half is atime
        for _ in range(2 * self.number() if flags & 0x80000000 else 0):
            self.view()
        if kind is Kind.UNKNOWN and len(ls_line) > 10 and set(ls_line[1:10]) <= set(b"rwxsStT-"):
            kind = _LS_KINDS.get(bytes(ls_line[:1]), kind)
        if kind is Kind.FILE and name and not flags & 1:
            kind = Kind.UNKNOWN  # listed without a size, so it needs a stat
        return Item(name, kind, size, mtime * 10**9)
