"""Commands that answer "how do things stand?" and "what is in that file?"."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from inbound.cli.options import FeedNames, Options
from inbound.cli.setup import own_command, own_name
from inbound.errors import UsageError
from inbound.text import duration, plural

if TYPE_CHECKING:
    from inbound.status import Standing


def status(options: Options, feeds: FeedNames = None) -> None:
    """Show each feed's last event, its next pickup, and what waits for a person.

    \b
    inbound status
    """
    from inbound.reports import records, terminal
    from inbound.status import standing

    with options.site() as site:
        standings = [standing(site, name) for name in site.config.chosen_feeds(feeds)]
    if options.json:
        records.print_lines(map(records.standing, standings))
        return
    for place, each in enumerate(standings):
        print("\n" * bool(place), end="")
        terminal.fields(_in_words(each, own_command(options)))


def _in_words(feed: Standing, command: str) -> dict[str, str]:
    from inbound.reports.terminal import documents_of, local_time

    last = "none yet"
    if event := feed.last_event:
        last = (
            f"{event.event} at {local_time(event.started)}, {event.status}: {documents_of(event)}"
        )
    if feed.next_pickup:
        pickup = local_time(feed.next_pickup) + f" (if `{own_name()} watch` is running by then)" * (
            not feed.is_watched
        )
    else:
        pickup = "as files arrive" if feed.is_watched else f"the next `{own_name()} run`"
    waiting = "nothing"
    if feed.backlog.oldest:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in feed.reasons.items())
        waiting = f"{reasons}; the oldest for {duration(time.time() - feed.backlog.oldest)}"
    return {
        "feed": feed.feed,
        "last event": last,
        "cause": feed.failure or "",
        "details": f"{command} show {event.event}" if event and feed.failure else "",
        "next pickup": pickup,
        "pending": plural(feed.pending, "document") if feed.pending else "",
        "for a person": waiting,
        "see": f"{command} documents --feed {feed.feed} --attention" if feed.reasons else "",
    }


def export(
    options: Options,
    document: Annotated[int | None, Argument(metavar="[DOC]", min=1, max=2**62)] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A file, a folder, or - for stdout."),
    ] = None,
    as_received: Annotated[bool, Option("--as-received", help="Do not decrypt it.")] = False,
    event: Annotated[
        int | None,
        Option(
            "--outputs", metavar="EVENT", min=1, max=2**62, help="This event's outputs instead."
        ),
    ] = None,
) -> None:
    """Write a document's bytes to a private file, so that you can look at it.

    \b
    inbound export 4711
    inbound export --outputs 12 --output /tmp
    """
    from inbound import export as exporting
    from inbound.ledger import queries
    from inbound.outputs import of_event
    from inbound.reports import records

    if bool(document) == bool(event):
        raise UsageError("Give a document's number, or --outputs EVENT")
    with options.site() as site:
        if document:
            row = queries.document(site.ledger, document)
            name, content = exporting.document_bytes(site, row, as_received=as_received)
            files = [(f"{document}-{name[-200:]}", content)]
        else:
            made = of_event(site.ledger, queries.event(site.ledger, event).event)
            files = [(row.filename, exporting.stored(site, row.blob, row.filename)) for row in made]
    if not files:
        raise UsageError(f"Event {event} has no outputs")
    for name, content in files:
        path = output if output and not output.is_dir() else (output or Path()) / name
        exporting.write(content, path)
        if options.json and str(path) != "-":
            records.print_lines([{"path": str(path)}])
        elif str(path) != "-":
            print(path)


def schema(options: Options) -> None:
    """Print the config's JSON Schema, for editors.

    \b
    inbound schema > inbound.schema.json
    """
    from importlib.resources import files

    print(files("inbound.settings").joinpath("schema.json").read_text("utf-8"), end="")
