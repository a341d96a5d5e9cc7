"""Logs go to stderr: readable on a terminal, and JSON lines anywhere else."""

import logging
import os
import sys
import threading
from typing import Any

import structlog

_writing = threading.Lock()


class _Stderr:
    """Finds `sys.stderr` anew each time, so that a progress bar can keep its place."""

    def msg(self, line: str) -> None:
        with _writing:
            try:
                sys.stderr.write(f"{line}\n")
            except OSError:  # a full or closed log must not stop a delivery
                return

    debug = info = warning = error = critical = msg


def _for_people(_: object, level: str, entry: structlog.typing.EventDict) -> str:
    colour = {"warning": 33, "error": 31, "critical": 31}.get(level)
    shown = f"{level:<8}"
    if colour and not os.environ.get("NO_COLOR"):
        shown = f"\x1b[{colour}m{shown}\x1b[0m"
    about = f"[document {entry['document']}] " if "document" in entry else ""
    facts = [f"{key}={entry[key]}" for key in ("trouble", "seconds", "feeds") if entry.get(key)]
    return " ".join([f"{shown} {about}{entry['event']}", *facts])


def configure(*, verbose: bool = False, quiet: bool = False, has_summaries: bool = True) -> None:
    """On a terminal the progress bar and the summary stand in for the INFO lines."""
    terminal = sys.stderr.isatty()
    processors: list[Any] = [_for_people]
    if not terminal:
        processors = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.JSONRenderer(),
        ]
    quiet = quiet or (terminal and has_summaries)
    level = logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )
