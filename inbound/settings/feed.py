"""`[feeds.X]`"""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from inbound import naming
from inbound.settings.alerts import SecretUrl
from inbound.settings.content import ContentSettings, ManifestSettings, PgpSettings
from inbound.settings.deliver import DeliverSettings
from inbound.settings.lookup import LookupSettings
from inbound.settings.source import SourceSettings
from inbound.settings.values import CronText, Duration, Regex, Schedule, Section, Texts, Zone
from inbound.templates import Template

_RESERVED = {"document", "worker", "event", "maps", "params"}


def _named(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class FeedSettings(Section):
    pattern: Texts = Field(default=[])
    regex: Regex | None = None
    manifest: Annotated[
        ManifestSettings | None, BeforeValidator(_named, ManifestSettings | str)
    ] = None
    id_format: Regex = "[0-9]+"
    tags: Texts = Field(default=[])
    verify: int | None = Field(default=None, ge=0)
    rematch: Duration = 0
    schedule: Schedule | None = None
    timezone: Zone | None = None
    expect_by: CronText | None = None
    heartbeat_url: SecretUrl | None = None
    shared_content: bool = False
    split: bool = False
    pages_per_worker: int | None = Field(default=None, ge=1)
    continuation_pages: int = Field(default=0, ge=0, le=100)
    skip_pages: Regex | None = None
    source: SourceSettings
    content: ContentSettings = Field(default_factory=ContentSettings)
    pgp: PgpSettings = Field(default_factory=PgpSettings)
    lookup: LookupSettings
    deliver: DeliverSettings

    def patterns(self) -> list[naming.Pattern | naming.Regex]:
        return [naming.Regex(self.regex)] if self.regex else [*map(naming.Pattern, self.pattern)]

    @model_validator(mode="after")
    def _names_can_be_read(self) -> Self:
        if (self.pattern and self.regex) or not (self.pattern or self.regex or self.manifest):
            raise ValueError('give either `pattern`, such as "{unit}_{id}_{type}.pdf", or `regex`')
        for pattern in self.patterns():
            if "id" not in pattern.fields and not self.split:
                field = "(?P<id>...)" if self.regex else "{id}"
                raise ValueError(f"`{pattern.text}` needs {field} where the worker's ID stands")
            if taken := _RESERVED.intersection(pattern.fields):
                raise ValueError(f"rename the field `{min(taken)}`: templates use that name")
        return self

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if not self.split and (self.pages_per_worker or self.continuation_pages or self.skip_pages):
            raise ValueError("the settings about pages need `split = true`")
        if self.pages_per_worker and self.continuation_pages:
            raise ValueError("give `pages_per_worker` or `continuation_pages`, not both")
        if self.content.require and not self.content.check:
            raise ValueError("`content.require` needs `content.check`")
        return self

    @model_validator(mode="after")
    def _templates_use_known_names(self) -> Self:
        """A mistyped name would otherwise reject every file."""
        fields = {"id", *(field for each in self.patterns() for field in each.fields)} - {"*"}
        known = fields | _RESERVED | {"category"}
        for key, text in self.deliver.templates():
            if braced := [field for field in fields if f"{{{field}}}" in text.replace("{{", "")]:
                raise ValueError(f"deliver.{key} is a template: write {{{{ {braced[0]} }}}}")
            if not self.manifest and (unknown := Template(text).names() - known):
                raise ValueError(
                    f"deliver.{key} uses `{min(unknown)}`, which is none of "
                    f"{', '.join(sorted(known))}. Put constant text in quotes"
                )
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
