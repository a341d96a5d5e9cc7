"""Reads deliveries back, and compares worker, filename and SHA-256."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched

from inbound.destinations import CannotRead, Copy
from inbound.errors import TenantError
from inbound.ledger import decisions, deliveries, facts
from inbound.ledger.event import Event
from inbound.ledger.tables import documents
from inbound.model import Delivery, Fate, Level
from inbound.reasons import Reason
from inbound.text import plural
from inbound.wiring import Feed


@dataclass
class Checked:
    delivery: Delivery
    fault: Fate | None


def compare(delivery: Delivery, copy: Copy | None) -> Fate | None:
    if copy is None:
        return Fate(Reason.GONE, "the destination no longer has it")
    if copy.worker is None or copy.sha256 is None:
        raise CannotRead("the destination shows the document without its worker or its content")
    if not copy.worker.is_(delivery.worker):
        return Fate(Reason.COPY_DIFFERS, f"the destination has it on worker {copy.worker.id}")
    if copy.sha256 != delivery.sha256:
        return Fate(Reason.COPY_DIFFERS, "the destination's copy has other bytes")
    if copy.filename != delivery.label.filename:
        return Fate(Reason.COPY_DIFFERS, "the destination's copy has another filename")
    return None


def verify(feed: Feed, event: int, sample: int | None, who: str) -> Iterator[Checked]:
    """What is gone or differs needs attention from now on. Raises `CannotRead`."""
    with feed.ledger.read() as db:
        numbers = deliveries.delivered_in(db, event, sample)
    missing: dict[str, list[Checked]] = {}
    seen: set[str] = set()
    for checked in _read_back(feed, numbers):
        kind = _kind(checked.delivery)
        if checked.fault and checked.fault.reason is Reason.GONE:
            missing.setdefault(kind, []).append(checked)
            continue
        if kind not in seen:
            seen.add(kind)
            facts.note(feed.ledger, kind, True)
        yield _recorded(feed, checked, who)
    gone = [group for kind, group in missing.items() if kind in seen or _is_gone(feed, group)]
    yield from (_recorded(feed, checked, who) for group in gone for checked in group)
    if len(gone) < len(missing):
        raise CannotRead(
            "no document of the category reads back, so they may be hidden from this user"
        )


def _is_gone(feed: Feed, group: list[Checked]) -> bool:
    """A document that is hidden from us looks like one that is gone."""
    delivery, keys = group[0].delivery, {checked.delivery.key for checked in group}
    if not feed.destination.grace:
        return True
    with feed.ledger.read() as db:
        landed = deliveries.landed(db, delivery.destination, len(keys) + 3, delivery.label.category)
    others = [each for each in landed if each.key not in keys][:3]
    if any(map(feed.destination.read, others)):
        return True
    # With nothing to compare, only where a repeat would be refused or there is just this one.
    is_safe = delivery.echoed or len(landed) == 1
    return is_safe and not others and bool(facts.recall(feed.ledger, _kind(delivery)))


def verify_sample(feed: Feed, event: Event) -> None:
    """The check after each run. A want of permission is mentioned once."""
    if not (feed.settings.sample_size and event.counts["delivered"]):
        return
    notice = f"{feed.name} cannot read back"
    good = 0
    try:
        for checked in verify(feed, event.id, feed.settings.sample_size, f"event {event.id}"):
            if (fault := checked.fault) and fault.reason:
                event.notes["attention"] = True
                about = f"Document {checked.delivery.document_id}"
                event.say(Level.ERROR, f"{about}: {fault.detail}. {fault.reason.next_step}")
            else:
                good += 1
    except CannotRead as error:
        if facts.note(feed.ledger, notice, True):
            event.say(
                Level.WARNING,
                f"Deliveries cannot be read back: {error}. Until the integration user may get "
                "worker documents, an upload whose reply is lost is held. This is said only once.",
            )
    except TenantError as error:
        event.say(Level.INFO, f"The sample was not read back this time: {error}.")
    else:
        facts.note(feed.ledger, notice, None)
        event.say(Level.INFO, f"Read back {plural(good, 'document')}, as delivered.")


def _kind(delivery: Delivery) -> str:
    return f"{delivery.label.category} reads back from {delivery.destination}"


def _read_back(feed: Feed, numbers: list[int]) -> Iterator[Checked]:
    destination = feed.destination

    def check(delivery: Delivery) -> Checked:
        return Checked(delivery, compare(delivery, destination.read(delivery)))

    with ThreadPoolExecutor(destination.parallel, "verify") as readers:
        for some in batched(numbers, 1000, strict=False):
            with feed.ledger.read() as db:
                landed = deliveries.of_documents(db, some).values()
            yield from readers.map(check, [each for each in landed if each.confirmed])


def _recorded(feed: Feed, checked: Checked, who: str) -> Checked:
    if fault := checked.fault:
        number = checked.delivery.document_id
        which = (documents.c.id == number) & (documents.c.outcome != "dismissed")
        with feed.ledger.write() as db:
            if decisions.overrule(db, which, who, fault):
                if fault.reason is Reason.GONE:
                    deliveries.forget(db, [number])
                else:
                    decisions.set_hold(db, which, fault)
    return checked
