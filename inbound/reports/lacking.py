"""The fields that `assign` must be given, since a document's name does not supply them."""

from inbound.identify import Identifier
from inbound.ledger import queries, queue
from inbound.settings.outputs import OutputSettings
from inbound.templates import template_names
from inbound.values import ValueMaker, event_values
from inbound.wiring import Feed, Site


def lacking_fields(site: Site, number: int) -> list[str]:
    row = queries.document(site.ledger, number)
    if row.feed not in site.config.feeds:
        return []
    feed, document = Feed(site, row.feed), queue.document(row)
    settings = feed.settings
    values = ValueMaker(settings, feed.values | event_values(0, feed.name, 0))
    Identifier(settings, values, feed.secrecy).identify(document)
    needed: set[str] = set()
    # The other templates choose the document or its worker, which the person has done.
    for key, text in settings.templates():
        if key == "deliver.category" or key.startswith("joins."):
            needed |= template_names(text)
        elif key.startswith("deliver."):
            needed |= template_names(text) - settings.deliver.own_names
        elif key.startswith("outputs."):
            needed |= template_names(text) - OutputSettings.own_names
    return sorted(needed - {*values.of(document), *settings.joins, "id"})
