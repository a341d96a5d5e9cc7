"""The main job, through the command line."""

import os
import sqlite3

import pytest

from inbound.demo.samples import payslip
from tests.office import sha256, slip
from tests.servers.tenant import Worker

pytestmark = pytest.mark.both_ledgers


@pytest.mark.sqlite
def test_a_night_of_files_goes_from_sftp_to_the_right_workers(sftp_office, tenant):
    office = sftp_office
    office.drop_slips(1980)
    for number in range(10):
        office.drop(f"HR_2100{number}a_Payslip.pdf", slip(21001, period=f"201{number}-01"))
        office.drop(f"HR_9000{number}_Payslip.pdf", payslip(f"9000{number}"))

    first = office.run()

    assert first.status == 3
    assert first.event["status"] == "completed_with_warnings"
    assert first.counts == {
        "listed": 2000,
        "retrieved": 2000,
        "delivered": 1980,
        "rejected": 10,
        "unmatched": 10,
    }
    office.assert_each_arrived_once()
    assert len(tenant.queries) <= 2
    assert len(first.warnings) == 20
    assert "Retrieved 2,000 files." in first.logged("info")
    assert sum("was delivered to" in line for line in first.logged("info")) == 1980

    calls = tenant.calls.copy()
    second = office.run()

    assert (second.status, second.counts) == (0, {"listed": 2000, "known": 2000})
    assert (tenant.calls, second.warnings) == (calls, [])


def test_an_upload_carries_its_name_category_comment_and_type(office, tenant):
    office.feed["deliver"] |= {"category": "{{ type | upper }}", "comment": "{{ worker.name }} <&>"}
    office.drop("Équipe A & B_21001_Payslip.PDF", slip(21001))

    assert office.run().status == 0

    (stored,) = tenant.documents
    assert stored.filename == "Équipe A & B_21001_Payslip.PDF"
    assert (stored.category, stored.content_type) == ("PAYSLIP", "application/pdf")
    assert stored.comment == f"{office.documents()[0]['worker_name']} <&>"
    assert stored.data == slip(21001)


def test_each_bad_file_has_its_reason_and_stops_no_other(office, tenant):
    tenant.add_worker(Worker("21002", "A Namesake", contingent=True))
    office.feed["deliver"]["max_size"] = "50kB"
    files = {
        "HR_21001_Good.pdf": (slip(21001), "delivered"),
        "HR_21001_Same.pdf": (slip(21001), "already_delivered"),
        "HR_21002_Two.pdf": (slip(21002), "several_workers"),
        "HR_-21003_Sign.pdf": (slip(21003), "invalid_id"),
        "HR_2026_21004_Twice.pdf": (slip(21004), "ambiguous_name"),
        "notes.txt": (b"hello", "name_mismatch"),
        "HR_21005_Empty.pdf": (b"", "empty_file"),
        "HR_21006_Page.pdf": (b"<html>Sign in</html>", "wrong_content"),
        "HR_21007_Half.pdf": (slip(21007)[:900], "cut_short"),
        "HR_21008_Big.pdf": (slip(21008, size=60_000), "too_large"),
        "HR_99999_Nobody.pdf": (payslip("99999"), "no_such_worker"),
    }
    for name, (data, _) in files.items():
        office.drop(name, data)

    result = office.run()

    assert office.fates() == {name: fate for name, (_, fate) in files.items()}
    assert [stored.worker_id for stored in tenant.documents] == ["21001"]
    assert len(result.warnings) == 9
    assert any("'2026' or '21004'" in line for line in result.warnings)
    assert any("reads '-21003'" in line for line in result.warnings)


def test_junk_and_excluded_files_are_counted_without_a_warning(office):
    office.source |= {"recursive": True, "include": ["*.PDF"], "exclude": ["drafts/*"]}
    office.drop_slips(1)
    junk = ["._HR_1_A.pdf", ".DS_Store", "Thumbs.db", "~$a.pdf", "@eaDir/HR_1_A.pdf"]
    junk += ["__MACOSX/HR_1_A.pdf", "HR_1_A.pdf.filepart", "drafts/HR_1_A.pdf", "readme.txt"]
    for name in junk:
        office.drop(name, b"x")

    result = office.run()

    assert result.counts == {"listed": 10, "ignored": 9, "retrieved": 1, "delivered": 1}
    assert (result.status, result.warnings) == (0, [])


def test_a_name_that_is_not_utf8_is_fetched_and_shown_safely(sftp_office):
    sftp_office.drop(os.fsdecode(b"Caf\xe9\x1b_21001_Pay.pdf"), slip(21001))

    assert sftp_office.run().counts["delivered"] == 1
    assert list(sftp_office.fates()) == [r"Caf\xe9\x1b_21001_Pay.pdf"]


