"""Guesses a `pattern` and an `id_format` from real names. No I/O.

It drafts a pattern for each way to cut the names into fields, and each field that could be the
ID. The reader that a run uses then says which drafts work.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from inbound.naming import Fields, NameReader, Pattern

MOST_TYPES = 8
_SAMPLE = 300
_MOST_FIELDS = 12
_SEPARATORS = ("-_. ", "_", "-", " ", "")

_YEAR, _MONTH, _DAY = "(?:19|20)[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_TIME = "(?:[-_T]?(?:[01][0-9]|2[0-3])(?:[0-5][0-9]){1,2})?"
_DATES = [
    f"{gap.join(parts)}{_TIME if len(parts) == 3 and gap != '_' else ''}"
    for parts in [
        (_YEAR, _MONTH, _DAY),
        (_DAY, _MONTH, _YEAR),
        (_MONTH, _DAY, _YEAR),
        (_YEAR, _MONTH),
        (_MONTH, _YEAR),
    ]
    for gap in ("-", "_", r"\.", "")
]
_DATE = re.compile(
    "|".join([*_DATES, f"[A-Za-z]*{_YEAR}(?:[A-Za-z][0-9]{{1,2}})?", f"[0-9]{{2}}{_MONTH}{_DAY}"])
)
_ID = re.compile(r"([A-Za-z]*)([0-9]{3,})")
_WORDS = re.compile(r"\D+")
_DOCUMENT_WORD = re.compile(r"(?i)pay|slip|letter|offer|contract|tax|form|review|bonus|statement")


@dataclass(frozen=True)
class Proposal:
    pattern: str
    id_format: str
    ids: dict[str, str] = field(compare=False)  # by name
    could_be_date: bool = False


def read_names(names: Sequence[str], pattern: str, id_format: str) -> dict[str, Fields]:
    reader = NameReader([Pattern(pattern)], id_format)
    return {name: read for name in names if isinstance(read := reader.read(name), dict)}


def propose(names: Sequence[str]) -> list[Proposal]:
    """One for each field that could be the ID. Of several, only a person can choose."""
    sample = sorted(names)[:: len(names) // _SAMPLE + 1]
    drafts = [_finished(sample, *draft) for draft in dict.fromkeys(_drafts(sample))]
    found = sorted(filter(None, drafts), key=lambda each: (each.could_be_date, -len(each.ids)))
    distinct: list[Proposal] = []
    for each in found:
        if 2 * len(each.ids) > len(found[0].ids) and all(_differ(each, o) for o in distinct):
            distinct.append(each)
    return distinct


def _differ(one: Proposal, other: Proposal) -> bool:
    shared = one.ids.keys() & other.ids.keys()
    return 2 * sum(one.ids[name] == other.ids[name] for name in shared) <= len(shared)


def _drafts(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Finer cuts come first, so that they win a tie."""
    for separators in _SEPARATORS:
        letter = f"[^/{re.escape(separators)}]"
        token = re.compile(f"((?:{'|'.join(_DATES)})(?!{letter})|{letter}+)")
        shapes: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        endings: Counter[str] = Counter()
        for name in names:
            ending = found[0] if (found := re.search(r"\.[A-Za-z][A-Za-z0-9]*\Z", name)) else ""
            pieces = token.split(name.removesuffix(ending))
            endings[ending.lower()] += 1
            if len(pieces) <= 2 * _MOST_FIELDS + 1:
                shapes[tuple(pieces[::2])].append(pieces[1::2])
        for gaps in sorted(shapes, key=lambda each: (-len(shapes[each]), -len(each)))[:3]:
            ending, count = endings.most_common(1)[0]
            ending = ending if count >= 0.9 * len(names) or not ending else ".{ext}"
            columns = list(zip(*shapes[gaps], strict=True))
            for column in columns:
                for prefix, id_format in _id_forms(column):
                    fields = [
                        f"{prefix}{{id}}" if _repeats(each, column) else f"{{f{place}}}"
                        for place, each in enumerate(columns)
                    ]
                    yield (
                        "".join(map("".join, zip(gaps, [*fields, ending], strict=True))),
                        id_format,
                    )


def _repeats(column: Sequence[str], ids: Sequence[str]) -> bool:
    """An ID that stands twice, as in a folder and a name, must be the same in both."""
    return sum(a == b for a, b in zip(column, ids, strict=True)) >= 0.8 * len(ids)


