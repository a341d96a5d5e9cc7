"""`[feeds.X]`"""

from typing import Self

from pydantic import Field, model_validator

from inbound import naming
from inbound.settings.content import ContentSettings
from inbound.settings.deliver import DeliverSettings
from inbound.settings.lookup import LookupSettings
from inbound.settings.source import SourceSettings
from inbound.settings.values import Regex, Section, Texts

_RESERVED = {"document", "worker", "event", "maps", "params"}


class FeedSettings(Section):
    pattern: Texts = Field(default=[])
    regex: Regex | None = None
    id_format: Regex = "[0-9]+"
    tags: Texts = Field(default=[])
    verify: int | None = Field(default=None, ge=0)
    source: SourceSettings
    content: ContentSettings = Field(default_factory=ContentSettings)
    lookup: LookupSettings
    deliver: DeliverSettings

    def patterns(self) -> list[naming.Pattern | naming.Regex]:
        return [naming.Regex(self.regex)] if self.regex else [*map(naming.Pattern, self.pattern)]

    @model_validator(mode="after")
    def _names_can_be_read(self) -> Self:
        if bool(self.pattern) == bool(self.regex):
            raise ValueError('give either `pattern`, such as "{unit}_{id}_{type}.pdf", or `regex`')
        for pattern in self.patterns():
            if "id" not in pattern.fields:
                field = "(?P<id>...)" if self.regex else "{id}"
                raise ValueError(f"`{pattern.text}` needs {field} where the worker's ID stands")
            if taken := _RESERVED.intersection(pattern.fields):
                raise ValueError(f"rename the field `{min(taken)}`: templates use that name")
        return self

    @property
    def sample_size(self) -> int:
        """A folder's files may be taken away at once, so they are read back only if asked."""
        if self.verify is not None:
            return self.verify
        return 3 if self.deliver.kind == "worker_document" else 0

    @property
    def needs_workday(self) -> bool:
        return self.lookup.kind != "roster" or self.deliver.kind != "folder"
