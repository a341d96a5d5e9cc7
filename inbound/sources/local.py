"""A drop folder on this machine, or mounted on it."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import batched
from pathlib import Path

from inbound.disk import make_folder
from inbound.model import Content, Entry
from inbound.settings.source import LocalSettings
from inbound.sources import Download, Intake, Removal, Tidied
from inbound.sources.local_tidy import tidy
from inbound.sources.putting import put_on_disk, refuse_listed
from inbound.sources.walk import Item, inside, kind_of, walk

_READ_SIZE = 1024**2
_MAX_UNSYNCED = 512


class _Changed(Exception):
    """The file is no longer the one that was listed."""


class _Unreadable(Exception):
    pass


class LocalSource:
    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings

    def list(self) -> Iterator[Entry]:
        return walk(_Disk(), self._settings)

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        unsynced: deque[Future[None]] = deque()
        for entry in entries:
            if intake.stopping:
                break
            download = intake.begin(entry)
            try:
                _copy(entry, download, intake)
            except _Changed:
                download.postpone()
            except _Unreadable as why:
                download.unreadable(str(why))
            except BaseException:
                download.postpone()
                raise
            else:
                unsynced.append(download.keep())
            while unsynced and (unsynced[0].done() or len(unsynced) > _MAX_UNSYNCED):
                unsynced.popleft().result()
        for kept in unsynced:
            kept.result()

    def tidy(self, removals: Iterable[Removal]) -> Iterator[tuple[Removal, Tidied | str]]:
        return tidy(removals)

    def put(self, folder: str, name: str, content: Content) -> str:
        make_folder(Path(folder), 0o777)  # the sender must be able to read it: the umask decides
        refuse_listed(_Disk(), self._settings, folder)
        return put_on_disk(Path(folder), name, content, 0o666)

    def close(self) -> None:
        """Nothing stays open between calls."""


def _copy(entry: Entry, download: Download, intake: Intake) -> None:
    for data in _read(entry):
        if intake.stopping:
            raise _Changed
        download.write(data)


def _read(entry: Entry) -> Iterator[bytes]:
    """A generator, so that an OSError from the store is not blamed on the file."""
    try:
        descriptor = _open(entry)
        try:
            _unchanged(descriptor, entry)
            size = 0
            while data := os.read(descriptor, min(_READ_SIZE, entry.size - size + 1)):
                size += len(data)
                if size > entry.size:
                    break
                yield data
            _unchanged(descriptor, entry)
        finally:
            os.close(descriptor)
    except FileNotFoundError, NotADirectoryError:
        raise _Changed from None
    except OSError as error:
        raise _Unreadable(error.strerror) from None
    if size != entry.size:
        raise _Unreadable(f"its length is not the {entry.size:,} bytes that were listed")


def _open(entry: Entry) -> int:
    # A FIFO or a link may have taken the file's place since the listing.
    flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | os.O_NOFOLLOW
    try:
        return os.open(entry.path, flags)
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
    target = os.path.realpath(entry.path)
    if not inside(target, os.path.realpath(entry.path[: entry.root])):
        raise _Changed
    return os.open(target, flags)


def _unchanged(descriptor: int, entry: Entry) -> None:
    now = os.fstat(descriptor)
    if not stat.S_ISREG(now.st_mode) or (now.st_size, now.st_mtime_ns) != (entry.size, entry.mtime):
        raise _Changed


class _Disk:
    def scan(self, folders: Iterable[bytes]) -> Iterator[tuple[bytes, list[Item] | OSError]]:
        for folder in folders:
            try:
                for batch in batched(_items(folder), 1000, strict=False):
                    yield folder, list(batch)
            except OSError as error:
                yield folder, error

    def resolve(self, paths: list[bytes]) -> list[Item | OSError]:
        return [_target(path) for path in paths]


def _items(folder: bytes) -> Iterator[Item]:
    with os.scandir(folder) as listing:
        for found in listing:
            with suppress(FileNotFoundError):
                yield _item(found.name, found.stat(follow_symlinks=False))


def _target(path: bytes) -> Item | OSError:
    try:
        return _item(os.path.realpath(path), os.stat(path))
    except OSError as error:
        return error


def _item(name: bytes, facts: os.stat_result) -> Item:
    return Item(name, kind_of(facts.st_mode), facts.st_size, facts.st_mtime_ns)
