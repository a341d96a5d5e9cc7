"""Runs a program that the config names: no shell, a time limit, and none of our secrets."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from inbound.text import printable

_KEPT = 2000  # bytes of output, from the end, where errors stand
_PIPE_SIZE = 1024**2  # the most that a pipe can hold
_GLANCE = 0.05


@dataclass(frozen=True)
class Ended:
    problem: str | None
    output: str  # on one line, and safe to show
    interrupted: bool = False  # it did not end by itself, so it may have done its work

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.problem, self.output)))


def environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.upper().startswith("INBOUND_")}


@contextmanager
def nameless_file(chunks: Iterable[bytes], folder: Path | None = None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(chunks)
        file.seek(0)
        yield file


def run(command: Sequence[str], folder: Path, stdin: IO[bytes], timeout: float) -> Ended:
    """Raises `OSError` if it cannot start. `stdin` is also open under its own number."""
    program, *arguments = command
    beside = folder / os.path.expanduser(program)
    process = subprocess.Popen(
        [beside.absolute() if beside.is_file() else program, *arguments],
        cwd=folder,
        env=environment(),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[stdin.fileno()],
        start_new_session=True,  # so that Ctrl-C lets it finish, and a timeout reaches its children
    )
    with process:
        try:
            output = _follow(process, time.monotonic() + timeout)
        finally:
            if timed_out := process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    status = process.returncode
    if timed_out:
        return Ended(f"{program} was stopped after {timeout:g}s", output, interrupted=True)
    if status < 0:
        return Ended(f"{program} was killed by signal {-status}", output, interrupted=True)
    return Ended(f"{program} exited with status {status}" if status else None, output)


def _follow(process: subprocess.Popen[bytes], deadline: float) -> str:
    """Its output until it ends. What it left running may keep the pipe open for ever."""
    assert process.stdout
    tail, total = b"", 0
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0:
            has_ended = process.poll() is not None
            if selector.select(0 if has_ended else min(left, _GLANCE)):
                data = os.read(process.stdout.fileno(), _PIPE_SIZE)
                tail, total = (tail + data)[-_KEPT:], total + len(data)
                if not data:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(left)
                    break
            if has_ended:
                break
    return ("..." if total > _KEPT else "") + printable(b" ".join(tail.split()))


def run_on_finish(command: list[str], folder: Path, event_json: str, timeout: float) -> str | None:
    """Returns what went wrong."""
    try:
        with nameless_file([event_json.encode()]) as stdin:
            ended = run(command, folder, stdin, timeout)
    except OSError as error:
        return f"cannot start {command[0]}: {error.strerror}"
    return str(ended) if ended.problem else None
