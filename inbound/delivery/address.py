"""The ledger's memory of where each feed delivers.

With a sandbox's ledger, production would take every file for known and deliver none of them.
"""

from inbound.delivery.verify import compare
from inbound.destinations import CannotRead
from inbound.errors import DestinationError, UsageError
from inbound.ledger import deliveries, facts
from inbound.model import Delivery
from inbound.wiring import Feed

_RECENT = 5


def destination_identity(feed: Feed, *, remember: bool = True) -> str:
    """What deliveries are recorded under: the first address that this destination had."""
    feed.require_secrets()
    before = facts.recall(feed.ledger, f"destination of {feed.name}")
    if before and before["address"] == feed.address:
        return str(before["identity"])
    identity = str(facts.recall(feed.ledger, f"identity of {feed.address}") or feed.address)
    if before and before["identity"] != identity and _recent(feed, before["identity"]):
        raise UsageError(
            f"{feed.name} has delivered to {before['address']}, and the config now points to "
            f"{feed.address}. If that is another tenant or folder, set {_fresh(feed)}. If it "
            f"is the same tenant at a new address, run `inbound relocate {feed.name}`"
        )
    if remember:
        _remember(feed, identity)
    return identity


def relocate(feed: Feed) -> int:
    """Accept the new address if recent deliveries read back from there. Returns how many did."""
    with feed.turn(wait=True):
        before = facts.recall(feed.ledger, f"destination of {feed.name}")
        if not before or before["address"] == feed.address:
            raise UsageError(f"The destination of {feed.name} has not changed. Nothing to do")
        recent = [each for each in _recent(feed, before["identity"]) if each.confirmed]
        try:
            faults = [compare(each, feed.destination.read(each)) for each in recent]
        except CannotRead as error:
            raise DestinationError(f"Cannot read back from {feed.address}: {error}") from None
        if any(faults) or not recent:
            raise DestinationError(
                f"Only {faults.count(None)} of the last {len(recent)} deliveries read back from "
                f"{feed.address}, so it is not taken for the same place. Set {_fresh(feed)}"
            )
        facts.note(feed.ledger, f"identity of {feed.address}", before["identity"])
        _remember(feed, before["identity"])
        return len(recent)


def _fresh(feed: Feed) -> str:
    return "a fresh `state_dir`" + " and `database_url`" * feed.ledger.is_shared


def _recent(feed: Feed, identity: str) -> list[Delivery]:
    with feed.ledger.read() as db:
        return deliveries.of_feed(db, feed.name, identity, _RECENT)


def _remember(feed: Feed, identity: str) -> None:
    where = {"address": feed.address, "identity": identity}
    facts.note(feed.ledger, f"destination of {feed.name}", where)
