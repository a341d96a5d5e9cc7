"""Settings for a ledger on PostgreSQL, and for several hosts."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from inbound.settings.values import Duration, Section


def _is_postgresql(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError(
            "write postgresql://USER:PASSWORD@HOST/DATABASE, or leave it out for SQLite"
        )
    return url


DatabaseUrl = Annotated[SecretStr, AfterValidator(_is_postgresql)]


class ClusterSettings(Section):
    feeds_at_once: int = Field(default=4, ge=1, le=64)
    takeover_after: Duration = Field(default=60, ge=2, le=3600)
