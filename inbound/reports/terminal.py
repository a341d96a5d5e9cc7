"""Tables, summaries and the progress bar, for people."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, islice

from rich.cells import cell_len

from inbound.counts import OUTCOMES, SUMS, Counts, Summary
from inbound.ledger.event import Event
from inbound.model import Status
from inbound.text import backlog_in_words, confirmed_in_words, printable

_SHORT = 24
_COLOURS = (
    dict.fromkeys(("delivered", "completed", "ok"), 32)
    | dict.fromkeys(("rejected", "unmatched", "held", "pending", "unreadable"), 33)
    | dict.fromkeys(("completed_with_warnings", "WARNING"), 33)
    | dict.fromkeys(("failed", "completed_with_errors", "ERROR", "CRITICAL"), 31)
)


def coloured(word: str) -> str:
    if word in _COLOURS and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_COLOURS[word]}m{word}\x1b[0m"
    return word


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """Streams, with its widths from the first rows. No cell is ever cut."""
    cells = ([printable("" if cell is None else str(cell)) for cell in row] for row in rows)
    first = list(islice(cells, 500))
    if not first:
        print(empty, end="\n" if empty else "")
        return
    titles = [printable(title) for title in header]
    widths = [max(map(cell_len, column)) for column in zip(titles, *first, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns:
        _narrow_table(titles, chain(first, cells))
        return
    for row in chain([titles], first, cells):
        padded = (
            coloured(cell) + " " * (width - cell_len(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        print("  ".join(padded).rstrip())


def _narrow_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Where a row does not fit the terminal, its long cells get lines of their own."""
    width = shutil.get_terminal_size().columns
    for row in rows:
        print("  ".join(coloured(cell) for cell in row if 0 < len(cell) <= _SHORT))
        for title, cell in zip(titles, row, strict=True):
            if len(cell) > _SHORT:
                lines = textwrap.wrap(f"{title}: {cell}", width - 4, break_long_words=False)
                print(*(f"    {line}" for line in lines), sep="\n")


def fields(record: Mapping[str, object]) -> None:
    width = max(map(len, record))
    for name, value in record.items():
        if value not in (None, ""):
            print(f"{name.replace('_', ' '):<{width}}  {coloured(printable(str(value)))}")


def tallies(counts: Counts, terms: Iterable[str]) -> str:
    return ", ".join(f"{counts[term]:,} {term}" for term in terms if counts.get(term))


def documents_of(event: Summary) -> str:
    none = "nothing was picked up" if event.status is Status.FAILED else "nothing new"
    return tallies(event.counts, (*OUTCOMES, "unreadable", "waiting")) or none


def summary(event: Summary) -> None:
    counts = event.counts
    took = f" in {event.finished - event.started:.1f} s" if event.finished else ""
    print(f"Event {event.event} of {event.feed}: {coloured(event.status)}{took}")
    (_, at_source), (origins, _) = SUMS
    total = sum(counts[origin] for origin in origins)
    how = "" if total == counts["retrieved"] else f" ({tallies(counts, origins)})"
    for count, title, terms in (
        (counts["listed"], "listed", at_source),
        (total, f"to decide{how}", OUTCOMES),
    ):
        if count:
            print(f"{count:>9,} {title}")
        for term in filter(counts.get, terms):
            print(f"{counts[term]:>13,} {coloured(term)}")
    if "confirmed" in event.notes:
        print(confirmed_in_words(event.notes["confirmed"], counts["delivered"]))
    if event.finished:
        print("The counts balance." if event.balanced else "THE COUNTS DO NOT BALANCE.")
    if (backlog := event.notes.get("backlog")) and backlog["documents"]:
        print(backlog_in_words(**backlog))


@contextmanager
def progress(feed: str, *, shown: bool) -> Iterator[Callable[[Event], None]]:
    """Yields the function that is given the event to follow."""
    if not (shown and sys.stderr.isatty()):
        yield lambda event: None
        return
    from rich.console import Console, RenderableType
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    events: list[Event] = []

    def bar() -> RenderableType:
        counts = events[0].counts if events else {}
        done = sum(counts.get(outcome, 0) for outcome in OUTCOMES)
        total = sum(counts.get(term, 0) for term in ("waiting", *SUMS[1][0]))
        words = f"{done:,} of {total:,}" if total else "listing"
        line = Table.grid(padding=(0, 1))
        line.add_row(feed, ProgressBar(total or None, done, width=30), words)
        return line

    with Live(console=Console(stderr=True, soft_wrap=True), get_renderable=bar, transient=True):
        yield events.append
