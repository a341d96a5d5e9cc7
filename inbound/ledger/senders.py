"""Whether the process behind an event can still send. A silent host may be only frozen."""

import os
import secrets
from functools import cache
from pathlib import Path

from sqlalchemy import select, update

from inbound.ledger.database import Ledger
from inbound.ledger.tables import events


@cache
def _machine() -> str:
    """The same for processes that can see each other's IDs."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return secrets.token_hex(16)


def this_process() -> str:
    return f"{_machine()} {os.getpid()}"


def may_wake(ledger: Ledger, event: int) -> bool:
    with ledger.read() as db:
        sender = db.scalar(select(events.c.sender).where(events.c.id == event))
    if not sender:
        return False
    machine, pid = sender.split()
    if machine == _machine():
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
    return True


def announce(ledger: Ledger) -> None:
    """Once the ledger is back, let other hosts know which of our open events send no more."""
    if numbers := set(ledger.given_up):
        with ledger.write() as db:
            db.execute(update(events).where(events.c.id.in_(numbers)).values(sender=None))
        ledger.given_up -= numbers
