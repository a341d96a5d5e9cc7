"""`inbound watch`: every feed in one process, until SIGTERM."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import structlog

from inbound.errors import InboundError
from inbound.service.metrics import Metrics
from inbound.service.runner import Runner
from inbound.service.unattended import keep_house
from inbound.settings.config import Config
from inbound.wiring import Site

_HOUSEKEEPING = 5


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


class Shift:
    """The feeds of one version of the config."""

    def __init__(self, site: Site, names: Sequence[str] | None, stop: threading.Event) -> None:
        self.site = site
        self._names = site.config.chosen_feeds(names)
        self.runners = [Runner(site, name, stop) for name in self._names]
        for runner in self.runners:
            runner.feed.require_secrets()
        self._over = threading.Event()
        self._housekeeper = threading.Thread(target=self._keep_house, name="house", daemon=True)

    def start(self) -> None:
        for thread in (*self.runners, self._housekeeper):
            thread.start()

    def retire(self) -> None:
        self._over.set()
        for runner in self.runners:
            runner.retire()

    @property
    def is_over(self) -> bool:
        return not self._housekeeper.is_alive()

    def _keep_house(self) -> None:
        while not self._over.wait(_HOUSEKEEPING):
            keep_house(self.site, self._names)
        for runner in self.runners:
            runner.join()
        self.site.ledger.close()


class Daemon:
    def __init__(self, load: Callable[[], Config], names: Sequence[str] | None) -> None:
        self._load = load
        self._names = names
        self._stop = threading.Event()
        self._log = structlog.get_logger()
        self._shifts: list[Shift] = []
        self._metrics = Metrics(lambda: self._shifts[-1].site, self._problems)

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
        site = Site(config, before=self._shifts[-1].site if self._shifts else None)
        if config.workday:
            site.tenant().on_request = self._metrics.observe
        return Shift(site, self._names, self._stop)

    def _start(self, shift: Shift) -> None:
        shift.start()
        self._log.info("Watching.", feeds=[runner.feed.name for runner in shift.runners])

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
        runners = [runner for shift in self._shifts for runner in shift.runners]
        for runner in runners:
            while runner.is_alive() and (runner.is_in_event or time.monotonic() < patience):
                runner.join(0.05)

    def _problems(self) -> list[str]:
        return [problem for runner in self._shifts[-1].runners if (problem := runner.problem())]
