"""Bytes that were decrypted, unzipped or cut out. They never have a path, so they never linger."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Buffer, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from inbound.content.progress import Heartbeat
from inbound.errors import state_error
from inbound.model import Fate
from inbound.reasons import Reason

PIECE = 1024 * 1024
IN_MEMORY = 128 * 1024  # larger ones cost a descriptor in place of memory


class Refused(Exception):
    """The bytes cannot be had, and the file is to blame. It never leaves the worker process."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.fate = Fate(reason, detail)


class Derived:
    """In memory, or in a nameless file whose descriptor is closed when this is dropped."""

    def __init__(self, held: bytes | int) -> None:
        self.held = held
        if isinstance(held, int):
            weakref.finalize(self, os.close, held)
        self.size = os.fstat(held).st_size if isinstance(held, int) else len(held)

    def read(self, offset: int, length: int) -> bytes:
        if isinstance(self.held, int):
            return os.pread(self.held, length, offset)
        return self.held[offset : offset + length]

    def chunks(self) -> Iterator[bytes]:
        for offset in range(0, self.size, PIECE):
            yield self.read(offset, PIECE)


@dataclass(frozen=True, slots=True)
class Bench:
    """Where a worker process puts large derived bytes, and how it reports progress."""

    scratch: Path = field(default_factory=lambda: Path(tempfile.gettempdir()))
    beat: Heartbeat = field(default_factory=Heartbeat)


class Spool:
    """Takes a stream of bytes, and hashes it on the way. A full disk is a StateError."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._buffer = bytearray()
        self._descriptor: int | None = None
        self._hash = hashlib.sha256()
        self.size = 0

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def write(self, data: Buffer) -> None:
        self._hash.update(data)
        self._buffer += data
        self.size += memoryview(data).nbytes
        if len(self._buffer) > IN_MEMORY:
            self._spill()
        self._bench.beat()

    def finish(self) -> Derived:
        if self._descriptor is None:
            return Derived(bytes(self._buffer))
        self._spill()
        self._close.detach()
        return Derived(self._descriptor)

    def _spill(self) -> None:
        try:
            if self._descriptor is None:
                with tempfile.TemporaryFile(dir=self._bench.scratch, buffering=0) as file:
                    self._descriptor = os.dup(file.fileno())
                self._close = weakref.finalize(self, os.close, self._descriptor)
            while self._buffer:
                del self._buffer[: os.write(self._descriptor, self._buffer)]
        except OSError as error:
            raise state_error(self._bench.scratch, error) from None
