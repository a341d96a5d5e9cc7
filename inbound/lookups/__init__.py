"""Where workers are found."""

from collections.abc import Collection, Iterable
from typing import Protocol

from inbound.model import Row


class Lookup(Protocol):
    @property
    def gives_all(self) -> bool:
        """True if `rows` returns every row whatever is asked, so that one call is enough."""

    def rows(self, values: Collection[str]) -> Iterable[Row]:
        """At least the rows whose key is one of these. Raises rather than give a part of them."""
