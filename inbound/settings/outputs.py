"""`[[feeds.X.outputs]]`"""

import os
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from inbound.settings.source import SourceSettings
from inbound.settings.values import (
    ExpressionText,
    LocalPath,
    Section,
    TemplateText,
    beside_config,
    listed,
)
from inbound.templates import Expression, Template

Templates = Annotated[list[TemplateText], BeforeValidator(listed, str | list[str])]

COLUMNS = {
    "file": "{{ document.name }}",
    "worker": "{{ worker.id }}",
    "outcome": "{{ outcome }}",
    "reason": "{{ reason }}",
    "next_step": "{{ next_step }}",
}
LINE = "{{ document.name }}: {{ outcome }}{% if reason %} ({{ reason }}){% endif %}"
_UNUSED = {
    "csv": {"line"},
    "json": {"line", "separator", "header", "footer"},
    "text": {"columns", "separator"},
}
_OF_THE_WHOLE = {"event", "counts", "count", "sums", "maps", "params"}


class OutputSettings(Section):
    # What a row's templates can use, besides what the destination's can.
    own_names: ClassVar[frozenset[str]] = frozenset(
        {"outcome", "reason", "detail", "next_step", "counts"}
    )

    name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    format: Literal["csv", "json", "text"] = "csv"
    columns: dict[str, TemplateText] = Field(default=COLUMNS, min_length=1)
    separator: str = Field(default=",", pattern=r'^[^"\r\n]$')
    header: Templates = Field(default=[])
    line: TemplateText = LINE
    footer: Templates = Field(default=[])
    when: ExpressionText | None = None
    sums: dict[str, ExpressionText] = Field(default={})
    fail_when_empty: bool = False
    filename: TemplateText | None = None
    folder: LocalPath | None = None
    receipt_to: str | None = Field(default=None, pattern=r"^[^\x00]+$")
    _config_folder: Path = PrivateAttr(default_factory=lambda: beside_config(Path()))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if unused := _UNUSED[self.format] & self.model_fields_set:
            raise ValueError(f'`{min(unused)}` is not used with format = "{self.format}"')
        for text in (*self.header, *self.footer, self.filename_template):
            if unknown := Template(text).names() - _OF_THE_WHOLE:
                raise ValueError(
                    f"`header`, `footer` and `filename` cannot use `{min(unknown)}`, "
                    f"only {', '.join(sorted(_OF_THE_WHOLE))}"
                )
        return self

    @property
    def title(self) -> str:
        return self.name or self.format

    @property
    def filename_template(self) -> str:
        named = f"-{self.name}" if self.name else ""
        suffix = "txt" if self.format == "text" else self.format
        return self.filename or "{{ event.feed }}-{{ event.id }}" + f"{named}.{suffix}"

    def templates(self) -> list[tuple[str, str]]:
        """Those that are filled in for each document."""
        cells = [(f"columns.{header}", text) for header, text in self.columns.items()]
        expressions = [("when", self.when), *((f"sums.{k}", v) for k, v in self.sums.items())]
        written = [(key, "{{" + Expression(text).text + "}}") for key, text in expressions if text]
        return [*cells, ("line", self.line), *written]

    def receipt_folder(self, source: SourceSettings) -> str | None:
        if self.receipt_to and source.kind == "local":
            return str(self._config_folder / os.path.expanduser(self.receipt_to))
        return self.receipt_to

    def check_places(self, source: SourceSettings) -> None:
        """Raise `ValueError` if the feed would pick this output up as a new file."""
        from inbound.sources.putting import is_listed

        own = self.folder if source.kind == "local" else None
        for key, place in (("receipt_to", self.receipt_folder(source)), ("folder", own)):
            if place and is_listed(source, os.fsencode(place)):
                raise ValueError(
                    f"the output's `{key}` is a folder that the feed takes files from: "
                    "give the output a folder of its own"
                )


def _named_apart(outputs: list[OutputSettings]) -> list[OutputSettings]:
    if len({output.title for output in outputs}) < len(outputs):
        raise ValueError("give each output a `name` of its own")
    return outputs


Outputs = Annotated[list[OutputSettings], AfterValidator(_named_apart)]
