"""What each case is given: the scale, the number of runs, and folders to work in."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from .timing import Timing

CONCURRENCY = 16
ROUND_TRIP = 0.03
TENANT_LATENCY = 0.1


@dataclass
class Bench:
    folder: Path
    case: str
    scale: float = 1
    runs: int = 1

    def scaled(self, count, least=1):
        return max(least, round(count * self.scale))

    @property
    def work(self):
        return self.folder / "work" / self.case

    def empty(self, name):
        """A folder of this case's own, with nothing in it."""
        return emptied(self.work / name)

    def compare(self, contenders, runs=None):
        """Each contender's median Timing. They take turns, so that drift falls on all alike."""
        timings = {name: [] for name in contenders}
        for _ in range(runs or self.runs):
            for name, contender in contenders.items():
                timings[name].append(timing := contender())
                self.say(f"{name}: {timing.seconds:.2f} s")
        return {name: Timing.median(each) for name, each in timings.items()}

    def median(self, name, contender):
        return self.compare({name: contender})[name]

    def say(self, text):
        print(f"  [{self.case}] {text}", file=sys.stderr, flush=True)


def emptied(folder):
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
