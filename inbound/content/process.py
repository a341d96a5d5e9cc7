"""One worker process, seen from outside."""

import os
import select
import signal
import socket
import subprocess
import sys
from collections import deque
from contextlib import suppress

import inbound
from inbound.content import protocol
from inbound.content.derived import Derived
from inbound.content.protocol import Message
from inbound.errors import StateError

# Loads this very copy of the package, without putting the folder around it on the import path.
_BOOT = """\
import sys, importlib.util as u
spec = u.spec_from_file_location("inbound", sys.argv[1])
sys.modules["inbound"] = package = u.module_from_spec(spec)
spec.loader.exec_module(package)
from inbound.content.worker import main
main()
"""

# What Python needs in order to find itself, its libraries and gpg. The rest may hold secrets.
_INHERITED = (
    "HOME",
    "LD_LIBRARY_PATH",
    "PATH",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONHOME",
    "PYTHONNOUSERSITE",
    "PYTHONPYCACHEPREFIX",
    "PYTHONUSERBASE",
    "PYTHONUTF8",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
)

_SWEEP_MILLISECONDS = 5000


def _environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["MALLOC_ARENA_MAX"] = "1"  # or each thread reserves 64 MB of the memory limit
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if absolute := [folder for folder in folders if os.path.isabs(folder)]:
        environment["PYTHONPATH"] = os.pathsep.join(absolute)
    return environment


class Process:
    def __init__(self, setup: Message) -> None:
        ours: list[int] = []
        theirs: list[int] = []
        try:
            for we_write in (True, False, True):
                # Answers take a socket, which can carry descriptors.
                reading, writing = os.pipe() if we_write else _socket_pair()
                ours.append(writing if we_write else reading)
                theirs.append(reading if we_write else writing)
            requests, answers, lifeline = theirs
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, inbound.__file__],
                stdin=requests,
                stdout=answers,
                stderr=subprocess.DEVNULL,
                pass_fds=[lifeline],
                cwd="/",
                env=_environment(),
                process_group=0,  # out of reach of Ctrl-C from its first instant
            )
        except OSError as error:
            _close(ours)
            raise StateError(
                f"The content check cannot start {sys.executable}: {error.strerror}. "
                "Check that program, and this account's limits on processes and open files."
            ) from None
        finally:
            _close(theirs)
        self._answers = socket.socket(fileno=ours.pop(1))
        self._answers.setblocking(True)
        self._pipes = ours
        self._requests, self._lifeline = ours
        self.files: deque[Derived] = deque()  # that came with answers, in their order
        self._partial = bytearray()
        self.pid = self._child.pid
        self.send(protocol.encode(setup | {"lifeline": lifeline}))

    def fileno(self) -> int:
        return self._answers.fileno()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):  # `receive` reports its death
            while data:
                data = data[os.write(self._requests, data) :]

    def receive(self) -> list[Message] | None:
        """The whole answers that have come, or None if the process is gone or talks nonsense."""
        data, descriptors, flags, _ = socket.recv_fds(self._answers, 256 * 1024, 16)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
            self.files.append(Derived(descriptor))
        if flags & socket.MSG_CTRUNC:
            raise StateError(
                "Too many files are open to take one from the content check. "
                "Raise this account's limit (`ulimit -n`), and run again."
            )
        self._partial += data
        if b"\n" not in data:
            return [] if data else None
        *lines, self._partial = self._partial.split(b"\n")
        try:
            return [protocol.decode(bytes(line)) for line in lines]
        except ValueError, TypeError:
            return None

    def stop(self, grace: float = 0) -> str:
        """End the process, and say how it ended."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(grace)
        if self.alive:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)  # with any gpg that it is waiting for
        status = self._child.wait()
        self._answers.close()
        self.files.clear()
        # Whatever removes its GnuPG home holds the lifeline's other end until that is done.
        swept = select.poll()
        swept.register(self._lifeline, select.POLLHUP)
        swept.poll(_SWEEP_MILLISECONDS)
        _close(self._pipes)
        return f"signal {-status}" if status < 0 else f"exit status {status}"


def _socket_pair() -> tuple[int, int]:
    one, other = socket.socketpair()
    return one.detach(), other.detach()


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())
