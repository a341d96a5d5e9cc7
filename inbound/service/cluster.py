"""`inbound watch --cluster`: this host as one of Procrastinate's workers."""

import asyncio
import socket
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import psycopg
import structlog
from procrastinate.exceptions import ProcrastinateException

from inbound.errors import StateError, Stopped
from inbound.ledger import facts
from inbound.ledger.postgresql import PostgresLedger
from inbound.service import alerts, jobs
from inbound.service.attendant import Agenda, Attendant
from inbound.service.doorbell import doorbell_of
from inbound.service.lookout import Glance
from inbound.service.shift import Shift
from inbound.service.warm import WarmInspectors
from inbound.wiring import Feed, Site

_AGAIN = 1  # seconds, after a feed was found in another host's hands
_GATHER = 0.2  # so that a burst of writes is one wake-up
_LOST = ProcrastinateException, psycopg.Error


class InCluster(Shift):
    def __init__(self, site: Site, names: Sequence[str] | None, stop: threading.Event) -> None:
        super().__init__(site, names, stop)
        assert isinstance(site.ledger, PostgresLedger)
        self._server = site.ledger.server
        self._jobs = jobs.Jobs(site.ledger, jobs.install(site.ledger), self.feeds, self._job)
        self._attending: dict[str, Attendant] = {}
        self._name = f"The worker on {socket.gethostname()}"
        self._warm = WarmInspectors(site.config.cluster.feeds_at_once)
        self._has_begun = False
        self._trouble: str | None = None
        self._loop = asyncio.new_event_loop()
        self._retired, self._rung = asyncio.Event(), asyncio.Event()
        self._doorbells = {
            name: doorbell
            for name, feed in self.feeds.items()
            if (doorbell := doorbell_of(feed.settings, lambda: self._tell(self._rung)))
        }
        self.threads.append(threading.Thread(target=self._run, name="cluster", daemon=True))

    def retire(self) -> None:
        super().retire()
        self._tell(self._retired)

    @property
    def is_in_event(self) -> bool:
        return any(attendant.event for attendant in list(self._attending.values()))

    def problems(self) -> list[str]:
        stuck = (attendant.problem() for attendant in list(self._attending.values()))
        stopped = None if self.threads[0].is_alive() else "The cluster worker has stopped"
        return [*super().problems(), *filter(None, (*stuck, self._trouble, stopped))]

    def _tell(self, event: asyncio.Event) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(event.set)

    def _run(self) -> None:
        at_once = self.site.config.cluster.feeds_at_once
        self._loop.set_default_executor(ThreadPoolExecutor(at_once + 4, "job"))
        # A job that cannot be marked as done raises here, and `recover` deals with it.
        self._loop.set_exception_handler(lambda *_: None)
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_retired())
        self._warm.close()
        for doorbell in self._doorbells.values():
            doorbell.close()

    async def _until_retired(self) -> None:
        serving = asyncio.create_task(self._serve())
        retired = asyncio.create_task(self._retired.wait())
        await asyncio.wait((serving, retired), return_when=asyncio.FIRST_COMPLETED)
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving

    async def _serve(self) -> None:
        """Procrastinate's worker ends when it loses the database, so it is started again."""
        while not self._retired.is_set():
            try:
                async with self._jobs.app.open_async(), asyncio.TaskGroup() as tasks:
                    helpers = [tasks.create_task(each) for each in (self._tend(), self._ring())]
                    await self._jobs.work(self.site.config.cluster.feeds_at_once)
                    for helper in helpers:
                        helper.cancel()
            except* _LOST as errors:
                await self._jobs.app.close_async()
                cause = errors.exceptions[0]
                await asyncio.to_thread(self._lost, self._server.trouble(cause.__cause__ or cause))
            await asyncio.sleep(1)

    def _lost(self, error: StateError) -> None:
        if not self._trouble:
            structlog.get_logger().critical(str(error))
            alerts.after_trouble(self.site, self._name, error)
        self._trouble = str(error)

    async def _tend(self) -> None:
        for name in self.feeds:  # for what arrived while we were not listening
            await self._jobs.add(name, cause="write" if self._has_begun else "start")
        self._has_begun = True
        if self._trouble:
            structlog.get_logger().info("The database is back.")
            await asyncio.to_thread(alerts.after_recovery, self.site, self._name)
        self._trouble = None
        while True:
            await asyncio.to_thread(self._follow_folders)
            await self._jobs.recover()
            await asyncio.sleep(min(5, self._server.patience / 4))

    def _follow_folders(self) -> None:
        for doorbell in self._doorbells.values():
            doorbell.follow()

    async def _ring(self) -> None:
        while True:
            await self._rung.wait()
            await asyncio.sleep(_GATHER)
            self._rung.clear()
            for name, doorbell in self._doorbells.items():
                if doorbell.answer():
                    await self._jobs.add(name, cause="write")

    async def _job(self, feed: str, cause: jobs.Cause) -> None:
        try:
            due = await asyncio.to_thread(self._attend, self.feeds[feed], cause)
        except Stopped:
            due = 0  # for another host
        except StateError as error:
            structlog.get_logger().critical(str(error), feed=feed)
            due = None
        if due is None:
            await self._jobs.add(feed, time.time() + _AGAIN, cause=cause)
        else:
            await self._jobs.add(feed, due)

    def _attend(self, feed: Feed, cause: jobs.Cause) -> float | None:
        """Returns when the feed is next due, or None if another job has it."""
        ledger, fact = self.site.ledger, f"agenda of {feed.name}"
        with ledger.locks.hold(f"attend-{feed.name}", wait=False) as held:
            if not held:
                return None
            known = (facts.recall(ledger, fact) or {}) | {"settle": feed.settings.source.settle}
            agenda, glance = _recalled(Agenda, known), _recalled(Glance, known)
            if cause == "write":
                agenda.poll_at = 0
            elif cause == "start":
                agenda.start_afresh()
                glance.offer_again()
            self._attending[feed.name] = attendant = Attendant(feed, agenda, glance)
            try:
                with self._warm.lent_to(feed):
                    due = attendant.attend()
            finally:
                del self._attending[feed.name]
            held.confirm()
            facts.note(ledger, fact, asdict(agenda) | asdict(glance))
            return due


def _recalled[T: (Agenda, Glance)](kind: type[T], known: dict[str, Any]) -> T:
    return kind(**{each.name: known[each.name] for each in fields(kind) if each.name in known})
