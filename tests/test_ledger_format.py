import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect

from inbound.ledger.database import migrate
from inbound.ledger.tables import metadata

pytestmark = pytest.mark.both_ledgers


def engine_for(office):
    url = office.config.get("database_url", "sqlite://")
    return create_engine(url.replace("ql://", "ql+psycopg://"))


def conditions(db):
    """Of the partial indexes, which Alembic does not compare."""
    return {
        index["name"]: str(condition)
        for indexes in inspect(db).get_multi_indexes().values()
        for index in indexes
        if (condition := index.get("dialect_options", {}).get(f"{db.dialect.name}_where"))
        is not None
    }


def test_the_migrations_add_up_to_the_tables(office):
    engine = engine_for(office)
    with engine.begin() as db:
        migrate(db)
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
    engine.dispose()

    office.drop_slips(1)
    assert office.run().counts["delivered"] == 1


def test_a_new_ledger_has_the_partial_indexes_of_a_migrated_one(office):
    engine = engine_for(office)
    with engine.connect() as db:  # never committed
        migrate(db)
        migrated = conditions(db)
    engine.dispose()

    office.run()
    with office.ledger() as ledger, ledger.read() as db:
        assert conditions(db) == migrated != {}


def test_a_ledger_from_a_newer_release_is_refused(office):
    office.run()
    office.sql("UPDATE alembic_version SET version_num = '9999'")

    assert "Upgrade inbound" in office("events").err
