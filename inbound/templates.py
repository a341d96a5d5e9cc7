"""Templates, which write values: sandboxed Jinja, where an undefined name is an error."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


class TemplateError(ValueError):
    pass


def _path_part(value: object) -> str:
    return str(value).replace("/", "_").replace("\\", "_")


@cache
def _environment(for_paths: bool) -> Environment:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, finalize=_path_part if for_paths else None
    )


class Template:
    """With `for_paths`, only the template's own slashes make folders, never a value's."""

    def __init__(self, text: str, *, for_paths: bool = False) -> None:
        self.text = text
        self.is_constant = "{{" not in text and "{%" not in text
        if not self.is_constant:
            from jinja2 import TemplateSyntaxError

            try:
                self._compiled = _environment(for_paths).from_string(text)
            except TemplateSyntaxError as error:
                raise TemplateError(f"not a valid template: {error}") from None

    def names(self) -> set[str]:
        """The values that it reads."""
        if self.is_constant:
            return set()
        from jinja2.meta import find_undeclared_variables

        return find_undeclared_variables(_environment(False).parse(self.text))

    def render(self, values: Mapping[str, Any]) -> str:
        if self.is_constant:
            return self.text
        try:
            return self._compiled.render(values)
        except Exception as error:  # a template can raise whatever Python can
            raise TemplateError(f"the template `{self.text}` failed: {error}") from None
