"""When a file is ready, and what becomes of it at the source."""

import os
import threading
from datetime import date

import pytest

from tests.office import on_puts, slip


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture(params=["office", "sftp_office"])
def either(request):
    return request.getfixturevalue(request.param)


def test_only_delivered_files_and_duplicates_are_archived(either):
    archive = either.inbox / "done"
    either.source |= {"after": "archive", "archive_to": str(archive), "recursive": True}
    either.drop("uk/HR_21001_A.pdf", slip(21001))
    either.drop("uk/HR_21001_B.pdf", slip(21001))
    either.drop("HR_99999_A.pdf", b"")
    either.drop("HR_21002_A.pdf.part", b"")

    either.run()
    again = either.run()

    assert names(archive / str(date.today())) == ["uk/HR_21001_A.pdf", "uk/HR_21001_B.pdf"]
    assert again.counts == {"listed": 2, "known": 1, "ignored": 1}
    assert (again.status, again.warnings, again.event["backlog"]["documents"]) == (0, [], 1)
    assert "Backlog: 1 document" in either("run").out


def test_a_file_that_reappears_after_tidying_is_fetched(either):
    either.source["after"] = "delete"
    for expected in ("delivered", "duplicate"):
        os.utime(either.drop("HR_21001_A.pdf", slip(21001)), (1e9, 1e9))

        assert either.run().counts[expected] == 1
        assert names(either.inbox) == []


def test_a_correction_made_during_the_run_is_the_next_arrival(either, tenant):
    either.source["after"] = "delete"
    correction = slip(21001, period="2026-11", size=9000)
    either.drop_slips(1)
    tenant.mishap = on_puts(
        None, lambda n: n == 1 and either.drop("HR_21001_Payslip.pdf", correction)
    )

    either.run()
    either.run()

    assert [stored.data for stored in tenant.documents] == [slip(21001), correction]


def test_tidying_that_is_denied_is_tried_again_and_repeats_no_delivery(either):
    (blocker := either.folder / "archive").write_text("in the way")
    either.source |= {"after": "archive", "archive_to": str(blocker)}
    either.drop_slips(2)

    assert "Could not archive 2 delivered files" in either.run().warnings[0]
    blocker.unlink()
    either.run()

    assert names(either.inbox) == []
    either.assert_each_arrived_once()


def test_a_file_that_grows_during_settle_waits(office):
    office.source["settle"] = "0.6s"
    office.drop_slips(1)
    growing, done = office.drop("HR_21002_A.pdf", b"%"), threading.Event()

    def grow():
        while not done.wait(0.02):
            with growing.open("ab") as file:
                file.write(b"%")

    threading.Thread(target=grow).start()
    result = office.run()
    done.set()

    assert result.counts == {"listed": 2, "waiting": 1, "retrieved": 1, "delivered": 1}


@pytest.mark.parametrize("padding", [0, 1])
def test_half_a_file_is_left_alone_and_closed_when_the_whole_follows(office, padding):
    office.source["after"] = "delete"
    whole = slip(21001)
    office.drop("HR_21001_A.pdf", whole[:800].ljust(len(whole) * padding, b"\0"))

    assert office.run().counts["rejected"] == 1
    assert names(office.inbox) == ["HR_21001_A.pdf"]
    office.drop("HR_21001_A.pdf", whole)

    assert office.run().event["backlog"]["documents"] == 0
    assert [each["outcome"] for each in office.documents()] == ["dismissed", "delivered"]


def test_a_different_file_under_the_same_name_closes_nothing(office):
    office.drop("HR_21001_A.pdf", slip(21001, period="2026-11")[:-100])
    office.run()
    office.drop("HR_21001_A.pdf", slip(21001))

    assert office.run().event["backlog"]["documents"] == 1


def test_the_same_bytes_under_a_new_name_close_the_old_entry(office):
    path = office.drop("scan.pdf", slip(21001))
    office.run()
    path.rename(office.inbox / "HR_21001_A.pdf")
    office.run()

    assert list(office.fates().values()) == ["superseded", "delivered"]
    assert office("events", "--json").records[0]["counts"]["rejected"] == 1


def test_a_pending_file_that_is_replaced_is_held_until_a_person_names_it(office, tenant):
    office.drop_slips(1)
    tenant.stop()
    office.run()
    tenant.start()
    office.drop_slips(1, period="2026-11", size=9000)

    office.run()

    assert [each["reason"] for each in office.documents()] == ["replaced", None]
    assert office("retry", "--outcome", "held", "--json").counts["held"] == 1
    assert office("retry", 1, "--json").counts["delivered"] == 1


def test_what_was_retrieved_is_delivered_though_the_source_is_gone(office, tenant):
    office.drop_slips(1)
    tenant.stop()
    office.run()
    tenant.start()
    office.inbox.rename(office.folder / "unmounted")

    result = office.run()

    assert (result.status, result.counts) == (1, {"resumed": 1, "delivered": 1})


@pytest.mark.parametrize(
    ("done_file", "marker"),
    [
        ("{name}.done", "a/HR_21001_A.pdf.done"),
        ("{stem}.ok", "a/HR_21001_A.OK"),
        ("READY", "READY"),
    ],
)
def test_files_wait_for_a_fresh_marker_which_leaves_with_them(either, done_file, marker):
    either.source |= {"done_file": done_file, "after": "delete", "recursive": True}
    either.drop("a/HR_21001_A.pdf", slip(21001))
    assert either.run().counts == {"listed": 1, "waiting": 1}
    os.utime(either.drop(marker, b""), (1e9, 1e9))
    assert either.run().counts == {"listed": 2, "waiting": 1, "ignored": 1}
    either.drop(marker, b"")

    assert either.run().counts["delivered"] == 1
    assert names(either.inbox) == []


def test_max_files_takes_the_rest_in_later_runs(office):
    office.source["max_files"] = 2
    office.drop_slips(3)

    assert [office.run().counts.get("waiting") for _ in range(2)] == [1, None]
    assert [each["worker_id"] for each in office.documents()] == ["21001", "21002", "21003"]


def test_a_baseline_is_never_fetched_or_tidied(either, tenant):
    either.source["after"] = "delete"
    os.utime(either.drop("HR_21002_Old.pdf", slip(21002)), (1e9, 1e9))
    either.drop_slips(1)

    marked = either("baseline", "pay", "--before", "2020-01-01", "--json")
    either.run()

    assert marked.counts == {"listed": 2, "known": 1, "waiting": 1}
    assert names(either.inbox) == ["HR_21002_Old.pdf"]
    either.assert_each_arrived_once()
