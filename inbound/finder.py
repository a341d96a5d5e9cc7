"""Finds each document's worker, in as few lookups as the event allows."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from inbound import join
from inbound.lookups.answers import Answers
from inbound.model import Document, Fate
from inbound.reasons import Reason
from inbound.wiring import Feed

_FOREIGN_FROM = 20


class Finder:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    @cached_property
    def _answers(self) -> Answers:
        field = self._feed.settings.lookup.id_field
        return Answers(self._feed.lookup, lambda row: join.cell(row.get(field)))

    def look_up(self, keys: Iterable[str]) -> None:
        """Ask for all these workers at once, before any of their files is here."""
        answers = self._answers
        answers.ask(keys)
        # Naming near misses costs one more query, which a big event is spared unless none match.
        widest = answers.widest()
        if answers.asked() <= 1000 or not widest:
            answers.ask(join.respellings(answers.misses(), widest))

    def foreign(self, keys: Iterable[str]) -> Fate | None:
        """The hold for a batch that looks like another company's. Call after `look_up`."""
        count, missed = self._answers.count(keys)
        if count < _FOREIGN_FROM or missed * 2 <= count:
            return None
        return Fate(
            Reason.FOREIGN_BATCH,
            f"{missed:,} of the {count:,} IDs that came with it match nobody, so it may be "
            "another company's file that matches by chance",
        )

    def knows(self, key: str) -> bool:
        return not self._answers.count([key])[1]

    def join(self, documents: Sequence[Document]) -> None:
        keys = [document.worker_id or "" for document in documents]
        self._answers.ask(keys)
        near = self._answers.near(keys)
        settings = self._feed.settings.lookup
        for document, key in zip(documents, keys, strict=True):
            chosen = document.decision and document.decision.worker
            rows = near.get(join.loosened(key), ())
            match = join.match(key, rows, settings, chosen.wid if chosen else None)
            if isinstance(match, Fate):
                document.fate = match
            else:
                document.worker = match

    def close(self) -> None:
        if "_answers" in vars(self):
            self._answers.close()
