"""The facts that every other module speaks in. No I/O."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from inbound.reasons import Outcome, Reason

type Row = Mapping[str, Any]


class Entry(NamedTuple):
    """A file in a source's listing."""

    path: bytes  # in full and raw, as a name need not be UTF-8
    size: int
    mtime: int  # nanoseconds
    root: int = 0  # path[root:] is the part below the configured folder


def path_text(path: bytes) -> str:
    """A path as patterns and templates see it."""
    return unicodedata.normalize("NFC", path.decode(errors="replace"))


@dataclass(frozen=True, slots=True)
class Fate:
    """How a document ended. Only a delivered one has no reason."""

    reason: Reason | None = None
    detail: str = ""

    @property
    def outcome(self) -> Outcome:
        return self.reason.outcome if self.reason else Outcome.DELIVERED


@dataclass(frozen=True, slots=True)
class Worker:
    id: str
    wid: str | None = None
    name: str = ""
    row: Row = field(default_factory=dict, compare=False)

    def is_(self, other: Worker) -> bool:
        """An ID can be reused or changed, so the WID decides wherever both sides have one."""
        return self.wid == other.wid if self.wid and other.wid else self.id == other.id


@dataclass(frozen=True, slots=True)
class Label:
    """What a document is called at its destination."""

    category: str
    filename: str
    comment: str = ""
    arguments: tuple[str, ...] = ()  # for a command


@dataclass(frozen=True, slots=True)
class Decision:
    """What a person said of some content under some ID. With no worker, it was dismissed."""

    who: str
    worker: Worker | None = None
    fields: Mapping[str, str] = field(default_factory=dict)


class Content(Protocol):
    """A document's bytes, wherever they are kept."""

    def chunks(self) -> Iterator[bytes]: ...


CONFIRMED = "confirmed"
PINNED = "@worker"  # among a copy's fields: which of several matches it is for


@dataclass(slots=True, eq=False)
class Document:
    """A file on its way through the pipeline. Each step fills in what it learned."""

    id: int
    raw_path: bytes
    path: str  # safe to show
    size: int
    blob: str = ""  # in the store
    sha256: str = ""  # of its own bytes, which for a part or an encrypted file are not the blob's
    locator: list[Any] | None = None
    parent_id: int | None = None
    root_id: int | None = None
    local_file: Path | None = None  # in place of the blob, in a dry run
    given: dict[str, str] | None = None  # fields from a manifest or a page
    tags: tuple[str, ...] = ()
    earlier: Reason | None = None  # why its last event left it unsettled
    delivery: Delivery | None = None  # its intent to send, once it has one
    hold: Fate | None = None  # stands until a person lifts it

    name_id: str = ""  # as its name has it
    worker_id: str | None = None  # as read, and then as assigned or matched
    decision: Decision | None = None
    fields: dict[str, str] = field(default_factory=dict)
    content: Content | None = None
    content_key: str = ""
    content_type: str = ""
    text_key: str | None = None
    checked: str | None = None  # CONFIRMED, or why its text does not confirm its worker
    parts: list[Document] = field(default_factory=list)
    messages: list[tuple[Level, str]] = field(default_factory=list)
    key: str = field(default="", repr=False)  # what its worker is looked up by
    matches: Sequence[Worker] = ()  # if several are each to get a copy
    joined: dict[str, Row | list[Row] | None] = field(default_factory=dict)
    diverted: Fate | None = None  # why it goes to the fallback, and how it counts once there
    template_values: dict[str, Any] | None = None
    worker: Worker | None = None
    label: Label | None = None
    fate: Fate | None = None

    @property
    def is_new(self) -> bool:
        """No event has decided anything about it."""
        return self.earlier in (None, Reason.NOT_REACHED)

    @property
    def is_assigned(self) -> bool:
        return bool(self.decision and self.decision.worker)

    @property
    def name(self) -> str:
        return path_text(self.raw_path.rpartition(b"/")[2])

    def miss(self, fate: Fate, *, divert: bool) -> None:
        """A join found nothing for it."""
        if divert:
            self.diverted, self.worker = fate, None
        else:
            self.fate = fate

    def chunks(self) -> Iterator[bytes]:
        assert self.content
        return self.content.chunks()


@dataclass(slots=True)
class Delivery:
    """One content for one worker and category at one destination: first an intent, then a fact."""

    key: str  # also the ID that Workday is given
    destination: str
    worker: Worker
    label: Label
    content_key: str
    text_key: str | None
    sha256: str
    document_id: int
    event_id: int
    sent_by: float  # no request for it begins after this time
    checked: str | None  # as on its document
    is_fallback: bool
    confirmed: bool = False
    reference: str | None = None  # what the destination calls it
    echoed: bool = False  # the destination took our key as its ID


class Status(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    WARNINGS = "completed_with_warnings"
    ERRORS = "completed_with_errors"
    FAILED = "failed"


class Level(StrEnum):
    INFO = "INFO"
    WARNING = "WARNING"
    ERROR = "ERROR"
    CRITICAL = "CRITICAL"
