"""Every case, by name. A case takes a Bench and returns a Table; its docstring is its summary."""

from collections.abc import Callable
from dataclasses import dataclass

from . import cluster, extremes, features, night, watch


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
    "big-file": Case(extremes.big_file, runs=1),
    "known": Case(extremes.known),
    "start-up": Case(extremes.start_up),
    "scale": Case(extremes.scale, runs=1),
    "scale-750k": Case(extremes.scale_750k, runs=1, by_default=False),
    "throttle": Case(night.throttle, runs=1),
    "watch": Case(watch.watch, runs=1),
    "cluster": Case(cluster.cluster, runs=1),
    "features": Case(features.features, runs=1),
    **{name: Case(features.alone(name), by_default=False) for name in features.FEATURES},
}
