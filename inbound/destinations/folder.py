"""Writes each document into a folder: whole or not at all, and never over another file."""

import errno
import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from inbound.destinations import CannotRead, Copy, Reach, Refused, Stored, Unknown
from inbound.destinations.labels import Labeller
from inbound.disk import make_folder, move_new, sync
from inbound.errors import DestinationError
from inbound.model import Delivery, Document, Fate, Label
from inbound.reasons import Reason
from inbound.settings.deliver import FolderSettings

_ONE_NAME_ONLY = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


class Folder:
    parallel = 4
    grace: float | None = None

    def __init__(self, settings: FolderSettings) -> None:
        self.root = settings.path
        self._labeller = Labeller(settings, for_paths=True)

    def label(self, values: Mapping[str, Any]) -> Label | Fate:
        label = self._labeller(values)
        if "\0" in label.filename or {"", ".", ".."}.intersection(label.filename.split("/")):
            detail = f"`deliver.filename` gave '{label.filename}', which is no file in the folder"
            return Fate(Reason.TEMPLATE_FAILED, detail)
        return label

    def send(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown:
        folder = (self.root / delivery.label.filename).parent
        if not folder.resolve().is_relative_to(self.root.resolve()):
            return Refused(Fate(Reason.REFUSED, f"{folder} is a link that leaves {self.root}"))
        before_write()
        # Named by the key, so that a second try replaces what a crash left.
        partial = folder / f".{delivery.key}.part"
        try:
            make_folder(folder, 0o750)
            partial.unlink(missing_ok=True)
            with open(os.open(partial, os.O_CREAT | os.O_WRONLY | os.O_EXCL, 0o640), "wb") as file:
                file.writelines(document.chunks())
                file.flush()
                os.fsync(file.fileno())
            name = self._place(partial, delivery)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            return self._refusal(folder, error)
        try:
            sync(folder)
        except OSError as error:
            return Unknown(f"cannot sync {folder}: {error.strerror}")
        return Stored(name)

    def search(self, delivery: Delivery, *, by_key: bool) -> Copy | None:
        copies = (self._copy(name, delivery) for name in _names(delivery))
        return next((copy for copy in copies if copy and copy.sha256 == delivery.sha256), None)

    def read(self, delivery: Delivery) -> Copy | None:
        return self._copy(delivery.reference or "", delivery)

    def _place(self, partial: Path, delivery: Delivery) -> str:
        for name in _names(delivery):
            try:
                move_new(partial, self.root / name)
            except FileExistsError:
                if _sha256(self.root / name) != delivery.sha256:
                    continue
                partial.unlink()
            return name
        raise FileExistsError(errno.EEXIST, "other files have both of its names")

    def _copy(self, name: str, delivery: Delivery) -> Copy | None:
        if not self.root.is_dir():
            raise CannotRead(f"{self.root} is missing")
        try:
            sha256 = _sha256(self.root / name)
        except OSError as error:
            raise CannotRead(f"cannot read {self.root / name}: {error.strerror}") from None
        return Copy(name, delivery.worker, delivery.label.filename, sha256) if sha256 else None

    def _refusal(self, folder: Path, error: OSError) -> Refused:
        why = f"Cannot write to {folder}: {error.strerror}"
        if self.root.is_dir() and error.errno in (*_ONE_NAME_ONLY, errno.EACCES):
            reach = Reach.PERMISSION if error.errno == errno.EACCES else Reach.THIS_ONE
            return Refused(Fate(Reason.REFUSED, why), reach)
        raise DestinationError(f"{why}. Check `deliver.path`, its owner and the free space")


def _names(delivery: Delivery) -> tuple[str, str]:
    """The name asked for, and the one to use if a different file has it."""
    path = PurePosixPath(delivery.label.filename)
    return str(path), str(path.with_stem(f"{path.stem}.{delivery.sha256[:12]}"))


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
