"""A stored or derived file, read a piece at a time however large it is."""

import io
import os
from collections.abc import Buffer
from pathlib import Path
from typing import BinaryIO, Self

from inbound.content.derived import Derived

_PIECE = 64 * 1024
_SMALL = 1024 * 1024  # up to here a copy in memory parses faster than a file


class Blob:
    """Leaving the `with` block raises any failed read again, as parsers swallow exceptions."""

    def __init__(self, source: Path | Derived) -> None:
        self._bytes = Derived(os.open(source, os.O_RDONLY)) if isinstance(source, Path) else source
        self.failure: OSError | None = None
        self.size = self._bytes.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure

    def close(self) -> None:
        del self._bytes  # which frees them, unless they were handed on

    def read(self, offset: int, length: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        try:
            return self._bytes.read(offset, length)
        except OSError as error:
            self.failure = error
            raise

    def rfind(self, needle: bytes) -> int:
        """Where `needle` last starts, or -1."""
        for end in range(self.size, 0, -_PIECE):
            start = max(end - _PIECE, 0)
            if (found := self.read(start, end - start + len(needle)).rfind(needle)) >= 0:
                return start + found
        return -1

    def part(self, start: int, end: int) -> BinaryIO:
        """These bytes as a file of their own."""
        if end - start <= _SMALL:
            return io.BytesIO(self.read(start, end - start))
        return io.BufferedReader(_Part(self, start, end - start))


class _Part(io.RawIOBase):
    def __init__(self, blob: Blob, start: int, size: int) -> None:
        self._blob, self._start, self._size = blob, start, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        length = max(min(len(view), self._size - self._position), 0)
        data = self._blob.read(self._start + self._position, length)
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
