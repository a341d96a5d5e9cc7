"""Commands for getting started."""

import os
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


def own_name(*, anywhere: bool = False) -> str:
    """The command as the user can type it, in this folder or `anywhere`. It may not be on PATH."""
    import shutil

    started = os.environ.get("INBOUND_LAUNCHER") or sys.argv[0]
    if started.endswith("__main__.py"):
        return f"{shlex.quote(sys.executable)} -m inbound"
    on_path = shutil.which("inbound")
    if started == "inbound" or (on_path and os.path.realpath(on_path) == os.path.realpath(started)):
        return "inbound"
    path = os.path.abspath(started) if anywhere else shortest(started)
    return shlex.quote(path if "/" in path else f"./{path}")


def own_command(options: Options) -> str:
    """`own_name`, with the config unless it would be found anyway."""
    from inbound.settings.load import config_path

    config = config_path(options.config)
    which = "" if config == config_path() else f" --config {shlex.quote(shortest(config))}"
    return own_name() + which


def shortest(path: str | Path) -> str:
    return min(os.path.abspath(path), os.path.relpath(path), key=len)
