"""Reads a worker's ID and other fields from a file's name. No I/O."""

import re
from collections.abc import Collection, Sequence

from inbound.model import Fate, path_text
from inbound.reasons import Reason

type Fields = dict[str, str]

# More distinct readings than this cannot help the message, and would only cost time.
_MOST_READINGS = 64


class _Ambiguous(Exception):
    pass


class Pattern:
    """`{unit}_{id}_{type}.pdf`. Unlike a regex it finds every reading, not just the first."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = re.split(r"(\{[A-Za-z_]\w*\}|\*)", path_text(text.lstrip("/").encode()))
        literals = pieces[::2]
        if any("{" in literal or "}" in literal for literal in literals):
            raise ValueError("write each field in single braces, as in `{unit}_{id}.pdf`")
        self.fields = [piece.strip("{}") for piece in pieces[1::2]]
        self._depth = text.lstrip("/").count("/") + 1
        ends = [""] * len(self.fields) + [r"\Z"]
        self._literals = [
            re.compile(re.escape(literal) + end, re.IGNORECASE)
            for literal, end in zip(literals, ends, strict=True)
        ]
        self._repeated = {name for name in self.fields if self.fields.count(name) > 1} - {"*"}

    def readings(
        self, path: str, keys: Collection[str], id_format: re.Pattern[str] | None
    ) -> list[Fields]:
        """One reading for each distinct value of the keys, with earlier fields shortest."""
        name = "/".join(path.rsplit("/", self._depth)[-self._depth :])
        start = self._literals[0].match(name)
        if not start:
            return []
        decisive = [*keys, *self._repeated]
        states: list[tuple[int, Fields]] = [(start.end(), {})]
        for field, literal in zip(self.fields, self._literals[1:], strict=True):
            reached: dict[tuple[object, ...], tuple[int, Fields]] = {}
            for position, read in states:
                cursor = position + (field != "*")
                while cursor <= len(name) and (found := literal.search(name, cursor)):
                    value, cursor = name[position : found.start()], found.start() + 1
                    if "/" in value:
                        break
                    if field == "id" and id_format and not id_format.fullmatch(value):
                        continue
                    if field in read and read[field] != value:
                        continue
                    fields = read if field == "*" else {**read, field: value}
                    state = (found.end(), *map(fields.get, decisive))
                    reached.setdefault(state, (found.end(), fields))
                if len(reached) > _MOST_READINGS * len(name):
                    raise _Ambiguous
            states = list(reached.values())
        return [fields for _, fields in states]


class Regex:
    """A regular expression with named groups. Its author chose which reading wins."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._regex = re.compile(text, re.IGNORECASE)
        self.fields = list(self._regex.groupindex)

    def readings(
        self, path: str, keys: Collection[str], id_format: re.Pattern[str] | None
    ) -> list[Fields]:
        parts = path.split("/")
        for depth in range(1, (len(parts) if "/" in self.text else 1) + 1):
            if found := self._regex.fullmatch("/".join(parts[-depth:])):
                fields = found.groupdict("")
                valid = not id_format or "id" not in fields or id_format.fullmatch(fields["id"])
                return [fields] if valid else []
        return []


class NameReader:
    """`keys` are the fields that choose the worker, so a name may have only one value for them."""

    def __init__(
        self, patterns: Sequence[Pattern | Regex], id_format: str, keys: Sequence[str] = ("id",)
    ) -> None:
        self._patterns = patterns
        self._keys = keys
        self.id_format = re.compile(id_format, re.IGNORECASE | re.ASCII)

    def read(self, path: str) -> Fields | Fate:
        try:
            return self._read(path)
        except _Ambiguous:
            return Fate(Reason.AMBIGUOUS_NAME, "the name can be read in a great many ways")

    def fields_in(self, path: str) -> Fields:
        """The fields on which all readings agree, for a name whose ID a person has supplied."""
        try:
            readings = list(self._readings(path, None).values()) or [{}]
        except _Ambiguous:
            return {}
        return {k: v for k, v in readings[0].items() if all(v == r.get(k) for r in readings)}

    def _read(self, path: str) -> Fields | Fate:
        valid = self._readings(path, self.id_format)
        if len(valid) == 1:
            return next(iter(valid.values()))
        if valid:
            return Fate(Reason.AMBIGUOUS_NAME, f"the ID could be {_either(valid)}")
        if invalid := self._readings(path, None):
            wanted = self.id_format.pattern
            return Fate(Reason.INVALID_ID, f"the ID reads {_either(invalid)}, not `{wanted}`")
        patterns = " or ".join(f"`{pattern.text}`" for pattern in self._patterns)
        return Fate(Reason.NAME_MISMATCH, f"the name does not fit {patterns}")

    def _readings(
        self, path: str, id_format: re.Pattern[str] | None
    ) -> dict[tuple[str, ...], Fields]:
        readings: dict[tuple[str, ...], Fields] = {}
        for pattern in self._patterns:
            for fields in pattern.readings(path, self._keys, id_format):
                readings.setdefault(tuple(fields.get(key, "") for key in self._keys), fields)
        return readings


def _either(keys: Collection[tuple[str, ...]]) -> str:
    return " or ".join(f"'{' + '.join(key)}'" for key in list(keys)[:4])
