"""The `inbound` command. Commands import their work when they run, to keep start-up short."""

import atexit
import gc
import io
import os
import resource
import sys
from contextlib import suppress

_OPEN_FILES = 65_536


def main() -> None:
    # Our garbage has few cycles. Looking for them took a tenth of a run, and of the exit most.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Each feed has a few hundred files open while it fetches, and 1,024 is a common default.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

    from inbound.cli.app import app
    from inbound.errors import InboundError, Stopped
    from inbound.text import sentence

    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="inbound")
    except InboundError as error:
        print(f"inbound: {sentence(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Stopped:
        sys.exit("inbound: stopped on request.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
