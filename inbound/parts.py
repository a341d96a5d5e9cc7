"""Turns what was found in a ZIP or a combined PDF into documents of their own."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath

from inbound.content import Job, Part, plain_name
from inbound.manifests import ManifestReader, file_key
from inbound.model import Document, Fate, path_text
from inbound.reasons import Reason
from inbound.sources.selection import Globs, is_junk
from inbound.text import plural, printable


def expand(
    whole: Document, job: Job, parts: Sequence[Part], exclude: Globs, reader: ManifestReader | None
) -> None:
    if parts[0].pages:
        whole.parts = [_pages(whole, part) for part in parts]
    else:
        whole.parts = [_member(whole, part, exclude) for part in parts]
        if reader and (fault := _apply_manifests(whole, job, reader)):
            whole.parts, whole.fate = [], fault
            return
    whole.fate = Fate(Reason.HAS_PARTS, f"it has {plural(len(parts), 'part')}")


def _part_of(whole: Document, part: Part, raw_path: bytes, path: str) -> Document:
    return Document(
        id=0,
        raw_path=raw_path,
        path=path,
        size=part.size,
        blob=whole.blob,
        locator=part.locator,
        parent_id=whole.id,
        root_id=whole.root_id or whole.id,
        tags=whole.tags,
    )


def _member(whole: Document, part: Part, exclude: Globs) -> Document:
    raw_name = part.name.lstrip("/").encode(errors="backslashreplace")
    member = _part_of(whole, part, whole.raw_path + b"/" + raw_name, "")
    member.path = f"{whole.path}/{printable(raw_name)}"
    below = "/".join(each for each in part.name.split("/") if each not in (".", ".."))
    if is_junk(below) or exclude.match(path_text(member.raw_path)):
        member.fate = Fate(Reason.JUNK, "it is junk, or excluded")
    return member


def _pages(whole: Document, part: Part) -> Document:
    span = _span(part.pages)
    # A part that is cut again takes the place of the one that it is cut from.
    is_again = "#pages=" in whole.path and whole.parent_id
    raw_path = whole.raw_path.rpartition(b"/")[0] if is_again else whole.raw_path
    path = whole.path.rpartition("#pages=")[0] if is_again else whole.path
    stem = PurePosixPath(plain_name(path_text(raw_path))).stem
    name = f"{stem}_{part.worker_id or f'page{part.pages[0]}'}.pdf".replace("/", "_")
    document = _part_of(whole, part, raw_path + b"/" + name.encode(), f"{path}#pages={span}")
    document.given = whole.fields | {"id": part.worker_id or ""}
    if part.skipped:
        document.fate = Fate(Reason.SKIPPED_PAGE, f"page {span} matches `skip_pages`")
    return document


def _span(pages: Sequence[int]) -> str:
    """`3-5,9`"""
    runs = groupby(enumerate(pages), lambda pair: pair[1] - pair[0])
    spans = ([page for _, page in run] for _, run in runs)
    return ",".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in spans)


def _apply_manifests(whole: Document, job: Job, reader: ManifestReader) -> Fate | None:
    members = [(path_text(each.raw_path), each) for each in whole.parts if not each.fate]
    present = {file_key(path) for path, _ in members}
    rows: dict[str, dict[str, str]] = {}
    has_manifest = False
    for path, member in members:
        if reader.is_manifest(path):
            manifest = reader.read(path, replace(job, name=member.name, locator=member.locator))
            if isinstance(manifest, Fate):
                return manifest
            if any(rows.setdefault(key, row) != row for key, row in manifest.rows.items()):
                return Fate(Reason.BAD_MANIFEST, f"{member.name} contradicts another manifest")
            member.fate = Fate(Reason.MANIFEST, plural(len(manifest.rows), "row"))
            whole.warnings += manifest.without_file(present)
            has_manifest = True
    for path, member in members if has_manifest else ():
        member.given = rows.get(file_key(path), {})
    return None
