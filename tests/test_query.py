import csv
import io
import threading
from datetime import UTC, datetime

import pytest

from inbound.reports.spreadsheet import safe_cell
from inbound.settings.workday import WorkdaySettings
from inbound.workday import reads
from inbound.workday.tenant import Session, Tenant
from tests.office import name_of
from tests.servers.tenant import Worker

WORKERS = ("soap", "Staffing", "Get_Workers")
ID = ("--path", "id=$.Worker_Data.Worker_ID")
EVERYONE = "SELECT employeeID FROM allWorkers"


@pytest.fixture
def query(office):
    del office.config["feeds"]
    yield lambda *arguments, stdin="": office("query", *arguments, stdin=stdin)
    assert not office.state.exists()


def ids(result, field="id"):
    assert result.status == 0, result.err
    return [int(record[field]) for record in result.records]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t1", "\r1", " =1", "-1\n=1"])
def test_formulas_stay_text(text):
    assert safe_cell(text) == f"'{text}"


def test_numbers_and_words_are_left_alone():
    values = [-5, "-1.25", "-1,25", "007", "a=b", None]

    assert [*map(safe_cell, values)] == ["-5", "-1.25", "-1,25", "007", "a=b", ""]


def test_wql_is_paged_to_its_end_or_its_limit(query, tenant):
    tenant.page_cap = 700

    assert len(ids(query("wql", EVERYONE, "--json"), "employeeID")) == 2000
    assert query("wql", EVERYONE, "--limit", 2).out.split() == ["employeeID", "21001", "21002"]


def test_wql_takes_params(query):
    text = EVERYONE + " WHERE employeeID = {{ params.id }}"

    assert ids(query("wql", text, "--set", "params.id=21007", "--json"), "employeeID") == [21007]


def test_csv_has_a_column_that_only_the_last_row_fills(query, tenant):
    tenant.add_worker(Worker("9", "Zed", fields={"note": "=1+1"}))

    result = query("wql", "SELECT worker, note FROM allWorkers", "--csv")

    rows = list(csv.DictReader(io.StringIO(result.out)))
    assert (len(rows), rows[-1]["worker.descriptor"], rows[-1]["note"]) == (2001, "Zed", "'=1+1")


def test_aliases_are_searched_across_pages(query, tenant):
    tenant.data_sources |= {f"custom{number}": [] for number in range(150)}

    def aliases(*arguments):
        return [each["alias"] for each in query("wql", *arguments, "--json").records]

    assert len(aliases("--sources", "custom")) == 150
    assert aliases("--fields", "allWorkers", "name") == ["fullName"]
    assert aliases("--filters", "workersForHCMReporting") == ["allActiveWorkers", "allWorkers"]
    assert "--sources" in query("wql", "--fields", "nothing").err


def test_wql_takes_ids_on_stdin(query):
    text = f"{EVERYONE} WHERE employeeID IN"

    result = query("wql", text, "--stdin", "--pass-through", "--json", stdin="21001\no'x\n")

    assert result.records == [{"employeeID": "21001"}, {"unmatched": "o'x"}]


@pytest.mark.parametrize("form", ["json", "csv", "simplexml", "xml"])
def test_a_report_is_read_with_its_prompts(query, tenant, form):
    tenant.reports["isu/Pay"] = [{"No": "1", "Co": "A&B"}, {"No": "2", "Co": "C"}]

    result = query("raas", "isu/Pay", "--format", form, "--prompt", "Co=A&B", "--json")

    assert result.records == [{"No": "1", "Co": "A&B"}]


def test_pages_come_in_order_under_the_pool_size(query, tenant):
    tenant.latency = 0.02

    assert ids(query(*WORKERS, *ID, "--pool", 3, "--json")) == [*range(21001, 23001)]
    assert tenant.calls["Get_Workers"] == 20
    assert tenant.peak_concurrency <= 3


def test_pages_are_not_fetched_far_ahead_of_their_reader(tenant):
    client = Tenant(WorkdaySettings(**tenant.workday))
    read = reads.Read("Staffing", "Get_Workers", count=1, pool=2)
    found = reads.entries(Session(client, threading.Event()), read)

    for _ in range(3):
        next(found)
    threading.Event().wait(0.2)

    assert tenant.calls["Get_Workers"] <= 5
    found.close()
    client.close()


def test_one_page_can_be_chosen(query):
    assert ids(query(*WORKERS, *ID, "--page", 3, "--page-size", 2, "--json")) == [21005, 21006]


def test_criteria_and_a_log_range_narrow_the_read(query, tenant):
    when = datetime(2026, 3, 31, 12, tzinfo=UTC)
    tenant.add_worker(Worker("1", "New", updated=when))
    tenant.add_worker(Worker("2", "Left", updated=when, active=False))
    march = ("--updated-from", "2026-03-01", "--updated-through", f"{when.astimezone():%F}")

    result = query(*WORKERS, *ID, *march, "--criterion", "Exclude_Inactive_Workers=1", "--json")

    assert ids(result) == [1]


def test_output_is_simplified_or_raw(query):
    one = (*WORKERS, "--id", 21001, "--group", "Include_Employment_Information", "--json")

    (simple,), (raw,) = query(*one).records, query(*one, "--raw").records

    assert simple["Worker_Reference"]["ID"]["Employee_ID"] == "21001"
    assert simple["Worker_Reference"]["Descriptor"] == name_of(21001)
    assert list(simple["Worker_Data"]) == ["Worker_ID", "Employment_Data"]
    assert {"@wd:type": "Employee_ID", "#text": "21001"} in raw["wd:Worker_Reference"]["wd:ID"]


def test_ids_that_match_nothing_are_never_silently_dropped(query, tmp_path):
    def ask(*arguments):
        return query(*WORKERS, *ID, "--stdin", "--json", *arguments, stdin="21001\r\n\n7\n21002\n")

    errors = tmp_path / "unknown.txt"
    errors.write_text("stale\n")

    assert (ask().status, "1 ID matched nothing: 7." in ask().err) == (3, True)
    assert ask("--pass-through").records == [{"id": "21001"}, {"id": "21002"}, {"unmatched": "7"}]
    assert ids(ask("--errors", errors)) == [21001, 21002]
    assert errors.read_text() == "7\n"


def test_unknown_ids_that_cannot_be_listed_stop_the_read(query, tenant):
    many = "\n".join(f"F{number}" for number in range(500))

    result = query("soap", "Staffing", "Get_Worker_Documents", "--stdin", stdin=many)

    assert (result.status, "throttled" in result.err) == (1, True)
    assert tenant.calls["Get_Worker_Documents"] <= reads.MAX_INVALID + 4


def test_empty_stdin_reads_nothing(query, tenant):
    assert query("soap", "Staffing", "Get_Worker_Documents", "--stdin").out == "No rows.\n"
    assert not tenant.calls


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("soap", "Staffing", "Put_Worker_Document"), "Only Get_"),
        (("soap", "Staffing", "Get_Worker_Documents"), "every file"),
        (("soap", "Staffing/v1", "Get_Workers"), "no Workday name"),
        ((*WORKERS, "--group", "Include <All>"), "no Workday name"),
        ((*WORKERS, "--criterion", "Active"), "Element=value"),
        ((*WORKERS, "--updated-from", "March"), "2026-01-31"),
        ((*WORKERS, "--id", "1", "--criterion", "A=1"), "not both"),
        ((*WORKERS, "--path", "id=$["), "$["),
        ((*WORKERS, "--csv", "--json"), "not both"),
        (("raas", "a/b", "--timeout", "soon"), "--timeout"),
        (("wql",), "Give a query"),
        (("wql", EVERYONE + " WHERE employeeID = {{ params.absent }}"), "absent"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_sent(query, tenant, arguments, words):
    result = query(*arguments)

    assert (result.status, words in result.err) == (2, True), result.err
    assert not tenant.calls
