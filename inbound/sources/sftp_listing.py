"""A server's folders, with many requests in flight both across folders and within each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from inbound.sources.sftp_session import Session
from inbound.sources.walk import Item, Kind

_MAX_REQUESTS = 512
_MAX_READS_OF_A_FOLDER = 64


@dataclass(slots=True)
class _Scan:
    path: bytes
    handle: bytes = b""
    reading: int = 0
    batches: int = 0
    ended: bool = False


class RemoteTree:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._handles = 0
        self._scanning = 0
        self._found: list[tuple[bytes, list[Item] | OSError]] = []

    def scan(self, folders: Iterable[bytes]) -> Iterator[tuple[bytes, list[Item] | OSError]]:
        for path in folders:
            while self._handles >= self._session.max_handles:
                yield from self._exchange()
            self._handles += 1
            self._scanning += 1
            self._session.open_folder(path, partial(self._opened, _Scan(path)))
        while self._scanning:  # the last closes travel with whatever is asked next
            yield from self._exchange()

    def resolve(self, paths: list[bytes]) -> list[Item | OSError]:
        reals: dict[bytes, bytes | OSError] = {}
        facts: dict[bytes, Item | OSError] = {}
        for path in paths:
            self._wait(_MAX_REQUESTS)
            self._session.real_path(path, partial(reals.__setitem__, path))
            self._session.stat(path, partial(facts.__setitem__, path))
        if paths:
            self._wait(0)

        # If not even a stat tells a folder from a file, a folder is what can be listed.
        untyped = {p for p, f in facts.items() if isinstance(f, Item) and f.kind is Kind.UNKNOWN}
        files = {path for path, items in self.scan(untyped) if isinstance(items, OSError)}

        def target(path: bytes) -> Item | OSError:
            real, item = reals[path], facts[path]
            if isinstance(item, OSError):
                return item
            if isinstance(real, OSError):
                return real
            if path in untyped:
                item = item._replace(kind=Kind.FILE if path in files else Kind.FOLDER)
            return item._replace(name=real.rstrip(b"/") or b"/")

        return [target(path) for path in paths]

    def _wait(self, unanswered: int) -> None:
        while self._session.unanswered > unanswered:
            self._session.exchange()

    def _exchange(self) -> list[tuple[bytes, list[Item] | OSError]]:
        self._session.exchange()
        found, self._found = self._found, []
        return found

    def _opened(self, scan: _Scan, handle: bytes | OSError) -> None:
        if isinstance(handle, OSError):
            self._found.append((scan.path, handle))
            self._handles -= 1
            self._scanning -= 1
        else:
            scan.handle = handle
            self._read(scan, 2)  # a small folder's names, and its end

    def _read(self, scan: _Scan, times: int) -> None:
        for _ in range(times):
            scan.reading += 1
            self._session.read_folder(scan.handle, partial(self._listed, scan))

    def _listed(self, scan: _Scan, items: list[Item] | OSError | None) -> None:
        scan.reading -= 1
        if isinstance(items, list) and items:
            self._found.append((scan.path, list(_named(items))))
            scan.batches += 1
            if not scan.ended and (scan.batches > 1 or not scan.reading):
                room = min(
                    _MAX_READS_OF_A_FOLDER - scan.reading, _MAX_REQUESTS - self._session.unanswered
                )
                self._read(scan, max(1, min(8, room)))
        else:
            if isinstance(items, OSError) and not scan.ended:  # reading past the end may fail
                self._found.append((scan.path, items))
            scan.ended = True
        if not scan.reading:
            self._scanning -= 1
            self._session.close(scan.handle, self._closed)

    def _closed(self, _: OSError | None) -> None:
        self._handles -= 1


def _named(items: list[Item]) -> Iterator[Item]:
    for item in items:
        if b"/" in item.name:  # whatever a server sends, a name stays within its folder
            item = item._replace(name=item.name.rstrip(b"/").rpartition(b"/")[2])
        if item.name not in (b"", b".", b".."):
            yield item
