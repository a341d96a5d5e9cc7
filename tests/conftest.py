import os

import pytest
import structlog

from tests.office import Office, workers
from tests.programs import need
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


@pytest.fixture
def office(tmp_path, tenant):
    return Office(tmp_path / "office", tenant)


@pytest.fixture(scope="session")
def openssh(tmp_path_factory):
    need("sshd", "openssh-server")
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def sftp_office(office, openssh):
    office.source.update(openssh.source)
    return office
