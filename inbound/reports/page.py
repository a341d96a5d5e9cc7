"""An event's report as one HTML file that needs nothing else."""

import base64
import hashlib
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from importlib.resources import files
from itertools import batched
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from sqlalchemy import Row

from inbound.counts import OUTCOMES, SUMS, Summary, sums
from inbound.ledger.database import Ledger
from inbound.reasons import Reason
from inbound.reports import charts, contents, wording
from inbound.reports.lacking import lacking_fields
from inbound.text import plural, printable
from inbound.wiring import Site

MAX_ROWS = 100_000
MAX_IN_GROUP = 10
MAX_NOTICES = 50
MAX_ABSENTEES = 500
MAX_EVENTS = 12
MAX_BACKLOG_EVENTS = 3


def write_html(file: TextIO, site: Site, event: Summary, program: str, config: Path) -> None:
    """The commands to paste begin with `program` and name `config`."""
    ledger, feed = site.ledger, site.config.feeds.get(event.feed)
    total = sum(event.counts[term] for term in OUTCOMES)
    number, folder = event.event, contents.common_folder(ledger, event.event)
    assets = files(__package__) / "assets"
    style, script = ((assets / f"report.{kind}").read_text("utf-8") for kind in ("css", "js"))
    page = _environment().get_template("report.html")
    stream = page.generate(
        event=event,
        total=total,
        headline=wording.headline(event, total),
        failure=contents.failure(ledger, event),
        unlisted=wording.unlisted(event),
        backlog=contents.backlog(ledger, event),
        max_backlog_events=MAX_BACKLOG_EVENTS,
        sums=[(*sides, holds) for sides, (holds, _) in zip(SUMS, sums(event.counts), strict=True)],
        fan=partial(charts.fan, event.counts),
        groups=contents.groups(ledger, number, MAX_IN_GROUP),
        notices=contents.notices(ledger, number, MAX_NOTICES),
        expects=bool(feed and feed.lookup.expect),
        absent=contents.absent_count(event),
        absentees=list(contents.absentees(ledger, number, MAX_ABSENTEES)),
        bars=charts.bars(contents.recent(ledger, event, MAX_EVENTS)),
        batches=_batches(ledger, number, folder),
        max_rows=MAX_ROWS,
        folder=printable(folder),
        name=partial(_name, folder),
        since=_since,
        command=partial(wording.command, program, config),
        remedies=partial(wording.remedies, event, partial(lacking_fields, site)),
        terms=wording.TERMS,
        titles={reason: wording.title(reason) for reason in Reason},
        made=time.time(),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
    )
    file.writelines(stream)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("inbound.reports", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "plural": plural,
        "printable": printable,
        "number": "{:,}".format,
        "when": _when,
    }
    return environment


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _when(seconds: float) -> str:
    at = datetime.fromtimestamp(seconds).astimezone()
    return f"{at.day} {at:%b %Y, %H:%M %Z}"


def _name(folder: str, row: Row[Any]) -> str:
    return printable(row.path.removeprefix(folder))


def _since(row: Row[Any]) -> str:
    if not contents.has_changed(row):
        return ""
    today = wording.TERMS[row.outcome_today][0]
    if contents.settled_since(row):
        return f"Settled since: {today}"
    return f"Now {today}" + (f". {wording.title(row.reason_today)}" if row.reason_today else "")


def _batches(ledger: Ledger, event: int, folder: str) -> Iterator[tuple[Any, ...]]:
    """The table's rows, with their fields in the order in which report.js reads them."""
    rows = (
        (
            *(row.id, _name(folder, row), row.worker_id or "", row.worker_name or ""),
            *(row.category or "", row.outcome, row.reason or "", printable(row.detail or "")),
            _since(row),
        )
        for row in contents.documents(ledger, event, MAX_ROWS)
    )
    return batched(rows, 1000, strict=False)
