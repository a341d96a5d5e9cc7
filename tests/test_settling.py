"""Retry, assign, dismiss, verify, relocate and prune."""

import getpass
import os

import pytest

from inbound.demo.samples import pdf, text_page
from tests.office import slip, workers
from tests.servers.tenant import Tenant, Worker

pytestmark = pytest.mark.both_ledgers

LETTER = pdf([text_page(["Dear colleague"])])


@pytest.fixture
def unmatched(office):
    path = office.drop("HR_99999_A.pdf", LETTER)
    office.run()
    return path


def blobs(office):
    return len(list((office.state / "store").glob("?/*")))


@pytest.mark.parametrize("choice", [[1], ["--event", 1], ["--outcome", "unmatched"]])
def test_a_new_hire_gets_the_file_only_on_retry(office, tenant, unmatched, choice):
    tenant.add_worker(Worker("99999", "New Hire"))
    assert "delivered" not in office.run().counts
    unmatched.unlink()

    assert office("retry", *choice, "--json").counts == {"resumed": 1, "delivered": 1}
    assert office("events", "--json").records[0]["counts"]["unmatched"] == 1
    assert "already delivered" in office("retry", 1).err


def test_assign_shows_the_name_asks_and_is_remembered(office, tenant, unmatched):
    declined = office("assign", 1, "21005", stdin="\n")
    assert (declined.status, tenant.documents) == (2, [])
    assert workers(5)[-1].name in declined.out
    assert "no worker has the ID '5'" in office("assign", 1, "5", "--yes").err

    assert office("assign", 1, "21005", stdin="y\n").status == 0
    os.utime(unmatched, (1e9, 1e9))

    assert office.run().counts["duplicate"] == 1
    assert [stored.worker_id for stored in tenant.documents] == ["21005"]
    steps = office("history", 1, "--json").records[0]["history"]
    assert [step["action"] for step in steps] == ["unmatched", "assign", "delivered"]
    assert steps[1]["who"] in (getpass.getuser(), os.environ.get("SUDO_USER"))


def test_assign_takes_a_wid_and_the_fields_that_a_name_lacks(office, tenant):
    tenant.add_worker(twin := Worker("21001", "A Namesake", contingent=True))
    office.feed["deliver"]["category"] = "{{ type }}"
    office.drop("scan.pdf", LETTER)
    office.run()

    assert twin.wid in office("assign", 1, "21001", "--yes").err
    assert "--field" in office("assign", 1, "21001", "--yes", "--wid", twin.wid).err
    office("assign", 1, "21001", "--yes", "--wid", twin.wid, "--field", "type=OTHER")

    assert [(each.worker_wid, each.category) for each in tenant.documents] == [(twin.wid, "OTHER")]


def test_assign_from_a_file_is_all_or_nothing(office, tenant):
    for name, data in {"a.pdf": slip(21001), "b.pdf": slip(21002), "c.pdf": LETTER[:99]}.items():
        office.drop(name, data)
    office.run()
    table = office.folder / "fixes.csv"
    table.write_text("\ufeffDocument;Worker ID\r\n1;21001\r\n\r\n2;21002\r\n3;21003\r\n")

    assert "Document 3 would be rejected" in office("assign", "--from", table, "--yes").err
    assert not tenant.documents
    table.write_text("document,worker_id\n1,21001\n2,21002\n")

    assert office("assign", "--from", table, "--yes", "--json").counts["delivered"] == 2


def test_a_dismissal_binds_the_same_file_and_can_be_undone(office, tenant, unmatched):
    choice = ["--event", 1, "--reason", "no_such_worker"]
    assert "Dismissed 1 document" in office("dismiss", *choice, "--note", "Not ours").out
    assert "Not ours" in office("history", 1).out
    os.utime(unmatched, (1e9, 1e9))
    tenant.add_worker(Worker("99999", "New Hire"))

    again = office.run()

    assert (again.status, again.counts["skipped"]) == (0, 1)
    assert office("retry", 1, "--json").counts["delivered"] == 1


def test_verify_finds_what_is_gone_or_differs_and_retry_resends_only_the_gone(office, tenant):
    office.drop_slips(4)
    assert "Read back 3 documents, as delivered." in office.run().logged("info")
    assert len(office("verify", "--sample", 2, "--json").records) == 2
    by_worker = {stored.worker_id: stored for stored in tenant.documents}
    tenant.remove_document(by_worker["21001"])
    by_worker["21002"].filename = "other.pdf"

    result = office("verify", 1, "--json")

    assert result.status == 3
    assert {each["worker_id"]: each["result"] for each in result.records} == {
        "21001": "gone",
        "21002": "copy_differs",
        "21003": "ok",
        "21004": "ok",
    }
    assert office("retry", "--event", 1, "--json").counts == {
        "resumed": 2,
        "delivered": 1,
        "held": 1,
    }
    office.assert_each_arrived_once()


@pytest.mark.parametrize(
    ("knob", "value"),
    [("hides_documents", True), ("forbidden_operations", {"Get_Worker_Documents"})],
)
def test_want_of_permission_is_said_once_and_marks_nothing_gone(office, tenant, knob, value):
    setattr(tenant, knob, value)
    said = []
    for first in (21001, 21002):
        office.drop_slips(1, first)
        result = office.run()
        said.append((result.status, len(result.warnings)))

    assert said == [(0, 1), (0, 0)]
    assert office("verify").status == 1
    assert set(office.fates().values()) == {"delivered"}


def test_documents_that_become_hidden_are_not_taken_for_gone(office, tenant):
    tenant.honours_id = False
    office.drop_slips(2)
    office.run()
    tenant.hides_documents = True

    assert "may be hidden" in office("verify").err
    assert set(office.fates().values()) == {"delivered"}


def test_another_tenant_needs_a_fresh_state(office, tenant):
    office.drop_slips(2)
    office.run()
    with Tenant(workers(2)) as production:
        office.workday |= production.workday

        stopped = office.run()

        assert stopped.status == 2
        assert "`state_dir`" in stopped.err
        assert "inbound relocate pay" in stopped.err
        assert office("relocate", "pay").status == 1
        office.config.pop("database_url", None)
        assert office.run("--set", "state_dir=production.state").counts["delivered"] == 2


def test_the_same_tenant_at_a_new_address_keeps_its_duplicates(office, tenant):
    office.drop_slips(2)
    office.run()
    office.workday["url"] = tenant.url.replace("127.0.0.1", "localhost")

    assert office.run().status == 2
    assert office("relocate", "pay").status == 0
    assert office("reprocess", "pay", office.inbox, "--json").counts["duplicate"] == 2


def test_a_mistyped_address_can_simply_be_corrected(office):
    office.drop_slips(1)

    assert office.run("--set", "workday.tenant=typo").status == 1
    assert office.run().counts["delivered"] == 1


def test_prune_keeps_what_is_unsettled_or_recent_and_what_finds_duplicates(office, unmatched):
    office.drop_slips(2)
    office.run()
    office.drop("copy.pdf", slip(21001))
    office.run()

    office("prune")
    office("prune", "--set", "retention=0s", "--dry-run")
    assert blobs(office) == 3
    office("prune", "--set", "retention=0s")
    assert blobs(office) == 2

    assert office("reprocess", "pay", office.inbox, "--json").counts["duplicate"] == 2
