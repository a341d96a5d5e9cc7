"""Where each feed stands."""

import time
from dataclasses import dataclass

from inbound.counts import Summary
from inbound.ledger import facts, queries
from inbound.reasons import Outcome
from inbound.reports import contents
from inbound.schedule import Interval, last_pickup, schedule_of
from inbound.wiring import Site


@dataclass(frozen=True)
class Standing:
    feed: str
    last_event: Summary | None
    failure: str | None  # why the last event failed
    is_watched: bool  # a daemon is running it
    next_pickup: float | None  # by its schedule
    pending: int
    backlog: queries.Backlog
    reasons: dict[str, int]  # of the backlog


def standing(site: Site, feed: str) -> Standing:
    ledger, settings = site.ledger, site.config.feeds[feed]
    due = None
    if settings.schedule:
        schedule, now = schedule_of(settings.schedule, settings.timezone), time.time()
        last = facts.recall(ledger, last_pickup(feed))
        due = max(now, schedule.next_after(last or (0 if isinstance(schedule, Interval) else now)))
    event = next(iter(queries.events(ledger, feed, 1)), None)
    return Standing(
        feed,
        event,
        contents.failure(ledger, event) if event else None,
        site.is_watched(feed),
        due,
        queries.backlog(ledger, feed, Outcome.PENDING).documents,
        queries.backlog(ledger, feed),
        queries.backlog_reasons(ledger, feed),
    )
