"""Checks that a lookup answers, and works out which name is wrong when WQL refuses."""

import re
from contextlib import suppress

from inbound.checkup.checklist import Finding, failed, nearest, ok, warning
from inbound.errors import LookupFailed, TenantError
from inbound.lookups import Lookup
from inbound.secrecy import mask_numbers
from inbound.settings.lookup import LookupSettings, WqlSettings
from inbound.text import plural
from inbound.wiring import Feed
from inbound.workday import reads
from inbound.workday.replies import NoAnswer
from inbound.workday.tenant import Session
from inbound.workday.wql_text import NAME, Query


def answers(feed: Feed, join: str | None) -> Finding:
    """Of the feed's own lookup, or of a further join."""
    settings = feed.settings.joins[join] if join else feed.settings.lookup
    try:
        return _read(feed.further_lookup(join) if join else feed.lookup, settings, not join)
    except (LookupFailed, NoAnswer) as error:  # field security can give HTTP 500
        if settings.kind == "wql":
            own = (settings.id_field, settings.wid_field, settings.name_field)
            also = () if join else (*own, feed.settings.content.id_field)
            with suppress(LookupFailed, TenantError):
                if mistake := _wrong_name(feed.site.session(feed.stop), settings, also):
                    return failed(mistake)
        return failed(mask_numbers(str(error)) if settings.sensitive else str(error))


def _read(lookup: Lookup, settings: LookupSettings, of_workers: bool) -> Finding:
    if settings.kind == "roster" or settings.kind == "raas":
        place = settings.path if settings.kind == "roster" else settings.report
        return ok(f"Read {plural(sum(1 for _ in lookup.all_rows()), 'row')} from {place}")
    service = "WQL" if settings.kind == "wql" else "Get_Workers"
    row = lookup.sample()
    if row is None:
        return (failed if of_workers else warning)(
            f"{service} answers with no rows. Check the lookup's conditions, and that the "
            "integration user's security group is unconstrained and has View on "
            + ("Worker Data: Active and Terminated Workers" if of_workers else "this data")
        )
    if empty := [key for key in settings.keys if key not in row]:
        return warning(
            f"The first row from {service} has no `{empty[0]}`. If none has, check the lookup's "
            "`key`, and View on that field's domain, which for an ID is Worker Data: Worker ID"
        )
    detail = f"{service} gave a row with {', '.join(row)}"
    if isinstance(settings.expect, str):
        detail += f". `expect` selects {plural(sum(1 for _ in lookup.expected()), 'row')}"
    return ok(detail)


def _wrong_name(
    session: Session, settings: WqlSettings, also: tuple[str | None, ...]
) -> str | None:
    """The first name that the tenant's lists of aliases do not hold."""
    text = settings.query or f"FROM {settings.data_source}"
    setting = "`query`" if settings.query else "`data_source`"
    if not (found := re.search(rf"\bFROM\s+({NAME})", text, re.IGNORECASE)):
        return None
    source = found[1]
    if source not in (each.get("alias") for each in reads.data_sources(session, source)):
        known = (str(each.get("alias")) for each in reads.data_sources(session))
        return (
            f"The integration user sees no data source `{source}`.{nearest(source, known)} "
            f"Correct {setting}, or grant View on its domain, which for workers is "
            "Worker Data: Active and Terminated Workers"
        )
    fields = [str(each.get("alias")) for each in reads.source_parts(session, source, "fields")]
    named = (*also, *settings.keys, settings.order_by, *settings.fields)
    wanted = [name.partition("{")[0].strip() for name in named if name]
    for field in sorted(Query(text).plain_columns) if settings.query else wanted:
        if field not in fields and field not in settings.paths:
            return (
                f"The integration user sees no field `{field}` in {source}.{nearest(field, fields)}"
                " Correct the name, or grant View on the field's domain. "
                f"`inbound query wql --fields {source}` lists them"
            )
    parts = reads.source_parts(session, source, "dataSourceFilters")
    filters = [str(each.get("alias")) for each in parts]
    chosen = re.search(rf"dataSourceFilter\s*=\s*({NAME})", text)
    if filters and not (chosen and chosen[1] in filters):
        example = "allWorkers" if "allWorkers" in filters else filters[0]
        return (
            f"{source} needs one of its filters: {', '.join(filters[:20])}. "
            f"In {setting}, write `{source} (dataSourceFilter = {example})`"
        )
    return None
