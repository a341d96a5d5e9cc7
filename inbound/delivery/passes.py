"""Works through an event's undecided documents, in batches, as they arrive."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from inbound.delivery.courier import Courier, Doubt
from inbound.delivery.doubts import Doubts, adopt
from inbound.delivery.intents import Claimant
from inbound.errors import DestinationError
from inbound.ledger import queue
from inbound.ledger.event import Event
from inbound.model import Document, Fate
from inbound.reasons import Reason
from inbound.triage import Triage
from inbound.wiring import Feed

_BATCH = 128


def deliver(
    feed: Feed, event: Event, identity: str, triage: Triage, wait_for_more: Callable[[], bool]
) -> None:
    """One pass is the rule. Another follows when settling doubts leaves some to send."""
    claimant = Claimant(event.id, identity, feed.settings.shared_content)
    courier = Courier(event, feed.destination, claimant, feed.stop)
    is_running = partial(feed.site.is_running, besides=feed.name)
    doubts = Doubts(event, feed.destination, identity, feed.stop, feed.attempts, is_running)
    while not feed.stop.is_set():
        delivered = event.counts["delivered"]
        inherited: list[Doubt] = []
        with courier:
            for documents in _batches(feed, event, wait_for_more):
                fresh = _set_intents_aside(documents, inherited)
                triage.decide(fresh)
                if decided := [document for document in documents if document.fate]:
                    with event.batch() as batch:
                        queue.settle(batch, decided)
                    for document in decided:
                        document.content = None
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


def _batches(
    feed: Feed, event: Event, wait_for_more: Callable[[], bool]
) -> Iterator[list[Document]]:
    after = 0
    while not feed.stop.is_set():
        if documents := queue.take(event, after, _BATCH):
            after = documents[-1].id
            yield documents
        elif not wait_for_more():
            return


def _set_intents_aside(documents: Sequence[Document], doubts: list[Doubt]) -> list[Document]:
    """An intent is resolved as it was recorded, before its document is joined again."""
    for document in documents:
        if intent := document.delivery:
            adopt(document, intent)
            if not intent.confirmed:
                doubts.append(Doubt(document, intent))
            elif document.hold and document.hold.reason is Reason.COPY_DIFFERS:
                document.fate = document.hold
            else:
                document.fate = Fate()
    return [document for document in documents if not document.delivery]
