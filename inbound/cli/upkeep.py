"""Commands that check on the destination, and look after the state."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from inbound.cli.options import EventNumber, FeedName, Options
from inbound.errors import DestinationError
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
