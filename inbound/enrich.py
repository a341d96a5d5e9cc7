"""A further join: `[feeds.X.joins.NAME]`, which gives templates more to work with."""

import json
from collections.abc import Sequence
from functools import cached_property

from inbound import join
from inbound.lookups.answers import Answers
from inbound.model import Document, Fate, Row
from inbound.reasons import Reason
from inbound.templates import Template, TemplateError
from inbound.values import ValueMaker
from inbound.wiring import Feed


class FurtherJoin:
    def __init__(self, feed: Feed, name: str, values: ValueMaker) -> None:
        self.name = name
        self._feed = feed
        self._settings = feed.settings.joins[name]
        self._values = values
        self._keys = [*map(Template, self._settings.keys.values())]

    @cached_property
    def answers(self) -> Answers:
        return Answers(self._feed.further_lookup(self.name), self._settings)

    def want(self, documents: Sequence[Document]) -> None:
        self.answers.want(filter(None, map(self._key, documents)))

    def join(self, documents: Sequence[Document]) -> None:
        keys = [self._key(document) for document in documents]
        near = self.answers.near([key for key in keys if key])
        for document, key in zip(documents, keys, strict=True):
            rows = [row for found, row in near.get(join.loosened(key), ()) if found == key]
            self._apply(document, key, rows)

    def close(self) -> None:
        if "answers" in vars(self):
            self.answers.close()

    def _key(self, document: Document) -> str:
        """WQL leaves an empty field out, so a key that reads one matches nothing."""
        values = self._values.of(document, whole=True)
        try:
            return join.make_key([key.render(values) for key in self._keys], self._settings)
        except TemplateError:
            return ""

    def _apply(self, document: Document, key: str, rows: Sequence[Row]) -> None:
        settings = self._settings
        whose = join.described(key, settings) if key else "its key, which came out empty"
        found = join.choose(rows, settings, lambda row: json.dumps(row, sort_keys=True))
        if isinstance(found, join.Several):
            is_fatal = settings.multiple == "error"
            detail = f"{len(found.rows)} rows of `{self.name}` have {whose}"
            document.fate = Fate(
                Reason.SEVERAL_FORBIDDEN if is_fatal else Reason.SEVERAL_ROWS, detail
            )
            return
        document.joined[self.name] = [] if not found and settings.multiple == "all" else found
        if not found and settings.missing not in (None, "continue"):
            reason = Reason.REQUIRED_MATCH if settings.missing == "error" else Reason.NO_SUCH_ROW
            fate = Fate(reason, f"no row of `{self.name}` has {whose}")
            document.miss(fate, divert=settings.missing == "alternate")
