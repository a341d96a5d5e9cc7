"""A parser for the part of WQL that the stand-in runs."""

import re
from dataclasses import dataclass, field

from .server import rest_error

TOKEN = re.compile(r"""'[^']*'|"[^"]*"|-?\d+\.\d+|-?\w+|!=|<=|>=|\S""")
NAME = re.compile(r"[A-Za-z_]\w*")
BARE = re.compile(r"-?\d+\.\d+|-?\w+")
UNSAFE = re.compile(r"""['"\\\x00-\x1f\x7f]""")
KEYWORDS = {"SELECT", "FROM", "WHERE", "ORDER", "BY", "LIMIT", "AND", "OR", "AS", "IN", "IS", "NOT"}
COMPARISONS = {"=", "!=", "<", "<=", ">", ">="}


class Bare(str):
    """A value without quotes: a number, a boolean or a WID."""


@dataclass
class Column:
    field: str
    alias: str
    related: list


@dataclass
class Query:
    columns: list = field(default_factory=list)
    source: str = ""
    source_arguments: dict = field(default_factory=dict)
    # ("AND" or "OR", conditions), or (operator, field, values).
    where: tuple | None = None
    order: list = field(default_factory=list)
    limit: int | None = None


class Parser:
    def __init__(self, text):
        self.tokens = [*TOKEN.findall(text), ""]
        self.at = 0

    def query(self):
        query = Query()
        if self.accept("PARAMETERS"):
            query.source_arguments.update(self.listed(self.argument))
        self.expect("SELECT")
        query.columns = self.listed(self.column)
        self.expect("FROM")
        query.source = self.name()
        if self.accept("("):
            query.source_arguments.update(self.listed(self.argument, ")"))
        if self.accept("WHERE"):
            query.where = self.either()
        if self.accept("ORDER"):
            self.expect("BY")
            query.order = self.listed(self.ordering)
        if self.accept("LIMIT"):
            query.limit = int(self.take(str.isdecimal, "a number"))
        if self.tokens[self.at]:
            raise self.error("the end of the query")
        return query

    def error(self, wanted):
        found = self.tokens[self.at] or "the end"
        return rest_error(400, f"Invalid WQL syntax. Expected {wanted} at {found}.")

    def accept(self, word):
        found = self.tokens[self.at].upper() == word
        self.at += found
        return found

    def expect(self, word):
        if not self.accept(word):
            raise self.error(word)

    def take(self, fits, wanted):
        if not fits(self.tokens[self.at]):
            raise self.error(wanted)
        self.at += 1
        return self.tokens[self.at - 1]

    def listed(self, item, closer=None, separator=","):
        items = [item()]
        while self.accept(separator):
            items.append(item())
        if closer:
            self.expect(closer)
        return items

    def name(self):
        return self.take(lambda t: NAME.fullmatch(t) and t.upper() not in KEYWORDS, "a name")

    def column(self):
        name = self.name()
        related = self.listed(self.column, "}") if self.accept("{") else []
        return Column(name, self.name() if self.accept("AS") else name, related)

    def argument(self):
        name = self.name()
        self.expect("=")
        return name, self.listed(self.value, ")") if self.accept("(") else self.value()

    def ordering(self):
        name = self.name()
        return name, not self.accept("ASC") and self.accept("DESC")

    def value(self):
        token = self.tokens[self.at]
        if len(token) < 2 or token[0] not in "'\"":
            return Bare(self.take(BARE.fullmatch, "a value"))
        if UNSAFE.search(token[1:-1]):
            message = f"A quote, backslash or control character in the value {token!r}."
            raise rest_error(400, message, violation=True)
        self.at += 1
        return token[1:-1]

    def either(self):
        return "OR", self.listed(self.both, separator="OR")

    def both(self):
        return "AND", self.listed(self.condition, separator="AND")

    def condition(self):
        if self.accept("("):
            inner = self.either()
            self.expect(")")
            return inner
        name = self.name()
        if self.accept("IS"):
            operator = "NOT EMPTY" if self.accept("NOT") else "EMPTY"
            self.expect("EMPTY")
            return operator, name, []
        if self.tokens[self.at] in COMPARISONS:
            return self.take(bool, "a comparison"), name, [self.value()]
        operator = "NOT IN" if self.accept("NOT") else "IN"
        self.expect("IN")
        self.expect("(")
        return operator, name, self.listed(self.value, ")")
