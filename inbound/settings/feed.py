"""`[feeds.X]`"""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from inbound import naming
from inbound.content import Rules
from inbound.settings.alerts import SecretUrl
from inbound.settings.content import ContentSettings, ManifestSettings, PgpSettings
from inbound.settings.deliver import DeliverSettings, FallbackSettings
from inbound.settings.lookup import LookupSettings
from inbound.settings.outputs import Outputs, OutputSettings
from inbound.settings.source import SourceSettings
from inbound.settings.values import (
    Command,
    CronText,
    Duration,
    ExpressionText,
    Plain,
    Regex,
    Schedule,
    Section,
    Texts,
    Timeout,
    Zone,
    listed,
)
from inbound.templates import template_names

_RESERVED = {"document", "worker", "event", "maps", "params", "joins"}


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
    params: dict[str, Plain] = Field(default={})
    filter: ExpressionText | None = None
    sort: Annotated[list[ExpressionText], BeforeValidator(listed, str | list[str])] = Field(
        default=[]
    )
    sort_descending: bool = False
    on_finish: Command | None = None
    on_finish_timeout: Timeout = 60
    shared_content: bool = False
    split: bool = False
    pages_per_worker: int | None = Field(default=None, ge=1)
    continuation_pages: int = Field(default=0, ge=0, le=100)
    skip_pages: Regex | None = None
    source: SourceSettings
    content: ContentSettings = Field(default_factory=ContentSettings)
    pgp: PgpSettings = Field(default_factory=PgpSettings)
    lookup: LookupSettings
    joins: dict[str, LookupSettings] = Field(default={})
    deliver: DeliverSettings
    fallback: FallbackSettings | None = None
    outputs: Outputs = Field(default=[])

    def patterns(self) -> list[naming.Pattern | naming.Regex]:
        return [naming.Regex(self.regex)] if self.regex else [*map(naming.Pattern, self.pattern)]

    @model_validator(mode="after")
    def _names_can_be_read(self) -> Self:
        if (self.pattern and self.regex) or not (self.pattern or self.regex or self.manifest):
            raise ValueError('give either `pattern`, such as "{unit}_{id}_{type}.pdf", or `regex`')
        if not _fields_of(self.lookup.keys.values()) and "document" not in str(self.lookup.key):
            raise ValueError("lookup.key uses no field of the name, so all files would match alike")
        for pattern in self.patterns():
            lacking = _fields_of(self.lookup.keys.values()) - {
                *pattern.fields,
                *(["id"] * self.split),
            }
            if lacking:
                field = f"(?P<{min(lacking)}>...)" if self.regex else f"{{{min(lacking)}}}"
                raise ValueError(f"`{pattern.text}` needs {field}, which the worker is found by")
            if taken := _RESERVED.intersection(pattern.fields):
                raise ValueError(f"rename the field `{min(taken)}`: templates use that name")
        return self

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if not self.split and (self.pages_per_worker or self.continuation_pages or self.skip_pages):
            raise ValueError("the settings about pages need `split = true`")
        if self.pages_per_worker and self.continuation_pages:
            raise ValueError("give `pages_per_worker` or `continuation_pages`, not both")
        for output in self.outputs:
            output.check_places(self.source)
        if self.content.require and not self.content.check:
            raise ValueError("`content.require` needs `content.check`")
        return self

    @model_validator(mode="after")
    def _joins_agree(self) -> Self:
        if self.lookup.missing == "continue":
            raise ValueError('lookup.missing: "continue" is for further joins. Use "alternate"')
        if any(join.missing == "alternate" for join in self.all_joins()) != bool(self.fallback):
            raise ValueError('`missing = "alternate"` and a `fallback` table go together')
        for name, join in self.joins.items():
            if not name.isidentifier() or name in _RESERVED | self._name_fields():
                raise ValueError(f"rename joins.{name}: templates need a word of its own for it")
            if not join.key:
                raise ValueError(f'joins.{name} needs `key`, such as {{ code = "{{{{ unit }}}}" }}')
        return self

    @model_validator(mode="after")
    def _templates_use_known_names(self) -> Self:
        """A mistyped name would otherwise reject every file."""
        fields = self._name_fields()
        known = {*fields, *_RESERVED, *self.joins, "category", "file"}
        for key, text in self.templates():
            if braced := [field for field in fields if f"{{{field}}}" in text.replace("{{", "")]:
                raise ValueError(f"{key} is a template: write {{{{ {braced[0]} }}}}")
            short = {"name", "size", "tags"} if key in ("filter", "sort") else set()
            short |= OutputSettings.own_names if key.startswith("outputs") else set()
            if not self.manifest and (unknown := template_names(text) - known - short):
                raise ValueError(
                    f"{key} uses `{min(unknown)}`, which is none of "
                    f"{', '.join(sorted(known))}. Put constant text in quotes"
                )
        return self

    def _name_fields(self) -> set[str]:
        return {"id", *(field for each in self.patterns() for field in each.fields)} - {"*"}

    def all_joins(self) -> list[LookupSettings]:
        return [self.lookup, *self.joins.values()]

    def templates(self) -> Iterator[tuple[str, str]]:
        """Those that are filled in for each document, each with its key."""
        for name, deliver in (("deliver", self.deliver), ("fallback", self.fallback)):
            yield from (
                (f"{name}.{k}", text) for k, text in (deliver.templates() if deliver else ())
            )
        for name, join in zip(
            ["lookup", *(f"joins.{n}" for n in self.joins)], self.all_joins(), strict=True
        ):
            yield from ((f"{name}.key", text) for text in join.keys.values())
            yield f"{name}.log", join.log or ""
        for output in self.outputs:
            yield from ((f"outputs.{key}", text) for key, text in output.templates())
        for key, text in [("filter", self.filter), *(("sort", each) for each in self.sort)]:
            if text:
                yield key, text if "{{" in text else "{{ " + text + " }}"

    def key_fields(self) -> list[str]:
        """The fields of a name that choose its worker."""
        return sorted({"id", *_fields_of(self.lookup.keys.values())})

    def secret_fields(self) -> set[str]:
        return _fields_of(text for join in self.all_joins() for text in join.secret_keys.values())

    @property
    def joins_all_first(self) -> bool:
        return any("error" in (join.missing, join.multiple) for join in self.all_joins())

    def rules(self) -> Rules:
        content, pgp = self.content, self.pgp
        # A sender's own numbers need not look like our IDs.
        theirs = "|[A-Z-]*[0-9][A-Z0-9-]*" if content.id_field else ""
        return Rules(
            id_format=self.id_format + theirs,
            read_text=content.check,
            keep_text=content.require,
            password=content.password.get_secret_value() if content.password else None,
            pgp_keys=tuple(map(str, pgp.keys)),
            pgp_passphrases=tuple(each.get_secret_value() for each in pgp.passphrase),
            pgp_signers=tuple(map(str, pgp.signer)),
            require_mdc=pgp.require_mdc,
            split=self.split,
            pages_per_worker=self.pages_per_worker,
            continuation_pages=self.continuation_pages,
            skip_pages=self.skip_pages,
            **content.model_dump(exclude={"check", "require", "id_field", "password"}),
        )

    @property
    def sample_size(self) -> int:
        """A folder's files may be taken away at once, so they are read back only if asked."""
        if self.verify is not None:
            return self.verify
        return 3 if self.deliver.kind == "worker_document" else 0

    @property
    def needs_workday(self) -> bool:
        looks_there = any(join.kind != "roster" for join in self.all_joins())
        return looks_there or self.deliver.kind in ("worker_document", "photo")


def _fields_of(templates: Iterable[str]) -> set[str]:
    return set().union(*map(template_names, templates)) - _RESERVED
