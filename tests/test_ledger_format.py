import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from inbound.ledger.database import migrate
from inbound.ledger.tables import metadata

pytestmark = pytest.mark.both_ledgers


def test_the_migrations_add_up_to_the_tables(office):
    url = office.config.get("database_url", "sqlite://").replace("ql://", "ql+psycopg://")
    engine = create_engine(url)
    with engine.begin() as db:
        migrate(db)
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
    engine.dispose()

    office.drop_slips(1)
    assert office.run().counts["delivered"] == 1


def test_a_ledger_from_a_newer_release_is_refused(office):
    office.run()
    office.sql("UPDATE alembic_version SET version_num = '9999'")

    assert "Upgrade inbound" in office("events").err
