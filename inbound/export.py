"""Writes stored bytes out, so that a person can look at them."""

import os
import sys
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from inbound.content import Job, is_pgp, plain_name
from inbound.errors import UsageError
from inbound.ledger import queue
from inbound.ledger.store import Blob
from inbound.model import Content
from inbound.text import printable
from inbound.wiring import Feed, Site


def stored(site: Site, blob: str, what: str) -> Blob:
    if not os.path.exists(found := site.store.blob(blob)):
        raise UsageError(f"The bytes of {what} have been pruned, as `retention` has passed")
    return found


def document_bytes(site: Site, row: Row[Any], *, as_received: bool) -> tuple[str, Content]:
    """A name for it, and its own bytes: decrypted, unzipped or cut out."""
    document, blob = queue.document(row), stored(site, row.blob, f"document {row.id}")
    name = printable(document.name).replace("\\", "_")
    if not document.locator and (as_received or not is_pgp(name)):
        return name, blob
    if as_received:
        raise UsageError(
            f"Document {row.id} is a part. Export document {row.root_id}, which holds it"
        )
    with Feed(site, row.feed).inspector as inspector:
        (found,) = inspector.inspect([Job(Path(blob), document.name, document.locator)])
    if not found.content:
        why = found.fate.detail if found.fate else "it has no bytes of its own"
        raise UsageError(f"Cannot unpack document {row.id}: {why}. Try --as-received")
    return plain_name(name), found.content


def write(content: Content, path: Path) -> None:
    """`-` is stdout. A file is private, and never replaces another."""
    if str(path) == "-":
        sys.stdout.buffer.writelines(content.chunks())
        return
    try:
        with open(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(content.chunks())
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Choose another --output"
        ) from None
