"""Sends the outputs that a feed owes, whichever event made them."""

from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select, update

from inbound import wiring
from inbound.disk import make_folder
from inbound.errors import InboundError, SourceError
from inbound.ledger.event import Event
from inbound.ledger.tables import events, outputs
from inbound.model import Level
from inbound.sources import Source
from inbound.sources.putting import put_on_disk


def send_owed(feed: wiring.Feed, event: Event) -> None:
    """To the places that today's config names, so that a mistyped one can be corrected."""
    owed = select(outputs).join(events).where(outputs.c.owed.is_not(None))
    with feed.ledger.read() as db:
        rows = db.execute(owed.where(events.c.feed == feed.name).order_by(outputs.c.event_id)).all()
    with ExitStack() as stack:

        @cache
        def source() -> Source:
            return stack.enter_context(closing(wiring.open_source(feed.settings.source)))

        is_down = False  # so that a dead server costs one timeout, not one for each receipt
        for row in rows:
            left = list(row.owed)
            for key in row.owed:
                if is_down and key == "receipt_to":
                    continue
                if not (place := _place(feed, row.name, key)):
                    said = f"{row.filename} is no longer owed, as its `{key}` has left the config."
                else:
                    blob = feed.site.store.blob(row.blob)
                    try:
                        if key == "folder":
                            make_folder(Path(place), 0o750)
                            name = put_on_disk(Path(place), row.filename, blob, 0o640)
                        else:
                            name = source().put(place, row.filename, blob)
                    except (OSError, InboundError) as error:
                        is_down |= isinstance(error, SourceError)
                        _warn(event, row, place, error)
                        continue
                    said = f"Sent {name} to {place}."
                left.remove(key)
                _record(event, row, left, said)


def _place(feed: wiring.Feed, name: str, key: str) -> str | None:
    output = next((each for each in feed.settings.outputs if each.title == name), None)
    if output and key == "receipt_to":
        return output.receipt_folder(feed.settings.source)
    return str(output.folder) if output and output.folder else None


def _warn(event: Event, row: Row[Any], place: str, error: OSError | InboundError) -> None:
    why = str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
    event.notes.setdefault("untidy", 1)
    event.say(
        Level.WARNING,
        f"{row.filename} was not sent to {place}: {why}. It is kept, and the next run tries again.",
    )


def _record(event: Event, row: Row[Any], left: list[str], said: str) -> None:
    this = (outputs.c.event_id == row.event_id, outputs.c.name == row.name)
    with event.batch() as batch:
        batch.db.execute(update(outputs).where(*this).values(owed=left or None))
        batch.say(Level.INFO, said)
