"""`[feeds.X.source]`"""

import glob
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


def _anchored(folder: str) -> str:
    """Only what the user wrote is a glob. The config's folder and the home folder are literal."""
    start, _, rest = folder.partition("/") if folder.startswith("~") else ("", "", folder)
    try:
        return str(Path(glob.escape(str(beside_config(Path(start)))), rest))
    except RuntimeError:
        raise ValueError(f"{start} is nobody's home folder: write the full path") from None


class _Source(Section):
    folders: Texts = Field(min_length=1)
    recursive: bool = False
    include: Texts = Field(default=["*"])
    exclude: Texts = Field(default=[])
    settle: Duration = 5
    max_size: Size = Size(4 * 1024**3)

    @field_validator("folders")
    @classmethod
    def _named(cls, folders: list[str]) -> list[str]:
        if any(not folder or "\0" in folder for folder in folders):
            raise ValueError('each folder must be a path, such as "/outbound/hr" or "."')
        return folders


class LocalSettings(_Source):
    kind: Literal["local"]

    @field_validator("folders")
    @classmethod
    def _absolute(cls, folders: list[str]) -> list[str]:
        return [_anchored(folder) for folder in folders]


class SftpSettings(_Source):
    kind: Literal["sftp"]
    host: str = Field(min_length=1)
    port: int = Field(default=22, ge=1, le=65535)
    user: str
    key_file: LocalPath | None = None
    passphrase: SecretStr | None = None
    password: SecretStr | None = None
    agent: bool = False
    host_keys: Texts = Field(default=[])
    known_hosts: LocalPath | None = None
    timeout: Timeout = 30

    @field_validator("host_keys")
    @classmethod
    def _fingerprints(cls, host_keys: list[str]) -> list[str]:
        if not all(key.startswith("SHA256:") for key in host_keys):
            raise ValueError('write each fingerprint as `ssh-keygen -l` prints it: "SHA256:..."')
        return [key.rstrip("=") for key in host_keys]


SourceSettings = Annotated[LocalSettings | SftpSettings, Field(discriminator="kind")]
