"""What a lookup has answered during one event, so that no key is asked for twice."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable
from itertools import batched

from inbound.errors import StateError
from inbound.join import loosened
from inbound.lookups import Lookup
from inbound.model import Row

_SCHEMA = """
    CREATE TABLE asked (key TEXT PRIMARY KEY, answered INTEGER) WITHOUT ROWID;
    CREATE INDEX unanswered ON asked (key) WHERE NOT answered;
    CREATE TABLE counted (key TEXT PRIMARY KEY, loose TEXT) WITHOUT ROWID;
    CREATE TABLE answer (key TEXT, loose TEXT, row TEXT);
    CREATE INDEX by_loose ON answer (loose);
"""
_KEYS_AT_ONCE = 100_000


class Answers:
    """Kept in a nameless scratch database, which stays in memory until it grows large."""

    def __init__(self, lookup: Lookup, key_of: Callable[[Row], str]) -> None:
        self.lookup = lookup
        self._key_of = key_of
        self._complete = False
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def ask(self, keys: Iterable[str]) -> None:
        """Look up, together, whichever of these keys are new."""
        if self._complete:
            return
        try:
            self._db.executemany("INSERT OR IGNORE INTO asked VALUES (?, 0)", zip(keys))
            while not self._complete and (new := self._unanswered()):
                self._learn(new)
        except sqlite3.OperationalError as error:
            raise StateError(f"Cannot keep the lookup's rows: {error}. Check TMPDIR") from None

    def near(self, keys: Collection[str]) -> dict[str, list[tuple[str, Row]]]:
        """By loosened key: each row that has it, with its exact key."""
        found: dict[str, list[tuple[str, Row]]] = {}
        for some in batched(set(map(loosened, keys)), 1000, strict=False):
            query = f"SELECT loose, key, row FROM answer WHERE loose IN ({'?,' * len(some)}NULL)"
            for loose, key, row in self._db.execute(query, some):
                found.setdefault(loose, []).append((key, json.loads(row)))
        return found

    def misses(self) -> list[str]:
        query = "SELECT key FROM asked EXCEPT SELECT key FROM answer LIMIT 100"
        return [key for (key,) in self._db.execute(query)]

    def count(self, keys: Iterable[str]) -> tuple[int, int]:
        """How many distinct keys these are, and how many of them have no row."""
        self._db.execute("DELETE FROM counted")
        rows = ((key, loosened(key)) for key in keys)
        self._db.executemany("INSERT OR IGNORE INTO counted VALUES (?, ?)", rows)
        found = "SELECT 1 FROM answer a WHERE a.loose = c.loose AND a.key = c.key"
        query = f"SELECT count(*), count(*) FILTER (WHERE NOT EXISTS ({found})) FROM counted c"
        count, missed = self._db.execute(query).fetchone()
        return count, missed

    def asked(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM asked").fetchone()[0])

    def widest(self) -> int:
        """The length of the longest key that has a row."""
        return int(self._db.execute("SELECT max(length(key)) FROM answer").fetchone()[0] or 0)

    def close(self) -> None:
        self._db.close()

    def _unanswered(self) -> list[str]:
        query = f"SELECT key FROM asked WHERE NOT answered LIMIT {_KEYS_AT_ONCE}"
        return [key for (key,) in self._db.execute(query)]

    def _learn(self, keys: list[str]) -> None:
        keyed = ((self._key_of(row), row) for row in self.lookup.rows(keys))
        rows = ((key, loosened(key), json.dumps(row)) for key, row in keyed if key)
        self._db.executemany("INSERT INTO answer VALUES (?, ?, ?)", rows)
        self._db.executemany("UPDATE asked SET answered = 1 WHERE key = ?", zip(keys))
        self._complete = self.lookup.gives_all
