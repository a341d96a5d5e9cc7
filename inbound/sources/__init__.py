"""Where files come from."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from enum import Enum, auto
from typing import NamedTuple, Protocol

from inbound.model import Content, Entry


class Download(Protocol):
    """One file on its way into the store. One `keep`, `unreadable` or `postpone` ends it."""

    def write(self, data: bytes | memoryview) -> None:
        """Append the next bytes."""

    def sync(self) -> None:
        """Put the bytes so far on disk, before closing a file that did not come out whole."""

    def keep(self, flaw: str | None = None) -> Future[None]:
        """The file is whole. Close it at the source only once the future is done: some servers
        delete a file when it is closed, and by then our copy is synced and recorded.

        With a `flaw` it is not whole, but the source no longer has it: it is kept and held."""

    def unreadable(self, why: str) -> None:
        """The file could not be read whole. It is tried again in the next run."""

    def postpone(self) -> None:
        """The file vanished or changed since the listing, which is nobody's fault."""


class Intake(Protocol):
    def begin(self, entry: Entry) -> Download: ...

    @property
    def stopping(self) -> bool:
        """True once the run must end soon: postpone what is under way, and return."""


class Removal(NamedTuple):
    """A delivered file that is to leave the source."""

    entry: Entry  # as it was listed when it was fetched
    sha256: str | None  # None for a marker, which was never read
    archive: bytes | None  # the path to move it to, or None to delete it


class Tidied(Enum):
    REMOVED = auto()
    GONE = auto()  # it was not there any more
    CHANGED = auto()  # another file has its name, and was left alone


class Source(Protocol):
    """Used by one thread at a time. Raises `SourceError` when the source as a whole fails."""

    def list(self) -> Iterator[Entry]:
        """Every file in the configured folders, once, in any order. Opens none of them."""

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        """Stream each file into the intake, and keep them in the order given."""

    def tidy(self, removals: Iterable[Removal]) -> Iterator[tuple[Removal, Tidied | str]]:
        """Remove each file, only if it is still the one that was fetched. Never overwrites.

        Results come in any order. A text says why a file had to stay."""

    def put(self, folder: str, name: str, content: Content) -> str:
        """Write a file whole or not at all, never over another, and never where `list` looks.

        Returns the name that it got. Raises `OSError` if it is refused."""

    def close(self) -> None: ...
