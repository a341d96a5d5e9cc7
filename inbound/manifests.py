"""Manifests: tables that give each file's ID and fields, in place of a pattern."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from inbound.content import Job, plain_name
from inbound.content.inspector import Inspector
from inbound.identify import Identifier
from inbound.ledger.store import Blob
from inbound.model import Fate, path_text
from inbound.naming import Fields
from inbound.reasons import Reason
from inbound.secrecy import mask_numbers
from inbound.settings.content import ManifestSettings
from inbound.sources.selection import Globs
from inbound.tables import TableError, read_table

_MAX_SIZE = 64 * 1024**2
_MOST_NAMED = 1000


def file_key(path: str) -> str:
    """A path as a row and a file are compared by."""
    return plain_name(posixpath.normpath(path_text(path.encode()).replace("\\", "/"))).casefold()


@dataclass
class Manifest:
    path: str
    rows: dict[str, Fields]  # by `file_key`
    names: dict[str, str]  # how each row spells its file, and where

    def without_file(self, present: Collection[str]) -> Iterator[str]:
        """A message for each row whose file did not come."""
        missing = [key for key in self.rows if key not in present]
        for key in missing[:_MOST_NAMED]:
            yield f"{self.path} lists {self.names[key]}, which is not there. Ask the sender for it."
        if len(missing) > _MOST_NAMED:
            yield f"{self.path} lists {len(missing) - _MOST_NAMED:,} more files that are not there."


class ManifestReader:
    def __init__(
        self, settings: ManifestSettings, inspector: Inspector, identifier: Identifier
    ) -> None:
        self._settings = settings
        self._inspector = inspector
        self._identifier = identifier
        self._globs = Globs([settings.name])

    def path_of(self, raw_path: bytes) -> str:
        """As the sender spells it, which is for comparing and never for showing."""
        return path_text(self._identifier.reveal_path(raw_path))

    def is_manifest(self, path: str) -> bool:
        return self._globs.match(plain_name(path)) or self._globs.match(path)

    def read(self, path: str, job: Job) -> Manifest | Fate:
        (found,) = self._inspector.inspect([job])
        if found.fate:
            return Fate(Reason.BAD_MANIFEST, f"{job.name} cannot be read: {found.fate.detail}")
        if (found.size or Path(job.blob).stat().st_size) > _MAX_SIZE:
            return Fate(Reason.BAD_MANIFEST, f"{job.name} is above the limit of 64 MiB")
        try:
            return self._parsed(path, (found.content or Blob(str(job.blob))).chunks())
        except TableError as error:
            return Fate(Reason.BAD_MANIFEST, self._shown(str(error).rstrip(".")))

    def _shown(self, text: str) -> str:
        return mask_numbers(text) if self._identifier.secrecy else text

    def _parsed(self, path: str, chunks: Iterable[bytes]) -> Manifest:
        settings = self._settings
        folder, name = posixpath.split(path)
        columns = [settings.file_column, settings.id_column]
        table = read_table(
            b"".join(chunks),
            plain_name(name),
            columns,
            sheet=settings.sheet,
            encoding=settings.encoding,
        )
        manifest = Manifest(self._shown(path), {}, {})
        for number, row in table:
            file, worker_id = (str(row.pop(column)) for column in columns)
            if not file:
                continue
            key = file_key(posixpath.join(folder, file.lstrip("/\\")))
            fields = {_field_name(column): str(value) for column, value in row.items()}
            fields = self._identifier.seal_fields(fields | {"id": worker_id})
            if manifest.rows.setdefault(key, fields) != fields:
                raise TableError(f"row {number} of {name} contradicts {manifest.names[key]}")
            manifest.names[key] = f"'{self._shown(file)}' in row {number}"
        return manifest


def _field_name(column: str) -> str:
    return re.sub(r"\W+", "_", column.lower()).strip("_")
