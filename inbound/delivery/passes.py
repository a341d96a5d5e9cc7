"""Works through an event's undecided documents, in batches, as they arrive."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from inbound.delivery.courier import Courier, Doubt
from inbound.delivery.doubts import Doubts, adopt
from inbound.delivery.intents import Claimant
from inbound.errors import DestinationError, Halted
from inbound.ledger import queries, queue
from inbound.ledger.event import Event
from inbound.ledger.tables import documents as documents_table
from inbound.model import Document, Fate
from inbound.reasons import Reason
from inbound.retrieval import Retrieval
from inbound.text import plural
from inbound.triage import Triage
from inbound.wiring import Feed, Route

_FIRST_BATCH, _BATCH = 16, 128  # small at first, so that the uploads begin early


class _Lane:
    """The way to one destination: the feed's own, or its fallback."""

    def __init__(self, feed: Feed, event: Event, route: Route, identity: str) -> None:
        is_fallback = route is feed.fallback
        claimant = Claimant(
            event.id, identity, feed.settings.shared_content or is_fallback, is_fallback
        )
        self.courier = Courier(
            event, route.destination, claimant, feed.stop, route.settings.stop_on_error
        )
        is_running = partial(feed.site.is_running, besides=feed.name)
        self._doubts = Doubts(
            event, route.destination, identity, feed.stop, feed.attempts, is_running
        )
        self._event = event
        self._is_fallback = is_fallback

    def conclude(self, inherited: Sequence[Doubt], delivered_before: int) -> bool:
        """Settle what a pass left open. Returns whether another pass is needed."""
        courier = self.courier
        inherited = () if self._is_fallback else inherited
        was_failing = courier.streak.is_long
        courier.judge_refusals()
        self._doubts.resolve([*inherited, *courier.doubts])
        if was_failing and courier.doubts and self._event.counts["delivered"] == delivered_before:
            cause = courier.doubts[-1].cause
            raise DestinationError(f"No upload gets through: {cause and cause.why}")
        return bool(inherited or courier.doubts or courier.put_off)


def deliver(feed: Feed, event: Event, identity: str, triage: Triage, retrieval: Retrieval) -> None:
    """One pass is the rule. Another follows when settling doubts leaves some to send."""
    if feed.settings.joins_all_first and not _join_everything(feed, event, triage, retrieval):
        return
    lanes = [_Lane(feed, event, feed.route, identity)]
    if feed.fallback:
        lanes.append(_Lane(feed, event, feed.fallback, f"fallback {feed.fallback.address}"))
    again = True
    while again and not feed.stop.is_set():
        delivered = event.counts["delivered"]
        inherited: list[Doubt] = []
        with ExitStack() as couriers:
            for lane in lanes:
                couriers.enter_context(lane.courier)
            for ready in _triaged(feed, event, triage, retrieval, inherited):
                for lane, is_fallback in zip(lanes, (False, True), strict=False):
                    lane.courier.send(
                        [each for each in ready if bool(each.diverted) == is_fallback]
                    )
        if not feed.stop.is_set():
            conclusions = [lane.conclude(inherited, delivered) for lane in lanes]
            again = any(conclusions)


def _join_everything(feed: Feed, event: Event, triage: Triage, retrieval: Retrieval) -> bool:
    """For the strategy `error`. The next run must not send what this one held back, so the
    misses of earlier events count too, until a person has settled them."""
    for _ in _triaged(feed, event, triage, retrieval, []):
        pass
    fatal = documents_table.c.reason.in_((Reason.REQUIRED_MATCH, Reason.SEVERAL_FORBIDDEN))
    numbers = [row.id for row in queries.documents(feed.ledger, queue.unsettled(feed.name), fatal)]
    if numbers:
        raise Halted(
            f'A join with the strategy "error" failed for {plural(len(numbers), "document")}, '
            f"such as number {numbers[0]}. Nothing is sent until each is assigned, dismissed, or "
            "matched on `retry`"
        )
    return not retrieval.stopping


def _triaged(
    feed: Feed, event: Event, triage: Triage, retrieval: Retrieval, doubts: list[Doubt]
) -> Iterator[list[Document]]:
    """Settles what triage can, and yields the documents that are ready to send."""
    after, most = 0, _FIRST_BATCH
    while not feed.stop.is_set():
        if not (documents := queue.take(event, after, most)):
            if retrieval.wait_for_more():
                continue
            return
        after, most = documents[-1].id, min(2 * most, _BATCH)
        fresh = _set_intents_aside(documents, doubts)
        triage.decide(fresh)
        if decided := [document for document in documents if document.fate]:
            with event.batch() as batch:
                queue.settle(batch, decided)
        ready = [document for document in fresh if not document.fate]
        del documents, fresh, decided  # their bytes may be holding descriptors open
        yield ready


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
