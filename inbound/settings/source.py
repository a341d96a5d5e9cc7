"""`[feeds.X.source]`"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator

from inbound.settings.values import (
    Duration,
    LocalPath,
    Section,
    Size,
    Texts,
    Timeout,
    beside_config,
)


class _Source(Section):
    folders: Texts = Field(min_length=1)
    recursive: bool = False
    include: Texts = Field(default=["*"])
    exclude: Texts = Field(default=[])
    settle: Duration = 5
    max_size: Size = Size(4 * 1024**3)


class LocalSettings(_Source):
    kind: Literal["local"]

    @field_validator("folders")
    @classmethod
    def _absolute(cls, folders: list[str]) -> list[str]:
        return [str(beside_config(Path(folder))) for folder in folders]


class SftpSettings(_Source):
    kind: Literal["sftp"]
    host: str
    port: int = Field(default=22, ge=1, le=65535)
    user: str
    key_file: LocalPath | None = None
    passphrase: SecretStr | None = None
    password: SecretStr | None = None
    agent: bool = False
    host_keys: Texts = Field(default=[])
    known_hosts: LocalPath | None = None
    timeout: Timeout = 30


SourceSettings = Annotated[LocalSettings | SftpSettings, Field(discriminator="kind")]
