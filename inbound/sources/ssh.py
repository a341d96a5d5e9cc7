"""An SSH connection to a server that has proved itself, as a stream for SFTP."""

import io
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from paramiko import Channel, SSHException, Transport
from paramiko.ssh_exception import IncompatiblePeer

from inbound.errors import SourceError
from inbound.settings.source import SftpSettings
from inbound.sources.host_keys import HostKeys
from inbound.sources.sftp_session import Lost
from inbound.sources.sign_in import Credentials
from inbound.text import printable

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False

_WINDOW = 16 * 1024**2
_PACKET = 128 * 1024
_READ_AHEAD = 1024**2
_MOMENT = 0.1


class _NoOtherKey(Exception):
    pass


class _ReadAhead(socket.socket):
    """paramiko reads each packet in two calls, and each would give up the GIL twice."""

    _ahead = io.BytesIO()

    def recv(self, size: int, flags: int = 0) -> bytes:
        if data := self._ahead.read(size):
            return data
        self._ahead = io.BytesIO(super().recv(_READ_AHEAD, flags))
        return self._ahead.read(size)


class SshStream:
    def __init__(self, transport: Transport, channel: Channel, timeout: float) -> None:
        self._transport, self._channel, self._timeout = transport, channel, timeout

    def send(self, data: bytes) -> None:
        self._channel.settimeout(self._timeout)
        try:
            self._channel.sendall(data)
        except SSHException, EOFError:
            raise ConnectionError from None

    def receive(self) -> bytes:
        self._channel.settimeout(_MOMENT)
        try:
            data = self._channel.recv(_WINDOW)  # paramiko copies whatever we leave in its buffer
        except TimeoutError:
            return b""
        except SSHException, EOFError:
            raise ConnectionError from None
        if not data:
            raise ConnectionError
        return data

    @property
    def alive(self) -> bool:
        channel = self._channel
        return self._transport.is_active() and not (channel.closed or channel.eof_received)

    def last_words(self) -> str:
        return ""

    def close(self) -> None:
        self._transport.close()


def server_name(host: str, port: int) -> str:
    return printable(host if port == 22 else f"{host} port {port}")


def server_fingerprint(host: str, port: int = 22, timeout: float = 30) -> str:
    """The fingerprint that the server shows. A person must confirm it before it is pinned."""
    with closing(_handshake(host, port, timeout)) as transport:
        return transport.get_remote_server_key().fingerprint


def connect(settings: SftpSettings) -> SshStream:
    server, timeout = server_name(settings.host, settings.port), settings.timeout
    with closing(Credentials(settings)) as credentials, ExitStack() as on_failure:
        transport = on_failure.enter_context(_trusted(settings))
        with _step(transport, server, "signing in", timeout):
            credentials.sign_in(transport, server)
        advice = "Ask its owner whether this account may use SFTP."
        with _step(transport, server, "starting SFTP", timeout, advice):
            channel = transport.open_session(_WINDOW, _PACKET)
            channel.invoke_subsystem("sftp")
        on_failure.pop_all()
    return SshStream(transport, channel, timeout)


def _trusted(settings: SftpSettings) -> Transport:
    """A server shows one key in a handshake, and a fingerprint does not say which kind to ask
    for. So ask for each kind in turn, until the server shows a trusted key or has no other."""
    server, keys = server_name(settings.host, settings.port), HostKeys.of(settings)
    shown: dict[str, str] = {}
    while keys.trusted or not shown:
        with ExitStack() as on_failure:
            try:
                transport = _handshake(
                    settings.host, settings.port, settings.timeout, keys.kinds, set(shown)
                )
            except _NoOtherKey:
                break
            on_failure.enter_context(transport)
            key = transport.get_remote_server_key()
            if keys.accept(server, key.fingerprint):
                on_failure.pop_all()
                return transport
            if key.get_name() in shown:
                break
            shown[key.get_name()] = key.fingerprint
    raise keys.refusal(server, list(shown.values()))


def _handshake(
    host: str,
    port: int,
    timeout: float,
    first: set[str] | None = None,
    skip: set[str] | None = None,
) -> Transport:
    """`first` and `skip` are kinds of host key."""
    server = server_name(host, port)
    with ExitStack() as on_failure:
        transport = Transport(on_failure.enter_context(_dial(host, port, timeout)))
        on_failure.enter_context(transport)
        # Our own deadline comes first, and says which step it was.
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = (
            2 * timeout
        )
        transport.clear_to_send_timeout = timeout
        options = transport.get_security_options()
        options.ciphers = sorted(options.ciphers, key=lambda cipher: "gcm" not in cipher)
        usable = [name for name in options.key_types if _kind(name) not in (skip or ())]
        options.key_types = sorted(usable, key=lambda name: _kind(name) not in (first or ()))
        advice = "Check that `host` and `port` are those of an SFTP server, not FTP or FTPS."
        with _step(transport, server, "the SSH handshake", timeout, advice):
            try:
                transport.start_client()
            except SSHException, EOFError, OSError:
                if skip:  # it is the key shown before that the user must hear of
                    raise _NoOtherKey from None
                raise
        on_failure.pop_all()
    return transport


def _kind(algorithm: str) -> str:
    return "ssh-rsa" if algorithm.startswith("rsa-") else algorithm


def _dial(host: str, port: int, timeout: float) -> socket.socket:
    try:
        connection = socket.create_connection((host, port), timeout)
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or error
        raise Lost(
            f"Cannot connect to {server_name(host, port)}: {why}. "
            "Check `host` and `port`, and that the server's firewall admits this machine."
        ) from None
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return _ReadAhead(fileno=connection.detach())


@contextmanager
def _step(
    transport: Transport,
    server: str,
    doing: str,
    timeout: float,
    advice: str = "Ask its owner what the server's log says.",
) -> Iterator[None]:
    """Some of paramiko's waits have no deadline, but all of them end when the transport closes."""
    late = threading.Event()

    def give_up() -> None:
        late.set()
        transport.close()

    timer = threading.Timer(timeout, give_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    except IncompatiblePeer as error:
        raise SourceError(
            f"{server} shares no algorithm with us: {printable(str(error))}. It may offer only "
            "SHA-1, which is no longer safe. Ask its owner to enable current algorithms. Until "
            "then, the source's `ssh_command` can reach it with the system's ssh, such as "
            '"ssh -o KexAlgorithms=+diffie-hellman-group14-sha1 -o HostKeyAlgorithms=+ssh-rsa".'
        ) from None
    except (SSHException, EOFError, OSError, ValueError) as error:
        if late.is_set():
            raise Lost(
                f"{server} did not answer for {timeout:g}s during {doing}. "
                "Run again, or raise the source's `timeout` if the server is just slow."
            ) from None
        why = printable(str(error)[:200]).rstrip(".") or "it closed the connection"
        raise Lost(f"{server} failed during {doing}: {why}. {advice}") from None
    finally:
        timer.cancel()
