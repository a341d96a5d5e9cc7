import random
import threading

import pytest

from inbound.errors import LookupFailed, UsageError
from inbound.lookups import Wanted
from inbound.lookups.get_workers import GetWorkersLookup
from inbound.settings.lookup import GetWorkersSettings
from inbound.settings.workday import WorkdaySettings
from inbound.workday import reads, soap
from inbound.workday.tenant import Session, Tenant
from tests.office import name_of
from tests.servers.tenant import Worker


@pytest.fixture
def client(tenant):
    client = Tenant(WorkdaySettings(**tenant.workday, retry_interval="1ms", concurrency=3))
    client.troubles = []
    client.on_request = lambda seconds, trouble: trouble and client.troubles.append(trouble)
    yield client
    client.close()


def lookup(client, required=("employeeID",), **settings):
    settings = GetWorkersSettings(kind="get_workers", **settings)
    return GetWorkersLookup(settings, Wanted(required), Session(client, threading.Event()))


def ids(rows):
    return sorted(row["employeeID"] for row in rows)


def known(count):
    return [str(number) for number in range(21001, 21001 + count)]


def test_two_thousand_ids_take_three_requests(client, tenant):
    rows = lookup(client, worker_type="employee").rows("employeeID", known(2000))

    assert ids(rows) == known(2000)
    assert tenant.calls["Get_Workers"] == 3


def test_one_unknown_id_costs_one_invalid_request(client):
    rows = lookup(client).rows("employeeID", ["99", *known(500)])

    assert ids(rows) == known(500)
    assert client.troubles == ["Fault"]


def test_thousands_of_unknown_ids_cause_no_flood(client, tenant):
    strangers = [f"X{number}" for number in range(30_000)]

    assert ids(lookup(client).rows("employeeID", [*strangers, *known(5)])) == known(5)
    assert len(client.troubles) <= reads.MAX_INVALID_BEFORE_LISTING
    assert tenant.calls["Get_Workers"] < 20


@pytest.mark.parametrize("seed", range(6))
def test_exactly_the_known_ids_are_found(client, tenant, seed):
    chance = random.Random(seed)
    tenant.add_worker(Worker("a b", "Ann Space"))
    tenant.add_worker(Worker("C1", "Con Tingent", contingent=True))
    real = [*chance.sample(known(2000), chance.randrange(30)), "a b", "C1"]
    odd = ["a  b", "x'a b", "x '21001", "<&>", "\x01", "", "9" * 600, "7"]
    asked = [*real, *chance.sample(odd, seed + 1)]
    chance.shuffle(asked)

    assert ids(lookup(client).rows("employeeID", asked)) == sorted(real)


@pytest.mark.parametrize("others", [0, 50])
@pytest.mark.parametrize(
    ("worker_type", "names"),
    [
        ("both", [name_of(21001), "Con Tingent"]),
        ("employee", [name_of(21001)]),
        ("contingent", ["Con Tingent"]),
    ],
)
def test_a_shared_id_gives_both_workers_unless_a_type_is_chosen(
    client, tenant, worker_type, names, others
):
    tenant.add_worker(Worker("21001", "Con Tingent", contingent=True))

    rows = lookup(client, worker_type=worker_type).rows("employeeID", known(1 + others))

    assert [row["fullName"] for row in rows if row["employeeID"] == "21001"] == names


def test_a_refusal_is_never_taken_for_an_unknown_id(client, tenant):
    tenant.forbidden_operations = {"Get_Workers"}

    with pytest.raises(LookupFailed, match="Public Worker Reports"):
        list(lookup(client).rows("employeeID", known(3)))
    assert tenant.calls["Get_Workers"] == 1


def test_a_fault_about_another_type_of_id_is_no_unknown_worker(client, monkeypatch):
    def refuse(*_):
        raise soap.Fault("Invalid ID value. '21001' is not a valid ID value for type = 'Team_ID'")

    monkeypatch.setattr(soap, "call", refuse)

    with pytest.raises(LookupFailed, match="Team_ID"):
        list(lookup(client, worker_type="employee").rows("employeeID", known(1)))


def test_rows_hold_only_the_named_fields(client, tenant):
    found = lookup(
        client,
        ["number", "active"],
        id_field="number",
        groups=["Include_Employment_Information"],
        paths={"active": "$..Worker_Status_Data.Active"},
    )
    wid = tenant.records.workers_by_id["21001"][0].wid

    assert list(found.rows("number", ["21001"])) == [
        {"number": "21001", "workdayID": wid, "fullName": name_of(21001), "active": "1"}
    ]
    assert (found.can_select("number"), found.can_select("active")) == (True, False)


def test_a_field_that_is_not_given_is_refused(client):
    with pytest.raises(UsageError, match=r"'company'.*paths"):
        lookup(client, ["company"])


def test_only_active_workers_are_expected(client, tenant):
    tenant.add_worker(Worker("30000", "Lee Left", active=False))
    found = lookup(client)

    assert ids(found.all_rows()) == [*known(2000), "30000"]
    assert ids(found.expected()) == known(2000)
    assert found.sample()["employeeID"] == "21001"
