"""Files are examined in worker processes, so that one bad file can cost only itself."""

import math
import os
import selectors
import tempfile
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from inbound.content import Findings, Job, Rules, media, plain_name, protocol
from inbound.content.process import Process
from inbound.errors import StateError
from inbound.model import Fate
from inbound.reasons import Reason

_MAX_WORKERS = 4
_START_TIMEOUT = 60
# A worker's start costs as much as a hundred plain files, so each further one must be worth it.
_FILES_EACH, _SECONDS_EACH = 200, 1.0

# Jobs are sent ahead, so that a worker need not wait while our other threads hold the GIL.
# They must fit in the pipe, or writing to a stuck worker would block us too.
_JOBS_AHEAD = 32
_BYTES_AHEAD = 8192


class _Request(NamedTuple):
    position: int
    name: str
    line: bytes


@dataclass(eq=False, slots=True)
class _Worker:
    process: Process
    deadline: float  # for its start, then for the first of its requests
    ready: bool = False
    requests: deque[_Request] = field(default_factory=deque)


class Inspector:
    """Any thread may call it. Calls take turns."""

    def __init__(self, rules: Rules, scratch: Path | None = None) -> None:
        """`scratch` is a private folder for nameless files, by default the system's."""
        self.rules = rules
        self._scratch = (scratch or Path(tempfile.gettempdir())).absolute()
        self._size = min(os.process_cpu_count() or 1, _MAX_WORKERS)
        self._files, self._seconds = 0, 0.0  # of work since the last `start`
        self.used_at = 0.0
        self._lock = threading.Lock()
        self._workers: list[_Worker] = []
        self._waiting: deque[_Request] = deque()
        self._found: dict[int, Findings] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers. New ones start if there is more to do."""
        with self._lock:
            self._stop_all()

    @property
    def pids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers]

    def start(self, files: int = 1) -> None:
        """Let the workers warm up while the caller does something else."""
        with self._lock:
            self._files, self._seconds = files, 0
            self._hire(min(files, self._worth()))

    def inspect(self, jobs: Sequence[Job]) -> list[Findings]:
        """Findings in the jobs' order. Raises StateError if the fault is ours, not a file's."""
        with self._lock:
            self._waiting = deque(
                _Request(position, job.name, protocol.encode(protocol.pack_job(job)))
                for position, job in enumerate(jobs)
            )
            try:
                self._work_through(len(jobs))
                return [self._found[position] for position in range(len(jobs))]
            except BaseException:
                self._stop_all()  # their late answers must not be taken for the next batch's
                raise
            finally:
                self.used_at = time.monotonic()
                self._found = {}  # so that derived bytes are freed when the caller drops them

    def _work_through(self, count: int) -> None:
        for worker in [each for each in self._workers if not each.process.alive]:
            self._stop(worker)  # it died idle, and no document is to blame
        share = min(math.ceil(count / self._size), _JOBS_AHEAD)
        while len(self._found) < count:
            self._hire(min(len(self._waiting), self._worth()))
            for worker in self._workers:
                if worker.ready:
                    self._top_up(worker, share)
            self._listen()

    def _worth(self) -> int:
        more = max(self._files // _FILES_EACH, int(self._seconds / _SECONDS_EACH))
        return min(1 + more, self._size)

    def _hire(self, count: int) -> None:
        while len(self._workers) < count:
            rules = protocol.pack_rules(self.rules)
            process = Process({"rules": rules, "scratch": str(self._scratch)})
            self._workers.append(_Worker(process, time.monotonic() + _START_TIMEOUT))

    def _top_up(self, worker: _Worker, share: int) -> None:
        if len(worker.requests) > share // 2:
            return
        if not worker.requests:
            worker.deadline = time.monotonic() + self.rules.timeout
        room = _BYTES_AHEAD - sum(len(request.line) for request in worker.requests)
        lines = []
        while self._waiting and len(worker.requests) < share:
            room -= len(self._waiting[0].line)
            if room < 0 and worker.requests:
                break
            worker.requests.append(self._waiting.popleft())
            lines.append(worker.requests[-1].line)
        worker.process.send(b"".join(lines))

    def _listen(self) -> None:
        busy = [worker for worker in self._workers if worker.requests or not worker.ready]
        now = time.monotonic()
        with selectors.PollSelector() as selector:
            for worker in busy:
                selector.register(worker.process, selectors.EVENT_READ, worker)
            wait = min(min(worker.deadline for worker in busy) - now, 3600)
            heard = [key.data for key, _ in selector.select(wait)]
        if all(worker.ready for worker in busy):
            self._seconds += time.monotonic() - now
        for worker in busy:
            if worker in heard:
                self._hear(worker)
            elif worker.deadline <= now:  # silent at a look that began after its deadline
                limit = self.rules.timeout if worker.ready else _START_TIMEOUT
                self._give_up(worker, f"took more than {limit:g} s")

    def _hear(self, worker: _Worker) -> None:
        answers = worker.process.receive()
        if answers is None:
            self._give_up(worker, f"crashed ({worker.process.stop(grace=1)})")
            return
        for answer in answers:
            if "trouble" in answer:
                raise StateError(answer["trouble"])
            if "out_of_memory" in answer:
                limit = f"{self.rules.max_memory / 1024**2:,.1f} MiB"
                self._give_up(worker, f"needed more than {limit} of memory")
                return
            if "findings" in answer:
                findings = protocol.unpack_findings(answer["findings"], worker.process.files)
                self._found[worker.requests.popleft().position] = findings
            worker.ready = True
            worker.deadline = time.monotonic() + self.rules.timeout

    def _give_up(self, worker: _Worker, what: str) -> None:
        """Hold the document that it was on, and leave the rest of its share to others."""
        self._stop(worker)
        if not worker.ready:
            raise StateError(
                f"The content check cannot start: its process {what}. "
                "Check this host's free memory and load, or install inbound again."
            )
        culprit = worker.requests.popleft()
        fate = Fate(Reason.PARSER_LIMIT, f"the content check {what}")
        self._found[culprit.position] = Findings(fate, media.content_type(plain_name(culprit.name)))
        self._waiting.extendleft(reversed(worker.requests))

    def _stop(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.process.stop()

    def _stop_all(self) -> None:
        while self._workers:
            self._stop(self._workers[-1])
