"""Our copy of each file's bytes, as received, named by SHA-256."""

import hashlib
import itertools
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from inbound.disk import make_folder, sync
from inbound.errors import StateError, state_error
from inbound.ledger.locks import Held, Locks

_SYNCS_AT_ONCE = 8
_FLUSH_EVERY = 32 * 1024**2


class Incoming:
    """A file that is still being written."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = self._flushing = 0
        self._hash = hashlib.sha256()
        self._descriptor = -1  # opened late, so that files in a queue hold none

    def write(self, data: bytes | memoryview) -> None:
        if self._descriptor < 0:
            self._descriptor = os.open(self.path, os.O_CREAT | os.O_WRONLY | os.O_EXCL, 0o600)
        self._hash.update(data)
        self.size += len(data)
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]
        if sys.platform == "linux" and self.size - self._flushing > _FLUSH_EVERY:
            # This starts the disk on a large file now, so that its sync has little left to do.
            os.posix_fadvise(self._descriptor, self._flushing, 0, os.POSIX_FADV_DONTNEED)
            self._flushing = self.size

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def sync(self) -> None:
        if self._descriptor < 0:
            self.write(b"")
        os.fsync(self._descriptor)

    def discard(self) -> None:
        self.close()
        Path(self.path).unlink(missing_ok=True)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)


@dataclass(frozen=True, slots=True)
class Blob:
    path: str

    def __fspath__(self) -> str:
        return self.path

    def chunks(self) -> Iterator[bytes]:
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                while chunk := os.read(descriptor, 1 << 20):
                    yield chunk
            finally:
                os.close(descriptor)
        except OSError as error:
            raise StateError(
                f"Cannot read {self.path}: {error.strerror}. Restore the store from a backup"
            ) from None


class Store:
    def __init__(self, state_dir: Path, locks: Locks) -> None:
        self.folder = state_dir / "store"
        self._locks = locks
        # A frozen host that wakes must not find another's file under a name of its own.
        self._own = os.urandom(8).hex()
        self._numbers = itertools.count()

    def blob(self, sha256: str) -> Blob:
        return Blob(self._place(sha256))

    def prepare(self, feed: str) -> None:
        """Called under the feed's lock, so whatever is half-written belongs to an earlier run."""
        incoming = self.folder / "incoming" / feed
        try:
            if incoming.is_dir() and any(incoming.iterdir()):
                shutil.rmtree(incoming, ignore_errors=True)  # NFS keeps what is open
            for folder in (incoming, *(self.folder / digit for digit in "0123456789abcdef")):
                make_folder(folder, 0o700)
        except OSError as error:
            raise state_error(self.folder, error) from None

    def begin(self, feed: str) -> Incoming:
        return Incoming(f"{self.folder}/incoming/{feed}/{self._own}-{next(self._numbers)}")

    def keep(self, files: Sequence[Incoming]) -> None:
        """Put a group of files in place, and on disk."""
        # Syncs that wait together share a commit of the file system's journal.
        shares = [files[n::_SYNCS_AT_ONCE] for n in range(min(len(files), _SYNCS_AT_ONCE))]
        with ThreadPoolExecutor(_SYNCS_AT_ONCE, "sync") as pool:
            list(pool.map(self._put_in_place, shares))
        for digit in {file.sha256[0] for file in files}:
            sync(f"{self.folder}/{digit}")

    def _put_in_place(self, files: Sequence[Incoming]) -> None:
        for file in files:
            file.sync()
            file.close()
        for file in files:
            os.replace(file.path, self._place(file.sha256))

    def guard(self, *, removing: bool = False) -> AbstractContextManager[Held | None]:
        """Held from storing a blob until the ledger refers to it, so that `prune` cannot come
        between the two."""
        return self._locks.hold("store", shared=not removing)

    def names(self) -> Iterator[str]:
        for folder in self.folder.glob("?"):
            yield from os.listdir(folder)

    def _place(self, sha256: str) -> str:
        return f"{self.folder}/{sha256[0]}/{sha256}"
