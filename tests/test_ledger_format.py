import sqlite3

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from inbound.ledger.database import migrate
from inbound.ledger.tables import metadata


def test_the_migrations_add_up_to_the_tables():
    with create_engine("sqlite://").begin() as db:
        migrate(db)

        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_ledger_from_a_newer_release_is_refused(office):
    office.run()
    with sqlite3.connect(office.state / "ledger.sqlite") as db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    db.close()

    assert "Upgrade inbound" in office("events").err
