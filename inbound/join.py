"""Decides which rows a document matches, from those that a lookup gave. No I/O."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from inbound.model import Row, Worker
from inbound.secrecy import masked
from inbound.settings.join import JoinSettings

# A key is its parts with this between them, which none may hold: 12+345 is not 123+45.
BETWEEN = "\x1f"


def cell(value: Any, part: str = "descriptor") -> str:
    """A field as text. WQL leaves empty fields out, and gives an instance as descriptor and id."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict):
        value = value.get(part)
    return "" if value is None else str(value)


def make_key(parts: Iterable[str], settings: JoinSettings) -> str:
    """The same for both sides. Empty if a part is, since an empty part identifies nobody."""
    if settings.normalize or settings.pad:
        parts = (_normalized(part, settings) for part in parts)
    parts = list(parts)
    return "" if not all(parts) or any(BETWEEN in each for each in parts) else BETWEEN.join(parts)


def _normalized(part: str, settings: JoinSettings) -> str:
    if "trim" in settings.normalize:
        part = part.strip()
    if "case" in settings.normalize:
        part = part.casefold()
    if "strip_zeros" in settings.normalize:
        part = part.lstrip("0") or part[:1]
    return part and part.rjust(settings.pad, "0")


def loosened(key: str) -> str:
    """What is left of a key without the differences that people overlook."""
    if BETWEEN in key:
        return BETWEEN.join(map(loosened, key.split(BETWEEN)))
    return key.strip().casefold().lstrip("0")


def respellings(misses: Sequence[str], widest: int) -> Iterator[str]:
    """Other spellings worth asking for, only so that a message can name a near miss."""
    for key in misses:
        bare = key.lstrip("0")
        if bare != key or len(key) < widest or not widest:
            yield from (bare.rjust(width, "0") for width in range(len(bare) or 1, 11))
        yield from (key.upper(), key.lower())


def shown(key: str, settings: JoinSettings) -> str:
    parts = zip(settings.keys, key.split(BETWEEN), strict=False)
    return " + ".join(f"'{masked(v) if k in settings.secret_keys else v}'" for k, v in parts)


def described(key: str, settings: JoinSettings) -> str:
    """`the ID '21001'`, or `company + number 'UK' + '7'`."""
    fields = list(settings.keys)
    name = "the ID" if fields == [settings.id_field] else " + ".join(fields)
    return f"{name} {shown(key, settings)}"


def near_miss(key: str, near: str, settings: JoinSettings) -> str:
    steps: dict[str, Callable[[str], bool]] = {
        "trim": lambda part: part != part.strip(),
        "strip_zeros": lambda part: part.strip().startswith("0"),
    }
    parts = [*key.split(BETWEEN), *near.split(BETWEEN)]
    needed = [step for step, applies in steps.items() if any(map(applies, parts))]
    if [c for c in key if c.isalpha()] != [c for c in near if c.isalpha()]:
        needed.append("case")
    setting = ", ".join(f'"{step}"' for step in dict.fromkeys([*settings.normalize, *needed]))
    return f", though {shown(near, settings)} exists, which `normalize = [{setting}]` would match"


def worker_from(row: Row, settings: JoinSettings) -> Worker:
    wid = cell(row.get(settings.wid_field), "id")
    name = cell(row.get(settings.name_field))
    return Worker(cell(row.get(settings.id_field)) or wid, wid or None, name, row)


def identity(worker: Worker) -> str:
    """With no WID to go by, two names under one ID are two people."""
    return worker.wid or f"{worker.id} {worker.name.casefold()}"


@dataclass(frozen=True)
class Several:
    """More than one match, and no strategy that picks among them."""

    rows: Sequence[Row]


def choose(
    rows: Sequence[Row], settings: JoinSettings, same: Callable[[Row], object]
) -> Row | list[Row] | Several | None:
    """Apply `multiple`. Rows for which `same` gives the same value are one match."""
    if settings.order_by and len(rows) > 1:
        order = _sort_values(rows, settings.order_by)
        if order and settings.multiple in ("first", "last"):
            best = (min if settings.multiple == "first" else max)(order)
            rows = [row for row, value in zip(rows, order, strict=True) if value == best]
        elif order:
            rows = [rows[place] for place in sorted(range(len(rows)), key=order.__getitem__)]
    distinct: dict[object, Row] = {}
    for row in rows:
        distinct.setdefault(same(row), row)
    matches = list(distinct.values())
    if matches and settings.multiple == "all":
        return matches
    return Several(matches) if len(matches) > 1 else next(iter(matches), None)


def _sort_values(rows: Sequence[Row], field: str) -> list[Any]:
    """Numbers by size, and ISO dates and plain words as text. Nothing, if it would be a guess:
    as text, `Dec 1, 2024` comes before `Mar 3, 2019`."""
    texts = [cell(row.get(field)) for row in rows]
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) for text in texts):
        return [*map(Decimal, texts)]
    is_iso = all(re.match(r"[0-9]{4}-[0-9]{2}(-[0-9]{2}(?![0-9])|\Z)", text) for text in texts)
    return texts if is_iso or all(re.fullmatch(r"[^0-9]+", text) for text in texts) else []
