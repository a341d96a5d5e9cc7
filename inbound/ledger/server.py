"""The way to a PostgreSQL server. Its URL may hold a password, and so is never shown."""

from typing import Any, LiteralString

import psycopg
from psycopg.conninfo import conninfo_to_dict

from inbound.errors import StateError, UsageError

_OLDEST = 14  # which has idle_session_timeout
_SETTINGS = """SELECT set_config(%s, %s, false),
    -- A plan that was made while a table was small must not be kept.
    set_config('plan_cache_mode', 'force_custom_plan', false),
    set_config('jit', 'off', false),
    set_config('default_transaction_isolation', 'read committed', false),
    -- An intent must outlive a crash of the server.
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'),
        false)"""


class Server:
    def __init__(self, url: str, patience: float) -> None:
        """`patience` is how long either side waits for the other, in seconds."""
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise UsageError(
                "`database_url` cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
                "with each @, /, % or space in the password written as %40, %2F, %25 or %20. After "
                "a ?, only libpq's parameters may follow, such as options=-csearch_path%3DSCHEMA"
            ) from None
        self.patience = patience
        self.options: dict[str, Any] = {
            "application_name": "inbound",
            "connect_timeout": 10,
            "tcp_user_timeout": round(patience * 1000),
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            **given,
            "client_encoding": "UTF8",
        }
        # An @ in the password leaves the rest of it in the host.
        host = str(given.get("host", "this host")).rpartition("@")[2]
        self._spilled = str(given.get("host", "")).rpartition("@")[0]
        self.place = f"{host}, database {given.get('dbname') or given.get('user') or 'default'}"

    def connect(
        self, timeout: LiteralString = "idle_in_transaction_session_timeout"
    ) -> psycopg.Connection:
        """`timeout` names the kind of silence after which the server is to end the connection."""
        try:
            connection = psycopg.connect(autocommit=True, **self.options)
            try:
                self._require_fit(connection.info)
                connection.execute(_SETTINGS, (timeout, str(round(self.patience * 1000))))
            except BaseException:
                connection.close()
                raise
        except psycopg.Error as error:
            raise self.trouble(error) from None
        return connection

    def trouble(self, cause: object) -> StateError:
        # Later lines may quote a row.
        said = str(cause).strip().partition("\n")[0].rstrip(".")
        if self._spilled:
            said = "its password seems to have an @, which must be written as %40"
        return StateError(
            f"Cannot use the ledger on PostgreSQL at {self.place}: {said}. Check `database_url` "
            "and the server, then run again. Nothing was lost."
        )

    def _require_fit(self, server: psycopg.ConnectionInfo) -> None:
        if server.server_version < _OLDEST * 10_000:
            raise self.trouble(f"it must be version {_OLDEST} or later")
        if server.parameter_status("server_encoding") != "UTF8":
            raise self.trouble("the database must be created with ENCODING 'UTF8'")
