"""The config as a whole."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from inbound.errors import UsageError
from inbound.settings.alerts import AlertSettings, Listen
from inbound.settings.cluster import ClusterSettings, DatabaseUrl
from inbound.settings.feed import FeedSettings
from inbound.settings.values import Duration, LocalPath, Plain, Timeout, config_folder
from inbound.settings.workday import WorkdaySettings


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="INBOUND_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        enable_decoding=False,  # or a password such as 1.50 would be read as a number
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    state_dir: LocalPath
    database_url: DatabaseUrl | None = None
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
    secrets_dir: LocalPath | None = None
    retention: Duration = 7 * 86400
    listen: Listen | None = None
    stuck_after: Timeout = 15 * 60
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    params: dict[str, Plain] = Field(default={})
    maps: dict[str, dict[str, Plain]] = Field(default={})
    workday: WorkdaySettings | None = None
    feeds: dict[str, FeedSettings] = Field(default={})

    _folder: Path = PrivateAttr(default_factory=lambda: config_folder.get(Path.cwd()))

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *args: Any, **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (sources["init_settings"],)  # `load` has already layered the others

    @field_validator("feeds")
    @classmethod
    def _plain_names(cls, feeds: dict[str, FeedSettings]) -> dict[str, FeedSettings]:
        for name in feeds:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
                raise ValueError(f"name the feed {name!r} with letters, digits, - and _ only")
        return feeds

    @model_validator(mode="after")
    def _workday_where_needed(self) -> Self:
        for name, feed in self.feeds.items():
            if feed.needs_workday and not self.workday:
                raise ValueError(f"the feed {name} needs a [workday] table with url and tenant")
        return self

    @model_validator(mode="after")
    def _maps_exist(self) -> Self:
        for name, feed in self.feeds.items():
            for key, text in feed.templates():
                if unknown := set(re.findall(r"\bmaps\.(\w+)", text)) - self.maps.keys():
                    raise ValueError(f"feeds.{name}.{key} needs a table [maps.{min(unknown)}]")
                unset = set(re.findall(r"\bparams\.(\w+)", text)) - {*self.params, *feed.params}
                if unset and not re.search(r"default|defined|params\.get", text):
                    raise ValueError(
                        f"feeds.{name}.{key} needs `{min(unset)}`: put it under [params], "
                        f"or add --set params.{min(unset)}=VALUE"
                    )
        return self

    @property
    def folder(self) -> Path:
        """Where the config file is."""
        return self._folder

    def chosen_feeds(self, names: Sequence[str] | None) -> list[str]:
        """The named feeds, or all of them."""
        if not self.feeds:
            raise UsageError("The config has no feeds. Add a [feeds.NAME] table.")
        for name in names or ():
            if name not in self.feeds:
                known = ", ".join(self.feeds)
                raise UsageError(f"The config has no feed named {name!r}. It has: {known}.")
        return list(dict.fromkeys(names or self.feeds))
