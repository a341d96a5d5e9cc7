"""Times a process, and reads its memory from /proc while it runs."""

import os
import shlex
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .failure import Failed


@dataclass
class Timing:
    seconds: float
    peak: int = 0  # bytes: the process's own high-water mark
    peak_with_children: int = 0  # bytes: the highest sum of PSS that was seen
    out: str = ""

    @classmethod
    def median(cls, timings):
        """The median time, and the worst memory."""
        return cls(
            statistics.median(each.seconds for each in timings),
            max(each.peak for each in timings),
            max(each.peak_with_children for each in timings),
        )


def proc_bytes(pid, file, field):
    """A size from /proc/PID/FILE, or 0 once the process has ended."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1]) * 1024
    return 0


def proc_stat(pid):
    """The fields of /proc/PID/stat after the name, so that proc(5)'s field N is at N - 3."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def family(pid):
    """The process and all its descendants."""
    children = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            children.setdefault(int(proc_stat(name)[1]), []).append(int(name))
    members = [pid]
    for member in members:
        members.extend(children.get(member, ()))
    return members


def _watch_memory(pid, timing, ended):
    # Not ru_maxrss: a child inherits that from the process that started it.
    for tick in count(1):
        if ended.wait(0.05):
            return
        timing.peak = max(timing.peak, proc_bytes(pid, "status", "VmHWM"))
        if tick % 5 == 0:  # PSS costs a walk of the page tables
            shares = sum(proc_bytes(each, "smaps_rollup", "Pss") for each in family(pid))
            timing.peak_with_children = max(timing.peak_with_children, shares)


def timed(command, *, status=0, memory=False, sync=True, stdin=""):
    """Run a command to its end. Any other exit status than `status` fails the case."""
    command = list(map(str, command))
    timing, ended = Timing(0), threading.Event()
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
    ):
        given.write(stdin)
        given.seek(0)
        if sync:
            os.sync()
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=out, stderr=err)
        try:
            if memory:
                threading.Thread(target=_watch_memory, args=[process.pid, timing, ended]).start()
            process.wait()
            timing.seconds = time.perf_counter() - started
        finally:
            ended.set()
            process.kill()
            process.wait()
        out.seek(0)
        timing.out = out.read()
        if status is not None and process.returncode != status:
            err.seek(0)
            said = f"{timing.out[-1500:]}{err.read()[-2500:]}"
            raise Failed(f"{shlex.join(command)} exited {process.returncode}:\n{said}")
    return timing
