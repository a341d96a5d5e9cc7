"""Small things to remember between runs."""

from typing import Any

from sqlalchemy import delete, insert, select

from inbound.ledger.database import Ledger
from inbound.ledger.locks import exclude
from inbound.ledger.tables import facts


def recall(ledger: Ledger, name: str) -> Any:
    with ledger.read() as db:
        return db.scalar(select(facts.c.value).where(facts.c.name == name))


def note(ledger: Ledger, name: str, value: Any) -> bool:
    """Remember a value, or with None forget it. Returns whether that was news."""
    if recall(ledger, name) == value:
        return False
    with ledger.write() as db:
        exclude(db, [name])
        db.execute(delete(facts).where(facts.c.name == name))
        if value is not None:
            db.execute(insert(facts).values(name=name, value=value))
    return True
