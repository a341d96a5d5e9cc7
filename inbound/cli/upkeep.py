"""Commands that check on the destination, and look after the state."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from inbound.cli.options import EventNumber, FeedName, Options, Yes, confirm
from inbound.errors import DestinationError, UsageError
from inbound.text import plural, printable


def verify(
    options: Options,
    event: EventNumber = None,
    sample: Annotated[
        int | None, Option(min=1, max=10**9, metavar="N", help="Only so many, at random.")
    ] = None,
) -> None:
    """Read an event's deliveries back, and compare worker, filename and SHA-256.

    With no EVENT, takes the latest one that delivered something.

    \b
    inbound verify 12 --sample 100
    """
    from inbound.delivery import verify as reading_back
    from inbound.delivery.address import destination_identity
    from inbound.destinations import CannotRead
    from inbound.ledger import decisions, queries
    from inbound.reports import records
    from inbound.wiring import Feed

    results: Counter[str] = Counter()
    with options.site(writes=True) as site:
        summary = queries.event(site.ledger, event or queries.last_delivering(site.ledger))
        feed = Feed(site, summary.feed)
        destination_identity(feed, remember=False)
        try:
            for checked in reading_back.verify(feed, summary.event, sample, decisions.operator()):
                record = records.checked(checked.delivery, checked.fault)
                results[record["result"]] += 1
                if options.json:
                    records.print_lines([record])
                elif checked.fault:
                    said = "Document {document} ({filename}): {detail}. {next_step}"
                    print(printable(said.format_map(record)))
        except CannotRead as error:
            raise DestinationError(
                f"Cannot verify: {error}. Let the integration user get worker documents"
            ) from None
    faults = results.total() - results["ok"]
    if not options.json and (faults or not options.quiet):
        print(
            f"Event {summary.event}: read back {plural(results.total(), 'document')}. "
            f"{results['ok']:,} as delivered, {results['gone']:,} gone, "
            f"{results['copy_differs']:,} different."
        )
    raise Exit(3 if faults else 0)


def relocate(options: Options, feed: FeedName) -> None:
    """Say that a feed's destination is the same tenant or folder, at a new address.

    Accepted only if its recent deliveries read back from there.

    \b
    inbound relocate payslips
    """
    from inbound.delivery import address
    from inbound.reports import records
    from inbound.wiring import Feed

    with options.site(writes=True) as site:
        moved = Feed(site, feed)
        count = address.relocate(moved)
    if options.json:
        records.print_lines([{"feed": feed, "address": moved.address, "read_back": count}])
    else:
        print(f"Read back {plural(count, 'document')}. {feed} now delivers to {moved.address}.")


def prune(
    options: Options,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count.")] = False,
) -> None:
    """Drop the stored bytes of documents that were settled longer ago than `retention`.

    \b
    inbound prune --set retention=1d
    """
    from inbound.ledger import retention
    from inbound.reports import records

    with options.site() as site:
        pruned = retention.prune(site.ledger, site.store, site.config.retention, dry_run=dry_run)
    if options.json:
        records.print_lines([asdict(pruned)])
    elif not options.quiet:
        print(
            f"{'Would drop' if dry_run else 'Dropped'} {plural(pruned.files, 'file')} "
            f"({pruned.bytes / 1e6:,.1f} MB). The store keeps {pruned.kept:,}."
        )


def move_ledger(options: Options) -> None:
    """Move the ledger from SQLite to the PostgreSQL database in `database_url`.

    Stop the daemon and cron first. Every row is read back and compared before the move counts.

    \b
    INBOUND_DATABASE_URL=postgresql://inbound@db.example/inbound inbound move-ledger
    """
    from inbound.ledger import moving
    from inbound.reports import records, terminal

    config = options.load()
    counts = moving.move(config)
    if options.json:
        records.print_lines([{"rows": counts}])
    elif not options.quiet:
        terminal.table(("Table", "Rows"), ([name, f"{rows:,}"] for name, rows in counts.items()))
        print(
            f"All {sum(counts.values()):,} rows read back the same from PostgreSQL. The old "
            f"ledger is kept as {config.state_dir / moving.KEPT_AS}."
        )


def adopt_store(options: Options, yes: Yes = False) -> None:
    """With PostgreSQL: say that `state_dir` is this ledger's store, restored from a backup.

    \b
    inbound adopt-store
    """
    import os

    from inbound.ledger import marks, queries
    from inbound.ledger.tables import documents

    with options.site(writes=True) as site:
        if not site.ledger.is_shared:
            raise UsageError("Only a ledger on PostgreSQL needs this. `database_url` is not set")
        unsettled = queries.documents(site.ledger, documents.c.settled.is_(None))
        lacking = sum(not os.path.exists(site.store.blob(row.blob)) for row in unsettled)
        home = site.config.state_dir
        lacks = f"{home} lacks the bytes of {plural(lacking, 'unsettled document')}."
        confirm(f"{lacks} Is it the folder that every host mounts?", yes)
        marks.leave(site.ledger, home, after=marks.last(site.ledger))
    print(f"{lacks} It is now the store.")
