"""Which pages of a combined PDF belong to whom?

A cut is judged by its own pages and their numbers alone, so judging it again later, without the
rest of the file, gives the same answer.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from typing import TYPE_CHECKING, NamedTuple

from inbound.content.labels import bare
from inbound.text import plural

if TYPE_CHECKING:
    from inbound.content import Rules
    from inbound.content.pages import Page


@dataclass(frozen=True, slots=True)
class Cut:
    pages: tuple[int, ...]
    worker_id: str | None
    doubt: str | None
    skipped: bool


class _Seen(NamedTuple):
    number: int
    ids: tuple[str, ...]
    is_strange: bool  # it labels somebody, by an ID outside `id_format`

    @property
    def owner(self) -> str | None:
        return self.ids[0] if len(self.ids) == 1 and not self.is_strange else None


def plan(pages: Iterable[Page], rules: Rules) -> list[Cut]:
    """Every page in exactly one cut, and the cuts in the order of their first pages."""
    cuts, kept = [], []
    for page in pages:
        matches = bool(rules.skip_pages and re.search(rules.skip_pages, page.text))
        # A payslip may say "Totals" too, so a page that labels one person is never skipped.
        if matches and len(page.ids or page.unfit) != 1:
            cuts.append(Cut((page.number,), None, None, skipped=True))
        else:
            # With one ID that fits and others that do not, it may be a list of totals after all.
            is_strange = bool(page.unfit) and (matches or not page.ids)
            kept.append(_Seen(page.number, page.ids, is_strange))
    for own in _gather(kept, rules.pages_per_worker or 1):
        doubt = next((doubt for run in _runs(own) for doubt in _doubts(run, rules)), None)
        cuts.append(Cut(tuple(page.number for page in own), own[0].owner, doubt, skipped=False))
    return sorted(cuts, key=lambda cut: cut.pages[0])


def _runs(pages: list[_Seen]) -> Iterator[list[_Seen]]:
    """Stretches of pages with no gap in their numbers."""
    for _, run in groupby(enumerate(pages), lambda item: item[1].number - item[0]):
        yield [page for _, page in run]


def _gather(pages: list[_Seen], group_size: int) -> list[list[_Seen]]:
    workers: dict[str, list[_Seen]] = {}
    nobodys: list[list[_Seen]] = []
    current: list[_Seen] = []
    for run in _runs(pages):
        # Groups that start with no ID may print it on a later page. Then a page with no ID is
        # as likely the next worker's as the last one's, and would fill the wrong group unseen.
        misaligned = group_size > 1 and not (run[0].owner or run[0].is_strange)
        for page in run:
            if page.owner:
                current = workers.setdefault(bare(page.owner), [])
            elif (
                page.is_strange
                or not current
                or (misaligned and (current[0].owner or page is run[0]))
            ):
                nobodys.append(current := [])
            current.append(page)
    return [*workers.values(), *nobodys]


def _doubts(run: list[_Seen], rules: Rules) -> Iterator[str]:
    for number, ids, is_strange in run:
        if is_strange:
            yield f"page {number} labels a worker's ID that is blank or does not fit `id_format`"
        if len(ids) > 1:
            more = f" and {len(ids) - 2:,} more" if ids[2:] else ""
            yield f"page {number} names more than one worker ({ids[0]}, {ids[1]}{more})"
    if size := rules.pages_per_worker:
        for group in batched(run, size, strict=False):
            first = group[0].number
            if not group[0].ids:
                yield f"page {first} has no ID, but would start a group of {plural(size, 'page')}"
            elif len(group) < size:
                yield f"the group that starts at page {first} has {len(group)} of {size} pages"
        return
    allowed = 0
    for number, ids, _ in run:
        allowed = rules.continuation_pages if ids else allowed - 1
        if allowed < 0:
            yield f"page {number} has no ID"
