"""A source whose paths leave it with their `sensitive` keys sealed."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from inbound.errors import SourceError
from inbound.model import Content, Entry
from inbound.secrecy import mask_numbers
from inbound.sources import Download, Intake, Removal, Source, Tidied

type Translation = Callable[[bytes], bytes]


def _translated(entry: Entry, translate: Translation) -> Entry:
    """The configured folder is the user's own text, and stays as it is."""
    whole = translate(entry.path)
    depth = entry.path.count(b"/", 0, entry.root)
    below = whole.split(b"/", depth)[-1]
    return entry._replace(path=entry.path[: entry.root] + below)


@contextmanager
def _masking() -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise SourceError(mask_numbers(str(error))) from None


@dataclass
class _Download:
    inner: Download

    def write(self, data: bytes | memoryview) -> None:
        self.inner.write(data)

    def sync(self) -> None:
        self.inner.sync()

    def keep(self, flaw: str | None = None) -> Future[None]:
        return self.inner.keep(flaw and mask_numbers(flaw))

    def unreadable(self, why: str) -> None:
        self.inner.unreadable(mask_numbers(why))

    def postpone(self) -> None:
        self.inner.postpone()


@dataclass
class _Intake:
    inner: Intake
    seal: Translation

    def begin(self, entry: Entry) -> Download:
        return _Download(self.inner.begin(_translated(entry, self.seal)))

    @property
    def stopping(self) -> bool:
        return self.inner.stopping


@dataclass
class SealedSource:
    inner: Source
    seal: Translation
    reveal: Translation

    def list(self) -> Iterator[Entry]:
        with _masking():
            yield from (_translated(entry, self.seal) for entry in self.inner.list())

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        clear = (_translated(entry, self.reveal) for entry in entries)
        with _masking():
            self.inner.fetch(clear, _Intake(intake, self.seal))

    def tidy(self, removals: Iterable[Removal]) -> Iterator[tuple[Removal, Tidied | str]]:
        sealed = {
            Removal(
                _translated(each.entry, self.reveal),
                each.sha256,
                each.archive and self.reveal(each.archive),
            ): each
            for each in removals
        }
        with _masking():
            for removal, result in self.inner.tidy(sealed):
                yield sealed[removal], mask_numbers(result) if isinstance(result, str) else result

    def put(self, folder: str, name: str, content: Content) -> str:
        return self.inner.put(folder, name, content)

    def close(self) -> None:
        self.inner.close()
