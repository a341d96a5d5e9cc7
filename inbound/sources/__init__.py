"""Where files come from."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Protocol

from inbound.model import Entry


class Download(Protocol):
    """One file on its way into the store. Exactly one of the last three calls ends it."""

    def write(self, data: bytes | memoryview) -> None:
        """Append the next bytes."""

    def keep(self) -> Future[None]:
        """The file is whole. Close it at the source only once the future is done: some servers
        delete a file when it is closed, and by then our copy is synced and recorded."""

    def unreadable(self, why: str) -> None:
        """The file could not be read whole. It is tried again in the next run."""

    def postpone(self) -> None:
        """The file vanished or changed since the listing, which is nobody's fault."""


class Intake(Protocol):
    def begin(self, entry: Entry) -> Download: ...

    @property
    def stopping(self) -> bool:
        """True once the run must end soon: postpone what is under way, and return."""


class Source(Protocol):
    """Used by one thread at a time. Raises `SourceError` when the source as a whole fails."""

    def list(self) -> Iterator[Entry]:
        """Every file in the configured folders, once, in any order. Opens none of them."""

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        """Stream each file into the intake, and keep them in the order given."""

    def close(self) -> None: ...
