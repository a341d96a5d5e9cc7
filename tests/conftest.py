import os

import pytest
import structlog

from tests.office import Office, workers
from tests.programs import need
from tests.servers.postgresql import Postgres, programs
from tests.servers.sshd import Sshd
from tests.servers.tenant import Tenant


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("INBOUND_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    yield
    structlog.reset_defaults()


@pytest.fixture
def tenant():
    with Tenant(workers(2000)) as tenant:
        yield tenant
    assert not tenant.violations


def pytest_generate_tests(metafunc):
    """LEDGER=postgresql puts every office there, and not only those of the ledger's own tests."""
    if "database_url" in metafunc.fixturenames:
        marks = {mark.name for mark in metafunc.definition.iter_markers()}
        if "sqlite" in marks:
            return
        if "postgresql" in marks or os.environ.get("LEDGER") == "postgresql":
            metafunc.parametrize("database_url", ["postgresql"], indirect=True)
        elif "both_ledgers" in marks:
            metafunc.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    need("initdb", "postgresql", also_in=programs())
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(request):
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def office(tmp_path, tenant, database_url):
    office = Office(tmp_path / "office", tenant)
    if database_url:
        office.config["database_url"] = database_url
    return office


@pytest.fixture(scope="session")
def openssh(tmp_path_factory):
    need("sshd", "openssh-server")
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def sftp_office(office, openssh):
    office.source.update(openssh.source)
    return office
