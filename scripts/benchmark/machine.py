"""The hardware and versions that the figures belong to."""

import os
import platform
import shutil
import subprocess

from .failure import PACKAGES
from .product import PROGRAM
from .servers import ROOT


def _said(*command):
    """What a program prints, or nothing where it is missing."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    return (done.stdout or done.stderr).strip()


def _version(program, *command):
    if not shutil.which(program):
        return f"no {program} (install the package {PACKAGES[program]})"
    return _said(*command).partition("\n")[0].partition(" | Copyright")[0].replace(" | ", " ")


def description(folder):
    lines = _said("lscpu").splitlines()
    model = next((line.split(":")[1].strip() for line in lines if "Model name:" in line), "")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = _said("findmnt", "--noheadings", "--output", "FSTYPE", "--target", folder)
    commit = _said("git", "-C", ROOT, "describe", "--always", "--dirty") * (ROOT / ".git").exists()
    peers = [
        _version("lftp", "lftp", "--version"),
        _version("rclone", "rclone", "--version"),
        _version("sftp", "ssh", "-V"),
    ]
    return (
        f"- {os.process_cpu_count()} cores, {platform.machine()} {model}, {memory:.0f} GiB, "
        f"{platform.system()} {platform.release()}, files on {disk}\n"
        f"- {_said(PROGRAM, '--version')} {commit}, Python {platform.python_version()}\n"
        f"- {'; '.join(peers)}\n"
        "- All servers are on loopback and share these cores. The tenant is a stand-in."
    )
