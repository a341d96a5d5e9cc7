"""From `folders` and `recursive` to files, for any source.

The walk goes a level at a time, so that a remote source can ask about many folders at once.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from fnmatch import fnmatchcase
from posixpath import join
from typing import NamedTuple, Protocol

from inbound.errors import SourceError
from inbound.model import Entry
from inbound.settings.source import SourceSettings
from inbound.text import printable

MAX_DEPTH = 64

_ESCAPED = re.compile(r"\[([*?[])\]")  # what glob.escape writes


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    SPECIAL = auto()  # a FIFO, socket or device
    UNKNOWN = auto()


_KINDS = {
    stat.S_IFREG: Kind.FILE,
    stat.S_IFDIR: Kind.FOLDER,
    stat.S_IFLNK: Kind.LINK,
    0: Kind.UNKNOWN,
}


def kind_of(mode: int) -> Kind:
    return _KINDS.get(mode & 0o170000, Kind.SPECIAL)


class Item(NamedTuple):
    name: bytes
    kind: Kind
    size: int
    mtime: int  # nanoseconds


class Tree(Protocol):
    """A file system. What it refuses is a value."""

    def scan(self, folders: Iterable[bytes]) -> Iterator[tuple[bytes, list[Item] | OSError]]:
        """Each folder's items, in any number of batches. Links are not followed."""

    def resolve(self, paths: list[bytes]) -> list[Item | OSError]:
        """Where each path leads, with the real path as the item's name."""


class _Folder(NamedTuple):
    path: bytes  # as configured, which is how the user knows it
    real: bytes
    top: bytes  # the real path of the configured folder, up to its first glob
    root: int
    archive: bytes | None  # its real path
    depth: int = 0

    def child(self, name: bytes, real: bytes | None = None) -> _Folder:
        if self.depth >= MAX_DEPTH:
            raise SourceError(
                f"Folders under {printable(self.path[: self.root])} are nested more than "
                f"{MAX_DEPTH} deep. Look for a loop there, or name the folders in `folders`."
            )
        real = real or join(self.real, name)
        return _Folder(
            join(self.path, name), real, self.top, self.root, self.archive, self.depth + 1
        )

    def archived(self, real: bytes) -> bool:
        return self.archive is not None and inside(join(real, b""), self.archive)


type _Search = tuple[_Folder, tuple[str, ...]]  # a folder, and the parts of a glob still to match


def inside(path: bytes, folder: bytes) -> bool:
    return path.startswith(join(folder, b""))


def walk(tree: Tree, settings: SourceSettings) -> Iterator[Entry]:
    chosen: dict[bytes, _Folder] = {}
    for search in _starts(tree, settings):
        # Of two ways to one folder, the same one must win in every run: a path is an identity.
        for folder in sorted(_matches(tree, search), key=lambda f: (_linked(f), f.path)):
            chosen.setdefault(folder.real, folder)
    level = list(chosen.values())
    while level:
        below = []
        for folder, item, real in _contents(tree, level):
            if item.kind is Kind.FILE:
                yield Entry(join(folder.path, item.name), item.size, item.mtime, folder.root)
            elif item.kind is Kind.FOLDER and settings.recursive:
                # A link leads to a folder that the walk reaches by its own name.
                child = folder.child(item.name)
                if real in (None, child.real) and child.real not in chosen:
                    below.append(child)
        level = below


def _linked(folder: _Folder) -> bool:
    return folder.real != join(folder.top, folder.path[folder.root :])


def _literal(part: str) -> bytes | None:
    if re.search(r"[*?]|\[.+\]", _ESCAPED.sub("_", part)):
        return None
    return os.fsencode(_ESCAPED.sub(r"\1", part))


def split_at_glob(pattern: str) -> tuple[bytes, tuple[str, ...]]:
    """The folder before the first glob, and the parts from there on."""
    path = b"/" if pattern.startswith("/") else b""
    parts = tuple(part for part in pattern.split("/") if part not in ("", "."))
    while parts and (name := _literal(parts[0])):
        path, parts = join(path, name), parts[1:]
    return path or b".", parts


