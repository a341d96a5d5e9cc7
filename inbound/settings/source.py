"""`[feeds.X.source]`"""

import glob
import json
import re
import shlex
from pathlib import Path
from posixpath import join, normpath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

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


def _words(command: object) -> object:
    """A text is split as a shell would split it. The environment may spell a list as JSON."""
    if not isinstance(command, str):
        return command
    return json.loads(command) if command.startswith('["') else shlex.split(command)


class _Source(Section):
    folders: Texts = Field(min_length=1)
    recursive: bool = False
    include: Texts = Field(default=["*"])
    exclude: Texts = Field(default=[])
    settle: Duration = 5
    poll: Timeout | None = None
    done_file: str | None = None
    max_files: int | None = Field(default=None, ge=1)
    after: Literal["leave", "archive", "delete"] = "leave"
    archive_to: str | None = None
    max_size: Size = Size(4 * 1024**3)

    @field_validator("folders")
    @classmethod
    def _named(cls, folders: list[str]) -> list[str]:
        if any(not folder or "\0" in folder for folder in folders):
            raise ValueError('each folder must be a path, such as "/outbound/hr" or "."')
        return folders

    @field_validator("archive_to")
    @classmethod
    def _archive_named(cls, folder: str | None) -> str | None:
        if folder is not None and (not folder or "\0" in folder):
            raise ValueError('write a path, such as "archive"')
        return folder

    @model_validator(mode="after")
    def _archive_fits(self) -> Self:
        if self.archive_to is None:
            if self.after == "archive":
                raise ValueError(
                    'after = "archive" needs `archive_to`, the folder to move files to'
                )
        elif self.after != "archive":
            raise ValueError('`archive_to` is not used: set after = "archive", or remove it')
        else:
            archive = join(normpath(self.archive_to), "")
            for folder in self.folders:
                if join(normpath(folder), "").startswith((archive, glob.escape(archive))):
                    raise ValueError(
                        "`archive_to` may not be a source folder, nor hold one: "
                        "give the archive a folder of its own"
                    )
        return self


class LocalSettings(_Source):
    kind: Literal["local"]

    @field_validator("folders")
    @classmethod
    def _absolute(cls, folders: list[str]) -> list[str]:
        return [_anchored(folder) for folder in folders]

    @field_validator("archive_to")
    @classmethod
    def _absolute_archive(cls, folder: str | None) -> str | None:
        try:
            return folder and str(beside_config(Path(folder)).absolute())
        except RuntimeError:
            raise ValueError("it starts with nobody's home folder: write the full path") from None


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
    ssh_command: Annotated[list[str], BeforeValidator(_words, str | list[str])] | None = None

    @field_validator("host_keys")
    @classmethod
    def _fingerprints(cls, host_keys: list[str]) -> list[str]:
        if not all(re.fullmatch(r"SHA256:[A-Za-z0-9+/.-]+=*", key) for key in host_keys):
            raise ValueError('write each fingerprint as `ssh-keygen -l` prints it: "SHA256:..."')
        return [key.rstrip("=") for key in host_keys]

    @model_validator(mode="after")
    def _fits_ssh_command(self) -> Self:
        if self.ssh_command is None:
            return self
        if not (self.ssh_command and self.ssh_command[0]) or "\0" in "".join(self.ssh_command):
            raise ValueError('`ssh_command` must be a command, such as "ssh -J bastion"')
        if self.password or self.passphrase:
            raise ValueError(
                "`ssh_command` cannot be given a `password` or `passphrase`: "
                "use a key with no passphrase, or one that an SSH agent holds"
            )
        # ssh may pass these two to a shell, in a ProxyCommand.
        if not re.fullmatch(r"[\w:][\w.:%-]*", self.host):
            raise ValueError("with `ssh_command`, `host` must be a plain host name or address")
        if not re.fullmatch(r"\w[\w.@+\\-]*", self.user):
            raise ValueError("with `ssh_command`, `user` may hold only letters, digits and ._@+\\-")
        if re.search(r'["\\\x00-\x1f]|\$\{', f"{self.key_file} {self.known_hosts}"):
            raise ValueError(
                "ssh would misread a quote, a backslash or ${ in the path of `key_file` or "
                "`known_hosts`: move the file"
            )
        return self


SourceSettings = Annotated[LocalSettings | SftpSettings, Field(discriminator="kind")]
