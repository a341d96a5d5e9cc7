"""Archives or deletes, at the source, the files that are delivered in full."""

import os
import threading
from collections.abc import Collection
from datetime import date

from inbound.ledger import arrivals
from inbound.ledger.event import Event
from inbound.model import Entry, Level
from inbound.settings.source import SourceSettings
from inbound.sources import Removal, Source, Tidied
from inbound.sources.markers import Markers
from inbound.text import plural, printable

_AT_ONCE = 2000


def tidy(
    event: Event,
    source: Source,
    settings: SourceSettings,
    markers: Markers | None,
    keep: Collection[bytes],
    stop: threading.Event,
) -> None:
    """The ledger says what is finished, so whatever an earlier run left is tried again."""
    today = os.fsencode(f"{(settings.archive_to or '').rstrip('/')}/{date.today()}/")

    def removal(entry: Entry, sha256: str | None) -> Removal:
        archive = today + entry.path[entry.root :] if settings.after == "archive" else None
        return Removal(entry, sha256, archive)

    removed: set[bytes] = set()
    stuck: list[str] = []
    after = b""
    while not stop.is_set():
        with event.ledger.read() as db:
            files = arrivals.finished(db, event.feed, after, _AT_ONCE)
        if not files:
            break
        after = files[-1][0].path
        event.turn.confirm()
        retired = []
        for (entry, *_), result in source.tidy(
            [removal(*file) for file in files if file[0].path not in keep]
        ):
            if isinstance(result, str):
                stuck.append(f"{printable(entry.path)}: {result}")
                continue
            retired.append(entry.path)
            if result is Tidied.REMOVED:
                removed.add(entry.path)
        with event.batch() as batch:
            arrivals.forget(batch.db, event.feed, retired)
    if markers and removed:
        list(source.tidy([removal(marker, None) for marker in markers.spent(removed)]))
    if removed:
        event.say(Level.INFO, f"{settings.after.title()}d {plural(len(removed), 'file')}.")
    if stuck:
        event.notes["untidy"] = len(stuck)
        event.say(
            Level.WARNING,
            f"Could not {settings.after} {plural(len(stuck), 'delivered file')}, such as "
            f"{stuck[0].rstrip('.')}. Nothing is sent twice, and the next run tries again.",
        )
