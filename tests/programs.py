"""System programs that tests need."""

import os
import shutil

import pytest


def need(program, package, also_in=None):
    """The program's path. Without it the test is skipped, or fails under CI."""
    found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:{also_in or '/sbin'}")
    if not found:
        notice = f"needs {program}: install the package {package}"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(notice)
    return found
