"""How an event begins and ends, also when its process did not live to end it."""

import json
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from inbound.counts import Summary
from inbound.errors import InboundError, SourceError, StateError, Stopped, kind_of
from inbound.ledger import queries, senders
from inbound.ledger.corrections import close_corrected
from inbound.ledger.event import Event
from inbound.ledger.locks import Held
from inbound.model import Level
from inbound.text import backlog_in_words, confirmed_in_words, sentence
from inbound.wiring import Feed


@contextmanager
def open_event(feed: Feed, command: str, turn: Held) -> Iterator[Event]:
    """The block is to close the event, once its threads have ended."""
    senders.announce(feed.ledger)
    interrupted = Event.take_over(feed.ledger, feed.name, turn)
    event = Event.open(feed.ledger, feed.name, command, turn)
    try:
        _close_interrupted(feed, event, interrupted)
        yield event
    except Exception:
        feed.ledger.given_up.add(event.id)
        with suppress(StateError):
            senders.announce(feed.ledger)
        raise


def _close_interrupted(feed: Feed, event: Event, interrupted: list[Event]) -> None:
    how = "ended or lost the ledger" if feed.ledger.is_shared else "ended without warning"
    for old in interrupted:
        event.notes["interrupted"] = old.id
        warnings = list(queries.messages(feed.ledger, old.id, everything=False))
        with event.batch() as batch:
            batch.say(
                Level.INFO, f"Event {old.id} was interrupted. Its warnings are repeated here."
            )
            for row in warnings:
                if row.level != Level.CRITICAL:
                    event.notes["attention"] = True
                    batch.say(Level(row.level), row.text, document=row.document_id)
        old.say(Level.CRITICAL, f"Its process {how}. Event {event.id} closed it.")
        close_event(feed, old)


def close_event(feed: Feed, event: Event) -> Summary:
    if event.counts["retrieved"] or event.counts["resumed"]:
        is_shared = feed.settings.shared_content or feed.settings.lookup.multiple == "all"
        with recording(event):
            close_corrected(event, feed.site.store, shared_content=is_shared)
    if feed.settings.content.check and (event.counts["delivered"] or event.counts["held"]):
        _sum_up_text_checks(event)
    documents, oldest = queries.backlog(feed.ledger, feed.name)
    age = round(time.time() - oldest) if oldest else 0
    event.notes["backlog"] = {"documents": documents, "oldest_seconds": age}
    if documents:
        event.say(Level.INFO, backlog_in_words(documents, age))
    if feed.settings.outputs:
        from inbound.outputs import write_outputs

        with recording(event):
            write_outputs(feed, event)
    summary = event.close()
    if feed.settings.on_finish:
        _run_on_finish(feed, summary)
    return summary


def _run_on_finish(feed: Feed, summary: Summary) -> None:
    """It comes after the event, so its failure is logged and changes no outcome."""
    from inbound.child import run_on_finish
    from inbound.reports import records

    settings, told = feed.settings, json.dumps(records.event(summary))
    assert settings.on_finish
    if trouble := run_on_finish(
        settings.on_finish, feed.site.config.folder, told, settings.on_finish_timeout
    ):
        structlog.get_logger().warning(f"`on_finish` failed: {trouble}", feed=feed.name)


def _sum_up_text_checks(event: Event) -> None:
    confirmed, contradicted = queries.text_checks(event.ledger, event.id)
    if delivered := event.counts["delivered"]:
        event.notes["confirmed"] = confirmed
        event.say(Level.INFO, confirmed_in_words(confirmed, delivered))
    if contradicted > 1 and not confirmed:
        event.say(
            Level.WARNING,
            "Every file that labels an ID was held. If the sender prints numbers of its own, "
            "name the worker field that holds them in `content.id_field`, and `retry`.",
        )


@contextmanager
def recording(event: Event, only: type[InboundError] | None = None) -> Iterator[None]:
    """Trouble ends the block, and becomes one of the event's messages."""
    try:
        yield
    except Exception as error:
        if only and not isinstance(error, only):
            raise
        if isinstance(error, Stopped):
            event.notes["attention"] = True
            event.say(Level.WARNING, "Stopped on request. The next run resumes what is left.")
        elif isinstance(error, InboundError):
            event.notes["exit_status"] = error.exit_status
            event.notes["cause"] = kind_of(error).__name__
            if isinstance(error, SourceError):
                event.notes["source_failed"] = True
            event.say(Level.CRITICAL, sentence(str(error)))
        else:
            event.say(Level.CRITICAL, f"inbound has a fault ({type(error).__name__}).")
            structlog.get_logger().critical(_where(error), feed=event.feed, event_id=event.id)


def _where(error: Exception) -> str:
    """The places alone, for a bug report: an exception's text may quote a file or a secret."""
    frames = traceback.extract_tb(error.__traceback__)
    places = (f"{Path(each.filename).name}:{each.lineno} {each.name}" for each in frames)
    return f"{type(error).__name__} at {' > '.join(places)}"
