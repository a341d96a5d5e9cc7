"""Makes the pages and the schema that follow from the code. Run by `scripts/references`."""

import inspect
import json
import re
from pathlib import Path

import typer

from inbound.cli.app import app
from inbound.reasons import Outcome, Reason
from inbound.settings.config import Config

ROOT = Path(__file__).parent.parent

_DELIVER, _LOOKUP, _SOURCE = (f"`[feeds.X.{name}]`" for name in ("deliver", "lookup", "source"))
# For each model, the sections of docs/config.md that describe it.
SECTIONS = {
    "Config": ["Top level"],
    "ClusterSettings": ["`[cluster]`"],
    "WorkdaySettings": ["`[workday]`"],
    "FeedSettings": ["`[feeds.X]`"],
    "LocalSettings": [_SOURCE],
    "SftpSettings": [_SOURCE, '`kind = "sftp"`'],
    "ContentSettings": ["`[feeds.X.content]`"],
    "PgpSettings": ["`[feeds.X.pgp]`"],
    "ManifestSettings": ["`[feeds.X.manifest]`"],
    "WqlSettings": [_LOOKUP, '`kind = "wql"`'],
    "RosterSettings": [_LOOKUP, '`kind = "roster"`'],
    "RaasSettings": [_LOOKUP, '`kind = "raas"`'],
    "GetWorkersSettings": [_LOOKUP, '`kind = "get_workers"`'],
    "WorkerDocumentSettings": [_DELIVER, '`kind = "worker_document"`'],
    "PhotoSettings": [_DELIVER, '`kind = "photo"`'],
    "FolderSettings": [_DELIVER, '`kind = "folder"`'],
    "FallbackFolderSettings": [_DELIVER, '`kind = "folder"`'],
    "CommandSettings": [_DELIVER, '`kind = "command"`'],
    "OutputSettings": ["`[[feeds.X.outputs]]`"],
    "AlertSettings": ["`[alerts]`"],
    "EmailSettings": ["`[alerts.email]`"],
    "WebhookSettings": ["`[alerts.webhook]`"],
}
OUTCOMES = {
    Outcome.DELIVERED: "The destination confirmed it. It has no reason code.",
    Outcome.DUPLICATE: "The worker has this content already, in this category, at this destination.",
    Outcome.EXPANDED: "A ZIP, a combined PDF, or a file for several workers.",
    Outcome.SKIPPED: "Retrieved, and left out on purpose.",
    Outcome.REJECTED: "Its name or its content is invalid. It needs attention.",
    Outcome.UNMATCHED: "The lookup answered, and nothing has this key. It needs attention.",
    Outcome.HELD: "A person must decide. It needs attention.",
    Outcome.FAILED: "The destination refused it. It needs attention.",
    Outcome.PENDING: "Not finished. The next run resumes it.",
    Outcome.DISMISSED: "Closed after its event, which does not count this.",
}
COMMANDS_START = """# Command reference

Results go to stdout. Logs go to stderr: readable on a terminal, and JSON lines anywhere else.
`NO_COLOR` turns colour off, and `inbound --install-completion` sets up your shell.

| Exit status | Meaning |
|---|---|
| 0 | All is well, nothing was new, or another run of the feed is under way |
| 3 | Finished, and this event has something that needs attention or is still pending |
| 1 | The event failed |
| 2 | The command line or the config must change |

With `--json`, each result is one object on a line. Fields may be added, and these stay:

| Commands | Fields |
|---|---|
| `run`, `reprocess`, `retry`, `assign`, `events` | `event`, `feed`, `status`, `balanced`, `counts` (every term of [both sums](promises.md#always-accounted-for)), `iterations`, `residuals`, `confirmed`, `backlog` |
| `documents` | `id`, `feed`, `path`, `outcome`, `reason`, `worker_id`, `sha256`, `tags`, `detail`, `next_step` |

An event's `status` is `running`, `completed`, `completed_with_warnings`, `completed_with_errors`
or `failed`. A document's `worker_id` is its worker's ID or, until it has one, the ID that was read.

Every command takes these, before or after its name:
"""


def documented(model):
    """By key: the default and the meaning, as docs/config.md gives them."""
    sections = re.split(r"^#+ (.*)\n", (ROOT / "docs/config.md").read_text(), flags=re.M)
    by_heading = dict(zip(sections[1::2], sections[2::2], strict=True))
    text = "".join(by_heading[heading] for heading in SECTIONS[model])
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\| (.*) \|$", text, flags=re.M)
    return {key: (default.strip(), meaning) for key, default, meaning in rows}


def schema():
    whole = Config.model_json_schema()
    for name, model in [("Config", whole), *whole["$defs"].items()]:
        if "properties" not in model:
            continue
        model.pop("description", None)
        for key, field in model["properties"].items():
            field.pop("title", None)
            field["description"] = documented(name).get(key, ("", ""))[1]
            if field.get("default", 0) is None:  # TOML has no null
                del field["default"]
            # These have a default of the loader's, or belong in the environment.
            if (key == "state_dir" or field.get("writeOnly")) and key in model.get("required", ()):
                model["required"].remove(key)
    start = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(start | whole | {"title": "inbound"}, indent=1) + "\n"


def reasons():
    lines = ["# Outcomes and reasons", "", "Every document has one outcome. The codes are stable."]
    for outcome in Outcome:
        lines += ["", f"## {outcome}", "", OUTCOMES[outcome]]
        if own := [reason for reason in Reason if reason.outcome is outcome]:
            lines += ["", "| Reason | What to do next |", "|---|---|"]
            lines += [f"| `{reason}` | {reason.next_step} |" for reason in own]
    return "\n".join(lines) + "\n"


def _options(parameters):
    rows = [
        f"| {', '.join(f'`{name}`' for name in (*each.opts, *each.secondary_opts))} "
        f"| {(each.help or '').replace('|', '\\|')} |"
        for each in parameters
    ]
    return ["", "| Option | Meaning |", "|---|---|", *rows] if rows else []


def all_commands(group=None, path="inbound"):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def commands():
    common = {"config", "overrides", "json", "quiet", "verbose"}
    top = typer.main.get_command(app)
    lines = [COMMANDS_START.rstrip(), *_options(each for each in top.params if each.name in common)]
    for path, command in all_commands():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join([path, *(each.metavar or each.name.upper() for each in arguments)])
        words, *examples = inspect.cleandoc(command.help).split("\b")
        lines += ["", f"## `{usage}`", "", words.strip()]
        for block in examples:
            lines += ["", *(f"    {line}".rstrip() for line in block.strip().splitlines())]
        own = (each for each in command.params if each not in arguments)
        lines += _options(each for each in own if each.name not in common)
    return "\n".join(lines) + "\n"


MADE = {
    "docs/reasons.md": reasons,
    "docs/commands.md": commands,
    "inbound/settings/schema.json": schema,
}

if __name__ == "__main__":
    for name, make in MADE.items():
        (ROOT / name).write_text(make())
