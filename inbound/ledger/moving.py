"""Moves a ledger from SQLite to PostgreSQL: all of it in one transaction, or nothing."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

from sqlalchemy import Connection, Row, Table, func, insert, select

from inbound.disk import sync
from inbound.errors import StateError, UsageError, state_error
from inbound.ledger import marks
from inbound.ledger.database import Ledger
from inbound.ledger.locks import run_lock, watch_lock
from inbound.ledger.opening import connect, exists
from inbound.ledger.sqlite import FILE, SqliteLedger
from inbound.ledger.tables import events, metadata, without_nul
from inbound.settings.config import Config

KEPT_AS = f"{FILE}.moved"


def move(config: Config) -> dict[str, int]:
    """Returns the rows in each table. If it is cut off, it can be run again."""
    home = config.state_dir
    try:
        with closing(connect(config)) as new, ExitStack() as idle:
            if not exists(home / FILE):
                raise UsageError(f"There is no {home / FILE}, so there is nothing to move")
            with closing(SqliteLedger(home)) as old:
                old.bring_up_to_date()
                new.bring_up_to_date()
                _keep_idle(old, list(config.feeds), idle)
                with old.write() as source, new.write() as target:
                    counts = _copy(source, target, new.place)
                with old.read() as db:  # so that the one file is the whole of it
                    db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            marks.folder(home).mkdir(0o700, parents=True, exist_ok=True)
            (home / FILE).rename(home / KEPT_AS)
            sync(home)
            marks.leave(new, home, None)
    except OSError as error:
        raise state_error(home, error) from None
    return counts


def _keep_idle(ledger: Ledger, feeds: list[str], locks: ExitStack) -> None:
    with ledger.read() as db:
        names = {*feeds, *db.scalars(select(events.c.feed).distinct())}
    for name in sorted(names):
        is_ours = locks.enter_context(ledger.locks.hold(run_lock(name), wait=False))
        if not is_ours or ledger.locks.is_held(watch_lock(name)):
            raise UsageError(
                f"{name} is being run or watched. Stop the daemon and any cron job, and try again"
            )


def _copy(source: Connection, target: Connection, place: str) -> dict[str, int]:
    tables = metadata.sorted_tables
    target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    target.exec_driver_sql(f"LOCK {', '.join(table.name for table in tables)}")
    # Rows that are there already may be those of a move that was cut off at its very end.
    is_empty = not any(target.execute(select(table).limit(1)).first() for table in tables)
    counts = {}
    for table in tables:
        for rows in _pages(source, table) if is_empty else ():
            target.execute(insert(table), [row._asdict() for row in rows])
        ours, theirs = _totals(source, table), _totals(target, table)
        if ours != theirs and not is_empty:
            raise UsageError(f"{place} has another ledger. Name an empty database")
        if ours != theirs:
            raise StateError(
                f"The table {table.name} has {ours[0]:,} rows, and the {theirs[0]:,} that were "
                "read back differ from them. Nothing was moved. Please report this"
            )
        counts[table.name] = ours[0]
        if "id" in table.c:
            sequence = func.pg_get_serial_sequence(table.name, "id")
            target.execute(select(func.setval(sequence, func.max(table.c.id))))
        target.exec_driver_sql(f"ANALYZE {table.name}")
    return counts


def _pages(db: Connection, table: Table) -> Iterator[Sequence[Row[Any]]]:
    """In the key's order, which puts a document before its parts."""
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=2000)
    return db.execute(query).partitions()


def _totals(db: Connection, table: Table) -> tuple[int, int]:
    """How many rows, and a sum of their hashes that does not depend on their order."""
    count = total = 0
    for rows in _pages(db, table):
        count += len(rows)
        for row in rows:
            values = [without_nul(each) if isinstance(each, str) else each for each in row]
            total += int.from_bytes(
                hashlib.sha256(json.dumps(values, default=repr).encode()).digest()
            )
    return count, total
