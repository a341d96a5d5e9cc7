"""Proves that every host has the same store.

Before it stores anything, a host finds the file that the last host left, and leaves one of its own.
The ledger names that file. A folder that is not mounted, or is only a copy, lacks it.
"""

import os
import secrets
import socket
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from inbound.disk import make_folder, sync
from inbound.errors import StateError, state_error
from inbound.ledger import facts
from inbound.ledger.database import Ledger

_FACT = "last mark in the store"
_KEPT = 100  # as other hosts may be looking for one that was the last a moment ago


class Mark(NamedTuple):
    number: int
    token: str
    host: str
    at: float

    @property
    def name(self) -> str:
        return f"{self.number:016}-{self.token}"


def folder(state_dir: Path) -> Path:
    return state_dir / "store" / "marks"


def last(ledger: Ledger) -> Mark | None:
    found = facts.recall(ledger, _FACT)
    return Mark(*found) if found else None


def find(ledger: Ledger, state_dir: Path) -> Mark | None:
    """The last mark, if any host has left one. Raises unless it is in this folder."""
    mark = last(ledger)
    if not mark and any(folder(state_dir).glob("*")):
        raise StateError(
            f"{state_dir} belongs to another ledger than the one in `database_url`, which is new "
            "and would have every file sent again. Correct `database_url`, or restore the ledger "
            "into it. For a fresh start, set a fresh `state_dir` too"
        )
    if mark and not os.path.exists(folder(state_dir) / mark.name):
        raise StateError(
            f"{state_dir} is not the folder that {mark.host} last used with this ledger. Every "
            "host must mount the same `state_dir`, and each config needs a database of its own. "
            "If you restored the store from a backup, run `inbound adopt-store`"
        )
    return mark


def prove(ledger: Ledger, state_dir: Path) -> None:
    # The very first mark is a file before it is a fact, and must not be seen half made.
    with nullcontext() if last(ledger) else ledger.locks.hold("first mark"):
        leave(ledger, state_dir, after=find(ledger, state_dir))


def leave(ledger: Ledger, state_dir: Path, after: Mark | None) -> None:
    number = after.number + 1 if after else 1
    mark = Mark(number, secrets.token_hex(8), socket.gethostname(), time.time())
    marks = folder(state_dir)
    try:
        make_folder(marks, 0o700)
        (marks / mark.name).touch(0o600)
        sync(marks)
        facts.note(ledger, _FACT, list(mark))
        for old in sorted(os.listdir(marks))[:-_KEPT]:
            with suppress(FileNotFoundError):
                if old < f"{number - _KEPT:016}":
                    (marks / old).unlink()
    except OSError as error:
        raise state_error(marks, error) from None
