"""What a join leaves over on either side, and who got no file."""

from collections.abc import Iterator
from itertools import batched

from sqlalchemy import ColumnElement, func, insert, select

from inbound import join
from inbound.finder import Finder
from inbound.ledger import queries
from inbound.ledger.event import Event
from inbound.ledger.tables import absentees, documents, event_documents
from inbound.model import Level, Worker
from inbound.reasons import Outcome, Reason
from inbound.text import plural
from inbound.wiring import Feed

_SEVERAL = (Reason.SEVERAL_WORKERS, Reason.SEVERAL_ROWS, Reason.SEVERAL_FORBIDDEN)


def record_residuals(feed: Feed, event: Event, finder: Finder) -> None:
    if not finder.has_asked or not (event.counts["retrieved"] or event.counts["resumed"]):
        return
    keys = select(func.count(documents.c.name_id.distinct())).join(event_documents)
    keys = keys.where(
        event_documents.c.event_id == event.id, event_documents.c.reason.in_(_SEVERAL)
    )
    with feed.ledger.read() as db:
        several = db.scalar(keys) if event.counts["held"] else 0
    unmatched, unused = event.counts["unmatched"], finder.answers.unused()
    event.notes["residuals"] = {"no_match": unmatched, "several": several, "unused_rows": unused}
    event.say(
        Level.INFO,
        f"Residuals: {plural(unmatched, 'document')} with no match, {plural(several or 0, 'key')} "
        f"with several, and {plural(unused, 'row')} that no document used.",
    )
    if finder.a_miss and not finder.answers.any_used() and not several:
        _suspect_keys(feed, event, finder)
    if feed.settings.lookup.expect and event.counts["retrieved"]:
        _record_absentees(feed, event)


def _suspect_keys(feed: Feed, event: Event, finder: Finder) -> None:
    settings, theirs = feed.settings.lookup, finder.answers.any_key()
    other_side = f"has keys such as {join.shown(theirs, settings)}" if theirs else "showed no key"
    event.say(
        Level.WARNING if event.counts["unmatched"] > 2 else Level.INFO,
        f"Nothing matched, so look at the keys. A document has "
        f"{join.shown(finder.a_miss, settings)}, and the lookup {other_side}.",
    )


def _record_absentees(feed: Feed, event: Event) -> None:
    count = 0
    for some in batched(without_file(feed, *queries.matching(event=event.id)), 5000, strict=False):
        rows = [{"event_id": event.id, "worker_id": w.id, "worker_name": w.name} for w in some]
        with event.batch() as batch:
            batch.db.execute(insert(absentees), rows)
        count += len(some)
    event.notes["residuals"]["absent"] = count
    text = f"{plural(count, 'expected worker')} got no file."
    event.say(
        Level.INFO,
        text + f" `inbound missing {feed.name} --event {event.id}` lists them." * bool(count),
    )


def without_file(feed: Feed, *which: ColumnElement[bool]) -> Iterator[Worker]:
    """Those whom `expect` names today, and whom none of these documents reached."""
    reached = select(documents.c.worker_id).where(
        documents.c.feed == feed.name,
        documents.c.outcome.in_((Outcome.DELIVERED, Outcome.DUPLICATE)),
        *which,
    )
    seen = {row.worker_id for row in queries.rows(feed.ledger, reached)}
    for row in feed.lookup.expected():
        worker = join.worker_from(row, feed.settings.lookup)
        if worker.id and worker.id not in seen:
            seen.add(worker.id)
            yield worker
