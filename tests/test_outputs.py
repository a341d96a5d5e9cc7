import csv
import json
import random
from contextlib import closing

import pytest
from pydantic import TypeAdapter

from inbound.ledger.store import Blob
from inbound.settings.source import SourceSettings
from inbound.wiring import open_source
from tests.office import sha256, slip


@pytest.fixture
def output(office):
    office.feed["outputs"] = [{"folder": "reports"}]
    return office.feed["outputs"][0]


@pytest.fixture(params=["office", "sftp_office"])
def either(request):
    return request.getfixturevalue(request.param)


def only_file(folder):
    (path,) = folder.iterdir()
    return path


def written(office):
    return only_file(office.folder / "reports").read_text()


def is_stored(office, data):
    return any(path.name == sha256(data) for path in (office.state / "store").glob("?/*"))


def test_the_default_csv_has_every_document_and_no_formula(office, output):
    office.drop_slips(1)
    office.drop("HR_99999_Payslip.pdf", slip(99999))
    office.drop("=1+1.pdf", slip(21002))

    office.run()

    path = only_file(office.folder / "reports")
    rows = sorted(list(row.values())[:4] for row in csv.DictReader(path.read_text().splitlines()))
    assert path.name == "pay-1.csv"
    assert rows == [
        ["'=1+1.pdf", "", "rejected", "name_mismatch"],
        ["HR_21001_Payslip.pdf", "21001", "delivered", ""],
        ["HR_99999_Payslip.pdf", "", "unmatched", "no_such_worker"],
    ]


def test_text_has_exact_sums_of_the_chosen_rows(office, output):
    output |= {
        "format": "text",
        "when": "outcome == 'delivered'",
        "sums": {"net": "type"},
        "header": "{{ count }} of {{ counts.retrieved }}",
        "line": "{{ worker.id }} {{ type }}",
        "footer": "Total {{ sums.net }}",
    }
    for worker, amount in ((21001, "0.10"), (21002, "0.20"), (99999, "5.00")):
        office.drop(f"HR_{worker}_{amount}.pdf", slip(worker))

    office.run()

    assert written(office) == "2 of 3\n21001 0.10\n21002 0.20\nTotal 0.30\n"


def test_a_name_cannot_add_a_line(office, output):
    output |= {"format": "text", "line": "{{ document.name }}|{{ worker.id }}|{{ outcome }}"}
    office.drop("a\nb.pdf", slip(21001))

    office.run()

    assert written(office) == "a\\nb.pdf||rejected\n"


def test_json_counts_are_the_events_own_when_it_fails(office, output):
    output |= {"format": "json", "columns": {"is": "{{ outcome }}"}, "sums": {"n": "0.1"}}
    office.use_folder().write_text("in the way")
    office.drop_slips(3)

    result = office.run()

    made = json.loads(written(office))
    assert made["counts"] == result.event["counts"]
    assert made["documents"] == [{"is": "pending"}] * 3
    assert made["sums"] == {"n": "0.3"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"columns": {"who": "{{ worker.nmae }}"}}, "nmae"),
        ({"sums": {"net": "type"}}, "`sums.net` is not a number"),
        ({"filename": "../x.csv"}, "no folder in it"),
        ({"when": "outcome == 'held'", "fail_when_empty": True}, "has no rows"),
    ],
)
def test_a_bad_output_fails_the_event_but_not_the_others(office, output, settings, said):
    office.feed["outputs"].insert(0, {"name": "bad", "folder": "reports", **settings})
    office.drop_slips(1)

    assert said in office.run().failure
    assert "21001" in written(office)


def test_an_event_with_no_documents_writes_nothing(office, output):
    assert office.run().status == 0
    output["fail_when_empty"] = True
    assert "has no rows" in office.run().failure
    assert not (office.folder / "reports").exists()


def test_a_receipt_goes_back_and_replaces_nothing(either, output):
    receipts = either.folder / "receipts" / "hr"
    output |= {"receipt_to": str(receipts), "filename": "receipt.csv"}
    for worker in (21001, 21002):
        either.drop_slips(1, first=worker)
        assert either.run().status == 0

    first, second = sorted(receipts.iterdir(), key=lambda path: len(path.name))
    assert first.name == "receipt.csv"
    assert "21001" in first.read_text()
    assert "21002" in second.read_text()


def test_an_unsent_receipt_is_kept_until_a_later_event_sends_it(either, output):
    (receipts := either.folder / "receipts").write_text("in the way")
    output["receipt_to"] = str(receipts)
    either.config["retention"] = "0s"
    either.drop_slips(1)

    assert "was not sent" in either.run().warnings[0]
    data = only_file(either.folder / "reports").read_bytes()
    assert either("prune").status == 0
    assert is_stored(either, data)

    receipts.unlink()
    assert not either.run().warnings
    assert only_file(receipts).read_bytes() == data
    either("prune")
    assert not is_stored(either, data)


@pytest.mark.parametrize(
    ("key", "place", "source"),
    [
        ("receipt_to", "inbox", {}),
        ("folder", "inbox/", {}),
        ("receipt_to", "inbox/receipts", {"recursive": True}),
        ("receipt_to", "inbox/receipts", {"folders": ["inbox/*"]}),
    ],
)
def test_a_place_that_the_feed_lists_is_a_config_error(office, output, key, place, source):
    output[key] = place
    office.source.update(source)

    result = office.run()

    assert result.status == 2
    assert "a folder of its own" in result.err


def test_a_receipt_is_not_sent_through_a_link_into_the_source(either, output):
    (link := either.folder / "receipts").symlink_to(either.inbox)
    output["receipt_to"] = str(link)
    either.drop_slips(1)

    assert "takes its files from that folder" in either.run().warnings[0]
    assert only_file(either.inbox).suffix == ".pdf"


@pytest.mark.parametrize("size", [0, 3_000_001])
def test_a_file_of_any_size_is_put_whole_and_tries_again_do_not_pile_up(either, size):
    data = random.Random(1).randbytes(size)
    (path := either.folder / "data").write_bytes(data)
    place = either.folder / "receipts"
    settings = TypeAdapter(SourceSettings).validate_python(either.source)

    with closing(open_source(settings)) as source:
        names = {source.put(str(place), "r.csv", Blob(str(path))) for _ in range(4)}

    assert len(names) <= 2
    assert {each.name: each.read_bytes() for each in place.iterdir()} == dict.fromkeys(names, data)
