"""Attach per-person files to the right workers in Workday.

`run_feed` and `InboundError` are the public interface. Every other module may change.
"""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from inbound.errors import InboundError

if TYPE_CHECKING:
    import threading

__all__ = ["InboundError", "run_feed"]


def run_feed(
    feed: str,
    config: str | PathLike[str] | None = None,
    *,
    overrides: Sequence[str] = (),
    stop: threading.Event | None = None,
) -> dict[str, Any]:
    """One pickup, as `inbound run FEED --wait --json`. Returns that JSON, with `exit_status`.

    An event that fails is returned too. `InboundError` means that none could be recorded, as
    with a bad config. Setting `stop` ends the run early and cleanly.
    """
    import json

    import structlog

    from inbound import logs
    from inbound.pipeline import Order
    from inbound.reports import records
    from inbound.service.unattended import keep_house, run_and_alert
    from inbound.settings.load import load
    from inbound.wiring import Feed, Site

    if not structlog.is_configured():
        logs.configure()
    with Site(load(config, overrides)) as site:
        chosen = Feed(site, feed, stop)
        summary = run_and_alert(chosen, Order.run(chosen, wait=True))
        keep_house(site, [feed])
    plain: dict[str, Any] = json.loads(json.dumps(records.event(summary)))
    return plain | {"exit_status": summary.exit_status}
