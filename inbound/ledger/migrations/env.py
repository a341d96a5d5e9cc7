"""Alembic runs this file, on the connection that `Ledger` hands it."""

from alembic import context

from inbound.ledger.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