def _id_forms(column: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Text before the ID, and the ID's format. `E21001` may be the ID, or `E` and the ID."""
    found = [each for value in column if (each := _ID.fullmatch(value))]
    if 2 * len(found) <= len(column):
        return
    lengths = _usual([len(each[2]) for each in found])
    span = ",".join(map(str, sorted({lengths[0], lengths[-1]})))
    digits, prefixes = f"[0-9]{{{span}}}", _usual([each[1].upper() for each in found])
    if len(prefixes) > 1 or not prefixes[0]:
        yield "", digits if prefixes == [""] else f"[A-Z]{'+' if prefixes[0] else '*'}{digits}"
        return
    prefix = next(each[1] for each in found if each[1].upper() == prefixes[0])
    if len(prefix) <= 3:
        yield "", prefix + digits
    yield prefix, digits


def _usual[T: (int, str)](values: list[T]) -> list[T]:
    """A rare value is more likely a slip than a rule."""
    counts = Counter(values)
    return sorted(value for value in counts if 20 * counts[value] >= max(counts.values()))


def _mostly(values: Sequence[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(value)) for value in values) >= 0.9 * len(values)


def _finished(names: Sequence[str], pattern: str, id_format: str) -> Proposal | None:
    """Name the draft's fields by what they hold, unless its ID turns out to be none."""
    read = read_names(names, pattern, id_format)
    ids = {name: fields["id"] for name, fields in read.items()}
    different = len(set(ids.values()))
    if not read or (different == 1 and len(names) > 1):
        return None
    # 2001, 2002, 2003 may be years or workers. Dates that repeat are dates.
    could_be_date = _mostly([*ids.values()], _DATE.fullmatch)
    if could_be_date and (len(read) == 1 or 2 * different <= len(read)):
        return None
    columns = {
        name: [fields[name] for fields in read.values()]
        for name in re.findall(r"\{(f[0-9]+)\}", pattern)
    }
    for first, second in pairwise([*columns]):
        gap = re.search(rf"\{{{first}\}}([-_. ]+)(?=\{{{second}\}})", pattern)
        if gap and _belong_together(columns[first], columns[second]):
            pattern = pattern.replace(gap[0], "")
            columns[second] = [
                *map(gap[1].join, zip(columns.pop(first), columns[second], strict=True))
            ]
    types = [name for name, values in columns.items() if _is_type(values)]
    types.sort(key=lambda name: any(map(_DOCUMENT_WORD.search, columns[name])))
    used: Counter[str] = Counter()
    for name, values in columns.items():
        if _mostly(values, _DATE.fullmatch):
            word = "date"
        elif _mostly(values, str.isdigit):
            word = "number"
        elif len(set(values)) == 1 and values[0].isalpha():
            # Kept as it is, so that another kind of document is not filed as this kind.
            pattern = pattern.replace(f"{{{name}}}", values[0])
            continue
        elif name in types:
            is_last = pattern.index(f"{{{name}}}") > pattern.index("{id}")
            is_named = any(map(_DOCUMENT_WORD.search, values))
            word = "type" if name == types[-1] and (is_last or is_named) else "unit"
        else:
            word = "text"
        used[word] += 1
        pattern = pattern.replace(
            f"{{{name}}}", f"{{{word}{used[word] if used[word] > 1 else ''}}}"
        )
    return Proposal(pattern, id_format, ids, could_be_date)


def _belong_together(first: Sequence[str], second: Sequence[str]) -> bool:
    """As the words of a person's name do, or those of Offer_Letter and Tax_Form."""
    if any(len(set(each)) == 1 or not _mostly(each, _WORDS.fullmatch) for each in (first, second)):
        return False
    pairs = set(zip(first, second, strict=True))
    is_same_kind = _is_type(first) == _is_type(second)
    return is_same_kind and (
        not _is_type(first) or len(pairs) in map(len, map(set, (first, second)))
    )


def _is_type(values: Sequence[str]) -> bool:
    kinds = {value.casefold() for value in values}
    repeat = 2 * len(kinds) <= len(values) or _mostly(values, _DOCUMENT_WORD.search)
    return 1 < len(kinds) <= MOST_TYPES and repeat and not _mostly(values, _ID.fullmatch)
