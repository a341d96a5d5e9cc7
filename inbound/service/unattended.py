"""What surrounds an event that nobody is watching, under cron and in the daemon alike."""

import time

import structlog

from inbound.counts import Summary
from inbound.errors import FeedBusy, InboundError
from inbound.ledger import facts, retention
from inbound.pipeline import Order, run_event
from inbound.service import alerts
from inbound.wiring import Feed, Site

_PRUNE_EVERY = 3600


def run_and_alert(feed: Feed, order: Order) -> Summary:
    try:
        summary = run_event(feed, order)
    except FeedBusy:
        raise
    except InboundError as error:
        alerts.after_trouble(feed.site, feed.name, error)
        raise
    alerts.after_event(feed.site, summary)
    return summary


def keep_house(site: Site, feeds: list[str]) -> None:
    """Silence and retention. Cheap unless something is due."""
    for name in feeds:
        alerts.check_silence(site, name)
    try:
        now, every = time.time(), min(_PRUNE_EVERY, site.config.retention)
        if not 0 <= now - (facts.recall(site.ledger, "last pruned") or 0) < every:
            facts.note(site.ledger, "last pruned", now)
            if count := retention.prune(site.ledger, site.store, site.config.retention).files:
                structlog.get_logger().info("Pruned the store.", files=count)
    except InboundError as error:
        structlog.get_logger().warning(f"Retention was not applied. {error}")
