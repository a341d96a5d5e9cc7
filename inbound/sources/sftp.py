"""Folders on an SFTP server."""

from collections.abc import Iterable, Iterator

from inbound.model import Content, Entry
from inbound.settings.source import SftpSettings
from inbound.sources import Intake, Removal, Tidied
from inbound.sources.sftp_fetch import Fetch
from inbound.sources.sftp_link import Link
from inbound.sources.sftp_listing import RemoteTree
from inbound.sources.sftp_put import put
from inbound.sources.sftp_tidy import Tidy
from inbound.sources.walk import walk

_FILES_IN_A_ROW = 6  # when this many each break the connection twice, the server is at fault


class SftpSource:
    """One connection, opened on first use and again whenever it is lost."""

    def __init__(self, settings: SftpSettings) -> None:
        self._settings, self._link = settings, Link(settings)

    def list(self) -> Iterator[Entry]:
        with self._link.work(patience=2):
            yield from walk(RemoteTree(self._link), self._settings)

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        with self._link.work(patience=2 * _FILES_IN_A_ROW):
            if not Fetch(self._link, intake, self._settings.max_size).run(entries):
                self._link.close()

    def tidy(self, removals: Iterable[Removal]) -> Iterator[tuple[Removal, Tidied | str]]:
        with self._link.work(patience=2 * _FILES_IN_A_ROW):
            yield from Tidy(self._link, removals).run()

    def put(self, folder: str, name: str, content: Content) -> str:
        with self._link.work(patience=2):
            return put(self._link, self._settings, folder, name, content)

    def close(self) -> None:
        self._link.close()
