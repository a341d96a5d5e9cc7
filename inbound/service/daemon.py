"""`inbound watch`: every feed in one process, until SIGTERM."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import structlog

from inbound.errors import InboundError, UsageError
from inbound.ledger.opening import needing_the_cluster_extra
from inbound.service.metrics import Metrics
from inbound.service.shift import Alone, Shift
from inbound.settings.config import Config
from inbound.wiring import Site


class Signals:
    """Through a pipe, since a signal that lands on another thread does not wake the main one."""

    def __init__(self) -> None:
        self._heard, told = os.pipe()
        os.set_blocking(told, False)
        signal.set_wakeup_fd(told)
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def next(self) -> int:
        return os.read(self._heard, 1)[0]


class Daemon:
    def __init__(
        self, load: Callable[[], Config], names: Sequence[str] | None, *, cluster: bool
    ) -> None:
        self._cluster = cluster
        self._load = load
        self._names = names
        self._stop = threading.Event()
        self._log = structlog.get_logger()
        self._shifts: list[Shift] = []
        self._metrics = Metrics(lambda: self._shifts[-1].site, lambda: self._shifts[-1].problems())

    def run(self) -> None:
        signals = Signals()
        self._shifts.append(first := self._shift(self._load()))
        listen = first.site.config.listen
        with self._metrics.serve(listen) if listen else nullcontext():
            self._start(first)
            while (received := signals.next()) == signal.SIGHUP:
                self._reload()
            signal.signal(received, signal.SIG_DFL)  # a second one ends the process
            self._log.info("Stopping. Uploads in flight are finished first.")
            self._stop.set()
            self._shifts[-1].retire()
            self._wait_for_shifts()

    def _shift(self, config: Config) -> Shift:
        kind = _in_cluster(config) if self._cluster else Alone
        site = Site(config, before=self._shifts[-1].site if self._shifts else None)
        if config.workday:
            site.tenant().on_request = self._metrics.observe
        return kind(site, self._names, self._stop)

    def _start(self, shift: Shift) -> None:
        shift.start()
        self._log.info("Watching.", feeds=list(shift.feeds))

    def _reload(self) -> None:
        """Events under way end under the old config, while idle feeds change over at once."""
        old = self._shifts[-1]
        try:
            new = self._shift(self._load())
        except InboundError as error:
            self._log.error(f"The old config stays in use. {error}")
            return
        if new.site.config.listen != old.site.config.listen:
            self._log.warning("A change of `listen` takes effect at the next start.")
        old.retire()
        self._start(new)
        self._shifts = [shift for shift in self._shifts if not shift.is_over] + [new]

    def _wait_for_shifts(self) -> None:
        """Only events are waited for. A listing that hangs on a dead server has nothing to lose."""
        patience = time.monotonic() + 2
        for shift in self._shifts:
            for thread in shift.threads:
                while thread.is_alive() and (shift.is_in_event or time.monotonic() < patience):
                    thread.join(0.05)


def _in_cluster(config: Config) -> type[Shift]:
    if not config.database_url:
        raise UsageError("--cluster needs PostgreSQL. Set `database_url`, or INBOUND_DATABASE_URL")
    with needing_the_cluster_extra():
        from inbound.service.cluster import InCluster
    return InCluster
