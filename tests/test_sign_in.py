import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from inbound.errors import TenantError, UsageError
from inbound.settings.workday import WorkdaySettings
from inbound.workday import raas, soap, wql
from inbound.workday.tenant import Session, Tenant


def client(tenant, /, **settings):
    own = {"url": tenant.url, "tenant": tenant.name, "username": tenant.username}
    tenant.reports["Roster"] = [{"Employee_ID": "1"}]
    return closing(Tenant(WorkdaySettings(**own | {"password": tenant.password} | settings)))


def report(workday):
    return list(raas.rows(Session(workday, threading.Event()), "isu/Roster", "json", {}, 10))


def worker(workday):
    one = soap.reference("Worker_Reference", "Employee_ID", "21001")
    asked = soap.element("Request_References", one)
    return soap.call(Session(workday, threading.Event()), "Staffing", "Get_Workers", asked)


def all_at_once(workday, *asks):
    with ThreadPoolExecutor(12) as pool:
        return [future.exception() for future in [pool.submit(a, workday) for a in asks * 12]]


@pytest.mark.parametrize("suffix", ["", "@acme"])
def test_a_password_serves_soap_and_reports(tenant, suffix):
    tenant.password = "<&é\"' :]]>"
    with client(tenant, username=tenant.username + suffix) as workday:
        assert report(workday) == [{"Employee_ID": "1"}]
        assert worker(workday).findtext(".//wd:Worker_ID", namespaces=soap.WD) == "21001"
    assert not tenant.calls["token"]


@pytest.mark.parametrize("asks", [(worker,), (report,), (worker, report)])
def test_a_bad_password_costs_one_request_and_is_never_shown(tenant, asks):
    tenant.latency = 0.05
    with capture_logs() as logged, client(tenant, password="not-this-one") as workday:
        errors = all_at_once(workday, *asks)
    assert all(isinstance(e, TenantError) and "name or password" in str(e) for e in errors)
    assert tenant.calls.total() == 1
    assert logged
    assert "not-this-one" not in repr([logged, errors, workday.settings])


def test_requests_go_together_once_the_password_is_proven(tenant):
    both = threading.Barrier(2, timeout=20)

    def meet(operation, nth):
        if nth in (2, 3):
            both.wait()

    tenant.mishap = meet
    with client(tenant) as workday:
        assert not any(all_at_once(workday, worker))


def test_a_changed_password_is_tried_alone_after_a_refusal_is_forgotten(tenant):
    with client(tenant) as workday:
        worker(workday)
        tenant.password, tenant.latency = "changed", 0.05
        with pytest.raises(TenantError):
            worker(workday)
        workday.sign_in.forget_refusal()
        assert all(all_at_once(workday, worker))
    assert tenant.calls.total() == 3


def test_the_api_client_wins_over_a_password(tenant):
    with client(tenant, password="wrong", **tenant.workday) as workday:
        assert not any(all_at_once(workday, worker, report))
    assert tenant.calls["token"] == 1


def test_wql_says_that_it_needs_an_api_client(tenant):
    with client(tenant) as workday, pytest.raises(UsageError, match="needs an API client"):
        list(wql.rows(Session(workday, threading.Event()), "SELECT worker FROM allWorkers"))
    assert not tenant.calls


def test_a_missing_or_unsendable_password_is_named():
    own = {"url": "https://workday.example", "tenant": "acme", "username": "isu"}
    with pytest.raises(UsageError, match=r"needs INBOUND_WORKDAY__PASSWORD\."):
        WorkdaySettings(**own).require_secrets()
    with pytest.raises(ValidationError, match="line break") as raised:
        WorkdaySettings(**own, password="hunter2\n")
    assert "hunter2" not in str(raised.value)
