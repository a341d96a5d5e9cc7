"""Makes documents of a ZIP's members, of a combined PDF's pages, and of a file for several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath

from inbound import join
from inbound.content import Job, Part, plain_name
from inbound.identify import Identifier
from inbound.manifests import ManifestReader, file_key
from inbound.model import PINNED, Document, Fate, Level, path_text
from inbound.reasons import Reason
from inbound.settings.feed import FeedSettings
from inbound.sources.selection import Globs, is_junk
from inbound.text import hidden, plural, printable

_PAGES = "#pages="


class Expander:
    def __init__(
        self, settings: FeedSettings, identifier: Identifier, manifests: ManifestReader | None
    ) -> None:
        self._exclude = Globs(settings.source.exclude)
        self._identifier = identifier
        self._manifests = manifests

    def expand(self, whole: Document, job: Job, parts: Sequence[Part]) -> None:
        make = self._pages if parts[0].pages else self._member
        whole.parts = [make(whole, part) for part in parts]
        whole.fate = Fate(Reason.HAS_PARTS, f"it has {plural(len(parts), 'part')}")
        if not parts[0].pages and (fault := self._apply_manifests(whole, job)):
            whole.parts, whole.fate = [], fault
        whole.parts = self._identifier.in_order(whole.parts, lambda part: part)

    def copy_for_each(self, whole: Document) -> Fate:
        for worker in whole.matches:
            copy = _part_of(whole, whole.raw_path, f"{whole.path}#worker={printable(worker.id)}")
            copy.locator, copy.size, copy.sha256 = whole.locator, whole.size, whole.sha256
            copy.given = self._identifier.seal_fields(whole.fields) | {
                PINNED: join.identity(worker)
            }
            copy.worker_id = worker.id
            whole.parts.append(copy)
        return Fate(Reason.HAS_PARTS, f"{len(whole.matches)} workers match, and each gets a copy")

    def _member(self, whole: Document, part: Part) -> Document:
        raw_name = self._identifier.seal_path(
            part.name.lstrip("/").encode(errors="backslashreplace")
        )
        member = _part_of(
            whole, whole.raw_path + b"/" + raw_name, f"{whole.path}/{printable(raw_name)}"
        )
        member.locator, member.size = part.locator, part.size
        below = "/".join(each for each in part.name.split("/") if each not in (".", ".."))
        if is_junk(below) or self._exclude.match(path_text(member.raw_path)):
            member.fate = Fate(Reason.JUNK, "it is junk, or excluded")
        return member

    def _pages(self, whole: Document, part: Part) -> Document:
        span = _span(part.pages)
        given = self._identifier.seal_fields(whole.fields | {"id": part.worker_id or ""})
        # A part that is cut again takes the place of the one that it is cut from.
        is_again = whole.parent_id and _PAGES in whole.path
        raw_path = whole.raw_path.rpartition(b"/")[0] if is_again else whole.raw_path
        path = whole.path.rpartition(_PAGES)[0] if is_again else whole.path
        stem = PurePosixPath(plain_name(path_text(raw_path))).stem
        name = f"{stem}_{hidden(given['id']) or f'page{part.pages[0]}'}.pdf".replace("/", "_")
        document = _part_of(whole, raw_path + b"/" + name.encode(), f"{path}{_PAGES}{span}")
        document.locator, document.given = part.locator, given
        if part.skipped:
            document.fate = Fate(Reason.SKIPPED_PAGE, f"page {span} matches `skip_pages`")
        return document

    def _apply_manifests(self, whole: Document, job: Job) -> Fate | None:
        if not (reader := self._manifests):
            return None
        members = [(reader.path_of(each.raw_path), each) for each in whole.parts if not each.fate]
        present = {file_key(path) for path, _ in members}
        rows: dict[str, dict[str, str]] = {}
        lists = [(path, member) for path, member in members if reader.is_manifest(path)]
        for path, member in lists:
            manifest = reader.read(path, replace(job, name=member.name, locator=member.locator))
            if isinstance(manifest, Fate):
                return manifest
            if any(rows.setdefault(key, row) != row for key, row in manifest.rows.items()):
                return Fate(Reason.BAD_MANIFEST, f"{member.name} contradicts another manifest")
            member.fate = Fate(Reason.MANIFEST, plural(len(manifest.rows), "row"))
            whole.messages += [(Level.WARNING, text) for text in manifest.without_file(present)]
        for path, member in members if lists else ():
            member.given = rows.get(file_key(path), {})
        return None


def _part_of(whole: Document, raw_path: bytes, path: str) -> Document:
    return Document(
        id=0,
        raw_path=raw_path,
        path=path,
        size=0,
        blob=whole.blob,
        local_file=whole.local_file,
        parent_id=whole.id or -1,  # in a dry run nothing has a number
        root_id=whole.root_id or whole.id,
        tags=whole.tags,
    )


def _span(pages: Sequence[int]) -> str:
    """`3-5,9`"""
    runs = groupby(enumerate(pages), lambda pair: pair[1] - pair[0])
    spans = ([page for _, page in run] for _, run in runs)
    return ",".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in spans)
