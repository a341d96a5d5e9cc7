"""The steps of tidying, on this machine's file systems."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from inbound import disk
from inbound.sources import Removal, Tidied
from inbound.sources.tidying import Do, Step, Tidying
from inbound.sources.walk import Item, kind_of


def tidy(removals: Iterable[Removal]) -> Iterator[tuple[Removal, Tidied | str]]:
    tidying = Tidying(moves_overwrite=False)
    for removal in removals:
        steps = tidying.steps(removal)
        reply: object = None
        while True:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                yield removal, end.value
                break
            try:
                reply = take(step)
            except OSError as error:
                reply = error


def take(step: Step) -> Item | bool | None:
    do, path, other = step
    match do:
        case Do.STAT:
            facts = os.stat(path)
            return Item(path, kind_of(facts.st_mode), facts.st_size, facts.st_mtime_ns)
        case Do.COMPARE:
            return not other or _sha256(path) == other.decode()
        case Do.CLAIM:
            os.rename(path, other)
        case Do.MOVE:
            _move(path, other)
        case Do.DELETE:
            os.unlink(path)
        case Do.MAKE_FOLDER:
            os.mkdir(path)
            disk.sync(os.path.dirname(path) or b".")
    return None


def _open(path: bytes) -> BinaryIO:
    """A FIFO may have taken the file's place."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def _sha256(path: bytes) -> str | None:
    if not stat.S_ISREG(os.stat(path).st_mode):
        return None
    digest = hashlib.sha256()
    with _open(path) as file:
        while data := file.read(1024**2):
            digest.update(data)
    return digest.hexdigest()


def _move(old: bytes, new: bytes) -> None:
    if os.path.islink(old) and os.path.dirname(old) != os.path.dirname(new):
        return _copy_over(old, new)  # from there, the link would lead nowhere
    try:
        disk.move_new(old, new)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return _copy_over(old, new)
        if not _two_names(old, new):
            raise
        _drop_original(old, new)  # half a move, whether ours or that of a run that was killed
    return None


def _two_names(old: bytes, new: bytes) -> bool:
    with suppress(OSError):
        first, second = os.lstat(old), os.lstat(new)
        distinct = first.st_nlink > 1 and os.path.realpath(old) != os.path.realpath(new)
        return distinct and os.path.samestat(first, second)
    return False


def _copy_over(old: bytes, new: bytes) -> None:
    if os.path.lexists(new):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    folder = os.path.dirname(new)
    part = os.path.join(folder, b".inbound-%b.part" % hashlib.sha256(old).hexdigest().encode())
    try:
        with suppress(FileNotFoundError):
            os.unlink(part)
        facts = os.stat(old)
        mode = stat.S_IMODE(facts.st_mode) & 0o777
        with (
            _open(old) as original,
            open(part, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as copy,
        ):
            shutil.copyfileobj(original, copy)
            copy.flush()
            with suppress(PermissionError):  # some shares keep the times to themselves
                os.utime(copy.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))
            os.fsync(copy.fileno())
        disk.move_new(part, new)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(part)
    disk.sync(folder)
    _drop_original(old, new)


def _drop_original(old: bytes, new: bytes) -> None:
    try:
        os.unlink(old)
    except FileNotFoundError:
        pass
    except OSError:
        os.unlink(new)  # or each run would add a copy to the archive
        raise
