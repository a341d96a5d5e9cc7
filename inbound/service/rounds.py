"""`inbound run`'s feeds, one after another, without each paying for the same waits."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from inbound.errors import InboundError, SourceError
from inbound.pickup import Glimpse, Pickup
from inbound.pipeline import Order
from inbound.service.warm import WarmInspectors
from inbound.wiring import Feed

_KEPT_WARM = 2


def in_turn(feeds: Sequence[Feed], *, wait: bool) -> Iterator[tuple[Feed, Order]]:
    """Once a feed has had to wait for `settle`, the rest are listed, so that their files settle
    together. A run that finds nothing new so lists no feed twice."""
    glimpses: dict[str, Glimpse | SourceError | None] = {}
    has_looked = False
    with closing(WarmInspectors(_KEPT_WARM)) as warm:
        for done, feed in enumerate(feeds, 1):
            order = Order.run(feed, wait=wait)
            assert order.pickup
            order.pickup.earlier = glimpses.pop(feed.name, None)
            with warm.lent_to(feed):
                yield feed, order
            if order.pickup.has_waited and not has_looked:
                has_looked = True
                rest = [each for each in feeds[done:] if each.settings.source.settle]
                if len(rest) > 1:  # one alone would wait as long either way
                    glimpses = {each.name: _glimpse(each) for each in rest}


def _glimpse(feed: Feed) -> Glimpse | SourceError | None:
    if feed.stop.is_set():
        return None
    try:
        with Pickup.of_feed(feed) as pickup:
            return pickup.glimpse()
    except SourceError as error:  # a server is not asked again, as it may lock the account
        return error if feed.settings.source.kind == "sftp" else None
    except InboundError:
        return None  # its event will meet the same, and report it
