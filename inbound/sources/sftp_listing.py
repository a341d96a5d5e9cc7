"""A server's folders, with many requests in flight both across folders and within each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from inbound.sources.sftp_link import Link
from inbound.sources.sftp_session import Lost, Session
from inbound.sources.walk import Item, Kind

_MAX_REQUESTS = 512
_MAX_READS_OF_A_FOLDER = 64

type _Found = tuple[bytes, list[Item] | OSError]


@dataclass(slots=True)
class _Scan:
    path: bytes
    handle: bytes = b""
    reading: int = 0
    batches: int = 0
    ended: bool = False


class RemoteTree:
    """After a lost connection it goes on with the folders and paths that are still open."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def scan(self, folders: Iterable[bytes]) -> Iterator[_Found]:
        unfinished: dict[bytes, set[bytes]] = {path: set() for path in folders}
        while unfinished:
            try:
                yield from _Scans(self._link, unfinished).run()
            except Lost as error:
                self._link.recover(error)

    def resolve(self, paths: list[bytes]) -> list[Item | OSError]:
        reals: dict[bytes, bytes | OSError] = {}
        facts: dict[bytes, Item | OSError] = {}
        while rest := [path for path in paths if path not in reals or path not in facts]:
            try:
                session = self._link.session()
                for path in rest:
                    _wait(session, _MAX_REQUESTS)
                    session.real_path(path, partial(reals.__setitem__, path))
                    session.stat(path, partial(facts.__setitem__, path))
                _wait(session, 0)
            except Lost as error:
                if rest[0] in reals and rest[0] in facts:
                    self._link.progress()
                self._link.recover(error)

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


def _wait(session: Session, unanswered: int) -> None:
    while session.unanswered > unanswered:
        session.exchange()


class _Scans:
    """One connection's share. `unfinished` holds the names that each folder has given so far."""

    def __init__(self, link: Link, unfinished: dict[bytes, set[bytes]]) -> None:
        self._link, self._session, self._unfinished = link, link.session(), unfinished
        self._found: list[_Found] = []

    def run(self) -> Iterator[_Found]:
        for path in self._unfinished:
            self._session.open_folder(path, partial(self._opened, _Scan(path)))
        while self._unfinished:  # the last closes travel with whatever is asked next
            self._session.exchange()
            found, self._found = self._found, []
            yield from found

    def _opened(self, scan: _Scan, handle: bytes | OSError) -> None:
        if isinstance(handle, OSError):
            self._found.append((scan.path, handle))
            del self._unfinished[scan.path]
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
            seen = self._unfinished[scan.path]
            if new := [item for item in _named(items) if item.name not in seen]:
                seen.update(item.name for item in new)
                self._found.append((scan.path, new))
                self._link.progress()
            scan.batches += 1
            if not scan.ended and (scan.batches > 1 or not scan.reading):
                room = min(
                    _MAX_READS_OF_A_FOLDER - scan.reading, _MAX_REQUESTS - self._session.unanswered
                )
                self._read(scan, max(1, min(32, room)))
        else:
            if isinstance(items, OSError) and not scan.ended:  # reading past the end may fail
                self._found.append((scan.path, items))
            scan.ended = True
        if not scan.reading:
            del self._unfinished[scan.path]
            self._link.progress()
            self._session.close(scan.handle, lambda _: None)


def _named(items: list[Item]) -> Iterator[Item]:
    for item in items:
        if b"/" in item.name:  # whatever a server sends, a name stays within its folder
            item = item._replace(name=item.name.rstrip(b"/").rpartition(b"/")[2])
        if item.name not in (b"", b".", b".."):
            yield item
