"""Checks of this machine: folders, disk space and programs."""

import os
import shutil
import socket
import time
from pathlib import Path

from inbound.checkup.checklist import Finding, failed, not_checked, ok, warning
from inbound.errors import InboundError
from inbound.ledger import marks
from inbound.text import duration
from inbound.wiring import Site

_TOO_LITTLE = 50 * 10**6
_LITTLE = 10**9


def folder(path: Path, setting: str) -> Finding:
    """Whether a run could write there, making the folder if need be."""
    there = _nearest_existing(path)
    if not there.is_dir():
        return failed(f"{there} is not a folder. Correct `{setting}`")
    if not os.access(there, os.W_OK | os.X_OK):
        return failed(f"This user cannot write to {there}. Give it access, or change `{setting}`")
    return ok(f"{path} can be {'written to' if there == path else 'made by the first run'}")


def state_folder(path: Path, ledger_trouble: InboundError | None) -> Finding:
    finding = folder(path, "state_dir")
    if not finding.passed:
        return finding
    if ledger_trouble:
        raise ledger_trouble
    if path.exists() and path.stat().st_mode & 0o077:
        return warning(f"Other users can open {path}, which holds documents. Set its mode to 700")
    return finding


def shared_store(site: Site) -> Finding:
    mark = marks.find(site.ledger, site.config.state_dir)
    if not mark:
        return not_checked(
            "No host has used it yet. Start `inbound watch --cluster` on one, then check the others"
        )
    found = f"It has the file that {mark.host} wrote {duration(time.time() - mark.at)} ago"
    is_own = mark.host == socket.gethostname()
    return ok(found + ". That is this host: run the check on each of the others" * is_own)


def disk_space(state_dir: Path) -> Finding:
    free = shutil.disk_usage(_nearest_existing(state_dir)).free
    if free >= _LITTLE:
        return ok(f"{free / 1e9:,.1f} GB free")
    return (failed if free < _TOO_LITTLE else warning)(
        f"Only {free / 1e6:,.0f} MB are free for {state_dir}, which keeps a copy of each file. "
        "Make room, run `inbound prune`, or move `state_dir`"
    )


def program(name: str, config_folder: Path, setting: str) -> Finding:
    beside = config_folder / os.path.expanduser(name)
    if found := shutil.which(beside.absolute() if beside.is_file() or "/" in name else name):
        return ok(f"{found} is executable. It was not run")
    return failed(
        f"{name} is no executable file in {config_folder} or on the PATH. "
        f"Correct the first item of `{setting}`, or use chmod +x"
    )


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.exists(each))
