"""Commands that read the ledger."""

from datetime import datetime, timedelta
from typing import Annotated

from typer import Option

from inbound.cli.options import (
    DocumentNumber,
    EventFilter,
    EventNumber,
    FeedFilter,
    FeedName,
    Options,
    OutcomeFilter,
    ReasonFilter,
)
from inbound.errors import UsageError
from inbound.reasons import NEEDS_ATTENTION


def events(
    options: Options,
    feed: FeedFilter = None,
    limit: Annotated[
        int | None,
        Option(min=1, max=10**9, help="Only the latest so many. Default: 20, or all with --json."),
    ] = None,
) -> None:
    """List events, oldest first.

    \b
    inbound events --feed payslips --limit 5
    """
    from inbound.ledger import queries
    from inbound.reports import records, terminal

    with options.site() as site:
        site.require_feed(feed)
        found = queries.events(site.ledger, feed, limit or (None if options.json else 20))
    if options.json:
        records.print_lines(map(records.event, found))
        return
    rows = (
        (
            *(each.event, terminal.local_time(each.started), each.feed, each.command, each.status),
            terminal.documents_of(each),
        )
        for each in found
    )
    header = ("Event", "Started", "Feed", "Command", "Status", "Documents")
    terminal.table(header, rows, "No events yet.")


def show(
    options: Options,
    event: EventNumber = None,
    everything: Annotated[bool, Option("--all", help="INFO messages too.")] = False,
) -> None:
    """Show an event's messages and counts.

    INFO messages need --all above 1,000 documents, or above 10,000 with --json.

    \b
    inbound show 12
    """
    from inbound.counts import OUTCOMES
    from inbound.ledger import queries
    from inbound.reports import records, terminal

    with options.site() as site:
        summary = queries.event(site.ledger, event)
        size = sum(summary.counts[outcome] for outcome in OUTCOMES)
        everything = everything or size <= (10_000 if options.json else 1000)
        messages = queries.messages(site.ledger, summary.event, everything=everything)
        if options.json:
            said = [*map(records.message, messages)]
            records.print_lines([records.event(summary) | {"messages": said}])
            return
        rows = ((row.level, row.document_id, row.text) for row in messages)
        terminal.table(("Level", "Document", "Message"), rows)
    print()
    terminal.summary(summary)


def documents(
    options: Options,
    feed: FeedFilter = None,
    event: EventFilter = None,
    outcome: OutcomeFilter = None,
    reason: ReasonFilter = None,
    worker: Annotated[str | None, Option(metavar="ID", help="Only this worker.")] = None,
    attention: Annotated[
        bool, Option("--attention", help="Only those that wait for a person.")
    ] = False,
    tag: Annotated[str | None, Option(help="Only documents with this tag.")] = None,
) -> None:
    """List documents, as they stand today.

    \b
    inbound documents --worker 21001
    inbound documents --event 12 --outcome held --outcome unmatched
    """
    from inbound.ledger import queries
    from inbound.reports import records, terminal

    outcomes = outcome or (NEEDS_ATTENTION if attention else ())
    conditions = queries.matching(
        feed=feed, event=event, outcomes=outcomes, reason=reason, worker=worker, tag=tag
    )
    with options.site() as site:
        site.require_feed(feed)
        if event:
            queries.event(site.ledger, event)
        found = queries.documents(site.ledger, *conditions)
        if options.json:
            records.print_lines(map(records.document, found))
            return
        rows = (
            (
                *(row.id, terminal.local_time(row.received), row.feed, row.outcome, row.reason),
                *(row.worker_id, row.worker_name, row.path),
            )
            for row in found
        )
        header = ("Document", "Received", "Feed", "Outcome", "Reason", "ID", "Worker", "File")
        terminal.table(header, rows, "No documents match.")


def history(options: Options, document: DocumentNumber) -> None:
    """Show all that happened to one document, with who and when.

    \b
    inbound history 4711
    """
    from inbound.ledger import queries
    from inbound.reports import records, terminal

    with options.site() as site:
        row = queries.document(site.ledger, document)
        steps = queries.history(site.ledger, document)
    record = records.document(row)
    if options.json:
        told = [step._asdict() | {"at": records.instant(step.at)} for step in steps]
        records.print_lines([record | {"history": told}])
        return
    terminal.fields(record | {"tags": ", ".join(record["tags"])})
    print()
    rows = ((terminal.local_time(step.at), *step[1:]) for step in steps)
    terminal.table(("When", "Who", "What", "Note"), rows)


def missing(
    options: Options,
    feed: FeedName,
    event: EventFilter = None,
    since: Annotated[datetime | None, Option(metavar="YYYY-MM-DD", help="From this day.")] = None,
    until: Annotated[
        datetime | None, Option(metavar="YYYY-MM-DD", help="Through this day.")
    ] = None,
) -> None:
    """List the workers whom the feed's `expect` names, and who got no file.

    \b
    inbound missing payslips --event 12
    inbound missing payslips --since 2026-12-01 --until 2026-12-31
    """
    from inbound.ledger import queries
    from inbound.reports import records, terminal
    from inbound.residuals import without_file
    from inbound.wiring import Feed

    if not (event or since or until):
        raise UsageError("Say which files count: --event EVENT, or --since and --until")
    with options.site() as site:
        chosen = Feed(site, feed)
        if not chosen.settings.lookup.expect:
            raise UsageError(f"Say who should get a file, with `expect` in [feeds.{feed}.lookup]")
        if event and queries.event(site.ledger, event).feed != feed:
            raise UsageError(f"Event {event} is not one of {feed}")
        start = since.timestamp() if since else None
        end = (until + timedelta(days=1)).timestamp() if until else None
        workers = without_file(chosen, *queries.matching(event=event, since=start, until=end))
        if options.json:
            records.print_lines({"worker_id": w.id, "worker_name": w.name} for w in workers)
        else:
            terminal.table(
                ("ID", "Worker"), ((w.id, w.name) for w in workers), "Everyone got a file."
            )
