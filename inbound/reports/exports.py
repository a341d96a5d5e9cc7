"""An event's report as CSV or JSON, streamed."""

import json
from typing import Any, TextIO

from sqlalchemy import Row

from inbound.counts import Summary
from inbound.ledger import queries
from inbound.ledger.database import Ledger
from inbound.reports import contents, records, spreadsheet

COLUMNS = (
    *("id", "path", "outcome", "reason", "worker_id", "worker_name", "category", "detail"),
    *("next_step", "settled_since", "outcome_today", "reason_today", "origin", "parent", "size"),
    *("sha256", "received"),
)


def _document(row: Row[Any]) -> records.Record:
    return records.document(row) | {
        "origin": row.origin,
        "settled_since": contents.settled_since(row),
        "outcome_today": row.outcome_today,
        "reason_today": row.reason_today,
    }


def write_csv(file: TextIO, ledger: Ledger, event: Summary) -> None:
    found = map(_document, contents.documents(ledger, event.event))
    spreadsheet.write_csv(file, COLUMNS, ([each[name] for name in COLUMNS] for each in found))


def write_json(file: TextIO, ledger: Ledger, event: Summary) -> None:
    """One object: the event's fields, and three lists with an item on each line."""
    lists = {
        "messages": map(records.message, queries.messages(ledger, event.event, everything=False)),
        "absentees": (row._asdict() for row in contents.absentees(ledger, event.event)),
        "documents": map(_document, contents.documents(ledger, event.event)),
    }
    file.write(json.dumps(records.event(event)).removesuffix("}"))
    for name, items in lists.items():
        file.write(f',\n"{name}": [')
        file.writelines(f"{',' * bool(n)}\n{json.dumps(item)}" for n, item in enumerate(items))
        file.write("]")
    file.write("}\n")
