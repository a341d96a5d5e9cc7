"""A ZIP's members, known by their places in it. Their paths are only ever text."""

import stat
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from inbound.content import Rules, formats, is_pgp, media
from inbound.content.blob import Blob
from inbound.content.derived import Bench, Refused, Spool
from inbound.errors import StateError
from inbound.reasons import Reason
from inbound.text import plural

_PIECE = 64 * 1024
_HEADER = 30  # the least that comes before a member's data
_SAMPLE = 8  # members on which a password is tried


class Allowance(NamedTuple):
    """What an archive may hold, with all that is inside its members."""

    members: int
    size: int
    nesting: int

    @classmethod
    def of(cls, rules: Rules) -> Allowance:
        return cls(rules.max_members, rules.max_unpacked, rules.max_nesting)


class Member(NamedTuple):
    place: int
    name: str
    size: int


class Archive:
    def __init__(self, blob: Blob, allowance: Allowance, rules: Rules, bench: Bench) -> None:
        self._allowance, self._bench = allowance, bench
        self._whose = "the limit" if allowance == Allowance.of(rules) else "its share of the limit"
        self._password = rules.password.encode() if rules.password else None
        if allowance.nesting < 1:
            raise Refused(Reason.ZIP_LIMIT, f"ZIPs are nested more than {rules.max_nesting} deep")
        end = blob.rfind(b"PK\x05\x06")
        self._limit(_declared_count(blob, end), allowance.members, "member")
        if fate := formats.check(blob, ".zip").fate:
            raise Refused(fate.reason or Reason.DAMAGED, fate.detail)
        bench.beat()
        length = end + 22 + int.from_bytes(blob.read(end + 20, 2), "little")
        import pyzipper  # type: ignore[import-untyped]

        try:
            self._zip = pyzipper.AESZipFile(blob.part(0, length))
        except MemoryError:
            raise
        except Exception:
            raise Refused(Reason.DAMAGED, "its list of contents cannot be read") from None
        self._entries: list[Any] = self._zip.infolist()
        bench.beat()
        self._limit(len(self._entries), allowance.members, "member")
        self.members = [
            Member(place, name, entry.file_size)
            for place, entry in enumerate(self._entries)
            if not (name := _name(entry)).endswith("/")
        ]
        self._size = sum(member.size for member in self.members)
        self._limit(self._size, allowance.size, "byte")
        spans = sorted((each.header_offset, each.compress_size) for each in self._entries)
        if any(start + _HEADER + size > after for (start, size), (after, _) in pairwise(spans)):
            raise Refused(Reason.DAMAGED, "its members overlap")
        if not self.members:
            raise Refused(Reason.EMPTY_FILE, "the ZIP has no files in it")
        self._inner = {
            member.place: member.size + 1
            for member in self.members
            if is_pgp(member.name) or media.extension(member.name) == "zip"
        }
        self._inner_size = sum(self._inner.values())

    def allowance(self, place: int) -> Allowance:
        """Members that can grow share what is left: half equally, and half by their sizes.

        So the limits hold for the whole tree, though each member is opened on its own.
        """
        share = 0.0
        if place in self._inner:
            share = (1 / len(self._inner) + self._inner[place] / self._inner_size) / 2
        members, size, nesting = self._allowance
        return Allowance(
            int((members - len(self._entries)) * share),
            int((size - self._size) * share) + self._entries[place].file_size,
            nesting - 1,
        )

    def check_password(self) -> None:
        """A wrong password passes ZipCrypto's own check once in 256, so members are read whole."""
        locked = [each for each in self._entries if each.flag_bits & 1 and each.file_size]
        if locked and not self._password:
            raise Refused(Reason.NEEDS_PASSWORD, "the ZIP has a password")
        doubted = False
        for entry in sorted(locked, key=lambda each: each.compress_size)[:_SAMPLE]:
            try:
                self._read(entry, lambda _: self._bench.beat())
            except Refused as refused:
                doubted |= refused.fate.reason is Reason.NEEDS_PASSWORD or (
                    refused.fate.reason is Reason.DAMAGED and entry.wz_aes_version is None
                )
            else:
                return
        if doubted:
            raise Refused(Reason.NEEDS_PASSWORD, "`content.password` does not open the ZIP")

    def extract(self, place: int) -> Spool:
        entry = self._entries[place]
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise Refused(Reason.WRONG_CONTENT, "it is a symbolic link, not a file")
        spool = Spool(self._bench)
        self._read(entry, spool.write)
        if spool.size != entry.file_size:
            raise Refused(Reason.DAMAGED, "it is not of the size that the ZIP gives for it")
        return spool

    def _read(self, entry: Any, take: Callable[[bytes], None]) -> None:
        """The library stops at the declared size, and its messages quote the file."""
        try:
            with self._zip.open(entry, pwd=self._password) as member:
                while data := member.read(_PIECE):
                    take(data)
        except MemoryError, StateError:
            raise
        except NotImplementedError:
            method = "Deflate64" if entry.compress_type == 9 else f"method {entry.compress_type}"
            detail = (
                f"it is packed in a way that is not supported ({method}): ask the sender "
                "for a ZIP made with ordinary Deflate, or for the file unzipped"
            )
            raise Refused(Reason.WRONG_CONTENT, detail) from None
        except RuntimeError:
            raise Refused(Reason.NEEDS_PASSWORD, "`content.password` does not open it") from None
        except Exception:
            raise Refused(Reason.DAMAGED, "it does not unpack to match its checksum") from None

    def _limit(self, count: int, limit: int, unit: str) -> None:
        if count > limit:
            detail = f"the ZIP holds {plural(count, unit)}, and {self._whose} is {limit:,}"
            raise Refused(Reason.ZIP_LIMIT, detail)


def _name(entry: Any) -> str:
    """Linux's `zip` writes UTF-8 without saying so, and pyzipper has no `metadata_encoding`."""
    name: str = entry.filename.replace("\\", "/")
    if not entry.is_utf_filename:
        with suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


def _declared_count(blob: Blob, end: int) -> int:
    """From the end record, so that a vast list of contents is refused before it is read."""
    if end < 0 or end + 22 + int.from_bytes(blob.read(end + 20, 2), "little") != blob.size:
        return 0  # perhaps no end record, but chance bytes
    if blob.read(end - 76, 4) == b"PK\x06\x06":
        return int.from_bytes(blob.read(end - 44, 8), "little")
    return int.from_bytes(blob.read(end + 10, 2), "little")
