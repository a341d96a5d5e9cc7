"""What a run would do, from the listing and the lookup alone."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import batched

from inbound.delivery.address import destination_identity
from inbound.ledger import queries, queue
from inbound.model import Document, Entry
from inbound.pickup import Pickup
from inbound.reasons import Outcome
from inbound.text import printable
from inbound.triage import Triage, event_values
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
        files = [Entry(row.raw_path, row.size, row.mtime) for row in pending] + selection.new
        if not files:
            return
        tags = ("Retrieved", *feed.settings.tags)
        with Triage(feed, event_values(0, feed.name, time.time())) as triage:
            triage.look_up(file.path for file in files)
            for some in batched(files, 1000, strict=False):
                documents = [
                    Document(0, f.path, printable(f.path), f.size, tags=tags) for f in some
                ]
                triage.decide(documents, inspect=False)
                self.tally.update(
                    each.fate.outcome if each.fate else "delivered" for each in documents
                )
                yield from documents
