"""The list of commands."""

from typing import Annotated

import typer

from inbound.cli import (
    check,
    init,
    looking,
    query,
    reading,
    report,
    running,
    settling,
    setup,
    upkeep,
)
from inbound.cli.options import Options, with_options

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"inbound {version('inbound')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@with_options
def inbound(
    options: Options,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Attach per-person files to the right workers in Workday.

    \b
    Exit status: 0 all is well, 3 documents need attention, 1 failed, 2 usage or config.
    Start with: inbound demo
    """


for command in (
    setup.demo,
    init.init,
    check.check,
    running.plan,
    running.run,
    running.watch,
    running.reprocess,
    running.baseline,
    settling.retry,
    settling.assign,
    settling.dismiss,
    looking.status,
    reading.events,
    reading.show,
    reading.documents,
    reading.history,
    looking.export,
    reading.missing,
    report.report,
    upkeep.verify,
    upkeep.relocate,
    upkeep.prune,
    upkeep.move_ledger,
    upkeep.adopt_store,
    looking.schema,
):
    app.command()(with_options(command))
app.add_typer(query.app, name="query")
