"""Turns the models' objections into lines that say what to change. Never quotes a value."""

import difflib
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from inbound.settings.config import Config
from inbound.text import printable


def explain(error: ValidationError) -> str:
    lines = dict.fromkeys(map(_line, error.errors()))
    return "\n".join(f"  {printable(line)}" for line in lines)


def members(annotation: Any) -> Iterator[Any]:
    """The models and the tables of models that a field may hold."""
    if get_origin(annotation) in (dict, list) or _is_model(annotation):
        yield annotation
    else:
        arguments = get_args(annotation)
        for argument in arguments[:1] if get_origin(annotation) is Annotated else arguments:
            yield from members(argument)


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _locate(location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The key as the user writes it, and the keys that are known beside it."""
    key: list[str] = []
    known: list[str] = []
    choices: list[Any] = [Config]
    for step in location:
        if len(choices) > 1:  # this step is the table's `kind`, which is no part of the key
            kinds = [(c, get_args(c.model_fields["kind"].annotation)) for c in choices]
            choices = [choice for choice, kind in kinds if step in kind]
            continue
        key.append(str(step))
        if choices and _is_model(choices[0]):
            known = list(fields := choices[0].model_fields)
            choices = list(members(fields[step].annotation)) if step in fields else []
        elif choices:
            choices = list(members(get_args(choices[0])[-1]))
    return key, known


def _line(error: ErrorDetails) -> str:
    key, known = _locate(error["loc"])
    match error["type"]:
        case "extra_forbidden":
            nearest = difflib.get_close_matches(key[-1].lower(), known, 1, 0.6)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else f"Known: {', '.join(known)}."
            problem = f"unknown key. {hint}"
        case "missing":
            problem = "missing. Add it."
        case "union_tag_not_found":
            problem = "add `kind` to this table."
        case "union_tag_invalid":
            problem = f"`kind` must be one of {error['ctx']['expected_tags']}."
        case _:
            problem = error["msg"].removeprefix("Value error, ")
    return f"{'.'.join(key)}: {problem}" if key else problem
