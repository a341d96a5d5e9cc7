"""Commands that settle documents which need attention."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from inbound.cli.options import (
    DocumentNumbers,
    EventFilter,
    FeedFilter,
    Options,
    OutcomeFilter,
    ReasonFilter,
    Yes,
    confirm,
)
from inbound.cli.running import run_events
from inbound.errors import UsageError
from inbound.text import plural


def retry(
    options: Options,
    numbers: DocumentNumbers = None,
    feed: FeedFilter = None,
    event: EventFilter = None,
    outcome: OutcomeFilter = None,
    reason: ReasonFilter = None,
    resend: Annotated[
        bool, Option("--resend", help="You looked, and the unconfirmed upload is not there.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Run stored documents again, under today's config.

    \b
    inbound retry 4711
    inbound retry --event 12
    inbound retry --outcome unmatched --feed payslips
    """
    from inbound import settling
    from inbound.ledger import queries
    from inbound.wiring import Feed

    filters = queries.matching(feed=feed, event=event, outcomes=outcome or (), reason=reason)
    if resend and not numbers:
        raise UsageError("--resend needs the numbers of the documents that you looked for")
    with options.site(writes=True) as site:
        which = settling.chosen(site, numbers or (), filters, reopen=True)
        feeds = [Feed(site, name, options.stop) for name in settling.feeds_of(site, which)]
        if not feeds:
            print("No unsettled document matches.", file=sys.stderr)
        elif resend:
            confirm("If the first upload did arrive, the worker gets it twice. Send again?", yes)
        orders = [
            (each, settling.retry(each, which, named=bool(numbers or reason), resend=resend))
            for each in feeds
        ]
        raise Exit(run_events(options, orders))


def assign(
    options: Options,
    document: Annotated[int | None, Argument(metavar="[DOC]", min=1, max=2**62)] = None,
    worker_id: Annotated[str | None, Argument(metavar="[WORKER_ID]")] = None,
    table: Annotated[
        Path | None,
        Option("--from", metavar="FILE", help="CSV or XLSX with columns document and worker_id."),
    ] = None,
    wid: Annotated[str | None, Option(help="Which worker, where several have the ID.")] = None,
    fields: Annotated[
        list[str] | None,
        Option("--field", metavar="NAME=VALUE", help="A field that the file's name lacks."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Deliver a document to the worker whom you name. Shows the name and asks first.

    \b
    inbound assign 4711 21001
    inbound assign 4712 21002 --field type=OfferLetter
    inbound assign --from corrections.csv
    """
    from dataclasses import replace

    from inbound import settling
    from inbound.reports import terminal
    from inbound.wiring import Feed

    if table and not document:
        wanted = settling.read_assignments(table)
    elif document and worker_id and not table:
        wanted = [settling.Assignment(document, worker_id, wid)]
    else:
        raise UsageError("Give a document's number and a worker's ID, or --from FILE")
    if not all("=" in each for each in fields or ()):
        raise UsageError("Write --field as NAME=VALUE, such as --field type=Payslip")
    given = dict(each.split("=", 1) for each in fields or ())
    with options.site(writes=True) as site:
        by_feed = settling.rehearse(site, [replace(each, fields=given) for each in wanted])
        rows = (
            (
                *(each.id, each.path, each.worker.id, each.worker.name, each.label.category),
                settling.cautions(site, each),
            )
            for documents in by_feed.values()
            for each in documents
            if each.worker and each.label
        )
        with redirect_stdout(sys.stderr if options.json else sys.stdout):
            terminal.table(("Document", "File", "To", "Worker", "Category", "Note"), rows)
        confirm(f"An upload cannot be taken back. Deliver {plural(len(wanted), 'document')}?", yes)
        orders = [
            (Feed(site, name, options.stop), settling.assign(documents))
            for name, documents in by_feed.items()
        ]
        raise Exit(run_events(options, orders))


def dismiss(
    options: Options,
    note: Annotated[str, Option("--note", help="Why. It goes into the document's history.")],
    numbers: DocumentNumbers = None,
    feed: FeedFilter = None,
    event: EventFilter = None,
    outcome: OutcomeFilter = None,
    reason: ReasonFilter = None,
) -> None:
    """Close documents without delivering them. `retry DOC` undoes it.

    \b
    inbound dismiss 4711 --note "Left the company"
    inbound dismiss --event 12 --reason no_such_worker --note "Another client's batch"
    """
    from inbound import settling
    from inbound.ledger import queries
    from inbound.reasons import NEEDS_ATTENTION
    from inbound.reports import records

    if not (numbers or event or outcome or reason):
        raise UsageError("Name documents by number, or with --event, --outcome or --reason")
    if not note.strip():
        raise UsageError("Say why in --note: it is the only record of the reason")
    # A pending document needs nobody's attention, so it is dismissed only if that is asked for.
    outcomes = outcome or (() if numbers or reason else NEEDS_ATTENTION)
    filters = queries.matching(feed=feed, event=event, outcomes=outcomes, reason=reason)
    with options.site(writes=True) as site:
        which = settling.chosen(site, numbers or (), filters, reopen=False)
        count = settling.dismiss(site, which, note)
    if options.json:
        records.print_lines([{"dismissed": count}])
    elif not options.quiet:
        print(f"Dismissed {plural(count, 'document')}.")
