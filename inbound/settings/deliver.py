"""`[feeds.X.deliver]`"""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from inbound.settings.values import LocalPath, Section, Size, TemplateText


class _Deliver(Section):
    category: TemplateText = ""
    filename: TemplateText = "{{ document.name }}"
    comment: TemplateText = ""
    max_size: Size | None = None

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


DeliverSettings = Annotated[WorkerDocumentSettings | FolderSettings, Field(discriminator="kind")]