def test_files_that_differ_only_in_folder_and_bytes_are_two_documents(office, tenant):
    office.source["recursive"] = True
    for month in ("01", "02"):
        path = office.drop(f"{month}/HR_21001_Pay.pdf", slip(21001, period=f"2026-{month}"))
        os.utime(path, (1e9, 1e9))

    assert office.run().counts["delivered"] == 2


def test_a_changed_file_is_a_new_arrival_even_with_an_older_time(office, tenant):
    path = office.drop("HR_21001_Pay.pdf", slip(21001))
    office.run()
    path.write_bytes(slip(21001, period="2026-11"))
    os.utime(path, (1e9, 1e9))

    assert office.run().counts["delivered"] == 1
    assert len(tenant.documents) == 2


def test_reprocessing_sends_only_what_is_missing_and_leaves_the_folder(office, tenant):
    office.drop_slips(3)
    office.run()
    office.drop_slips(1, first=21004)

    result = office("reprocess", "pay", office.inbox, "--json")

    assert result.counts == {"listed": 4, "retrieved": 4, "duplicate": 3, "delivered": 1}
    assert len(list(office.inbox.iterdir())) == 4
    office.assert_each_arrived_once()


def test_a_change_of_lookup_does_not_make_a_worker_new(office):
    office.drop_slips(2)
    office.run()
    office.use_roster()

    assert office("reprocess", "pay", office.inbox, "--json").counts["duplicate"] == 2


def test_the_same_file_in_another_category_is_no_duplicate(office, tenant):
    office.feed["deliver"]["category"] = "{{ type }}"
    office.drop("HR_21001_PAYSLIP.pdf", slip(21001))
    office.drop("HR_21001_OTHER.pdf", slip(21001))

    assert office.run().counts["delivered"] == 2


def test_a_missing_folder_fails_the_event_and_is_not_created(office):
    office.inbox.rmdir()

    assert str(office.inbox) in office.run().failure
    assert not office.inbox.exists()


def test_a_file_above_the_source_limit_is_unreadable(office):
    office.source["max_size"] = "1kB"
    office.drop_slips(1)

    result = office.run()

    assert (result.status, result.counts) == (3, {"listed": 1, "unreadable": 1})
    assert "source.max_size" in result.warnings[0]


@pytest.mark.parametrize(
    "tampering", ["DELETE FROM event_documents", "UPDATE event_documents SET outcome = 'held'"]
)
@pytest.mark.sqlite
def test_the_sums_can_fail(office, tampering):
    office.drop_slips(1)
    office.run()
    with sqlite3.connect(office.state / "ledger.sqlite") as db:
        db.execute(
            "CREATE TRIGGER tamper AFTER INSERT ON messages "
            f"WHEN NEW.text LIKE '%was delivered%' BEGIN {tampering}; END"
        )
    db.close()
    office.drop_slips(1, first=21002)

    result = office.run()

    assert (result.records[0]["balanced"], result.records[0]["status"]) == (False, "failed")
    assert "delivered was tallied as 1, but the ledger has 0" in result.failure


def test_plan_looks_up_and_changes_nothing(sftp_office, tenant):
    office = sftp_office
    office.drop_slips(1)
    office.drop("HR_99999_Payslip.pdf", b"")

    rows = office("plan", "--json").records

    assert [(row["worker_id"], row["category"], row["outcome"]) for row in rows] == [
        ("21001", "PAYSLIP", "delivered"),
        ("99999", None, "unmatched"),
    ]
    assert rows[0]["worker_name"] in office("plan").out
    assert not office.state.exists()
    assert not tenant.documents


def test_the_ledger_answers_by_feed_event_outcome_worker_and_tag(office):
    office.feed["tags"] = ["Payroll"]
    office.drop_slips(2)
    office.run()
    office.drop("bad.pdf", b"")
    office.run()

    def ids(*filters):
        return [each["id"] for each in office.documents(*filters)]

    assert ids("--feed", "pay") == ids("--tag", "Retrieved") == ids("--tag", "Payroll") == [1, 2, 3]
    assert ids("--feed", "other") == ids("--tag", "Pay") == ids("--tag", "%") == []
    assert ids("--event", 2) == ids("--outcome", "rejected") == [3]
    assert ids("--worker", "21002") == [2]
    assert office.documents()[0]["sha256"] == sha256(slip(21001))
    assert [each["status"] for each in office("events", "--json").records] == [
        "completed",
        "completed_with_warnings",
    ]
    assert "listed 3 = retrieved 1 + known 2" in office("show", 2).out
    assert office("show", 9).status == 2
