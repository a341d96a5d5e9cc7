"""One feed in the daemon, on a thread of its own, so that no feed can delay another."""

import threading
import time
from contextlib import suppress

from inbound.errors import Stopped
from inbound.service.attendant import Agenda, Attendant
from inbound.service.doorbell import Doorbell, doorbell_of
from inbound.service.lookout import Lookout
from inbound.service.warm import WARM_FOR
from inbound.wiring import Feed

_TICK = 15  # so that a change of the clock, or what a command left pending, is noticed


class Runner(threading.Thread):
    def __init__(self, feed: Feed) -> None:
        super().__init__(name=f"feed-{feed.name}", daemon=True)
        self.feed = feed
        feed.stays_warm = True
        self._wake = threading.Event()
        self._retired = False
        self._doorbell: Doorbell | None = doorbell_of(feed.settings, self._wake.set)
        lookout = Lookout(feed.settings.source.settle)
        self.attendant = Attendant(feed, Agenda(), lookout, self._doorbell)

    def retire(self) -> None:
        """End once the event that is under way, if any, has ended."""
        self._retired = True
        self._wake.set()

    def problem(self) -> str | None:
        return self.attendant.problem() or (
            None if self.is_alive() else f"{self.feed.name} has stopped"
        )

    def run(self) -> None:
        with suppress(Stopped):
            while not self._retired:
                self._take_a_turn()
        self.feed.inspector.close()
        if self._doorbell:
            self._doorbell.close()

    def _take_a_turn(self) -> None:
        self._wake.clear()
        due = self.attendant.attend()
        is_ringing = self._doorbell and self._doorbell.rang
        if time.time() > self.attendant.agenda.ran_at + WARM_FOR and not is_ringing:
            self.feed.inspector.close()
        patience = min(_TICK, self.feed.site.config.stuck_after / 2)
        if not self._retired:
            self._wake.wait(min(patience, max(0, due - time.time())))
