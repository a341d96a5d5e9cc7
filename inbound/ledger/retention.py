"""Drops the bytes of settled documents and sent outputs. Rows stay, and so duplicate detection."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from sqlalchemy import Select, case, func, select, union_all

from inbound.errors import state_error
from inbound.ledger.database import Ledger
from inbound.ledger.store import Store
from inbound.ledger.tables import documents, outputs


@dataclass
class Pruned:
    files: int = 0
    bytes: int = 0
    kept: int = 0


def prune(ledger: Ledger, store: Store, retention: float, *, dry_run: bool = False) -> Pruned:
    """A blob that nothing refers to is kept: after a restore it may be the only copy."""
    pruned = Pruned()
    cutoff = time.time() - retention
    try:
        for names in batched(store.names(), 2000, strict=False):
            with store.guard(removing=True) as guard, ledger.read() as db:
                spent = db.scalars(_spent(names, cutoff))
                blobs = [blob for blob in map(store.blob, spent) if os.path.exists(blob)]
                pruned.files += len(blobs)
                pruned.kept += len(names) - len(blobs)
                for blob in blobs:
                    pruned.bytes += os.path.getsize(blob)
                    if guard and not dry_run:
                        guard.confirm()
                        os.unlink(blob)
    except OSError as error:
        raise state_error(store.folder, error) from None
    return pruned


def _spent(names: Sequence[str], cutoff: float) -> Select[str]:
    """The blobs whose every use had ended by the cutoff."""
    sent = case((outputs.c.owed.is_(None), outputs.c.made))
    uses = union_all(
        select(documents.c.blob, documents.c.settled).where(documents.c.blob.in_(names)),
        select(outputs.c.blob, sent).where(outputs.c.blob.in_(names)),
    ).subquery()
    last_settled = func.max(func.coalesce(uses.c.settled, cutoff + 1))
    return select(uses.c.blob).group_by(uses.c.blob).having(last_settled <= cutoff)
