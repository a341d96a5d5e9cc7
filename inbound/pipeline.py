"""The one flow behind `run`, `watch`, `reprocess`, `retry` and `assign`."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain

from inbound.counts import Summary
from inbound.delivery.address import destination_identity
from inbound.delivery.passes import deliver
from inbound.delivery.verify import verify_sample
from inbound.errors import SourceError, Stopped
from inbound.ledger import queries, queue
from inbound.ledger.event import Batch, Event
from inbound.lifecycle import close_event, open_event, recording
from inbound.model import Document, Entry
from inbound.pickup import Pickup
from inbound.reasons import Outcome
from inbound.residuals import record_residuals
from inbound.retrieval import Retrieval
from inbound.triage import Triage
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
    with feed.turn(wait=order.wait) as turn:
        identity = destination_identity(feed)
        with open_event(feed, order.command, turn) as event:
            order.watcher(event)
            with (
                recording(event),
                order.pickup or nullcontext(),
                Triage(feed, event.id, event.started) as triage,
            ):
                _work(feed, order, event, triage, identity)
            return close_event(feed, event)


def _work(feed: Feed, order: Order, event: Event, triage: Triage, identity: str) -> None:
    pickup = order.pickup
    if order.resume:
        with feed.site.store.guard(), event.batch() as batch:
            order.resume(batch)
    describe = pickup.describe if pickup else None
    with Retrieval(event, feed.site.store, feed.stop, describe) as retrieval:
        files: list[Entry] = []
        with recording(event, only=SourceError):  # what we have can still be sent
            files = pickup.begin(event, triage, retrieval) if pickup else []
        _look_up(event, triage, order, files)
        if files or event.counts["resumed"]:
            deliver(feed, event, identity, triage, retrieval)
    if feed.stop.is_set():
        raise Stopped
    verify_sample(feed, event)
    if pickup:
        pickup.tidy(event)
    record_residuals(feed, event, triage.finder)


def _look_up(event: Event, triage: Triage, order: Order, files: list[Entry]) -> None:
    """One lookup for the new files, the resumed ones, and the unmatched ones worth another look."""

    def resumed(*, new: bool) -> Iterator[Document]:
        documents = queue.undecided(event) if event.counts["resumed"] else ()
        return (each for each in documents if each.earlier and each.is_new == new)

    def never_joined() -> Iterator[Document]:
        yield from resumed(new=True)
        yield from map(order.pickup.document, files) if order.pickup else ()

    unmatched = (
        queue.lately_unmatched(event.ledger, event.feed, order.rematch) if order.rematch else []
    )
    if not (files or unmatched or event.counts["resumed"]):
        return
    triage.finder.answers.want(triage.identifier.keys_of(chain(resumed(new=False), unmatched)))
    triage.foreign = triage.look_up(never_joined)
    triage.finder.join([document for document in unmatched if document.key])
    hired = [document.id for document in unmatched if document.worker]
    if hired or triage.foreign:
        with event.batch() as batch:
            for some in batched(hired, 2000, strict=False):
                queue.resume(batch, *queries.matching(ids=some))
            if triage.foreign:  # written now: after a crash, too few might be left to judge
                queue.hold_new(batch, triage.foreign)


def baseline(feed: Feed, before: float | None) -> Summary:
    with (
        feed.turn(wait=True) as turn,
        Pickup.of_feed(feed) as pickup,
        open_event(feed, "baseline", turn) as event,
    ):
        with recording(event):
            pickup.mark_known(event, before)
        return close_event(feed, event)
