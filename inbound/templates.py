"""Templates, which write values: sandboxed Jinja, where an undefined name is an error."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from inbound.model import Fate
from inbound.reasons import Reason
from inbound.text import plural

if TYPE_CHECKING:
    from jinja2 import Environment


_MOST_KEYS_SHOWN = 8


class TemplateError(ValueError):
    pass


class NoEntry(TemplateError):
    """A map has no entry for a value, and no default."""


def _written(value: object) -> object:
    """An instance, such as a cost center, is written as Workday shows it."""
    return value["descriptor"] if isinstance(value, dict) and "descriptor" in value else value


def _path_part(value: object) -> str:
    return str(_written(value)).replace("/", "_").replace("\\", "_")


@cache
def _environment(for_paths: bool) -> Environment:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, finalize=_path_part if for_paths else _written
    )


def _is_constant(text: str) -> bool:
    return "{{" not in text and "{%" not in text


@cache
def _names(text: str) -> frozenset[str]:
    from jinja2.meta import find_undeclared_variables

    return frozenset(find_undeclared_variables(_environment(False).parse(text)))


def template_names(text: str) -> set[str]:
    return set() if _is_constant(text) else set(_names(text))


class Template:
    """With `for_paths`, only the template's own slashes make folders, never a value's."""

    def __init__(self, text: str, *, for_paths: bool = False) -> None:
        self.text = text
        self.is_constant = _is_constant(text)
        if not self.is_constant:
            from jinja2 import TemplateSyntaxError

            try:
                self._compiled = _environment(for_paths).from_string(text)
            except TemplateSyntaxError as error:
                raise TemplateError(f"not a valid template: {error}") from None

    def names(self) -> set[str]:
        """The values that it reads."""
        return template_names(self.text)

    def render(self, values: Mapping[str, Any]) -> str:
        if self.is_constant:
            return self.text
        try:
            return self._compiled.render(values)
        except Exception as error:
            raise _failure(self.text, error) from None


class Expression:
    """A condition or a value to sort or sum by, written with or without `{{ }}`."""

    def __init__(self, text: str) -> None:
        from jinja2 import TemplateSyntaxError

        self.text = text.strip().removeprefix("{{").removesuffix("}}")
        try:
            self._compiled = _environment(False).compile_expression(self.text, False)
        except TemplateSyntaxError as error:
            raise TemplateError(f"not a valid expression: {error}") from None

    def names(self) -> set[str]:
        return Template("{{" + self.text + "}}").names()

    def value(self, values: Mapping[str, Any]) -> Any:
        try:
            result = self._compiled(values)
            bool(result)  # an undefined value raises here
        except Exception as error:
            raise _failure(self.text, error) from None
        return result


def _failure(text: str, error: Exception) -> TemplateError:
    """A template can raise whatever Python can."""
    if isinstance(error, NoEntry):
        return error
    return TemplateError(f"the template `{text}` failed: {error}")


def failure_fate(error: TemplateError) -> Fate:
    reason = Reason.NO_MAP_ENTRY if isinstance(error, NoEntry) else Reason.TEMPLATE_FAILED
    return Fate(reason, str(error))


def absent(name: str) -> Any:
    """False in a condition, and an error wherever its value is used."""
    return _absent_type()(name=name)


@cache
def _absent_type() -> Any:
    from jinja2 import StrictUndefined

    return type("Absent", (StrictUndefined,), {"__bool__": lambda self: False})


class Map:
    """`maps.NAME[value]`. Case does not count here, as it does not in patterns."""

    def __init__(self, name: str, entries: Mapping[str, str]) -> None:
        self._name = name
        self._entries = {key.casefold(): value for key, value in entries.items()}
        # The message goes to logs and reports, where a long table does not belong.
        is_short = 0 < len(entries) <= _MOST_KEYS_SHOWN
        self._has = (
            ", ".join(f"'{key}'" for key in entries) if is_short else plural(len(entries), "key")
        )

    def __contains__(self, value: object) -> bool:
        return str(value).casefold() in self._entries

    def __getitem__(self, value: object) -> str:
        found = self._entries.get(str(value).casefold(), self._entries.get("default"))
        if found is None:
            raise NoEntry(
                f"the map `{self._name}` has no entry for '{value}', and no default. "
                f"It has {self._has}"
            )
        return found
