"""Opens the ledger that a config means. An empty one in its place would send everything again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from inbound.disk import make_folder
from inbound.errors import UsageError, state_error
from inbound.ledger import marks
from inbound.ledger.database import Ledger
from inbound.ledger.sqlite import FILE, SqliteLedger
from inbound.settings.config import Config

if TYPE_CHECKING:
    from inbound.ledger.postgresql import PostgresLedger


def open_ledger(config: Config, *, create: bool = True) -> Ledger:
    """Without `create`, a ledger that does not exist yet reads as an empty one."""
    state_dir = config.state_dir
    try:
        has_file = exists(state_dir / FILE)
        _require_the_same_kind(config, has_file)
        ledger: Ledger | None = connect(config) if config.database_url else None
        if not (create or has_file or (ledger and ledger.format())):
            if ledger:
                ledger.close()
            return SqliteLedger(state_dir, in_memory=True)
        if create:
            make_folder(state_dir, 0o700)
            if state_dir.stat().st_mode & 0o077:
                state_dir.chmod(0o700)
        ledger = ledger or SqliteLedger(state_dir)
        ledger.bring_up_to_date()
    except OSError as error:
        raise state_error(state_dir, error) from None
    return ledger


def connect(config: Config) -> PostgresLedger:
    if not config.database_url:
        raise UsageError("This needs PostgreSQL. Set `database_url`, or INBOUND_DATABASE_URL")
    with needing_the_cluster_extra():
        from inbound.ledger.postgresql import PostgresLedger
        from inbound.ledger.server import Server
    url = config.database_url.get_secret_value()
    return PostgresLedger(Server(url, config.cluster.takeover_after))


@contextmanager
def needing_the_cluster_extra() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise UsageError(
            "PostgreSQL needs the extra `cluster`. In inbound's folder, run "
            "`pip install '.[cluster]'`, or `scripts/venv cluster` if you use scripts/inbound"
        ) from None


def _require_the_same_kind(config: Config, has_file: bool) -> None:
    if config.database_url and has_file:
        raise UsageError(
            f"`database_url` is set, but what has been delivered is in {config.state_dir / FILE}. "
            "Run `inbound move-ledger`"
        )
    if not (config.database_url or has_file) and exists(marks.folder(config.state_dir)):
        raise UsageError(
            f"The ledger of {config.state_dir} is on PostgreSQL. Set `database_url`, or "
            "INBOUND_DATABASE_URL"
        )


def exists(path: Path) -> bool:
    """`Path.exists` would take another user's ledger for a missing one."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True