def _starts(tree: Tree, settings: SourceSettings) -> Iterator[_Search]:
    splits = [split_at_glob(pattern) for pattern in settings.folders]
    archive = os.fsencode(settings.archive_to) if settings.archive_to else None
    targets = tree.resolve([path for path, _ in splits] + ([archive] if archive else []))
    if archive and isinstance(found := targets.pop(), Item):
        archive = found.name
    for (path, parts), target in zip(splits, targets, strict=True):
        if isinstance(target, FileNotFoundError):
            raise _unlistable(path, target)
        if isinstance(target, Item) and target.kind is not Kind.FOLDER:
            raise SourceError(
                f"{printable(path)} is not a folder. Name its folder in `folders`, "
                "and choose files with `include`."
            )
        real = target.name if isinstance(target, Item) else path  # some servers only list
        if not path.startswith(b"/") or b".." in path.split(b"/"):
            path = real
        folder = _Folder(path, real, real, len(join(path, b"")), archive)
        if folder.archived(real):
            raise SourceError(
                f"The source folder {printable(path)} is `archive_to`, or lies within it. "
                "Give the archive a folder of its own."
            )
        yield folder, parts


def _matches(tree: Tree, start: _Search) -> Iterator[_Folder]:
    searches = {start}
    while searches:
        following: set[_Search] = set()
        named: list[tuple[_Folder, bytes, tuple[str, ...]]] = []
        globbed: dict[_Folder, list[tuple[str, ...]]] = defaultdict(list)
        for folder, parts in searches:
            if not parts:
                yield folder
            elif name := _literal(parts[0]):
                named.append((folder, name, parts[1:]))
            else:
                globbed[folder].append(parts)
                if parts[0] == "**":
                    following.add((folder, parts[1:]))

        targets = tree.resolve([join(folder.path, name) for folder, name, _ in named])
        for (folder, name, rest), target in zip(named, targets, strict=True):
            if isinstance(target, PermissionError):
                _excuse(folder, target)
            elif isinstance(target, Item) and target.kind is Kind.FOLDER and _stays(folder, target):
                following.add((folder.child(name, target.name), rest))

        for folder, item, real in _contents(tree, list(globbed)):
            for parts in globbed[folder] if item.kind is Kind.FOLDER else ():
                if not _fits(os.fsdecode(item.name), parts[0]):
                    continue
                if parts[0] != "**":
                    following.add((folder.child(item.name, real), parts[1:]))
                elif real in (None, join(folder.real, item.name)):
                    following.add((folder.child(item.name), parts))
        searches = following


def _fits(name: str, part: str) -> bool:
    """As in a shell, a hidden folder matches only a glob that starts with a dot."""
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))


def _stays(folder: _Folder, target: Item) -> bool:
    """Whether a link in this folder neither leaves the configured folder nor loops."""
    if folder.archived(target.name):
        return False
    return inside(target.name, folder.top) and not inside(join(folder.real, b""), target.name)


def _contents(tree: Tree, level: list[_Folder]) -> Iterator[tuple[_Folder, Item, bytes | None]]:
    """Each folder's items. A link stands for its target, and comes with the target's real path."""
    folders = {folder.path: folder for folder in level}
    unsure = []
    for path, items in tree.scan(folders):
        folder = folders[path]
        if isinstance(items, OSError):
            _excuse(folder, items)
            continue
        for item in items:
            if item.kind is Kind.LINK or item.kind is Kind.UNKNOWN:
                unsure.append((folder, item))
            elif item.kind is not Kind.FOLDER or not folder.archived(join(folder.real, item.name)):
                yield folder, item, None
    targets = tree.resolve([join(folder.path, item.name) for folder, item in unsure])
    for (folder, item), target in zip(unsure, targets, strict=True):
        if isinstance(target, Item):
            if _stays(folder, target):
                yield folder, target._replace(name=item.name), target.name
        elif item.kind is Kind.UNKNOWN and not isinstance(target, FileNotFoundError):
            yield folder, item._replace(kind=Kind.FILE), None  # fetching it will tell


def _excuse(folder: _Folder, error: OSError) -> None:
    """Raise, unless no document can be hiding in this folder."""
    vanished = isinstance(error, FileNotFoundError)
    if not (folder.depth and (vanished or folder.path.endswith(b"/lost+found"))):
        raise _unlistable(folder.path, error)


def _unlistable(path: bytes, error: OSError) -> SourceError:
    if isinstance(error, FileNotFoundError):
        return SourceError(
            f"The source folder {printable(path)} does not exist. "
            "Check `folders`, and that the folder is mounted."
        )
    return SourceError(
        f"The source folder {printable(path)} cannot be listed: {error.strerror}. "
        "Give this user access to it, or leave it out of `folders`."
    )
