"""Commands for getting started."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from inbound.cli.options import Options
from inbound.cli.running import run_events


def demo(
    options: Options, folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("inbound-demo")
) -> None:
    """Run the real pipeline on sample files. Needs no server.

    \b
    inbound demo
    inbound demo /tmp/try
    """
    from inbound.demo.folder import write_demo
    from inbound.pipeline import Order
    from inbound.wiring import Feed, Site

    options.config = write_demo(folder)
    options.quiet = not options.verbose  # the warnings and the summaries tell the story
    with Site(options.load(isolated=True)) as site:
        options.quiet = False
        feeds = [Feed(site, name, options.stop) for name in site.config.feeds]
        status = run_events(options, [(feed, Order.run(feed, wait=True)) for feed in feeds])
    if status in (1, 2):
        raise Exit(status)
    command = f"{own_name()} --config {shlex.quote(str(options.config))}"
    print(
        f"\nSome samples are bad on purpose. The good ones are in {folder / 'delivered'}. Try:\n"
        f"  {command} show 1\n"
        f"  {command} documents --worker 21001\n"
        f"  {command} run",
        file=sys.stderr if options.json else sys.stdout,
    )


def own_name() -> str:
    """The command as the user can type it: from a checkout it is not on PATH."""
    import os
    import shutil

    shortest = min(sys.argv[0], os.path.relpath(sys.argv[0]), key=len)
    return "inbound" if shutil.which("inbound") else shlex.quote(shortest)
