"""One connection to a server at a time, and what happens when it is lost."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from inbound.settings.source import SftpSettings
from inbound.sources import ssh, ssh_command
from inbound.sources.sftp_session import Lost, Session, Stream
from inbound.sources.sftp_window import WIDEST, Window

_PAUSES = (0.2, 0.5, 1, 2, 4)  # a server that allows one connection may still count the old one
_HEALTHY = 1000  # a connection that gave this many answers did not die of the window
_MEMORY = 3600  # seconds after which a narrowed window is tried wide again


class Link:
    def __init__(self, settings: SftpSettings) -> None:
        self.window = Window()
        self._settings = settings
        self._session: Session | None = None
        self._window_since = time.monotonic()
        self._progressed = self._blamed = False
        self._losses = self._losses_alone = self._refusals = self._patience = 0

    @contextmanager
    def work(self, patience: int) -> Iterator[None]:
        """`patience` is the number of losses in a row, at one request at a time, that end it.

        Work that breaks off leaves requests in flight, so its session is not used again."""
        if time.monotonic() - self._window_since > _MEMORY:
            self._widen()
        if self._session and not self._session.stream.alive:
            self.close()
        self._losses = self._losses_alone = self._refusals = 0
        self._patience, self._progressed = patience, False
        try:
            yield
        except BaseException:
            self.close()
            self._widen()
            raise

    def session(self) -> Session:
        if not self._session:
            if self._settings.ssh_command:
                self._session = ssh_command.connect(self._settings, self._greet)
            else:
                self._session = self._greet(ssh.connect(self._settings))
            self._refusals = 0
        return self._session

    def progress(self) -> None:
        """Something was done that will not have to be done again."""
        self._progressed = True
        if self._blamed:  # so it was that file, and not the window
            self._widen()

    def recover(self, error: Lost) -> bool:
        """Get ready for another connection, or raise the error.

        True if the work at hand has now cost two connections by itself, and is to be given up."""
        if not self._session:
            if not self._losses or self._refusals == len(_PAUSES):
                raise error
            time.sleep(_PAUSES[self._refusals])
            self._refusals += 1
            return False
        traffic, progressed, self._progressed = self._session.traffic, self._progressed, False
        self.close()
        self._losses += 1
        if progressed:
            self._losses_alone = 0
        elif self.window.size == 1:
            self._losses_alone += 1
            if self._losses_alone >= self._patience:
                raise error
        # The first loss may be chance, or a firewall that forgot an idle connection.
        if self._losses > 1 and not (progressed and traffic.answered >= _HEALTHY):
            self.window.narrow(min(traffic.peak, 256) // 4)
            self._window_since = time.monotonic()
        blamed = self._losses_alone > 0 and self._losses_alone % 2 == 0
        self._blamed |= blamed
        return blamed

    def close(self) -> None:
        if self._session:
            self._session.stream.close()
        self._session = None

    def _widen(self) -> None:
        self.window.size, self._blamed, self._window_since = WIDEST, False, time.monotonic()

    def _greet(self, stream: Stream) -> Session:
        settings = self._settings
        with ExitStack() as on_failure:
            on_failure.callback(stream.close)
            name = ssh.server_name(settings.host, settings.port)
            session = Session(stream, name, settings.timeout, self.window)
            on_failure.pop_all()
        return session
