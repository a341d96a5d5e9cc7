"""Asks who the workers are, and where their documents go."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from inbound.errors import LookupFailed
from inbound.first_run.dialogue import Abandoned, Dialogue
from inbound.first_run.draft import Draft
from inbound.first_run.source import local_path
from inbound.lookups import Wanted
from inbound.lookups.roster import RosterLookup
from inbound.settings.lookup import RosterSettings
from inbound.settings.workday import WorkdaySettings
from inbound.templates import Template

_ENDPOINT = re.compile(
    r"/(?:ccx/oauth2|(?:ccx/)?api/(?:\w+/)?v[0-9]+|ccx/service(?:/customreport2)?)/([\w-]+)(?:/.*)?"
)


def ask_destination(talk: Dialogue, draft: Draft) -> None:
    talk.say()
    kind = "folder" if talk.has("--roster") else "workday"
    if talk.has("--deliver") or not (talk.has("--roster") or talk.has("--workday-url")):
        question = "Deliver to Workday, or to a folder if you have no tenant?"
        kind = talk.choose("--deliver", question, ("workday", "folder"), "workday")
    (_ask_workday if kind == "workday" else _ask_folder)(talk, draft)


def host_and_tenant(address: str) -> tuple[str, str | None]:
    """From a host, or from any endpoint that Workday shows for an API client."""
    parts = urlsplit(address if "://" in address else f"https://{address}")
    url = WorkdaySettings(url=f"{parts.scheme}://{parts.netloc}", tenant="any").url
    if found := _ENDPOINT.fullmatch(parts.path):
        return url, found[1]
    if not re.fullmatch(r"/?|/ccx(?:/service)?/?", parts.path):
        raise ValueError(
            "that is not an API address, and the browser's host is another one. "
            "Copy the Token Endpoint from Workday's View API Clients"
        )
    return url, None


def _tenant(answer: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", answer):
        raise ValueError("write the tenant's name alone, such as acme_preview")
    return answer


def _ask_workday(talk: Dialogue, draft: Draft) -> None:
    question = "Workday's Token Endpoint (see View API Clients), or its host"
    url, tenant = talk.ask("--workday-url", question, host_and_tenant)
    if not tenant or talk.has("--tenant"):
        tenant = talk.ask("--tenant", "Tenant", _tenant)
    talk.say(f"  The tenant is {tenant}, at {url}")
    client_id = talk.ask(
        "--client-id", "Client ID", str, os.environ.get("INBOUND_WORKDAY__CLIENT_ID") or None
    )
    draft.workday = {"url": url, "tenant": tenant, "client_id": client_id}
    for key in ("client_secret", "refresh_token"):
        variable = f"INBOUND_WORKDAY__{key.upper()}"
        draft.secrets[variable] = talk.secret(variable, key.replace("_", " ").capitalize())
    draft.lookup, draft.deliver = {"kind": "wql"}, {"kind": "worker_document"}


def _ask_folder(talk: Dialogue, draft: Draft) -> None:
    def read_roster(*columns: str) -> None:
        RosterLookup(RosterSettings(**draft.lookup), Wanted(columns)).sample()

    def take_roster(answer: str) -> None:
        draft.lookup = {"kind": "roster", "path": local_path(answer)}
        read_roster()

    def take_column(answer: str) -> None:
        read_roster(answer)
        draft.lookup["id_field"] = answer

    def outside_source(answer: str) -> str:
        path = local_path(answer)
        if os.path.lexists(path) and not os.path.isdir(path):
            raise ValueError(f"{path} is a file. Name a folder")
        if draft.source["kind"] == "local" and Path(glob.escape(path)).is_relative_to(
            draft.source["folders"][0]
        ):
            raise ValueError("name a folder outside the one that the files come from")
        return path

    talk.ask("--roster", "Roster of workers (a CSV, XLSX or JSON file)", take_roster)
    try:
        read_roster("employeeID")
        has_usual_column = True
    except LookupFailed:
        has_usual_column = False
    if talk.has("--id-column") or not has_usual_column:
        talk.ask("--id-column", "The roster's column of worker IDs", take_column)
    path = talk.ask("--to", "Folder to deliver to", outside_source, "delivered")
    draft.deliver = {"kind": "folder", "path": path}


def _category(answer: str) -> str:
    if not Template(answer).is_constant:
        raise ValueError("write the category's reference ID. A template can go in the config later")
    return answer


def ask_categories(
    talk: Dialogue, draft: Draft, types: Sequence[str], given: Mapping[str, str]
) -> None:
    """`given` holds the categories that flags gave, by type."""
    if given and "{type}" not in draft.feed["pattern"]:
        raise Abandoned(
            f"--category TYPE=ID needs {{type}} in the pattern, {draft.feed['pattern']}"
        )
    if not (draft.workday or given or talk.has("--category")):
        return  # a folder has no categories
    question = "Reference ID of the document category"
    categories = dict(given)
    if talk.has("--category") or not (given or types):
        categories["default"] = talk.ask("--category", question, _category)
    else:
        for each in types:
            if each.casefold() not in map(str.casefold, given):
                flag = f"--category {each}=ID"
                categories[each] = talk.ask(flag, f"{question} for {each}", _category)
    if [*categories] == ["default"]:
        draft.deliver["category"] = categories["default"]
    else:
        draft.categories = categories
        draft.deliver["category"] = "{{ maps.category[type] }}"
    if draft.workday and all(re.fullmatch("[0-9a-f]{32}", c) for c in categories.values()):
        draft.deliver["category_type"] = "WID"
