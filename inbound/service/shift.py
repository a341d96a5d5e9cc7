"""The feeds of one version of the config, and how a host that runs them alone does so."""

import gc
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from inbound.errors import StateError
from inbound.ledger import senders
from inbound.ledger.locks import Held
from inbound.service.runner import Runner
from inbound.service.unattended import keep_house
from inbound.wiring import Feed, Site

_HOUSEKEEPING = 5
_GARBAGE = 5000  # new objects


class Shift(ABC):
    def __init__(self, site: Site, names: Sequence[str] | None, stop: threading.Event) -> None:
        self.site = site
        self.feeds = {name: Feed(site, name, stop) for name in site.config.chosen_feeds(names)}
        for feed in self.feeds.values():
            feed.require_secrets()
        site.require_shared_store()
        self.threads: list[threading.Thread] = []
        self._over = threading.Event()
        self._housekeeper = threading.Thread(target=self._keep_house, name="house", daemon=True)
        self._notices = ExitStack()
        self._notice: Held | None = None

    def start(self) -> None:
        self._give_notice()
        for thread in (*self.threads, self._housekeeper):
            thread.start()

    def retire(self) -> None:
        """End once the events that are under way have ended."""
        self._over.set()

    @property
    def is_over(self) -> bool:
        return not self._housekeeper.is_alive()

    @property
    @abstractmethod
    def is_in_event(self) -> bool: ...

    def problems(self) -> list[str]:
        is_cut_off = self._notice and self._notice.is_lost
        return [f"The connection to {self.site.ledger.place} is lost"] if is_cut_off else []

    def _keep_house(self) -> None:
        while not self._over.wait(_HOUSEKEEPING):
            self._give_notice()
            keep_house(self.site, list(self.feeds))
            if gc.get_count()[0] > _GARBAGE:  # the collector's own pace is set for one run
                gc.collect()
        for thread in self.threads:
            thread.join()
        self._notices.close()
        self.site.ledger.close()

    def _give_notice(self) -> None:
        """That we are watching, which a lost connection to the ledger undoes."""
        with suppress(StateError):  # the feeds report it
            senders.announce(self.site.ledger)
            if not self._notice or self._notice.is_lost:
                self._notices.close()
                for name in self.feeds:
                    self._notice = self._notices.enter_context(self.site.watching(name))


class Alone(Shift):
    def __init__(self, site: Site, names: Sequence[str] | None, stop: threading.Event) -> None:
        super().__init__(site, names, stop)
        self._runners = [*map(Runner, self.feeds.values())]
        self.threads += self._runners

    def retire(self) -> None:
        super().retire()
        for runner in self._runners:
            runner.retire()

    @property
    def is_in_event(self) -> bool:
        return any(runner.attendant.event for runner in self._runners)

    def problems(self) -> list[str]:
        return [*super().problems(), *filter(None, map(Runner.problem, self._runners))]
