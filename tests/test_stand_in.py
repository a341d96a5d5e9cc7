"""The stand-in tenant refuses what Workday would refuse, so passing against it means something."""

import base64
import json
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import pytest

from tests.servers.tenant import Tenant, Worker

SOURCE = "workersForHCMReporting (dataSourceFilter = allWorkers)"
PUT = (
    '<wd:Put_Worker_Document_Request wd:Add_Only="true"><wd:Worker_Document_Data>'
    "<wd:ID>ours</wd:ID><wd:Filename>a.pdf</wd:Filename><wd:File>aGk=</wd:File>"
    '<wd:Document_Category_Reference><wd:ID wd:type="Document_Category_ID">PAYSLIP</wd:ID>'
    "</wd:Document_Category_Reference>"
    '<wd:Worker_Reference><wd:ID wd:type="Employee_ID">1</wd:ID></wd:Worker_Reference>'
    "</wd:Worker_Document_Data></wd:Put_Worker_Document_Request>"
)


def tag(name, *inner):
    return f"<wd:{name}>{''.join(inner)}</wd:{name}>"


def reference(name, kind, value):
    return tag(name, f'<wd:ID wd:type="{kind}">{value}</wd:ID>')


class Caller(httpx2.Client):
    def __init__(self, workday):
        super().__init__(base_url=workday["url"], trust_env=False)
        secrets = ("client_id", "client_secret", "refresh_token")
        self.form = {"grant_type": "refresh_token"} | {name: workday[name] for name in secrets}
        self.headers["Authorization"] = f"Bearer {self.token().json()['access_token']}"

    def token(self, **changes):
        return self.post("/ccx/oauth2/acme/token", data=self.form | changes)

    def wql(self, query, **params):
        return self.post("/ccx/api/wql/v1/acme/data", json={"query": query}, params=params)

    def soap(self, body, service="Staffing", header="", **options):
        envelope = (
            '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" '
            f'xmlns:wd="urn:com.workday/bsvc">{header}<s:Body>{body}</s:Body></s:Envelope>'
        )
        url, headers = f"/ccx/service/acme/{service}/v46.2", {"Content-Type": "text/xml"}
        return self.post(url, content=envelope, headers=headers, **options)


@pytest.fixture
def tenant():
    workers = [
        Worker("1", "Ada Byron", fields={"grade": 7}),
        Worker("2", "Bo Chen", fields={"grade": 3}, updated=datetime(2026, 3, 2, tzinfo=UTC)),
        Worker("3", "Cy Diaz", active=False),
    ]
    with Tenant(workers) as running:
        yield running
    assert not [text for text in running.violations if "itself failed" in text]


@pytest.fixture
def caller(tenant):
    with closing(Caller(tenant.workday)) as client:
        yield client


def test_repeated_bad_sign_ins_lock_the_account(tenant, caller):
    assert "expires_in" not in caller.token().json()
    for _ in range(tenant.lockout_after):
        assert caller.token(client_secret="wrong").status_code == 401
    assert caller.token().is_error


def test_soap_takes_a_live_token_or_a_password_with_the_tenant_name(tenant, caller):
    tenant.expire_tokens()
    assert caller.soap(PUT).status_code == 401
    tenant.expired_token_style = "fault"
    assert "authenticationError" in caller.soap(PUT).text
    del caller.headers["Authorization"]
    for user, status in [(tenant.username, 500), (f"{tenant.username}@acme", 200)]:
        header = (
            '<s:Header><Security xmlns="http://docs.oasis-open.org/wss/2004/01/'
            f'oasis-200401-wss-wssecurity-secext-1.0.xsd"><UsernameToken><Username>{user}</Username>'
            f"<Password>{tenant.password}</Password></UsernameToken></Security></s:Header>"
        )
        assert caller.soap(PUT, header=header).status_code == status


