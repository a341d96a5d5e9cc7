"""Folds an event's documents into one output, and keeps it in the store."""

import tempfile
import time
from contextlib import closing
from typing import TYPE_CHECKING

from sqlalchemy import insert, select

from inbound.counts import OUTCOMES
from inbound.errors import InboundError, state_error
from inbound.ledger.event import Event
from inbound.ledger.store import Incoming
from inbound.ledger.tables import events, outputs
from inbound.model import Level
from inbound.outputs.formats import FORMATS
from inbound.outputs.rows import Rows, Values, final_counts
from inbound.settings.outputs import OutputSettings
from inbound.templates import Template, TemplateError
from inbound.text import plural
from inbound.values import event_values

if TYPE_CHECKING:
    from inbound.wiring import Feed

_MAX_FILENAME = 230  # bytes, which leaves room to set it apart from another file's


def make(feed: Feed, event: Event, settings: OutputSettings) -> None:
    try:
        _make(feed, event, settings)
    except TemplateError as error:
        raise InboundError(
            f"The output `{settings.title}` was not made: {error}. Correct it for the next event"
        ) from None
    except OSError as error:
        raise state_error(feed.site.store.folder, error) from None


def _make(feed: Feed, event: Event, settings: OutputSettings) -> None:
    counts, store = final_counts(event), feed.site.store
    shared = {**feed.values, **event_values(event.id, feed.name, event.started), "counts": counts}
    rows = Rows(event, settings, shared)
    count, sums = rows.totals()
    has_documents = any(counts[outcome] for outcome in OUTCOMES)
    if not count and settings.fail_when_empty and (has_documents or _is_run(event)):
        raise InboundError(
            f"The output `{settings.title}` has no rows, and `fail_when_empty` is set. "
            "Check that the sender's files arrived, and the output's `when`"
        )
    if not has_documents:
        return
    whole = shared | {"count": count, "sums": sums}
    filename = _filename(settings, whole)
    places = [key for key in ("folder", "receipt_to") if getattr(settings, key)]
    with closing(store.begin(feed.name)) as file:
        _write(feed, file, settings, rows, whole)
        with store.guard():
            store.keep([file])
            with event.batch() as batch:
                made = insert(outputs).values(
                    event_id=event.id,
                    name=settings.title,
                    filename=filename,
                    blob=file.sha256,
                    size=file.size,
                    row_count=count,
                    made=time.time(),
                    owed=places or None,
                )
                batch.db.execute(made)
                batch.say(Level.INFO, f"Made {filename}, with {plural(count, 'row')}.")


def _write(feed: Feed, file: Incoming, settings: OutputSettings, rows: Rows, whole: Values) -> None:
    with tempfile.TemporaryFile(
        "w+", encoding="utf-8", errors="backslashreplace", newline="", dir=feed.site.scratch
    ) as text:
        FORMATS[settings.format](text, settings, rows, whole)
        text.seek(0)
        while chunk := text.buffer.read(1 << 20):
            file.write(memoryview(chunk))


def _filename(settings: OutputSettings, whole: Values) -> str:
    name = Template(settings.filename_template, for_paths=True).render(whole)
    is_plain = name.isprintable() and "/" not in name and name not in ("", ".", "..")
    if not is_plain or len(name.encode()) > _MAX_FILENAME:
        raise TemplateError(
            f"`filename` gave '{name}', which is not a name of 1 to {_MAX_FILENAME} bytes "
            "with no folder in it"
        )
    return name


def _is_run(event: Event) -> bool:
    with event.ledger.read() as db:
        return bool(db.scalar(select(events.c.command).where(events.c.id == event.id)) == "run")
