"""`[feeds.X.deliver]`"""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PrivateAttr, field_validator

from inbound.settings.values import (
    Command,
    LocalPath,
    Section,
    Size,
    TemplateText,
    Timeout,
    beside_config,
)
from inbound.templates import Template


class _Deliver(Section):
    own_names: ClassVar[frozenset[str]] = frozenset({"category"})  # what it adds for its templates

    category: TemplateText = ""
    filename: TemplateText = "{{ document.name }}"
    comment: TemplateText = ""
    max_size: Size | None = None
    stop_on_error: bool = False

    def templates(self) -> list[tuple[str, str]]:
        return [(key, getattr(self, key)) for key in ("category", "filename", "comment")]


class WorkerDocumentSettings(_Deliver):
    kind: Literal["worker_document"]
    category: TemplateText = Field(min_length=1)
    category_type: Literal[
        "Document_Category_ID", "Document_Category__Workday_Owned__ID", "WID"
    ] = "Document_Category_ID"
    worker_type: Literal["Employee_ID", "Contingent_Worker_ID"] = "Employee_ID"
    max_size: Size | None = Size(30_000_000)


class PhotoSettings(_Deliver):
    kind: Literal["photo"]
    category: TemplateText = "photo"  # for the ledger alone
    worker_type: Literal["Employee_ID", "Contingent_Worker_ID"] = "Employee_ID"
    add_only: bool = False
    max_size: Size | None = Size(30_000_000)


class FolderSettings(_Deliver):
    kind: Literal["folder"]
    path: LocalPath
    filename: TemplateText = "{{ worker.id }}/{{ document.name }}"

    @field_validator("path")
    @classmethod
    def _fixed(cls, path: Path) -> Path:
        if re.search(r"\{\{|\{\w+\}", str(path)):
            raise ValueError("`path` is the fixed root: put the template in `filename`")
        return path


class FallbackFolderSettings(FolderSettings):
    filename: TemplateText = "{{ document.name }}"


class CommandSettings(_Deliver):
    own_names: ClassVar[frozenset[str]] = frozenset({"category", "file"})

    kind: Literal["command"]
    command: Command
    timeout: Timeout = 300
    parallel: int = Field(default=1, ge=1, le=64)
    repeatable: bool = False
    _folder: Path = PrivateAttr(default_factory=lambda: beside_config(Path()))

    @field_validator("command")
    @classmethod
    def _constant_program(cls, command: list[str]) -> list[str]:
        program, *_ = map(Template, command)
        if not (program.text and program.is_constant) or "\0" in program.text:
            raise ValueError("the first item is the program's path, and may not be a template")
        return command

    @property
    def folder(self) -> Path:
        """The config's folder, where the command runs."""
        return self._folder

    def templates(self) -> list[tuple[str, str]]:
        return [*super().templates(), *(("command", text) for text in self.command[1:])]


DeliverSettings = Annotated[
    WorkerDocumentSettings | PhotoSettings | FolderSettings | CommandSettings,
    Field(discriminator="kind"),
]
FallbackSettings = Annotated[FallbackFolderSettings | CommandSettings, Field(discriminator="kind")]
