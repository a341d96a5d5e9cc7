import threading
from contextlib import closing
from dataclasses import replace

import pytest

from inbound.errors import LookupFailed, TenantError, UsageError
from inbound.lookups import Wanted
from inbound.lookups.raas import RaasLookup
from inbound.settings.lookup import RaasSettings
from inbound.settings.workday import WorkdaySettings
from inbound.workday import raas
from inbound.workday.tenant import Session, Tenant
from tests.servers.tenant import raas as stand_in

ROWS = [{"Employee_ID": "007", "Note": 'é, "<b>"\nmore', "Unit": "A&B"}, {"Employee_ID": "8"}]
each_format = pytest.mark.parametrize("form", raas.FORMATS)


@pytest.fixture
def session(tenant):
    tenant.reports["isu/Roster"] = ROWS
    with closing(Tenant(WorkdaySettings(**tenant.workday, retry_interval=0.01))) as workday:
        yield Session(workday, threading.Event())


def read(session, form="json", report="isu/Roster", timeout=10, path=None):
    return list(raas.rows(session, report, form, {}, timeout, path))


def lookup(session, **settings):
    wanted = Wanted(["employeeID"], ["fullName"], {"unit": "A&B"})
    return RaasLookup(RaasSettings(kind="raas", report="isu/Roster", **settings), wanted, session)


@each_format
def test_every_format_gives_the_same_rows(session, form):
    assert read(session, form) == ROWS


def test_xml_keeps_instances_groups_and_lists(session, tenant):
    row = {"Boss": {"descriptor": "Ada", "id": "a" * 32}, "Kids": [{"Age": "1"}, {"Age": "2"}]}
    tenant.reports["isu/Roster"] = [row]
    assert read(session, "xml") == [row]
    assert read(session, "simplexml") == read(session) == [row | {"Boss": "Ada"}]
    assert read(session, path="$.Report_Entry[*].Kids") == row["Kids"]


@each_format
@pytest.mark.parametrize("keep", [0, 9, -4])
def test_a_cut_off_reply_is_an_error(session, monkeypatch, form, keep):
    whole = stand_in.run

    def cut(*arguments):
        reply = whole(*arguments)
        return replace(reply, body=reply.body[:keep])

    monkeypatch.setattr(stand_in, "run", cut)
    with pytest.raises(LookupFailed, match="cut off"):
        read(session, form)


@each_format
def test_a_web_page_is_not_an_empty_report(session, tenant, form):
    read(session, form)
    tenant.maintenance = "page"
    with pytest.raises(TenantError, match="web page"):
        read(session, form)


def test_a_report_that_timed_out_is_not_run_again(session, tenant):
    tenant.mishap = lambda operation, nth: "hang" if operation == "raas" else None
    with pytest.raises(LookupFailed, match="did not answer in time"):
        read(session, timeout=0.5)
    assert tenant.calls["raas"] == 1


def test_a_throttled_report_is_asked_for_again(session, tenant):
    tenant.mishap = lambda operation, nth: "busy" if (operation, nth) == ("raas", 1) else None
    assert read(session) == ROWS


def test_a_wrong_name_is_explained(session):
    with pytest.raises(LookupFailed, match="enabled as a web service"):
        read(session, report="isu/Other?x")
    with pytest.raises(UsageError, match="owner and name"):
        read(session, report="../Roster")


@each_format
def test_a_lookup_fills_prompts_finds_columns_loosely_and_runs_once(session, tenant, form):
    found = lookup(session, format=form, prompts={"Unit": "{{ params.unit }}"})
    assert [row["employeeID"] for row in found.all_rows()] == ["007"]
    assert list(found.expected()) == [found.sample()]
    assert tenant.calls["raas"] == 1


@pytest.mark.parametrize(("rows", "said"), [([], "no rows"), ([{"A": 1, "B": 2}], "seen are A, B")])
def test_a_report_without_keys_fails_the_lookup(session, tenant, rows, said):
    tenant.reports["isu/Roster"] = rows
    with pytest.raises(LookupFailed, match=said):
        lookup(session).all_rows()
