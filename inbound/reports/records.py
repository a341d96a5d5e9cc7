"""Events, documents and messages as JSON objects. Their fields are a contract."""

import json
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from inbound.counts import Summary
from inbound.ledger.queue import unpacked_tags
from inbound.model import Delivery, Document, Fate
from inbound.reasons import Reason

if TYPE_CHECKING:
    from inbound.status import Standing

type Record = dict[str, Any]


def print_lines(records: Iterable[Mapping[str, Any]]) -> None:
    sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)
    sys.stdout.flush()


def instant(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def event(summary: Summary) -> Record:
    failed = summary.counts["failed"] + summary.notes.get("unconfirmed", 0)
    return {
        "event": summary.event,
        "feed": summary.feed,
        "status": summary.status,
        "balanced": summary.balanced,
        "counts": summary.counts,
        "command": summary.command,
        "started": instant(summary.started),
        "finished": instant(summary.finished),
        "iterations": {
            "total": summary.counts["delivered"] + failed,
            "succeeded": summary.counts["delivered"],
            "failed": failed,
        },
        "residuals": summary.notes.get("residuals"),
        "confirmed": summary.notes.get("confirmed", 0),
        "backlog": summary.notes.get("backlog"),
    }


def message(row: Row[Any]) -> Record:
    return {
        "at": instant(row.at),
        "level": row.level,
        "text": row.text,
        "document": row.document_id,
    }


def document(row: Row[Any]) -> Record:
    return {
        "id": row.id,
        "feed": row.feed,
        "path": row.path,
        "outcome": row.outcome,
        "reason": row.reason,
        "worker_id": row.worker_id,
        "sha256": row.sha256 or row.blob,
        "tags": unpacked_tags(row.tags),
        "worker_name": row.worker_name,
        "category": row.category,
        "checked": row.checked,
        "detail": row.detail,
        "next_step": row.reason and Reason(row.reason).next_step,
        "size": row.size,
        "event": row.event_id,
        "parent": row.parent_id,
        "received": instant(row.received),
    }


def planned(feed: str, document: Document) -> Record:
    fate = document.fate or Fate()
    return {
        "feed": feed,
        "path": document.path,
        "worker_id": document.worker_id,
        "worker_name": document.worker and document.worker.name,
        "category": document.label and document.label.category,
        "outcome": fate.outcome,
        "reason": fate.reason,
        "detail": fate.detail or None,
    }


def checked(delivery: Delivery, fault: Fate | None) -> Record:
    return {
        "document": delivery.document_id,
        "worker_id": delivery.worker.id,
        "filename": delivery.label.filename,
        "result": fault.reason if fault else "ok",
        "detail": fault and fault.detail,
        "next_step": fault and fault.reason and fault.reason.next_step,
    }


def standing(feed: Standing) -> Record:
    return {
        "feed": feed.feed,
        "last_event": feed.last_event and event(feed.last_event),
        "watched": feed.is_watched,
        "next_pickup": instant(feed.next_pickup),
        "pending": feed.pending,
        "attention": feed.backlog.documents,
        "oldest": instant(feed.backlog.oldest),
        "reasons": feed.reasons,
    }
