"""Where documents go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from inbound.model import Delivery, Document, Fate, Label, Worker


@dataclass(frozen=True)
class Stored:
    reference: str
    echoed: bool = False
    detail: str = ""  # for the document's history, such as what a command printed


class Reach(Enum):
    """How many documents a refusal may apply to."""

    THIS_ONE = auto()
    CATEGORY = auto()
    PERMISSION = auto()  # one worker, one category or everything: the refusal does not say


@dataclass(frozen=True)
class Refused:
    """Certainly not stored."""

    fate: Fate
    reach: Reach = Reach.THIS_ONE


@dataclass(frozen=True)
class Unknown:
    """Perhaps stored. Only reading back can tell."""

    why: str
    exists: bool = False  # the destination says that it has this ID already
    outage: bool = False


@dataclass(frozen=True)
class Copy:
    """A document as the destination gives it back. What it leaves out is None."""

    reference: str
    worker: Worker | None
    filename: str | None
    sha256: str | None


class CannotRead(Exception):
    """The destination works, but will not show us its documents."""


class Destination(Protocol):
    """Any `InboundError` from `send` means that nothing was stored, and nothing else would be."""

    parallel: int
    # How long after a send it may still land. None where a read-back is certain at once.
    grace: float | None

    def label(self, values: Mapping[str, Any]) -> Label | Fate:
        """Fill in the templates."""

    def send(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown: ...

    def search(self, delivery: Delivery, *, by_key: bool) -> Copy | None:
        """Look for a delivery that was never confirmed. `by_key` if our key is known to be kept."""

    def read(self, delivery: Delivery) -> Copy | None:
        """Read a confirmed delivery back."""
