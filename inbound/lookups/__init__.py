"""Where rows are found: workers, or whatever a further join needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from inbound.model import Row


@dataclass(frozen=True)
class Wanted:
    """What a join needs of its lookup."""

    required: Sequence[str]  # keys, `order_by`, `fields` and the like; some may be in `paths`
    optional: Sequence[str] = ()  # a worker's WID and name, which a roster need not have
    params: Mapping[str, str] = field(default_factory=dict)
    maps: Mapping[str, object] = field(default_factory=dict)


class Lookup(Protocol):
    """Rows are plain JSON values, keyed as `Wanted` spells them, with `paths` filled in.

    Each method raises `LookupFailed` or `TenantError` rather than give only a part of its rows.
    """

    def can_select(self, key: str) -> bool:
        """Whether `rows` can ask by this field. If not, the join reads `all_rows` once."""

    def rows(self, key: str, values: Collection[str]) -> Iterable[Row]:
        """At least the rows whose field `key` has one of these values."""

    def all_rows(self) -> Iterable[Row]: ...

    def expected(self) -> Iterable[Row]:
        """Those who should each get a file, by the setting `expect`."""

    def sample(self) -> Row | None:
        """Any one row, cheaply, to show what its keys look like."""