@pytest.mark.parametrize(
    "query",
    [
        "SELECT employeeID FROM workersForHCMReporting",
        "SELECT employeeId FROM allWorkers",
        "SELECT employeeID FROM everyone",
        "SELECT employeeID FROM allWorkers WHERE employeeID IN ()",
        "SELECT employeeID FROM allWorkers WHERE employeeID IN (1)",
        "SELECT employeeID FROM allWorkers WHERE fullName = 'O''Neil'",
        pytest.param("SELECT employeeID FROM allWorkers".ljust(16_001), id="too long"),
    ],
)
def test_a_bad_query_is_refused(caller, query):
    assert caller.wql(query).status_code == 400


def test_a_query_filters_sorts_and_leaves_empty_fields_out(caller):
    reply = caller.wql(
        f"PARAMETERS asOf = '2026-01-01' SELECT employeeID AS id, grade FROM {SOURCE} "
        "WHERE employeeID IN ('1', '2', '3', '4') AND (grade > 5 OR grade IS EMPTY) "
        "ORDER BY fullName DESC LIMIT 5"
    )
    assert reply.json() == {"total": 2, "data": [{"id": "3"}, {"id": "1", "grade": 7}]}


def test_pages_are_capped_and_come_from_the_latest_query(tenant, caller):
    tenant.page_cap = 2
    ids = "SELECT employeeID FROM allWorkers"
    assert len(caller.wql(ids, limit=100).json()["data"]) == 2
    assert caller.wql(ids, offset=2).json() == {"total": 3, "data": [{"employeeID": "3"}]}
    assert not tenant.violations
    caller.wql("SELECT fullName FROM allWorkers")
    assert caller.wql(ids, offset=2).json()["data"] == [{"fullName": "Cy Diaz"}]
    assert tenant.violations


def test_aliases_are_listed(caller):
    url = "/api/wql/v1/acme/dataSources"
    [source] = caller.get(url, params={"alias": "workersForHCMReporting"}).json()["data"]
    for kind, alias in [("fields", "grade"), ("dataSourceFilters", "allWorkers")]:
        assert alias in [
            e["alias"] for e in caller.get(f"{url}/{source['id']}/{kind}").json()["data"]
        ]


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("wd:Add_Only", "Add_Only", "Invalid attribute"),
        ("wd:type", "type", "Invalid attribute"),
        ("wd:File>", "File>", "but found File"),
        ("</wd:File>", "</wd:File><wd:Comment/>", "found wd:Comment"),
        ("a.pdf", "a" * 256, "longer than 255"),
        ("aGk=", "a*k=", "base64"),
        ("PAYSLIP", "OFFERS", "not a valid ID value for type = 'Document_Category_ID'"),
        (">1<", ">9<", "/wd:Worker_Document_Data[1]/wd:Worker_Reference[1]"),
    ],
)
def test_a_bad_upload_is_a_fault_and_stores_nothing(tenant, caller, right, wrong, complaint):
    reply = caller.soap(PUT.replace(right, wrong))
    assert (reply.status_code, tenant.documents) == (500, [])
    assert complaint in reply.text


@pytest.mark.parametrize(("honours_id", "copies"), [(True, 1), (False, 2)])
def test_a_repeat_is_refused_only_where_the_id_is_honoured(tenant, caller, honours_id, copies):
    tenant.honours_id = honours_id
    assert (">ours<" in caller.soap(PUT).text) == honours_id
    assert ("already exists" in caller.soap(PUT).text) == honours_id
    assert [(d.worker_id, d.data) for d in tenant.documents] == [("1", b"hi")] * copies


def test_documents_read_back_unless_hidden(tenant, caller):
    caller.soap(PUT)
    by_id = tag("Request_References", reference("Worker_Document_Reference", "File_ID", "ours"))
    by_worker = tag("Request_References", reference("Worker_Reference", "Employee_ID", "1"))
    group = tag("Response_Group", tag("Include_Worker_Documents", "true"))
    reads = tag("Get_Worker_Documents_Request", by_id), tag("Get_Workers_Request", by_worker, group)
    assert all("aGk=" in caller.soap(read).text for read in reads)
    tenant.hides_documents = True
    assert not any("aGk=" in caller.soap(read).text for read in reads)
    assert not tenant.violations
    caller.soap(tag("Get_Worker_Documents_Request"))
    assert tenant.violations


