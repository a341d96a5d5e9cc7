"""Files made from an event's documents, kept on the event and sent where the feed says."""

from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select

from inbound.errors import InboundError
from inbound.ledger.database import Ledger
from inbound.ledger.event import Event
from inbound.ledger.tables import outputs

if TYPE_CHECKING:
    from inbound.wiring import Feed


def write_outputs(feed: Feed, event: Event) -> None:
    """Call just before the event closes. One output's failure does not cost the others."""
    from inbound.outputs.making import make
    from inbound.outputs.sending import send_owed

    # An interrupted event may have made some already.
    made = {row.name for row in of_event(feed.ledger, event.id)}
    errors = []
    for settings in feed.settings.outputs:
        try:
            if settings.title not in made:
                make(feed, event, settings)
        except InboundError as error:
            errors.append(error)
    send_owed(feed, event)
    if errors:
        raise type(errors[0])(". ".join(str(error).rstrip(".") for error in errors))


def of_event(ledger: Ledger, event_id: int) -> list[Row[Any]]:
    """Rows of the `outputs` table. The bytes are the store's `blob`, until they are pruned."""
    query = select(outputs).where(outputs.c.event_id == event_id).order_by(outputs.c.name)
    with ledger.read() as db:
        return list(db.execute(query))
