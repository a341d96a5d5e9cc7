"""The steps of tidying, for many files at once on an SFTP server."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial

from inbound.sources import Removal, Tidied
from inbound.sources.sftp_link import Link
from inbound.sources.sftp_session import Lost, Session
from inbound.sources.tidying import Do, Steps, Tidying

_MAX_FILES = 512


class Tidy:
    def __init__(self, link: Link, removals: Iterable[Removal]) -> None:
        self._link = link
        self._rest = deque(removals)
        self._under_way: dict[Steps[Tidied | str], Removal] = {}
        self._results: deque[tuple[Removal, Tidied | str]] = deque()

    def run(self) -> Iterator[tuple[Removal, Tidied | str]]:
        while self._rest:
            try:
                yield from self._pump(self._link.session())
            except Lost as error:
                # Each begins again, and finds its claim if it got that far.
                self._rest.extendleft(reversed(self._under_way.values()))
                self._under_way.clear()
                if self._link.recover(error):
                    yield self._rest.popleft(), "the server stalls or hangs up when it is removed"

    def _pump(self, session: Session) -> Iterator[tuple[Removal, Tidied | str]]:
        tidying = Tidying(moves_overwrite=True)
        width = 1  # the first file makes the folders that the others are likely to need
        while self._rest or self._under_way:
            while self._rest and len(self._under_way) < min(width, self._link.window.size):
                steps = tidying.steps(self._rest[0])
                self._under_way[steps] = self._rest.popleft()
                self._advance(session, steps, None)
            session.exchange()
            while self._results:
                width = _MAX_FILES
                self._link.progress()
                yield self._results.popleft()

    def _advance(self, session: Session, steps: Steps[Tidied | str], reply: object) -> None:
        try:
            do, path, other = steps.send(reply)
        except StopIteration as end:
            self._results.append((self._under_way.pop(steps), end.value))
            return
        then = partial(self._advance, session, steps)
        match do:
            case Do.STAT:
                session.stat(path, then)
            case Do.COMPARE:  # a file is read once only
                then(True)
            case Do.CLAIM | Do.MOVE:
                session.rename(path, other, then)
            case Do.DELETE:
                session.remove(path, then)
            case Do.MAKE_FOLDER:
                session.make_folder(path, then)
