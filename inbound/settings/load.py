"""Finds the config, and layers the environment and the command line over it."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_settings import (
    DotEnvSettingsSource,
    EnvSettingsSource,
    NestedSecretsSettingsSource,
    SecretsSettingsSource,
    SettingsError,
)

from inbound.errors import UsageError
from inbound.settings.config import Config
from inbound.settings.mistakes import explain
from inbound.settings.values import config_folder

type Tree = dict[str, Any]


def config_path(path: str | os.PathLike[str] | None = None) -> Path:
    return Path(os.path.abspath(path or os.environ.get("INBOUND_CONFIG") or "inbound.toml"))


def load(
    path: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    environment: bool = True,
) -> Config:
    path = config_path(path)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(
            f"There is no config at {path}. Write one with `inbound init`, "
            "name one with --config or INBOUND_CONFIG, or try `inbound demo`."
        ) from None
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path} as TOML in UTF-8: {error}") from None
    tree = _merged({"state_dir": f"{path.stem}.state"}, written)
    with config_folder.set(path.parent):
        try:
            above = [EnvSettingsSource(Config)() if environment else {}, *map(_override, overrides)]
            secrets_dir = _merged(tree, *above).get("secrets_dir")
            tree = _merged(tree, *_secrets(path, secrets_dir), *above)
            return Config(**_with_launch_params(tree, _merged({}, *above).get("params")))
        except ValidationError as error:
            raise UsageError(f"{path} needs a change:\n{explain(error)}") from None
        except (OSError, UnicodeError, SettingsError) as error:
            raise UsageError(f"Cannot read the secrets for {path}: {error}") from None


def _with_launch_params(tree: Tree, given: object) -> Tree:
    """A feed's `params` stand above the file's, but below those that are given at launch."""
    feeds = tree.get("feeds")
    if not isinstance(given, dict) or not isinstance(feeds, dict):
        return tree
    return _merged(tree, {"feeds": {name: {"params": given} for name in feeds}})


class _LiteralDotEnv(DotEnvSettingsSource):
    """A password may contain `${`, which dotenv would expand in any quotes."""

    def _read_env_file(self, file_path: Path) -> Mapping[str, str | None]:
        values = dotenv_values(file_path, encoding="utf-8-sig", interpolate=False)
        return {name.lower(): value for name, value in values.items() if value}


def _secrets(path: Path, folder: object) -> list[Tree]:
    dotenv = _LiteralDotEnv(
        Config,
        env_file=path.with_suffix(".env"),
        dotenv_filtering="only_existing",
    )
    if not isinstance(folder, str):
        return [dotenv()]
    files = NestedSecretsSettingsSource(
        SecretsSettingsSource(Config, secrets_dir=path.parent / Path(folder).expanduser()),
        secrets_dir_missing="error",
        secrets_prefix="",
    )
    return [files(), dotenv()]


def _override(setting: str) -> Tree:
    key, equals, text = setting.partition("=")
    if not equals or not key.strip():
        raise UsageError("Write --set as key=value, such as --set workday.concurrency=4.")
    value: Any = text
    # The models turn text into numbers and booleans, so only lists and tables need TOML.
    if text.startswith(('["', "['", "[]")):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"--set {key}: not a TOML list: {error}") from None
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return dict(value)


def _merged(tree: Tree, *layers: Mapping[str, Any]) -> Tree:
    """Later layers win. A variable's name has no case and no hyphens, so neither counts."""
    tree = dict(tree)
    for layer in layers:
        spelled = {key.lower().replace("-", "_"): key for key in tree}
        for key, value in layer.items():
            key = key if key in tree else spelled.get(key, key)
            below = tree.get(key)
            both = isinstance(below, dict) and isinstance(value, dict)
            tree[key] = _merged(tree[key], value) if both else value
    return tree
