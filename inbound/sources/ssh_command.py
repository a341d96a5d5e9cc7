"""SFTP over the system's ssh, for jump hosts and old servers. The options are in ssh_config(5)."""

import math
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from inbound.errors import UsageError
from inbound.settings.source import SftpSettings
from inbound.sources.sftp_session import Lost, Session, Stream
from inbound.text import printable

_ALWAYS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "VerifyHostKeyDNS=no",
    "UpdateHostKeys=no",
    "FingerprintHash=sha256",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
)
_NOT_PINNED = "which is not in host_keys"
# ssh has no option for a fingerprint, but it can ask a command about the key that it was shown.
_PIN = (
    'shown=$1 line="* $2 $3"; shift 3; test $shown = NONE && exit; '
    'for pin; do test $pin = $shown && echo "$line" && exit; done; '
    f"echo The server showed $shown, {_NOT_PINNED}: $* >&2"
)
_OTHER_KINDS = (
    "ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521",
    "rsa-sha2-512,rsa-sha2-256",
)
_MOMENT = 0.1


def connect(settings: SftpSettings, greet: Callable[[Stream], Session]) -> Session:
    """A fingerprint does not say which kind of key to ask for, so each kind gets a turn."""
    try:
        return greet(CommandStream(arguments(settings), settings.timeout))
    except Lost as error:
        for kinds in _OTHER_KINDS if _NOT_PINNED in str(error) else ():
            with suppress(Lost):
                return greet(CommandStream(arguments(settings, kinds), settings.timeout))
        raise


def arguments(settings: SftpSettings, key_kinds: str = "") -> list[str]:
    """Of two values for an option ssh takes the first, so ours come before the user's."""
    assert settings.ssh_command
    program, *theirs = settings.ssh_command
    options = [*_ALWAYS, f"ConnectTimeout={math.ceil(min(settings.timeout, 1e6))}"]
    if settings.host_keys or settings.known_hosts:
        pins = f"/bin/sh -c '{_PIN}' sh %f %t %K {' '.join(settings.host_keys)}"
        options += [
            f"UserKnownHostsFile={_quoted(settings.known_hosts or Path(os.devnull))}",
            f"GlobalKnownHostsFile={os.devnull}",
        ]
        if settings.host_keys:
            options.append(f"KnownHostsCommand={pins}")
    if settings.key_file:
        options.append(f"IdentityFile={_quoted(settings.key_file)}")
        if not settings.agent:
            options.append("IdentitiesOnly=yes")
    if "port" in settings.model_fields_set:  # otherwise ssh's own config may name one
        options.append(f"Port={settings.port}")
    return [
        program,
        *(word for option in options for word in ("-o", option)),
        *("-l", settings.user),
        *theirs,
        *(("-o", f"HostKeyAlgorithms={key_kinds}") if key_kinds else ()),
        *("-S", "none"),  # a shared connection would skip the check of the host key
        *("-s", "--", settings.host, "sftp"),
    ]


def _quoted(path: Path) -> str:
    return f'"{str(path).replace("%", "%%")}"'


class CommandStream:
    """The command runs in a session of its own, where no Ctrl-C and no terminal reaches it."""

    def __init__(self, command: list[str], timeout: float) -> None:
        self._timeout = timeout
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("INBOUND_")}
        with ExitStack() as stack:
            self._said = stack.enter_context(tempfile.TemporaryFile())
            self._socket, theirs = socket.socketpair()
            stack.enter_context(self._socket)
            try:
                with theirs:
                    ssh = subprocess.Popen(
                        command,
                        stdin=theirs.fileno(),
                        stdout=theirs.fileno(),
                        stderr=self._said,
                        env=environment | {"SSH_ASKPASS_REQUIRE": "never"},
                        start_new_session=True,
                    )
            except OSError as error:
                raise UsageError(
                    f"Cannot run {printable(command[0])}: {error.strerror}. "
                    "Check the source's `ssh_command`."
                ) from None
            stack.callback(_end, ssh)
            # However we end, this pipe closes. An ssh that waits for a server would not notice.
            guard = subprocess.Popen(
                ["/bin/sh", "-c", 'read line; kill -s KILL -- "-$0"', str(ssh.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )
            stack.enter_context(guard)
            self._resources = stack.pop_all()

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self._timeout)
        self._socket.sendall(data)

    def receive(self) -> bytes:
        self._socket.settimeout(_MOMENT)
        try:
            data = self._socket.recv(1024**2)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionError
        return data

    @property
    def alive(self) -> bool:
        self._socket.setblocking(False)
        try:
            return bool(self._socket.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def last_words(self) -> str:
        descriptor = self._said.fileno()
        said = os.pread(descriptor, 2000, max(0, os.fstat(descriptor).st_size - 2000))
        words = printable(b" ".join(word for word in said.split() if word.strip(b"@")))
        return f" `ssh_command` said: {words}" if words else ""

    def close(self) -> None:
        self._resources.close()


def _end(ssh: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(ssh.pid, signal.SIGKILL)  # with the ssh of each jump
    ssh.wait()
