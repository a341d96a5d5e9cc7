"""One worker process, seen from outside."""

import os
import subprocess
import sys
from contextlib import suppress

import inbound
from inbound.content import protocol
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

# What Python needs in order to find itself and its libraries. The rest may hold secrets.
_INHERITED = (
    "HOME",
    "LD_LIBRARY_PATH",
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


def _environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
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
                reading, writing = os.pipe()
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
                start_new_session=True,  # out of reach of Ctrl-C from its first instant
            )
        except OSError as error:
            _close(ours)
            raise StateError(
                f"The content check cannot start {sys.executable}: {error.strerror}. "
                "Check that program, and this account's limits on processes and open files."
            ) from None
        finally:
            _close(theirs)
        self._pipes = ours
        self._requests, self._answers, _ = ours
        self._partial = bytearray()
        self.pid = self._child.pid
        self.send(protocol.encode(setup | {"lifeline": lifeline}))

    def fileno(self) -> int:
        return self._answers

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):  # `receive` reports its death
            while data:
                data = data[os.write(self._requests, data) :]

    def receive(self) -> list[Message] | None:
        """The whole answers that have come, or None if the process is gone or talks nonsense."""
        data = os.read(self._answers, 64 * 1024)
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
        self._child.kill()
        status = self._child.wait()
        _close(self._pipes)
        return f"signal {-status}" if status < 0 else f"exit status {status}"


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())
