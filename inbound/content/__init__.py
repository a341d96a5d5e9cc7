"""What is inside a file. `inspector` puts the question to worker processes, which run `checks`."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inbound.model import Content, Fate

# The steps from a stored blob to a part's own bytes. Plain JSON, kept in the ledger for good.
type Locator = list[Any]

_PGP_SUFFIX = re.compile(r"(?i)(?:\.(?:pgp|gpg|asc)){1,2}\Z")  # also `.pgp.asc`


def plain_name(name: str) -> str:
    """The name that the file has once it is decrypted."""
    return _PGP_SUFFIX.sub("", name)


def is_pgp(name: str) -> bool:
    return plain_name(name) != name


@dataclass(frozen=True, slots=True)
class Rules:
    """A feed's settings, as plain values for the worker processes."""

    timeout: float = 30  # for one file, or for one step of a long one
    max_memory: int = 1024**3
    id_format: str = "[0-9]+"
    read_text: bool = True  # give `sightings` and `text_key`
    keep_text: bool = False  # give `text` too
    id_regex: str | None = None
    password: str | None = field(default=None, repr=False)  # for ZIPs and PDFs
    split: bool = False
    pages_per_worker: int | None = None
    continuation_pages: int = 0
    skip_pages: str | None = None
    unzip: bool = True
    max_members: int = 100_000
    max_unpacked: int = 8 * 1024**3  # also for what PGP decompresses
    max_nesting: int = 3
    pgp_keys: tuple[str, ...] = ()  # files of our secret keys
    pgp_passphrases: tuple[str, ...] = field(default=(), repr=False)  # any may fit any key
    pgp_signers: tuple[str, ...] = ()  # files of public keys, one of which must have signed
    require_mdc: bool = True


@dataclass(frozen=True, slots=True)
class Job:
    blob: Path  # the bytes as received, in the store
    name: str  # what the sender called this file or part, with any `.pgp`
    locator: Locator | None = None  # for a part


@dataclass(frozen=True, slots=True)
class Part:
    """A ZIP's member, or some pages of a combined PDF. It is examined as a job of its own."""

    locator: Locator
    name: str  # a member's path with forward slashes; "" for pages
    size: int = 0
    pages: tuple[int, ...] = ()  # from 1
    worker_id: str | None = None  # as the pages give it
    skipped: bool = False  # one page that `skip_pages` explains


@dataclass(frozen=True, slots=True)
class Findings:
    fate: Fate | None  # None when the file is sound
    content_type: str
    # Set where the document's bytes are not the blob's: decrypted, unzipped or cut out.
    content: Content | None = None
    size: int = 0
    sha256: str = ""
    content_key: str = ""  # `sha256`, or for pages a hash of the whole PDF's and their numbers

    parts: tuple[Part, ...] = ()  # if any, it is to be expanded
    sightings: tuple[tuple[int, str], ...] = ()  # each labelled ID once, with its first page
    text_key: str | None = None  # a hash of the text, if it has enough to tell it by
    text: str = ""
    unread: str | None = None  # why a PDF's text could not be checked