def test_get_workers_faults_on_one_unknown_id_and_filters_by_date(caller):
    listed = tag(
        "Request_References", *(reference("Worker_Reference", "Employee_ID", n) for n in "19")
    )
    assert "'9' is not a valid ID" in caller.soap(tag("Get_Workers_Request", listed)).text
    ends = tag("Updated_From", "2026-03-01T00:00:00"), tag("Updated_Through", "2026-04-01T00:00:00")
    log = tag("Transaction_Log_Criteria_Data", tag("Transaction_Date_Range_Data", *ends))
    text = caller.soap(tag("Get_Workers_Request", tag("Request_Criteria", log))).text
    assert tag("Total_Results", "1") in text
    assert "Bo Chen" in text


def test_a_photo_shows_in_both_reads(caller):
    image = base64.b64encode(b"GIF89a").decode()
    photo = tag("Photo_Data", tag("Filename", "a.gif"), tag("File", image))
    data = tag("Person_Photo_Data", reference("Person_Reference", "Employee_ID", "2"), photo)
    assert caller.soap(tag("Change_Person_Photo_Request", data)).status_code == 500
    caller.soap(tag("Change_Person_Photo_Request", data), "Human_Resources")
    assert image in caller.soap(tag("Get_Worker_Photos_Request"), "Human_Resources").text
    rows = caller.wql("SELECT photo{fileName} FROM allWorkers").json()["data"]
    assert rows == [{}, {"photo": {"fileName": "a.gif"}}, {}]


@pytest.mark.parametrize("form", ["json", "csv", "simplexml", "xml"])
def test_a_report_obeys_its_prompts(tenant, caller, form):
    tenant.reports["hr/Roster"] = [{"Name": "Ada", "Site": "Oslo"}, {"Name": "Bo", "Site": "Rome"}]
    text = caller.get(
        "/ccx/service/customreport2/acme/hr/Roster",
        params={"format": form, "Site": "Oslo"},
        auth=(tenant.username, tenant.password),
    ).text
    assert ("Ada" in text, "Rome" in text) == (True, False)


@pytest.mark.parametrize(
    ("mishap", "stored"), [("lose_reply", 1), ("lose_request", 0), ("hang", 1), ("late", 1)]
)
def test_silence_does_not_tell_whether_a_document_was_stored(tenant, caller, mishap, stored):
    tenant.mishap, tenant.late_by = lambda operation, nth: mishap, 0.05
    with pytest.raises(httpx2.TransportError):
        caller.soap(PUT, timeout=0.3)
    deadline = time.monotonic() + 10
    while len(tenant.documents) < stored and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(tenant.documents) == stored


def test_requests_beyond_the_capacity_are_throttled(tenant, caller):
    tenant.capacity, replies = 1, []

    def while_busy(operation, nth):
        replies.extend([caller.soap(PUT), caller.wql("SELECT worker FROM allWorkers")])

    tenant.mishap = while_busy
    assert caller.soap(PUT).is_success
    assert [reply.status_code for reply in replies] == [500, 429]


def test_a_stopped_tenant_refuses_connections_until_it_starts(tenant, caller):
    tenant.stop()
    with pytest.raises(httpx2.ConnectError):
        Caller(tenant.workday)
    tenant.start()
    assert caller.soap(PUT).is_success


def test_it_runs_as_its_own_process(tmp_path):
    roster = tmp_path / "workers.json"
    roster.write_text('[{"id": "1", "name": "Ada Byron"}]')
    command = [sys.executable, "-m", "tests.servers.tenant", "--workers", roster]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as child:
        try:
            with closing(Caller(json.loads(child.stdout.readline()))) as caller:
                caller.soap(PUT)
                assert caller.get("/_stand_in/documents").json()["filename"] == "a.pdf"
                caller.post("/_stand_in/reset")
                assert caller.get("/_stand_in/calls").json() == {}
        finally:
            child.terminate()
    assert child.returncode == 0
