"""Commands that run feeds."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from inbound.cli.options import FeedName, FeedNames, Options

if TYPE_CHECKING:
    from inbound.pickup import Pickup
    from inbound.pipeline import Order
    from inbound.wiring import Feed


def run(
    options: Options,
    feeds: FeedNames = None,
    wait: Annotated[
        bool | None,
        Option(help="Wait for a run that is under way. Default: only on a terminal."),
    ] = None,
) -> None:
    """Pick up new files and deliver them, once.

    \b
    inbound run
    inbound run payslips --quiet --config /etc/inbound/production.toml
    """
    from inbound.service.rounds import in_turn
    from inbound.service.unattended import keep_house
    from inbound.wiring import Feed

    waits = sys.stdin is not None and sys.stdin.isatty() if wait is None else wait
    with options.site(writes=True) as site:
        chosen = [Feed(site, name, options.stop) for name in site.config.chosen_feeds(feeds)]
        status = run_events(options, in_turn(chosen, wait=waits))
        keep_house(site, [feed.name for feed in chosen])
    raise Exit(status)


def watch(
    options: Options,
    feeds: FeedNames = None,
    cluster: Annotated[
        bool, Option("--cluster", help="Share the feeds with other hosts. Needs `database_url`.")
    ] = False,
) -> None:
    """Run as a daemon: watch drop folders and keep schedules.

    SIGHUP reloads the config. SIGTERM finishes uploads in flight, and exits 0.

    \b
    inbound watch --config /etc/inbound/production.toml
    inbound watch --cluster
    """
    from inbound.service.daemon import Daemon

    options.has_summaries = False
    Daemon(options.load, feeds, cluster=cluster).run()


def reprocess(
    options: Options,
    feed: FeedName,
    folder: Annotated[Path, Argument(metavar="FOLDER")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would happen, content checks included.")
    ] = False,
) -> None:
    """Run a local folder through a feed. The folder is left as it is.

    What a worker already has is a duplicate, and is not sent again.

    \b
    inbound reprocess payslips ~/Downloads/december --dry-run
    inbound reprocess payslips ~/Downloads/december
    """
    from inbound.pickup import Pickup
    from inbound.pipeline import Order
    from inbound.wiring import Feed

    with options.site(writes=not dry_run) as site:
        chosen = Feed(site, feed, options.stop)
        pickup = Pickup.of_folder(chosen, folder)
        if dry_run:
            _show_plan(options, chosen, pickup, opens_files=True)
        else:
            raise Exit(run_events(options, [(chosen, Order("reprocess", pickup))]))


def baseline(
    options: Options,
    feed: FeedName,
    before: Annotated[
        datetime | None,
        Option(metavar="YYYY-MM-DD", help="Only files last changed before this date."),
    ] = None,
) -> None:
    """At go-live, mark the files now at the source as known, without delivering them.

    \b
    inbound baseline payslips --before 2027-01-01
    """
    from inbound import pipeline
    from inbound.reports import records
    from inbound.wiring import Feed

    with options.site(writes=True) as site:
        summary = pipeline.baseline(Feed(site, feed), before.timestamp() if before else None)
    counts = summary.counts
    if options.json:
        records.print_lines([records.event(summary)])
    elif not summary.exit_status:
        print(
            f"Known, and so never fetched: {counts['known']:,}. Left to run: {counts['waiting']:,}."
        )
    raise Exit(summary.exit_status)


def plan(options: Options, feeds: FeedNames = None) -> None:
    """Show what a run would do. Downloads nothing and changes nothing.

    It goes by names and the lookup alone, so a run may still find a bad or duplicate file.

    \b
    inbound plan payslips
    """
    from inbound.pickup import Pickup
    from inbound.wiring import Feed

    with options.site() as site:
        for name in site.config.chosen_feeds(feeds):
            feed = Feed(site, name)
            _show_plan(options, feed, Pickup.of_feed(feed))


def _show_plan(options: Options, feed: Feed, pickup: Pickup, *, opens_files: bool = False) -> None:
    from inbound.counts import OUTCOMES
    from inbound.plan import Plan
    from inbound.reports import records, terminal

    planned = Plan(feed, pickup, opens_files=opens_files)
    rows = (records.planned(feed.name, document) for document in planned.documents())
    if options.json:
        records.print_lines(rows)
        return
    keys = ("path", "worker_id", "worker_name", "category", "outcome", "detail")
    terminal.table(
        ("File", "ID", "Worker", "Category", "Would be", "Why"),
        ([row[key] for key in keys] for row in rows),
    )
    for note in planned.notes:
        print(note)
    would = terminal.tallies(planned.tally, OUTCOMES)
    rest = terminal.tallies(planned.tally, ("known", "ignored", "waiting", "unreadable"))
    verdict = (
        f"A run of {feed.name} would end with {would}" if would else f"{feed.name}: nothing new"
    )
    print(f"{verdict}{f' (and {rest})' if rest else ''}. ")
    if not opens_files:
        print("That goes by names alone, as no file was opened.", end=" ")
    print("Nothing was changed.")


def run_events(options: Options, orders: Iterable[tuple[Feed, Order]]) -> int:
    """Run each order and show its event. One feed's trouble does not keep the next from running."""
    with options.stopping_on_signals():
        statuses = {_run_event(options, *each) for each in orders if not options.stop.is_set()}
    return next((status for status in (2, 1, 3) if status in statuses), 0)


def _run_event(options: Options, feed: Feed, order: Order) -> int:
    import structlog

    from inbound.errors import FeedBusy, InboundError
    from inbound.pipeline import run_event
    from inbound.reports import records, terminal
    from inbound.service.unattended import run_and_alert

    try:
        with terminal.progress(feed.name, shown=not options.quiet) as watcher:
            runs = run_and_alert if order.command == "run" else run_event
            summary = runs(feed, replace(order, watcher=watcher))
    except FeedBusy as busy:
        structlog.get_logger().warning(str(busy), feed=feed.name)
        return 0
    except InboundError as error:
        structlog.get_logger().critical(str(error), feed=feed.name)
        return error.exit_status
    if options.json:
        records.print_lines([records.event(summary)])
    elif summary.exit_status or not options.quiet:
        terminal.summary(summary)
    return summary.exit_status
