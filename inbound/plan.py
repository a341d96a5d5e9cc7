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
from inbound.text import printable
from inbound.triage import Triage
from inbound.values import event_values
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
        pending = queries.documents(feed.ledger, queue.unsettled(feed.name, Outcome.PENDING))
        resumed = [queue.document(row) for row in pending]
        tags = ("Retrieved", *feed.settings.tags)
        new = (Document(0, f.path, printable(f.path), f.size, tags=tags) for f in selection.new)
        with Triage(feed, event_values(0, feed.name, time.time())) as triage:
            ids = [triage.id_in(each.raw_path, each.given) for each in resumed]
            triage.look_up(ids + [triage.id_in(entry.path) for entry in selection.new])
            for documents in batched(chain(resumed, new), 1000, strict=False):
                triage.decide(documents, inspect=False)
                for each in documents:
                    if each.fate and each.fate.reason is Reason.NOT_IN_MANIFEST:
                        each.fate = Fate(Reason.NOT_REACHED, "a run finds its ID in the manifest")
                self.tally.update(
                    each.fate.outcome if each.fate else "delivered" for each in documents
                )
                yield from documents
