"""The kinds of value that a config holds, and the base of every section."""

import json
import re
from contextvars import ContextVar
from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

from inbound.templates import Expression, Template

config_folder: ContextVar[Path] = ContextVar("config_folder")

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "": 1}


def seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d|)", value.strip()):
        return float(found[1]) * _SECONDS[found[2]]
    raise ValueError('write a number and a unit, such as "500ms", "5s", "10m", "2h" or "7d"')


def beside_config(path: Path) -> Path:
    return config_folder.get(Path.cwd()) / path.expanduser()


def listed(value: object) -> object:
    """One text stands for a list of one. The environment spells a longer list as JSON."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.startswith('["') else [value]


def _compiles(expression: str) -> str:
    try:
        re.compile(expression)
    except re.PatternError as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return expression


def _is_template(text: str) -> str:
    Template(text)
    return text


def _is_cron(expression: str) -> str:
    from inbound.schedule import Cron

    Cron(expression, None)
    return expression


def _is_zone(name: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError('not a time zone: write a name such as "Europe/London"') from None
    return name


def _cron_or_interval(value: object) -> object:
    if isinstance(value, str) and len(value.split()) > 2:
        return _is_cron(value)
    interval = seconds(value)
    if not isinstance(interval, int | float) or interval < 1:
        raise ValueError('write a cron expression, or an interval of at least "1s"')
    return float(interval)


CronText = Annotated[str, AfterValidator(_is_cron)]
Schedule = Annotated[float | str, BeforeValidator(_cron_or_interval, str | float)]
Zone = Annotated[str, AfterValidator(_is_zone)]


def _is_expression(text: str) -> str:
    Expression(text)
    return text


def _split_command(value: object) -> object:
    if isinstance(value, str) and not value.startswith('["'):
        raise ValueError('write the program and each argument apart: ["/bin/notify", "--all"]')
    return listed(value)


def _plain(value: object) -> object:
    """TOML has dates, numbers and booleans, and a parameter is always text."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | date) else value


Plain = Annotated[str, BeforeValidator(_plain, str | float | bool)]
ExpressionText = Annotated[str, AfterValidator(_is_expression)]
Command = Annotated[list[str], Field(min_length=1), BeforeValidator(_split_command)]
Duration = Annotated[float, Field(ge=0), BeforeValidator(seconds, str | float)]
Timeout = Annotated[float, Field(gt=0), BeforeValidator(seconds, str | float)]
Size = ByteSize
LocalPath = Annotated[Path, AfterValidator(beside_config)]
Texts = Annotated[list[str], BeforeValidator(listed, str | list[str])]
Regex = Annotated[str, AfterValidator(_compiles)]
TemplateText = Annotated[str, AfterValidator(_is_template)]


class Section(BaseModel):
    """A table in the config."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )
