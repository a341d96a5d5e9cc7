import pytest

from inbound.demo.samples import payslip
from inbound.workday import wql
from tests.office import slip
from tests.servers.tenant import Worker


def test_five_thousand_ids_take_three_queries(office, tenant):
    for number in range(20_000, 25_000):
        office.drop(f"HR_{number}_Pay.pdf", b"")

    rows = office("plan", "--json").records

    assert len(tenant.queries) == 3
    assert sum(row["worker_name"] is not None for row in rows) == 2000


@pytest.mark.parametrize("width", [1, 5, 9, 40])
def test_queries_are_as_full_as_the_limit_allows(width):
    values = [str(number).rjust(width, "x") for number in range(6000)]

    queries = list(wql.in_queries("SELECT a FROM b WHERE a IN", values))

    assert [v for query in queries for v in query.split("'")[1::2]] == values
    assert all(len(query) <= wql.MAX_QUERY for query in queries)
    assert all(len(query) + max(width, 4) + 3 > wql.MAX_QUERY for query in queries[:-1])


def test_an_id_with_a_quote_never_reaches_the_query(office, tenant):
    office.feed["id_format"] = ".+"
    office.drop("HR_1') OR ('a_Pay.pdf", slip(21001))
    office.drop_slips(1)

    assert office.run().counts["unmatched"] == 1
    assert not any(" OR " in query.upper() for query in tenant.queries)


def test_short_pages_are_followed_to_the_total(office, tenant):
    tenant.page_cap = 7
    office.drop_slips(30)

    assert office.run().counts["delivered"] == 30
    assert (len(tenant.queries), tenant.calls["wql"]) == (1, 5)


@pytest.mark.parametrize("mishap", ["shift_total", "gateway_lost"])
def test_a_failed_lookup_leaves_documents_pending_for_the_next_run(office, tenant, mishap):
    tenant.page_cap = 2
    tenant.mishap = lambda operation, nth: mishap if operation == "wql" and nth > 1 else None
    office.drop_slips(5)

    failed = office.run()
    tenant.mishap = None
    resumed = office.run()

    assert (failed.status, failed.counts) == (1, {"listed": 5, "retrieved": 5, "pending": 5})
    assert resumed.counts == {"listed": 5, "known": 5, "resumed": 5, "delivered": 5}
    office.assert_each_arrived_once()


def test_data_source_and_fields_are_settings(office, tenant):
    tenant.add_worker(Worker("7", "Kim Lee", fields={"site": "Leeds"}))
    office.feed["lookup"] |= {"data_source": "allWorkers", "fields": ["site"]}
    office.feed["deliver"]["comment"] = "{{ worker.site }}"
    office.drop("HR_7_Pay.pdf", payslip("7", "Kim Lee"))

    office.run()

    assert "FROM allWorkers WHERE" in tenant.queries[0]
    assert tenant.documents[0].comment == "Leeds"


def test_a_refused_query_says_what_to_check(office):
    office.feed["lookup"]["data_source"] = "workersForHCMReporting"
    office.drop_slips(1)

    assert "data source" in office.run().failure


@pytest.mark.parametrize("kind", ["wql", "roster"])
@pytest.mark.parametrize(("in_name", "known"), [("00123", "123"), ("123", "00123")])
def test_a_near_miss_is_named_and_never_acted_on(office, tenant, kind, in_name, known):
    tenant.add_worker(Worker(known, "Kim Lee"))
    if kind == "roster":
        office.use_roster(f"Employee ID\n{known}\n")
    office.drop(f"HR_{in_name}_Pay.pdf", payslip(in_name))

    result = office.run()

    assert result.counts["unmatched"] == 1
    assert f"'{known}' exists" in result.warnings[0]


def test_roster_rows_for_one_person_are_one_match_and_for_two_are_held(office):
    office.use_roster("employeeID,fullName\n21001,Ann\n21001,Ann\n21002,Bo\n21002,Cy\n")
    office.drop_slips(2)

    office.run()

    assert list(office.fates().values()) == ["delivered", "several_workers"]


@pytest.mark.parametrize(
    ("roster", "said"),
    [
        ("employeeID\n21001\n1.23E+11\n", "row 3"),
        ("a,b\n1,2\n", "employeeID"),
        ("employeeID\n", "no rows"),
    ],
)
def test_a_bad_roster_leaves_documents_pending(office, roster, said):
    office.use_roster(roster)
    office.drop_slips(1)

    result = office.run()

    assert said.lower() in result.failure.lower()
    assert result.counts["pending"] == 1
