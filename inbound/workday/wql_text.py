"""The text of a user's WQL: filling in its values, and adding a condition to it."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from inbound.errors import UsageError
from inbound.templates import Expression, TemplateError

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

_TOKEN = re.compile(r"""\{\{.*?\}\}|\{[%#]|'[^']*'|"[^"]*"|\w+|\S""", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{\{(.*?)(?:\|\s*(number|wid)\s*)?(\|\s*list\s*)?\}\}", re.DOTALL)
_TOUCHING = re.compile(r"""[\w'"{}.+-]""")
_UNQUOTED = {
    "number": (r"-?[0-9]+(\.[0-9]+)?", "a number, such as 12 or -0.5"),
    "wid": (r"[0-9a-f]{32}", "a WID, which is 32 of 0-9 and a-f"),
}
_CLAUSES = {"SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT"}
_CLOSERS = {"(": ")", "{": "}"}


class WqlTextError(UsageError, ValueError):
    """Also a ValueError, so that the config's checks report it under its key."""


class _Token(NamedTuple):
    text: str
    start: int
    end: int
    depth: int  # of brackets; an outermost pair is itself at 0


def quotable(value: str) -> bool:
    """Workday documents no way to escape a quote, so a value that needs one is never sent."""
    return value.isprintable() and not any(mark in value for mark in "'\"\\")


def filled(text: str, values: Mapping[str, Any]) -> str:
    """Each `{{ params.x }}` becomes one quoted literal.

    `| number` and `| wid` write a checked value without quotes. `| list`, alone or after either,
    splits the value at its commas and writes `(a, b)`.
    """
    pieces, done = [], 0
    for token in _tokens(text):
        if found := _PLACEHOLDER.fullmatch(token.text):
            pieces += [text[done : token.start], _written(found, values)]
            done = token.end
    return "".join([*pieces, text[done:]])


def check_condition(text: str) -> None:
    words = [token.text.upper() for token in _tokens(text) if not token.depth]
    if not words or _CLAUSES.intersection(words):
        raise WqlTextError("write only a condition, such as: activeStatus = true")


class Query:
    """A query's outline. Whether the rest of it is good WQL is for Workday to say."""

    def __init__(self, text: str) -> None:
        self.text = text
        outer = [token for token in _tokens(text) if not token.depth]
        clauses = [token for token in outer if token.text.upper() in _CLAUSES]
        order = [token.text.upper() for token in clauses]
        if order[:2] != ["SELECT", "FROM"]:
            raise WqlTextError("write a whole WQL query: SELECT fields FROM a data source")
        self._clauses = dict(zip(order, clauses, strict=True))
        select = [each.text for each in outer if clauses[0].end <= each.start < clauses[1].start]
        columns = [column.split() for column in " ".join(select).split(",")]
        if not all(columns):
            raise WqlTextError("a field is missing from the query's SELECT. Check its commas")
        # The names that rows will have, and those of them that a condition can use.
        self.columns = [c[-1] if len(c) > 2 and c[-2].upper() == "AS" else c[0] for c in columns]
        self.plain_columns = {column[0] for column in columns if len(column) == 1}
        pairs = {(one.text.upper(), two.text.upper()) for one, two in pairwise(outer)}
        # A condition would change what a LIMIT keeps or an aggregate counts.
        self.can_narrow = (
            order[2:] in ([], ["WHERE"], ["ORDER"], ["WHERE", "ORDER"])
            and "(" not in select
            and ("WHERE", "ON") not in pairs
        )

    def around_condition(self) -> tuple[str, str]:
        """What goes before and after one more condition. Only for a query that `can_narrow`."""
        end = self._start_of("ORDER")
        after = f" {self.text[end:]}".rstrip()
        if where := self._clauses.get("WHERE"):
            theirs = self.text[where.end : end].strip()
            return f"{self.text[: where.end]} ({theirs}) AND ", after
        return f"{self.text[:end].rstrip()} WHERE ", after

    def first_row(self) -> str:
        return f"{self.text[: self._start_of('LIMIT')].rstrip()} LIMIT 1"

    def _start_of(self, clause: str) -> int:
        return self._clauses[clause].start if clause in self._clauses else len(self.text)


def _tokens(text: str) -> Iterator[_Token]:
    closers: list[str] = []
    for found in _TOKEN.finditer(text):
        word, (start, end) = found[0], found.span()
        _check(word, text[max(start - 1, 0) : start] + text[end : end + 1])
        if word in (")", "}") and (not closers or closers.pop() != word):
            raise WqlTextError(f"the WQL has a `{word}` that closes nothing. Check its brackets")
        yield _Token(word, start, end, len(closers))
        if word in _CLOSERS:
            closers.append(_CLOSERS[word])
    if closers:
        raise WqlTextError(f"the WQL lacks a `{closers[-1]}`. Check its brackets")


def _check(word: str, neighbours: str) -> None:
    is_literal = word[0] in "'\""
    if word == "{#" or "{%" in word:
        raise WqlTextError("WQL takes no {% %} or {# #} blocks. Use only values: {{ params.x }}")
    if is_literal and len(word) == 1:
        raise WqlTextError("a quote in the WQL does not close")
    if is_literal and "{{" in word:
        raise WqlTextError("write {{ params.x }} outside quotes, as its value brings its own")
    if is_literal and "\\" in word:
        raise WqlTextError("take the backslash out of the WQL's text: Workday documents no escapes")
    if found := _PLACEHOLDER.fullmatch(word):
        if _TOUCHING.search(neighbours):
            raise WqlTextError(f"{word} is a whole value. Put a space on each side of it")
        try:
            unknown = Expression(found[1]).names() - {"params", "maps"}
        except TemplateError as error:
            raise WqlTextError(f"{word} is {error}") from None
        if unknown:
            raise WqlTextError(f"{word} may read only `params` and `maps`, not `{min(unknown)}`")


def _written(placeholder: re.Match[str], values: Mapping[str, Any]) -> str:
    shown = placeholder[0]
    expression, kind, is_list = placeholder.groups()
    try:
        value = Expression(expression).value(values)
    except TemplateError as error:
        raise WqlTextError(f"Cannot fill in the WQL: {error}. Check `params` and --set") from None
    if not isinstance(value, str | int | float):
        raise WqlTextError(f"{shown} in the WQL is not a text or a number. Name one value")
    if not is_list:
        return _literal(str(value), kind, shown)
    items = [item.strip(" ") for item in str(value).split(",")]
    if not all(items):
        raise WqlTextError(f"The list for {shown} has an empty item. Write it as a,b,c")
    return f"({', '.join(_literal(item, kind, shown) for item in items)})"


def _literal(value: str, kind: str | None, shown: str) -> str:
    if kind:
        pattern, wanted = _UNQUOTED[kind]
        if not re.fullmatch(pattern, value):
            raise WqlTextError(f"The value for {shown} in the WQL must be {wanted}")
        return value
    if not quotable(value):
        raise WqlTextError(
            f"The value for {shown} holds a quote, backslash or control character, which WQL "
            "cannot take. Select by another field, such as an ID"
        )
    return f"'{value}'"
