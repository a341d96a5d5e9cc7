"""The one flow behind `run`, `watch`, `reprocess` and `retry`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain

from sqlalchemy import ColumnElement

from inbound.counts import Summary
from inbound.delivery.courier import Courier, Doubt
from inbound.delivery.doubts import Doubts, adopt
from inbound.errors import DestinationError, InboundError, Stopped
from inbound.ledger import queue
from inbound.ledger.event import Event
from inbound.model import Document, Fate, Level
from inbound.pickup import Pickup
from inbound.reasons import Outcome
from inbound.retrieval import Retrieval
from inbound.triage import Triage, event_values
from inbound.wiring import Feed

_BATCH = 128


@dataclass(frozen=True)
class Order:
    """What an event is to work on."""

    command: str
    pickup: Pickup | None = None
    resume: ColumnElement[bool] | None = None  # which earlier documents
    wait: bool = True  # for another run of the feed to end
    watcher: Callable[[Event], None] = lambda event: None  # to show progress

    @classmethod
    def run(cls, feed: Feed, *, wait: bool) -> Order:
        """The feed's new files, and what its earlier events left pending."""
        pending = queue.unsettled(feed.name, Outcome.PENDING)
        return cls("run", Pickup.of_feed(feed), pending, wait)


def run_event(feed: Feed, order: Order) -> Summary:
    with feed.turn(wait=order.wait):
        event = Event.open(feed.ledger, feed.name, order.command)
        order.watcher(event)
        with _recording_failure(event), ExitStack() as parts:
            triage = Triage(feed, event_values(event.id, feed.name, event.started))
            parts.enter_context(triage)
            if order.pickup:
                parts.enter_context(order.pickup)
            entries = order.pickup.choose(event) if order.pickup else []
            if order.resume is not None:
                with event.batch() as batch:
                    queue.resume(batch, order.resume)
            resumed = [document.raw_path for document in queue.undecided(event)]

            retrieval = Retrieval(
                event, feed.site.store, feed.stop, feed.settings.tags, triage.id_in
            )
            with retrieval:
                if order.pickup:
                    retrieval.start(order.pickup.source, entries, remember=order.pickup.remembers)
                if entries or resumed:
                    triage.inspector.start()
                    triage.look_up(chain(resumed, (entry.path for entry in entries)))
                    _deliver(feed, event, triage, retrieval)
            if feed.stop.is_set():
                raise Stopped
        return event.close()


def _deliver(feed: Feed, event: Event, triage: Triage, retrieval: Retrieval) -> None:
    """Pass over the undecided documents, again while settling doubts leaves some to send."""
    courier = Courier(event, feed.destination, feed.address, feed.stop)
    is_running = partial(feed.site.is_running, besides=feed.name)
    doubts = Doubts(event, feed.destination, feed.address, feed.stop, feed.attempts, is_running)
    while not feed.stop.is_set():
        delivered = event.counts["delivered"]
        inherited: list[Doubt] = []
        with courier:
            for documents in _batches(feed, event, retrieval):
                fresh = _set_intents_aside(documents, inherited)
                triage.decide(fresh)
                if decided := [document for document in documents if document.fate]:
                    with event.batch() as batch:
                        queue.settle(batch, decided)
                courier.send([document for document in fresh if not document.fate])
        if feed.stop.is_set():
            return
        was_failing = courier.streak.is_long
        courier.judge_refusals()
        doubts.resolve(inherited + courier.doubts)
        if was_failing and courier.doubts and event.counts["delivered"] == delivered:
            cause = courier.doubts[-1].cause
            raise DestinationError(f"No upload gets through: {cause and cause.why}")
        if not (inherited or courier.doubts or courier.put_off):
            return


def _batches(feed: Feed, event: Event, retrieval: Retrieval) -> Iterator[list[Document]]:
    after = 0
    while not feed.stop.is_set():
        if documents := queue.take(event, after, _BATCH):
            after = documents[-1].id
            yield documents
        elif not retrieval.wait_for_more():
            return


def _set_intents_aside(documents: Sequence[Document], doubts: list[Doubt]) -> list[Document]:
    """An intent is resolved as it was recorded, before its document is joined again."""
    for document in documents:
        if intent := document.delivery:
            adopt(document, intent)
            if intent.confirmed:
                document.fate = Fate()
            else:
                doubts.append(Doubt(document, intent))
    return [document for document in documents if not document.delivery]


@contextmanager
def _recording_failure(event: Event) -> Iterator[None]:
    try:
        yield
    except Stopped:
        event.notes["attention"] = True
        event.say(Level.WARNING, "Stopped on request. The next run resumes what is left.")
    except InboundError as error:
        event.notes["exit_status"] = error.exit_status
        event.say(Level.CRITICAL, f"{str(error).rstrip('.')}.")
    except Exception as error:
        event.say(
            Level.CRITICAL, f"inbound has a fault ({type(error).__name__}). Nothing was lost."
        )
        event.close()
        raise
