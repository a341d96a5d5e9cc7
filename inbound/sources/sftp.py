"""Folders on an SFTP server."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from inbound.model import Entry
from inbound.settings.source import SftpSettings
from inbound.sources import Intake
from inbound.sources.sftp_fetch import Fetch
from inbound.sources.sftp_listing import RemoteTree
from inbound.sources.sftp_session import Session
from inbound.sources.ssh import connect, server_name
from inbound.sources.walk import walk


class SftpSource:
    """One connection, opened on first use and again if the server has dropped it since."""

    def __init__(self, settings: SftpSettings) -> None:
        self._settings = settings
        self._idle: Session | None = None

    def list(self) -> Iterator[Entry]:
        with self._session() as session:
            yield from walk(RemoteTree(session), self._settings.folders, self._settings.recursive)

    def fetch(self, entries: Iterable[Entry], intake: Intake) -> None:
        with self._session() as session:
            done = Fetch(session, intake, self._settings.max_size).run(entries)
        if not done:
            self.close()

    def close(self) -> None:
        if self._idle:
            self._idle.stream.close()
        self._idle = None

    @contextmanager
    def _session(self) -> Iterator[Session]:
        """Work that breaks off leaves requests in flight, so its session is not used again."""
        if self._idle and not self._idle.stream.alive:
            self.close()
        settings, session, self._idle = self._settings, self._idle, None
        stream = session.stream if session else connect(settings)
        try:
            name = server_name(settings.host, settings.port)
            session = session or Session(stream, name, settings.timeout)
            yield session
        except BaseException:
            stream.close()
            raise
        self.close()
        self._idle = session
