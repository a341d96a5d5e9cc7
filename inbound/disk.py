"""File operations that survive a power cut and never overwrite."""

import errno
import os
from pathlib import Path

type AnyPath = str | bytes | Path


def sync(path: AnyPath) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path, mode: int) -> None:
    """Create a folder and its parents, each with this mode and synced into its own parent."""
    if not folder.is_dir():
        make_folder(folder.parent, mode)
        folder.mkdir(mode, exist_ok=True)
        sync(folder.parent)


def move_new(old: AnyPath, new: AnyPath) -> None:
    """Rename, or raise `FileExistsError` where a rename would overwrite."""
    try:
        os.link(old, new, follow_symlinks=False)
    except OSError as error:
        # Many network shares have no hard links, and Linux refuses to link others' files.
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        if os.path.lexists(new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new) from None
        os.rename(old, new)
    else:
        os.unlink(old)
