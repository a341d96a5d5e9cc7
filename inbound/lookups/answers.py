"""What a lookup has answered during one event, so that no key is asked for twice."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import batched

from inbound.errors import LookupFailed, StateError
from inbound.join import BETWEEN, cell, loosened, make_key
from inbound.lookups import Lookup
from inbound.model import Row
from inbound.secrecy import mask_numbers
from inbound.settings.join import JoinSettings

_SCHEMA = """
    CREATE TABLE asked (value TEXT PRIMARY KEY, answered INTEGER) WITHOUT ROWID;
    CREATE INDEX unanswered ON asked (value) WHERE NOT answered;
    CREATE TABLE counted (key TEXT PRIMARY KEY, loose TEXT, value TEXT) WITHOUT ROWID;
    CREATE TABLE used (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE answer (key TEXT, loose TEXT, row TEXT);
    CREATE INDEX by_loose ON answer (loose);
"""
_VALUES_AT_ONCE = 100_000


class Answers:
    """Kept in a nameless scratch database, which stays in memory until it grows large."""

    def __init__(self, lookup: Lookup, settings: JoinSettings) -> None:
        self.lookup = lookup
        self._settings = settings
        self._fields = list(settings.keys)
        # Of a composite key, the lookup is asked by the part that comes from `id`, or the last.
        by_id = [place for place, text in enumerate(settings.keys.values()) if "{{ id }}" in text]
        self._place = by_id[0] if by_id else len(self._fields) - 1
        # After `normalize` we no longer know how the other side spells a key.
        is_exact = not (settings.normalize or settings.pad)
        self.selects = is_exact and lookup.can_select(self._fields[self._place])
        self._complete = False
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def key_of(self, row: Row) -> str:
        return make_key((cell(row.get(field)) for field in self._fields), self._settings)

    def want(self, keys: Iterable[str]) -> None:
        """These are looked up together with whatever is asked next."""
        if not self._complete:
            with _scratch():
                values = ((self._value(key),) for key in keys)
                self._db.executemany("INSERT OR IGNORE INTO asked VALUES (?, 0)", values)

    def count(self, keys: Iterable[str]) -> tuple[int, int]:
        """Look up these keys. How many distinct ones they are, and how many have no row."""
        with _scratch():
            self._db.execute("DELETE FROM counted")
            rows = ((key, loosened(key), self._value(key)) for key in keys)
            self._db.executemany("INSERT OR IGNORE INTO counted VALUES (?, ?, ?)", rows)
            self._db.execute("INSERT OR IGNORE INTO asked SELECT value, 0 FROM counted")
            self.fetch()
            found = "SELECT 1 FROM answer a WHERE a.loose = c.loose AND a.key = c.key"
            query = f"SELECT count(*), count(*) FILTER (WHERE NOT EXISTS ({found})) FROM counted c"
            count, missed = self._db.execute(query).fetchone()
        return count, missed

    def near(self, keys: Collection[str]) -> dict[str, list[tuple[str, Row]]]:
        """Look up these keys. By loosened key: each row that has it, with its exact key."""
        self.want(keys)
        self.fetch()
        found: dict[str, list[tuple[str, Row]]] = {}
        for some in batched(set(map(loosened, keys)), 1000, strict=False):
            query = f"SELECT loose, key, row FROM answer WHERE loose IN ({'?,' * len(some)}NULL)"
            for loose, key, row in self._db.execute(query, some):
                found.setdefault(loose, []).append((key, json.loads(row)))
        return found

    def fetch(self) -> None:
        query = f"SELECT value FROM asked WHERE NOT answered LIMIT {_VALUES_AT_ONCE}"
        try:
            with _scratch():
                while not self._complete and (new := self._column(query)):
                    self._learn(new)
        except LookupFailed as error:  # which may quote the query
            if self._settings.sensitive:
                raise LookupFailed(mask_numbers(str(error))) from None
            raise

    def use(self, keys: Iterable[str]) -> None:
        with _scratch():
            self._db.executemany("INSERT OR IGNORE INTO used VALUES (?)", zip(keys))

    def unused(self) -> int:
        return self._number("SELECT count(DISTINCT key) FROM answer WHERE key NOT IN used")

    def any_used(self) -> bool:
        return bool(self._column("SELECT key FROM used LIMIT 1"))

    def any_key(self) -> str:
        """One key from the other side, to show beside ours."""
        if keys := self._column("SELECT key FROM answer LIMIT 1"):
            return keys[0]
        row = self.lookup.sample() if self.selects else None
        return self.key_of(row) if row else ""

    def misses(self) -> list[str]:
        return self._column("SELECT value FROM asked EXCEPT SELECT key FROM answer LIMIT 100")

    def asked(self) -> int:
        return self._number("SELECT count(*) FROM asked")

    def widest(self) -> int:
        """The length of the longest key that has a row."""
        return self._number("SELECT max(length(key)) FROM answer")

    def close(self) -> None:
        self._db.close()

    def _value(self, key: str) -> str:
        return key.split(BETWEEN)[self._place]

    def _column(self, query: str) -> list[str]:
        return [value for (value,) in self._db.execute(query)]

    def _number(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0] or 0)

    def _learn(self, values: list[str]) -> None:
        lookup = self.lookup
        found = (
            lookup.rows(self._fields[self._place], values) if self.selects else lookup.all_rows()
        )
        keyed = ((self.key_of(row), row) for row in found)
        rows = ((key, loosened(key), json.dumps(row)) for key, row in keyed if key)
        self._db.executemany("INSERT INTO answer VALUES (?, ?, ?)", rows)
        self._db.executemany("UPDATE asked SET answered = 1 WHERE value = ?", zip(values))
        self._complete = not self.selects


@contextmanager
def _scratch() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StateError(f"Cannot keep the lookup's rows: {error}. Check TMPDIR") from None
