"""Finds each document's worker, in as few lookups as the event allows."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from inbound import join
from inbound.lookups.answers import Answers
from inbound.model import PINNED, Document, Fate, Row, Worker
from inbound.reasons import Reason
from inbound.settings.join import JoinSettings
from inbound.wiring import Feed

_FOREIGN_FROM = 20


class Finder:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._settings = feed.settings.lookup
        self._by_id = JoinSettings(**self._settings.model_dump(include={"id_field"}))
        self.a_miss = ""  # some key that matched nobody

    @cached_property
    def answers(self) -> Answers:
        return Answers(self._feed.lookup, self._settings)

    @cached_property
    def _answers_by_id(self) -> Answers:
        """A person names a worker by the exact ID, whatever the feed joins on."""
        settings = self._settings
        is_same = settings.keys == self._by_id.keys and not (settings.normalize or settings.pad)
        return self.answers if is_same else Answers(self._feed.lookup, self._by_id)

    @property
    def has_asked(self) -> bool:
        return "answers" in vars(self)

    def look_up(self, keys: Iterable[str]) -> Fate | None:
        """Ask for a batch's workers at once. Returns its hold, if it looks foreign."""
        answers = self.answers
        count, missed = answers.count(keys)
        # Naming near misses costs one more query, which a big event is spared unless none match.
        if missed and answers.selects and len(self._settings.keys) == 1:
            widest = answers.widest()
            if answers.asked() <= 1000 or not widest:
                answers.want(join.respellings(answers.misses(), widest))
        if count < _FOREIGN_FROM or missed * 2 <= count:
            return None
        return Fate(
            Reason.FOREIGN_BATCH,
            f"{missed:,} of the {count:,} IDs that came with it match nobody, so it may be "
            "another company's file that matches by chance",
        )

    def want_ids(self, ids: Iterable[str]) -> None:
        self._answers_by_id.want(ids)

    def join(self, documents: Sequence[Document]) -> None:
        """Give each its worker, its fate, or under `multiple = "all"` its several matches."""
        if by_key := [each for each in documents if not each.is_assigned]:
            near = self.answers.near([each.key for each in by_key])
            for document in by_key:
                self._by_key(document, near.get(join.loosened(document.key), ()))
        if assigned := [each for each in documents if each.is_assigned]:
            near = self._answers_by_id.near([each.worker_id or "" for each in assigned])
            for document in assigned:
                self._as_assigned(document, near.get(join.loosened(document.worker_id or ""), ()))

    def close(self) -> None:
        for name in ("answers", "_answers_by_id"):
            if name in vars(self):
                getattr(self, name).close()

    def _worker(self, row: Row) -> Worker:
        return join.worker_from(row, self._settings)

    def _identity(self, row: Row) -> str:
        return join.identity(self._worker(row))

    def _by_key(self, document: Document, near: Sequence[tuple[str, Row]]) -> None:
        """Only an exact key matches. A near one is named in the message, and never acted on."""
        settings, key = self._settings, document.key
        rows = [row for found, row in near if found == key and self._worker(row).id]
        if pinned := document.fields.get(PINNED):
            rows = [row for row in rows if self._identity(row) == pinned]
        match join.choose(rows, settings, self._identity):
            case None:
                self.a_miss = key
                others = [found for found, _ in near if found != key]
                hint = join.near_miss(key, others[0], settings) if others else ""
                if len(others) < len(near):
                    hint = f", as its row has no {settings.id_field} or is no longer there"
                is_required = settings.missing == "error"
                reason = Reason.REQUIRED_MATCH if is_required else Reason.NO_SUCH_WORKER
                fate = Fate(reason, f"no worker has {join.described(key, settings)}{hint}")
                document.miss(fate, divert=settings.missing == "alternate")
            case join.Several(tied):
                is_fatal = settings.multiple == "error"
                reason = Reason.SEVERAL_FORBIDDEN if is_fatal else Reason.SEVERAL_WORKERS
                document.fate = Fate(reason, self._several(tied, join.described(key, settings)))
            case list() as every:
                document.matches = [*map(self._worker, every)] if len(every) > 1 else ()
                if not document.matches:
                    self._found(document, every[0])
            case row:
                self._found(document, row)

    def _as_assigned(self, document: Document, near: Sequence[tuple[str, Row]]) -> None:
        assert document.decision
        chosen = document.decision.worker
        assert chosen
        rows = [row for found, row in near if found == chosen.id]
        rows = [
            row for row in rows if not chosen.wid or self._worker(row).wid in (chosen.wid, None)
        ]
        match = join.choose(rows, self._by_id, self._identity)
        whose = f"the ID '{chosen.id}'" + (f" and the WID {chosen.wid}" if chosen.wid else "")
        if isinstance(match, join.Several):
            document.fate = Fate(Reason.SEVERAL_WORKERS, self._several(match.rows, whose))
        elif match and not isinstance(match, list):
            self._found(document, match)
        else:
            document.fate = Fate(Reason.NO_SUCH_WORKER, f"no worker has {whose}")

    def _found(self, document: Document, row: Row) -> None:
        document.worker = worker = self._worker(row)
        document.worker_id = worker.id

    def _several(self, rows: Sequence[Row], whose: str) -> str:
        workers = map(self._worker, rows[:5])
        who = ", ".join(" ".join(filter(None, (each.id, each.name, each.wid))) for each in workers)
        no_order = self._settings.multiple in ("first", "last")
        tie = ". `order_by` does not tell them apart: it needs numbers or ISO dates" * no_order
        return f"{len(rows)} workers have {whose}: {who}{tie}"
