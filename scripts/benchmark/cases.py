"""Every case, by name. A case takes a Bench and returns a Table; its docstring is its summary."""

from collections.abc import Callable
from dataclasses import dataclass

from . import night


@dataclass
class Case:
    measure: Callable
    runs: int = 3  # unless --runs says otherwise
    by_default: bool = True


CASES = {
    "night": Case(night.night, runs=1),
    "pickup": Case(night.pickup),
    "no-delay": Case(night.no_delay),
    "folders": Case(night.folders, runs=1),
    "throttle": Case(night.throttle, runs=1),
}
