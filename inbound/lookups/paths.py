"""JSONPath (RFC 9535), which picks a reply's rows and a row's nested fields."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from inbound.errors import LookupFailed
from inbound.model import Row

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath

_FIRST_STEP = re.compile(r"""\$(?:\.(\w+)|\[(['"])([^'"\\]+)\2\])""")


@cache
def compiled(path: str) -> JSONPath | CompoundJSONPath:
    import jsonpath

    try:
        return jsonpath.compile(path, strict=True)
    except (jsonpath.JSONPathError, RecursionError) as error:
        why = str(error).partition("\n")[0]
        raise ValueError(f"not a JSONPath ({why}): write one such as $.manager.id") from None


def field_read_by(path: str) -> str | None:
    """The row's field that the path starts from, if it names one."""
    found = _FIRST_STEP.match(path)
    return (found[1] or found[3]) if found else None


def with_paths(rows: Iterable[Row], paths: Mapping[str, str]) -> Iterable[Row]:
    """One match gives the value, several give a list, and none leaves the name out."""
    return (_filled(row, paths) for row in rows) if paths else rows


def picked(document: object, path: str) -> Iterator[dict[str, Any]]:
    """The rows at the path, which may name each of them or the list that holds them."""
    matches = _matches(path, document) if isinstance(document, dict | list) else []
    for match in matches:
        for row in match if isinstance(match, list) else [match]:
            if not isinstance(row, dict):
                raise LookupFailed(f"`rows` ({path}) picks single values. Point it at objects")
            yield row


def _filled(row: Row, paths: Mapping[str, str]) -> Row:
    filled = {name: value for name, value in row.items() if name not in paths}
    for name, path in paths.items():
        if found := _matches(path, row):
            filled[name] = found[0] if len(found) == 1 else found
    return filled


def _matches(path: str, data: Any) -> list[object]:
    from jsonpath import JSONPathError

    try:
        return compiled(path).findall(data)
    except (JSONPathError, RecursionError) as error:
        why = str(error).partition("\n")[0]
        raise LookupFailed(f"Cannot follow the path {path}: {why}. Name each step") from None
