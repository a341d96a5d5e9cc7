"""The answers, and the two files that they become."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from inbound.errors import UsageError
from inbound.settings.load import load

type Table = dict[str, Any]

_NOTES = {
    "pattern": "Each {field} stands for a part of the file's name. {id} chooses the worker.",
    "id_format": "A regular expression. A file whose ID does not fit it waits for a person.",
    "host_keys": "No credential is sent to a server that shows another key.",
    "folders": 'Files stay where they are. To move them, set after = "archive" and archive_to.',
    "category": "A Document_Category_ID, unless category_type names another kind of ID.",
}
_MAP_NOTE = 'The category for each {type}. Other types wait for a person, unless "default" is set.'


@dataclass
class Draft:
    name: str
    feed: Table = field(default_factory=dict)
    source: Table = field(default_factory=dict)
    lookup: Table = field(default_factory=dict)
    deliver: Table = field(default_factory=dict)
    workday: Table = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # by variable

    def source_variable(self, key: str) -> str:
        return f"INBOUND_FEEDS__{self.name.replace('-', '_')}__SOURCE__{key}".upper()

    def config_text(self) -> str:
        feed = f"feeds.{self.name}"
        tables = [
            "# Written by `inbound init`. Secrets are in the .env file of the same name.\n",
            _table("workday", self.workday, {}),
            _table(
                "maps.category", self.categories, dict.fromkeys([*self.categories][:1], _MAP_NOTE)
            ),
            _table(feed, self.feed, _NOTES),
            _table(f"{feed}.source", self.source, _NOTES),
            _table(f"{feed}.lookup", self.lookup, {}),
            _table(f"{feed}.deliver", self.deliver, _NOTES if self.workday else {}),
        ]
        return "\n".join(filter(None, tables))

    def secrets_text(self) -> str:
        lines = (f'{variable}="{_escaped(value)}"\n' for variable, value in self.secrets.items())
        return (
            "# Secrets for the config of this name. Keep them out of version control.\n"
            + "".join(lines)
        )


def _table(name: str, values: Table, notes: Mapping[str, str]) -> str:
    lines = []
    for key, value in values.items():
        if key in notes:
            lines.append(f"# {notes[key]}\n")
        line = tomli_w.dumps({key: value})
        lines.append(re.sub(r"\[\n +(.*),\n\]", r"[\1]", line))  # a list of one, on one line
    return f"[{name}]\n{''.join(lines)}" if lines else ""


def _escaped(secret: str) -> str:
    escapes = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"}
    return secret.translate(str.maketrans(escapes))


def require_room(config: Path) -> None:
    """Before the first question, so that no answer is given in vain."""
    advice = "Name another config with --config, such as --config payslips.toml"
    if config.suffix in (".env", ".state") or not config.name:
        raise UsageError(f"{config} cannot be the config's name. {advice}")
    for path in (config, config.with_suffix(".env")):
        if os.path.lexists(path):
            raise UsageError(f"{path} exists, and init never overwrites a file. {advice}")
    if not (os.path.isdir(config.parent) and os.access(config.parent, os.W_OK)):
        raise UsageError(f"{config.parent} is not a folder that this user can write to. {advice}")


@contextmanager
def written(draft: Draft, config: Path) -> Iterator[None]:
    """Write both files and load them. If that or the block fails, nothing is left."""
    files = [
        (config.with_suffix(".env"), draft.secrets_text(), 0o600),
        (config, draft.config_text(), 0o666),
    ]
    with ExitStack() as on_failure:
        for path, text, mode in files:
            try:
                path.touch(mode, exist_ok=False)
                on_failure.callback(path.unlink)
                path.write_text(text, encoding="utf-8")
            except OSError as error:
                raise UsageError(f"Cannot write {path}: {error.strerror}") from None
        state = load(config, environment=False).state_dir
        if not os.path.lexists(state):
            on_failure.callback(shutil.rmtree, state, ignore_errors=True)
        yield
        on_failure.pop_all()
