"""Drops the bytes of settled documents. Their rows stay, and with them duplicate detection."""

import os
import time
from dataclasses import dataclass
from itertools import batched

from sqlalchemy import func, select

from inbound.errors import state_error
from inbound.ledger.database import Ledger
from inbound.ledger.store import Store
from inbound.ledger.tables import documents


@dataclass
class Pruned:
    files: int = 0
    bytes: int = 0
    kept: int = 0


def prune(ledger: Ledger, store: Store, retention: float, *, dry_run: bool = False) -> Pruned:
    """A blob that no document refers to is kept: after a restore it may be the only copy."""
    pruned = Pruned()
    cutoff = time.time() - retention
    last_settled = func.max(func.coalesce(documents.c.settled, cutoff + 1))
    try:
        for names in batched(store.names(), 2000, strict=False):
            query = select(documents.c.blob).where(documents.c.blob.in_(names))
            with store.guard(removing=True), ledger.read() as db:
                spent = db.scalars(query.group_by(documents.c.blob).having(last_settled <= cutoff))
                blobs = [blob for blob in map(store.blob, spent) if os.path.exists(blob)]
                pruned.files += len(blobs)
                pruned.kept += len(names) - len(blobs)
                for blob in blobs:
                    pruned.bytes += os.path.getsize(blob)
                    if not dry_run:
                        os.unlink(blob)
    except OSError as error:
        raise state_error(store.folder, error) from None
    return pruned
