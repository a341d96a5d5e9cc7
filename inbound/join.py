"""Decides which worker a document belongs to, from the rows that a lookup gave. No I/O."""

from collections.abc import Iterator, Sequence
from typing import Any

from inbound.model import Fate, Row, Worker
from inbound.reasons import Reason
from inbound.settings.lookup import LookupSettings


def cell(value: Any, part: str = "descriptor") -> str:
    """A field as text. WQL leaves empty fields out, and gives an instance as descriptor and id."""
    if isinstance(value, dict):
        value = value.get(part)
    return "" if value is None else str(value)


def loosened(key: str) -> str:
    """What is left of a key without the differences that people overlook."""
    return key.strip().casefold().lstrip("0")


def respellings(misses: Sequence[str], widest: int) -> Iterator[str]:
    """Other spellings worth asking for, only so that a message can name a near miss."""
    for key in misses:
        bare = key.lstrip("0")
        if bare != key or len(key) < widest or not widest:
            yield from (bare.rjust(width, "0") for width in range(len(bare) or 1, 11))
        yield from (key.upper(), key.lower())


def worker_from(row: Row, settings: LookupSettings) -> Worker:
    wid = cell(row.get(settings.wid_field), "id")
    name = cell(row.get(settings.name_field))
    return Worker(cell(row.get(settings.id_field)), wid or None, name, row)


def match(
    key: str, near: Sequence[tuple[str, Row]], settings: LookupSettings, wid: str | None = None
) -> Worker | Fate:
    """Only an exact key matches. A near one is named in the message, and never acted on."""
    exact = [worker_from(row, settings) for found, row in near if found == key]
    exact = [worker for worker in exact if not wid or worker.wid in (wid, None)]
    # With no WID to go by, two names under one ID are two people.
    workers = list({worker.wid or worker.name.casefold(): worker for worker in exact}.values())
    if len(workers) == 1:
        return workers[0]
    if workers:
        who = ", ".join(" ".join(filter(None, (each.name, each.wid))) for each in workers[:5])
        return Fate(Reason.SEVERAL_WORKERS, f"{len(workers)} workers have the ID '{key}': {who}")
    if wid:
        return Fate(Reason.NO_SUCH_WORKER, f"no worker has the ID '{key}' and the WID {wid}")
    hint = f", though '{near[0][0]}' exists" if near else ""
    return Fate(Reason.NO_SUCH_WORKER, f"no worker has the ID '{key}'{hint}")
