"""The one flow behind `run`, `watch`, `reprocess`, `retry` and `assign`."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

from inbound.counts import Summary
from inbound.delivery.address import destination_identity
from inbound.delivery.passes import deliver
from inbound.delivery.verify import verify_sample
from inbound.errors import SourceError, Stopped
from inbound.ledger import queries, queue
from inbound.ledger.event import Batch, Event
from inbound.lifecycle import close_event, open_event, recording
from inbound.pickup import Pickup
from inbound.reasons import Outcome
from inbound.retrieval import Retrieval
from inbound.triage import Triage
from inbound.values import event_values
from inbound.wiring import Feed


@dataclass(frozen=True)
class Order:
    """What an event is to work on."""

    command: str
    pickup: Pickup | None = None
    resume: Callable[[Batch], None] | None = None  # brings earlier documents into the event
    wait: bool = True  # for another run of the feed to end
    rematch: float = 0  # how far back to look for unmatched documents that now match
    watcher: Callable[[Event], None] = lambda event: None  # to show progress

    @classmethod
    def run(cls, feed: Feed, *, wait: bool) -> Order:
        """The feed's new files, and what its earlier events left pending."""
        pending = queue.unsettled(feed.name, Outcome.PENDING)
        resume = partial(queue.resume, which=pending)
        return cls("run", Pickup.of_feed(feed), resume, wait, feed.settings.rematch)


def run_event(feed: Feed, order: Order) -> Summary:
    pickup = order.pickup
    with feed.turn(wait=order.wait), pickup or nullcontext():
        identity = destination_identity(feed)
        event = open_event(feed, order.command)
        order.watcher(event)
        with (
            recording(event),
            Triage(feed, event_values(event.id, feed.name, event.started)) as triage,
        ):
            if order.resume:
                with feed.site.store.guard(), event.batch() as batch:
                    order.resume(batch)
            with _retrieval(feed, event, triage, pickup) as retrieval:
                ids: list[str] = []
                with recording(event, only=SourceError):  # what we have can still be sent
                    ids = pickup.begin(event, triage, retrieval) if pickup else []
                has_new = bool(ids)
                _look_up(event, triage, ids, order.rematch)
                del ids  # there can be a million
                if has_new or event.counts["resumed"]:
                    deliver(feed, event, identity, triage, retrieval.wait_for_more)
            if feed.stop.is_set():
                raise Stopped
            verify_sample(feed, event)
            if pickup:
                pickup.tidy(event)
        return close_event(feed, event)


def _retrieval(feed: Feed, event: Event, triage: Triage, pickup: Pickup | None) -> Retrieval:
    def describe(raw_path: bytes) -> dict[str, Any]:
        given = pickup.given(raw_path) if pickup else None
        return {"given": given, "worker_id": triage.id_in(raw_path, given) or None}

    return Retrieval(event, feed.site.store, feed.stop, feed.settings.tags, describe)


def _look_up(event: Event, triage: Triage, new: list[str], rematch: float) -> None:
    """One lookup for the new files, the resumed ones, and the unmatched ones worth another look."""
    others: list[str] = []
    for document in queue.undecided(event) if event.counts["resumed"] else ():
        if document.earlier:
            key = triage.id_in(document.raw_path, document.given)
            (new if document.is_new else others).append(key)
    unmatched = queue.lately_unmatched(event.ledger, event.feed, rematch) if rematch else []
    keys = {each.id: triage.id_in(each.raw_path, each.given) for each in unmatched}
    triage.look_up(new, [*others, *keys.values()])
    hired = [number for number, key in keys.items() if key and triage.finder.knows(key)]
    if hired or triage.foreign:
        with event.batch() as batch:
            for some in batched(hired, 2000, strict=False):
                queue.resume(batch, *queries.matching(ids=some))
            if triage.foreign:  # written now: after a crash, too few might be left to judge
                queue.hold_new(batch, triage.foreign)


def baseline(feed: Feed, before: float | None) -> Summary:
    with feed.turn(wait=True), Pickup.of_feed(feed) as pickup:
        event = open_event(feed, "baseline")
        with recording(event):
            pickup.mark_known(event, before)
        return close_event(feed, event)
