"""What is inside a file. `inspector` puts the question to worker processes, which run `checks`."""

from dataclasses import dataclass
from pathlib import Path

from inbound.model import Fate


@dataclass(frozen=True, slots=True)
class Job:
    blob: Path  # the bytes, in the store
    name: str  # what the sender called them


@dataclass(frozen=True, slots=True)
class Findings:
    fate: Fate | None  # None when the file is sound
    content_type: str
