"""The cluster's jobs, in Procrastinate's queue. Each says "attend to this feed"."""

import hashlib
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.schema import SchemaManager
from psycopg import sql

from inbound.ledger.locks import lock_number
from inbound.ledger.postgresql import PostgresLedger

_ROUND = 60  # every feed is attended this often, for what a command left pending

type Cause = Literal["due", "write", "start"]


class _OneLine(logging.Handler):
    """The libraries' errors in our log, without their tracebacks."""

    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().warning(f"Job queue: {record.getMessage().partition('\n')[0]}")


for library in ("procrastinate", "psycopg"):
    logging.getLogger(library).addHandler(_OneLine(logging.ERROR))
    logging.getLogger(library).propagate = False


def install(ledger: PostgresLedger) -> sql.Identifier:
    """Jobs can all be made again from the ledger. So each version of Procrastinate's tables gets a
    schema of its own, and none is ever migrated."""
    tables = SchemaManager.get_schema()
    name = f"inbound_jobs_{hashlib.sha256(f'{ledger.schema} {tables}'.encode()).hexdigest()[:12]}"
    schema = sql.Identifier(name)
    try:
        with ledger.server.connect() as db, db.transaction():
            db.execute("SELECT pg_advisory_xact_lock(%s)", [lock_number(name)])
            if not db.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [name]).fetchone():
                db.execute(sql.SQL("CREATE SCHEMA {0}; SET LOCAL search_path = {0}").format(schema))
                db.execute(tables.encode())
    except psycopg.Error as error:
        raise ledger.server.trouble(error) from None
    return schema


class Jobs:
    """Each feed has a queue of its own, so that a host takes only the feeds that it was given."""

    def __init__(
        self,
        ledger: PostgresLedger,
        schema: sql.Identifier,
        feeds: Collection[str],
        attend: Callable[[str, Cause], Awaitable[None]],
    ) -> None:
        async def configure(db: psycopg.AsyncConnection) -> None:
            await db.set_autocommit(True)  # so that a host that freezes leaves no row locked
            await db.execute(sql.SQL("SET search_path = {}").format(schema))

        connector = procrastinate.PsycopgConnector(
            kwargs=ledger.server.options, configure=configure, min_size=1, max_size=3, timeout=5
        )
        self.app = procrastinate.App(connector=connector)
        self._task = self.app.task(name="attend")(attend)
        self._feeds = {_queue(feed): feed for feed in feeds}
        self._patience = ledger.server.patience

    async def work(self, at_once: int) -> None:
        """Until it is cancelled, or loses the database. It waits for the jobs that it has begun."""
        await self.app.run_worker_async(
            queues=list(self._feeds),
            concurrency=at_once,
            delete_jobs="always",
            fetch_job_polling_interval=0.5,
            update_heartbeat_interval=self._patience / 4,
            stalled_worker_timeout=self._patience,
            install_signal_handlers=False,
        )

    async def add(self, feed: str, due: float = 0, *, cause: Cause = "due") -> None:
        """Hosts that ask for the same feed in the same second get one job between them."""
        now = time.time()
        offset = lock_number(feed) % _ROUND  # so that the feeds' rounds do not all fall together
        second = math.ceil(min(due, now - (now - offset) % _ROUND + _ROUND)) if due > now else 0
        job = self._task.configure(
            queue=_queue(feed),
            queueing_lock=f"{feed} {second} {cause}",
            schedule_at=datetime.fromtimestamp(second, UTC) if second else None,
        )
        with suppress(AlreadyEnqueued):
            await job.defer_async(feed=feed, cause=cause)

    async def recover(self) -> None:
        """Put a silent host's jobs back, and see that every feed has a next one."""
        manager = self.app.job_manager
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=self._patience):
            with suppress(ConnectorException):  # another host was first, or its twin is waiting
                await manager.retry_job(job)
        waiting = {job.queue for job in await manager.list_jobs_async(status="todo")}
        for queue in self._feeds.keys() - waiting:
            await self.add(self._feeds[queue], math.inf)


def _queue(feed: str) -> str:
    """Short, as it becomes part of a channel's name, which has 63 bytes."""
    return f"{feed[:18]}-{lock_number(feed) >> 31:08x}"
