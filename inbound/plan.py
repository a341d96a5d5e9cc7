"""What a run would do, from the listing and the lookup alone."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import batched, chain

from inbound.delivery.address import destination_identity
from inbound.ledger import queries, queue
from inbound.model import Document, Fate
from inbound.pickup import Pickup
from inbound.reasons import Outcome, Reason
from inbound.triage import Triage
from inbound.wiring import Feed


class Plan:
    def __init__(self, feed: Feed, pickup: Pickup) -> None:
        self.tally: Counter[str] = Counter()
        self.notes: list[str] = []
        self._feed = feed
        self._pickup = pickup

    def documents(self) -> Iterator[Document]:
        """Each with the fate that it would meet. `tally` is complete when they have been read."""
        feed = self._feed
        destination_identity(feed, remember=False)
        with self._pickup:
            selection = self._pickup.survey()
            self.notes += self._pickup.postpone(selection, settle=0)
        self.tally.update(selection.tally, unreadable=len(selection.oversize))
        pending = list(queries.documents(feed.ledger, queue.unsettled(feed.name, Outcome.PENDING)))

        def everything() -> Iterator[Document]:
            return chain(map(queue.document, pending), map(self._pickup.document, selection.new))

        with Triage(feed, 0, time.time()) as triage:
            triage.foreign = triage.look_up(everything)
            for documents in batched(everything(), 1000, strict=False):
                triage.decide(documents, inspect=False)
                for each in documents:
                    each.fate = each.fate or each.diverted
                    if each.fate and each.fate.reason is Reason.NOT_IN_MANIFEST:
                        each.fate = Fate(Reason.NOT_REACHED, "a run finds its ID in the manifest")
                self.tally.update(
                    each.fate.outcome if each.fate else "delivered" for each in documents
                )
                yield from documents
