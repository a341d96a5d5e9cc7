"""The inside of a worker process: set its limits, then answer jobs until the pipe closes."""

import fcntl
import gc
import logging
import math
import os
import resource
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from inbound.content import protocol
from inbound.content.derived import Bench
from inbound.content.progress import Heartbeat
from inbound.content.protocol import Message
from inbound.errors import StateError

_HEADROOM = 8 * 1024**2  # with less free, even sound files would be held


def main() -> None:
    # A service manager signals every process. The parent decides when the work stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(5)  # a reply from the tenant must not wait for a core
    logging.disable()
    gc.disable()
    answers = socket.socket(fileno=os.dup(1))
    answers.setblocking(True)
    os.dup2(2, 1)  # a library's stray print goes nowhere

    def answer(descriptors: Sequence[int] = (), **message: object) -> None:
        line = protocol.encode(message)
        sent = socket.send_fds(answers, [line[:1]], descriptors) if descriptors else 0
        answers.sendall(line[sent:])

    setup = protocol.decode(sys.stdin.buffer.readline())
    rules = protocol.unpack_rules(setup["rules"])
    # The parent keeps the time. The alarm ends a stuck orphan where SIGIO does not, as on macOS.
    patience = math.ceil(min(rules.timeout + 10, 1e8))

    def report_progress() -> None:
        signal.alarm(patience)
        answer(progress=True)

    try:
        _die_with_parent(setup["lifeline"])
        from inbound.content.checks import Examiner

        beat = Heartbeat(report_progress, min(rules.timeout / 20, 1))
        examiner = Examiner(rules, Bench(Path(setup["scratch"]), beat))
        gc.freeze()
        gc.enable()
        _limit_memory(rules.max_memory)
    except MemoryError:
        answer(trouble="The content check has too little memory. Raise `content.max_memory`.")
        return
    except Exception as error:
        answer(trouble=f"The content check cannot start: {error}. Install inbound again.")
        return
    answer(ready=True)

    for line in sys.stdin.buffer:
        job = protocol.unpack_job(protocol.decode(line))
        signal.alarm(patience)
        outcome: Message
        descriptors: list[int] = []
        try:
            findings = examiner.examine(job)
            packed, descriptors = protocol.pack_findings(findings)
            outcome = {"findings": packed}
        except MemoryError:
            outcome = {"out_of_memory": True}
        except StateError as error:
            outcome = {"trouble": str(error)}
        except OSError as error:
            outcome = {
                "trouble": f"Cannot read the stored file {job.blob}: {error.strerror}. "
                "Check the disk and the permissions of `state_dir`."
            }
        signal.alarm(0)
        answer(descriptors, **outcome)


def _die_with_parent(lifeline: int) -> None:
    """When the parent's end of this pipe closes, Linux kills us with SIGIO, even in C code.

    PR_SET_PDEATHSIG would instead fire when the thread that started us ends.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _limit_memory(limit: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold file content
    if sys.platform != "darwin":  # macOS refuses any useful limit
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        limit = min(limit, sys.maxsize if hard == resource.RLIM_INFINITY else hard)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        bytes(_HEADROOM)
