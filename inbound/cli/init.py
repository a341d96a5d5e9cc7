"""The command that writes a first config."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from inbound.cli.options import Options
from inbound.cli.setup import own_command, shortest
from inbound.errors import InboundError, UsageError


def _flag(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def init(
    options: Options,
    feed: Annotated[str | None, _flag("NAME", "The feed's name.")] = None,
    source: Annotated[str | None, _flag("sftp|local", "Where the files are.")] = None,
    host: Annotated[str | None, _flag("NAME", "The SFTP server.")] = None,
    port: Annotated[str | None, _flag("NUMBER", "Its port.")] = None,
    host_key: Annotated[str | None, _flag("SHA256:...", "Its fingerprint, from its owner.")] = None,
    user: Annotated[str | None, _flag("NAME", "The account on the server.")] = None,
    key_file: Annotated[str | None, _flag("FILE", "A private key, or none for a password.")] = None,
    folder: Annotated[str | None, _flag("PATH", "The folder that holds the files.")] = None,
    subfolders: Annotated[bool | None, Option(help="Take files from its subfolders too.")] = None,
    pattern: Annotated[str | None, _flag("TEXT", "Such as {unit}_{id}_{type}.pdf.")] = None,
    id_format: Annotated[str | None, _flag("REGEX", "What an ID looks like.")] = None,
    deliver: Annotated[str | None, _flag("workday|folder", "Where documents go.")] = None,
    workday_url: Annotated[str | None, _flag("URL", "The host, or any API endpoint.")] = None,
    tenant: Annotated[str | None, _flag("NAME", "Needed if the URL does not name it.")] = None,
    client_id: Annotated[str | None, _flag("ID", "The API client's ID.")] = None,
    category: Annotated[
        list[str] | None, _flag("[TYPE=]ID", "The category, or one for each {type}.")
    ] = None,
    roster: Annotated[str | None, _flag("FILE", "With no tenant: a table of workers.")] = None,
    id_column: Annotated[str | None, _flag("NAME", "The roster's column of IDs.")] = None,
    to: Annotated[str | None, _flag("PATH", "With no tenant: the folder to deliver to.")] = None,
    baseline: Annotated[bool | None, Option(help="Never deliver the files now there.")] = None,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Take each default. Never trusts a host key.")
    ] = False,
) -> None:
    """Ask a few questions, look at the real files, and write a config.

    Each flag answers one question. Secrets come from hidden prompts, or from these variables:

    \b
    INBOUND_WORKDAY__CLIENT_SECRET, INBOUND_WORKDAY__REFRESH_TOKEN,
    INBOUND_FEEDS__<FEED>__SOURCE__PASSWORD, INBOUND_FEEDS__<FEED>__SOURCE__PASSPHRASE

    \b
    inbound init
    inbound init --yes --source local --folder drop --roster workers.csv --to delivered
    """
    flags = {
        f"--{name.replace('_', '-')}": value if isinstance(value, str) else ("no", "yes")[value]
        for name, value in locals().items()
        if isinstance(value, str | bool)
    }
    from inbound.first_run.dialogue import Dialogue
    from inbound.first_run.draft import require_room, written
    from inbound.first_run.interview import interview
    from inbound.settings.load import config_path

    if options.overrides:
        raise UsageError("init takes no --set. See `inbound init --help` for its flags")
    categories = {}
    for each in category or ():
        kind, equals, reference = each.rpartition("=")
        if not (reference and each.isprintable()) or (equals and not kind):
            raise UsageError("Write --category as ID or TYPE=ID, such as Payslip=PAYSLIP")
        if kind:
            categories[kind] = reference
        else:
            flags["--category"] = reference
    config = config_path(options.config)
    require_room(config)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        draft, wants_baseline = interview(Dialogue(flags, takes_defaults=yes), categories)
        with written(draft, config):
            if wants_baseline:
                _take_baseline(options, draft.name)
    except KeyboardInterrupt:
        print("\nStopped. Nothing was written.", file=sys.stderr)
        raise Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)
    _show_next_steps(options, config, uses_workday=bool(draft.workday))


def _take_baseline(options: Options, feed: str) -> None:
    from inbound.cli.running import baseline

    try:
        baseline(options, feed)
    except Exit as end:
        if end.exit_code:
            raise InboundError("The baseline failed, so no config was written") from None


def _show_next_steps(options: Options, config: Path, *, uses_workday: bool) -> None:
    from inbound.text import printable

    if options.quiet:
        return
    path, command = Path(shortest(config)), own_command(options)
    secrets = path.with_suffix(".env")
    untested = (
        "The Workday sign-in is untested until you run `check`. If it fails, correct the client",
        f"secret or the refresh token in {secrets}, or the URL, tenant or client ID in {path}.",
    )
    lines = (
        "",
        f"Wrote {path}, and {secrets} for secrets, which only you can read.",
        *(untested if uses_workday else ()),
        "Next:",
        f"  {command} check   # test each connection",
        f"  {command} plan    # see what a run would do",
        f"  {command} run     # deliver the files",
    )
    print(*map(printable, lines), sep="\n", file=sys.stderr if options.json else sys.stdout)
