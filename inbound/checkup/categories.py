"""Checks a feed's document categories against the tenant's, where it lists them."""

import re

from inbound.checkup.checklist import Finding, failed, nearest, not_checked, ok, warning
from inbound.errors import LookupFailed, TenantError
from inbound.join import cell
from inbound.settings.deliver import WorkerDocumentSettings
from inbound.templates import Template, TemplateError
from inbound.wiring import Feed
from inbound.workday import reads, wql
from inbound.workday.tenant import Session

# No public source describes this data source, so we rely on it only if the tenant lists it.
_SOURCE = "documentCategories"
_OWNED_TYPE = "Document_Category__Workday_Owned__ID"
_KNOWN_TO_BE_OWNED = {"OTHER_DOCUMENTS", "OFFERS", "BENEFITS"}
_FROM_MAP = re.compile(r"\{\{\s*maps\.(\w+)\[[^\]]*\]\s*\}\}")


def named(feed: Feed, deliver: WorkerDocumentSettings) -> list[str]:
    """The categories that the config spells out. None, if each file brings its own."""
    if found := _FROM_MAP.fullmatch(deliver.category.strip()):
        values = feed.site.config.maps[found[1]].values()
        return list(dict.fromkeys(value.strip() for value in values))
    try:
        return [Template(deliver.category).render(feed.values).strip()]
    except TemplateError:
        return []


def exist(feed: Feed, deliver: WorkerDocumentSettings) -> Finding:
    ours, kind = named(feed, deliver), deliver.category_type
    if not ours:
        return not_checked("Cannot tell, as `deliver.category` is worked out from each file")
    theirs = _listed(feed.site.session(feed.stop), "workdayID" if kind == "WID" else "referenceID")
    if not theirs:
        return not_checked(
            f"Cannot tell, as WQL shows us no list of categories. Look for {', '.join(ours)} in "
            "Workday's report View Reference IDs"
        )
    if unknown := [each for each in ours if each not in theirs]:
        # The list may leave out the IDs that Workday owns.
        return (warning if kind == _OWNED_TYPE else failed)(
            f"The tenant lists no category {' or '.join(f'`{each}`' for each in unknown)}."
            f"{nearest(unknown[0], theirs)} Correct `deliver.category` or its map. "
            "Workday's report View Reference IDs shows the IDs"
        )
    if inactive := [each for each in ours if not theirs[each]]:
        return failed(
            f"The category {', '.join(inactive)} is inactive. Activate it in Maintain Document "
            "Categories, or change `deliver.category`"
        )
    if kind != _OWNED_TYPE and (owned := _KNOWN_TO_BE_OWNED.intersection(ours)):
        return warning(
            f"{min(owned)} is an ID that Workday owns. Unless your tenant has a category of that "
            f'ID too, set `deliver.category_type = "{_OWNED_TYPE}"`'
        )
    return ok(f"The tenant lists {', '.join(ours)}")


def _listed(session: Session, id_field: str) -> dict[str, bool]:
    """Whether each category is active. Empty if the tenant does not say."""
    if session.uses_password:
        return {}
    try:
        fields = {each.get("alias") for each in reads.source_parts(session, _SOURCE, "fields")}
        if id_field not in fields:
            return {}
        columns = ", ".join(each for each in (id_field, "inactive") if each in fields)
        return {
            cell(row[id_field]): cell(row.get("inactive")).lower() not in ("true", "1")
            for row in wql.rows(session, f"SELECT {columns} FROM {_SOURCE}")
            if id_field in row
        }
    except LookupFailed, TenantError:
        return {}
