"""How a delivered file leaves any source, and a correction never does.

The file is claimed by a rename, so that what is compared is what is removed. The claim's name
follows from the removal alone, so whatever a crash leaves behind is found again. The rules are
generators of steps, which lets a remote source have many files under way at once.
"""

import errno
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from enum import Enum, auto
from itertools import count, islice
from posixpath import dirname, join, split, splitext
from typing import Any, NamedTuple

from inbound.sources import Removal, Tidied
from inbound.sources.walk import Item, Kind
from inbound.text import printable

_MAX_NAME = 255
_MAX_NAMES_TRIED = 10_000


class Do(Enum):
    STAT = auto()
    COMPARE = auto()  # whether the SHA-256 is `other`, as far as the source can tell
    CLAIM = auto()
    MOVE = auto()
    DELETE = auto()
    MAKE_FOLDER = auto()


class Step(NamedTuple):
    do: Do
    path: bytes
    other: bytes = b""


type Steps[T] = Generator[Step, Any, T]  # each step is sent its result, or an OSError


def claim_of(removal: Removal) -> bytes:
    folder, name = split(removal.entry.path)
    key = b"%d %d %b" % (removal.entry.size, removal.entry.mtime, name)
    return join(folder, b".inbound-" + hashlib.sha256(key).hexdigest()[:32].encode())


class Tidying:
    def __init__(self, *, moves_overwrite: bool) -> None:
        self._moves_overwrite = moves_overwrite
        self._folders: dict[bytes, OSError | None] = {}
        # Files under way at once must not choose one name, even where its case is ignored.
        self._chosen: set[bytes] = set()
        self._tries: dict[bytes, Iterator[int]] = defaultdict(count)

    def steps(self, removal: Removal) -> Steps[Tidied | str]:
        path, claim = removal.entry.path, claim_of(removal)
        # A refused claim calls for a second look: a broken connection may have made it after all.
        for _ in range(2):
            now = yield Step(Do.STAT, path)
            claimed = yield Step(Do.STAT, claim)
            if isinstance(claimed, Item):
                return (yield from self._settle(removal, claim))
            if not _is_listed(now, removal):
                unclaimed = isinstance(claimed, FileNotFoundError)
                return _why_not(now if unclaimed else claimed)
            if problem := (yield from self._prepare(removal)):
                return problem
            if not isinstance(claimed, FileNotFoundError):
                break
            refusal = yield Step(Do.CLAIM, path, claim)
            if not refusal:
                return (yield from self._settle(removal, claim))
        return (yield from self._remove(removal, path))

    def _settle(self, removal: Removal, claim: bytes) -> Steps[Tidied | str]:
        result = yield from self._remove(removal, claim)
        if isinstance(result, str) or result is Tidied.CHANGED:
            refusal = yield from self._move(claim, removal.entry.path, _replaced)
            if refusal:
                return (
                    f"it was renamed to {printable(claim)}, and could not be put back: "
                    f"{refusal.strerror}"
                )
        return result

    def _remove(self, removal: Removal, path: bytes) -> Steps[Tidied | str]:
        if problem := (yield from self._prepare(removal)):
            return problem
        same = yield Step(Do.COMPARE, path, (removal.sha256 or "").encode())
        if same is not True:
            return _why_not(same)
        now = yield Step(Do.STAT, path)
        if not _is_listed(now, removal):
            return _why_not(now)
        if removal.archive is None:
            refusal, verb = (yield Step(Do.DELETE, path)), "deleted"
        else:
            refusal = yield from self._move(path, removal.archive, _numbered)
            verb = f"moved to {printable(dirname(removal.archive))}"
        return f"it could not be {verb}: {refusal.strerror}" if refusal else Tidied.REMOVED

    def _prepare(self, removal: Removal) -> Steps[str | None]:
        folder = dirname(removal.archive or b"")
        if refusal := (yield from self._make_folder(folder)):
            return f"the folder {printable(folder)} could not be made: {refusal.strerror}"
        return None

    def _make_folder(self, folder: bytes) -> Steps[OSError | None]:
        if folder == dirname(folder):
            return None
        if folder not in self._folders:
            refusal = None
            if not isinstance((yield Step(Do.STAT, folder)), Item):
                yield from self._make_folder(dirname(folder))
                if folder not in self._folders:
                    refusal = yield Step(Do.MAKE_FOLDER, folder)
                if refusal and isinstance((yield Step(Do.STAT, folder)), Item):
                    refusal = None
                elif refusal:
                    refusal = self._folders.get(dirname(folder)) or refusal
            self._folders.setdefault(folder, refusal)
        return self._folders[folder]

    def _move(self, old: bytes, new: bytes, mark: Callable[[int], bytes]) -> Steps[OSError | None]:
        for attempt in islice(self._tries[new], _MAX_NAMES_TRIED):
            free = _marked(new, mark(attempt) if attempt else b"")
            if self._moves_overwrite:
                if free.lower() in self._chosen:
                    continue
                self._chosen.add(free.lower())
                there = yield Step(Do.STAT, free)
                if isinstance(there, Item):
                    continue
                if not isinstance(there, FileNotFoundError):
                    return _error(there)
            refusal = yield Step(Do.MOVE, old, free)
            if not refusal:
                return None
            # SFTP has no status for a name that is taken.
            taken = isinstance(refusal, FileExistsError)
            if not (taken or isinstance((yield Step(Do.STAT, free)), Item)):
                return _error(refusal)
        return OSError(errno.EEXIST, "no free name was found")


def _error(reply: object) -> OSError:
    assert isinstance(reply, OSError)
    return reply


def _is_listed(now: Item | OSError, removal: Removal) -> bool:
    return (
        isinstance(now, Item)
        and now.kind in (Kind.FILE, Kind.UNKNOWN)
        and (now.size, now.mtime) == (removal.entry.size, removal.entry.mtime)
    )


def _why_not(seen: object) -> Tidied | str:
    if isinstance(seen, FileNotFoundError):
        return Tidied.GONE
    if isinstance(seen, OSError):
        return f"it could not be compared with the file that was fetched: {seen.strerror}"
    return Tidied.CHANGED


def _numbered(attempt: int) -> bytes:
    return b" (%d)" % (attempt + 1)


def _replaced(attempt: int) -> bytes:
    """With no digits, as this name will be searched for a worker's ID."""
    letters = (b"%d" % attempt).translate(bytes.maketrans(b"0123456789", b"jabcdefghi"))
    return b" (replaced)" if attempt == 1 else b" (replaced %b)" % letters


def _marked(path: bytes, mark: bytes) -> bytes:
    folder, name = split(path)
    stem, extension = splitext(name)
    if len(extension) > 16:
        stem, extension = name, b""
    room = _MAX_NAME - len(mark + extension)
    if len(stem) > room:  # a whole word goes, as half an ID may be someone else's
        stem = re.sub(rb"[0-9A-Za-z\x80-\xff]+\Z", b"", stem[:room])
    return join(folder, stem + mark + extension)
