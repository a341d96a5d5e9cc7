"""How a file of ours is put in a folder: whole, never over another, and not to be picked up."""

import errno
import filecmp
import hashlib
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from inbound.disk import move_new, sync
from inbound.model import Content
from inbound.settings.source import SourceSettings
from inbound.sources.walk import Item, Tree, split_at_glob


def names_for(name: str, content: Content) -> tuple[str, str]:
    """A temporary name, and the name to use if the wanted one is taken.

    Both follow from the content, so a second try finds what a crash left."""
    digest = hashlib.sha256(name.encode())
    for chunk in content.chunks():
        digest.update(chunk)
    path, mark = PurePosixPath(name), digest.hexdigest()[:16]
    return f".inbound-{mark}.part", f"{path.stem}.{mark}{path.suffix}"


def put_on_disk(folder: Path, name: str, content: Content, mode: int) -> str:
    temporary, spare = names_for(name, content)
    partial = folder / temporary
    try:
        partial.unlink(missing_ok=True)
        with open(os.open(partial, os.O_CREAT | os.O_WRONLY | os.O_EXCL, mode), "wb") as file:
            file.writelines(content.chunks())
            file.flush()
            os.fsync(file.fileno())
        for free in (name, spare):
            try:
                move_new(partial, folder / free)
            except FileExistsError:
                if not filecmp.cmp(partial, folder / free, shallow=False):
                    continue
            sync(folder)
            return free
    finally:
        partial.unlink(missing_ok=True)
    raise names_taken()


def names_taken() -> OSError:
    return FileExistsError(errno.EEXIST, "other files have both of its names")


def is_listed(source: SourceSettings, folder: bytes, starts: Sequence[bytes] = ()) -> bool:
    """Whether the source takes files from there. `starts` are its folders' real paths, if known."""
    for number, pattern in enumerate(source.folders):
        start, globs = split_at_glob(pattern)
        top, place = (_path(each) for each in (starts[number] if starts else start, folder))
        if top.is_absolute() != place.is_absolute() or not place.is_relative_to(top):
            continue
        below = place.relative_to(top).parts
        if ".." in below:
            continue
        if "**" in globs:
            globs, deeper = globs[: globs.index("**")], True
        else:
            deeper = source.recursive
        fits = len(below) >= len(globs) if deeper else len(below) == len(globs)
        if fits and all(map(fnmatchcase, below, globs, strict=False)):
            return True
    return False


def _path(path: bytes) -> PurePosixPath:
    return PurePosixPath(os.path.normpath(os.fsdecode(path)))


def refuse_listed(tree: Tree, source: SourceSettings, folder: str) -> None:
    """The config's check goes by spelling. This one sees through links and relative paths."""
    paths = [os.fsencode(folder), *(split_at_glob(pattern)[0] for pattern in source.folders)]
    place, *starts = (
        found.name if isinstance(found, Item) else path
        for path, found in zip(paths, tree.resolve(paths), strict=True)
    )
    if is_listed(source, place, starts):
        raise OSError(errno.EINVAL, "the feed takes its files from that folder")
