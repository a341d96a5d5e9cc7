"""The one flow behind `run`, `watch`, `reprocess`, `retry` and `assign`."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain

from inbound.counts import Summary
from inbound.delivery.address import destination_identity
from inbound.delivery.passes import deliver
from inbound.delivery.verify import verify_sample
from inbound.errors import SourceError, Stopped
from inbound.ledger import queue
from inbound.ledger.event import Batch, Event
from inbound.lifecycle import close_event, open_event, recording
from inbound.pickup import Pickup
from inbound.reasons import Outcome
from inbound.retrieval import Retrieval
from inbound.triage import Triage, event_values
from inbound.wiring import Feed


@dataclass(frozen=True)
class Order:
    """What an event is to work on."""

    command: str
    pickup: Pickup | None = None
    resume: Callable[[Batch], None] | None = None  # brings earlier documents into the event
    wait: bool = True  # for another run of the feed to end
    watcher: Callable[[Event], None] = lambda event: None  # to show progress

    @classmethod
    def run(cls, feed: Feed, *, wait: bool) -> Order:
        """The feed's new files, and what its earlier events left pending."""
        pending = queue.unsettled(feed.name, Outcome.PENDING)
        return cls("run", Pickup.of_feed(feed), lambda batch: queue.resume(batch, pending), wait)


def run_event(feed: Feed, order: Order) -> Summary:
    pickup = order.pickup
    with feed.turn(wait=order.wait), pickup or nullcontext():
        identity = destination_identity(feed)
        event = open_event(feed, order.command)
        order.watcher(event)
        triage = Triage(feed, event_values(event.id, feed.name, event.started))
        retrieval = Retrieval(event, feed.site.store, feed.stop, feed.settings.tags, triage.id_in)
        with recording(event), triage:
            entries = []
            with recording(event, only=SourceError):  # what we already have can still be sent
                entries = pickup.choose(event) if pickup else []
            if order.resume:
                with feed.site.store.guard(), event.batch() as batch:
                    order.resume(batch)
            with retrieval:
                if pickup:
                    retrieval.start(pickup.source, entries, remember=pickup.remembers)
                if entries or event.counts["resumed"]:
                    triage.inspector.start()
                    resumed = (each.raw_path for each in queue.undecided(event) if each.earlier)
                    triage.look_up(chain(resumed, (entry.path for entry in entries)))
                    deliver(feed, event, identity, triage, retrieval.wait_for_more)
            if feed.stop.is_set():
                raise Stopped
            verify_sample(feed, event)
            if pickup:
                pickup.tidy(event)
        return close_event(feed, event)


def baseline(feed: Feed, before: float | None) -> Summary:
    with feed.turn(wait=True), Pickup.of_feed(feed) as pickup:
        event = open_event(feed, "baseline")
        with recording(event):
            pickup.mark_known(event, before)
        return close_event(feed, event)
