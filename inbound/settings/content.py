"""`[feeds.X.content]`, `[feeds.X.pgp]` and `[feeds.X.manifest]`"""

from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr

from inbound.settings.values import LocalPath, Regex, Section, Size, Timeout, listed

Paths = Annotated[list[LocalPath], BeforeValidator(listed, str | list[str])]


class ContentSettings(Section):
    check: bool = True
    require: bool = False
    id_regex: Regex | None = None
    id_field: str | None = None
    password: SecretStr | None = None
    unzip: bool = True
    max_members: int = Field(default=100_000, ge=1)
    max_unpacked: Size = Size(8 * 1024**3)
    max_nesting: int = Field(default=3, ge=1, le=10)
    timeout: Timeout = 30
    max_memory: Size = Size(1024**3)


class PgpSettings(Section):
    keys: Paths = Field(default=[])
    passphrase: Annotated[list[SecretStr], BeforeValidator(listed, str | list[str])] = Field(
        default=[]
    )
    signer: Paths = Field(default=[])
    require_mdc: bool = True


class ManifestSettings(Section):
    name: str = Field(min_length=1)
    file_column: str = "filename"
    id_column: str = "employeeID"
    sheet: str | None = None
    encoding: str = "utf-8-sig"
