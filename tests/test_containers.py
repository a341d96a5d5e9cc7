"""Combined PDFs, ZIPs, PGP and manifests, through the whole pipeline."""

import io
import sys
import zipfile

import pypdf
import pytest

from inbound.demo.samples import payslip_page, pdf, text_page
from scripts.benchmark.timing import timed
from tests.office import name_of, slip, workers
from tests.pgp import Keys
from tests.programs import need

COVER, BLANK = text_page(["Totals for the run"]), text_page(["Continued"])


def page(worker_id):
    return payslip_page(str(worker_id), name_of(worker_id))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pages_by_worker(tenant):
    readers = {each.worker_id: pypdf.PdfReader(io.BytesIO(each.data)) for each in tenant.documents}
    assert len(readers) == len(tenant.documents)
    return {key: [each.extract_text() for each in reader.pages] for key, reader in readers.items()}


@pytest.fixture
def splitting(office):
    office.feed |= {"pattern": "All_{period}.pdf", "split": True}
    return office


def test_five_thousand_pages_are_cut_with_batched_lookups_in_little_memory(splitting, tenant):
    for worker in workers(2500)[2000:]:
        tenant.add_worker(worker)
    splitting.drop("All_12.pdf", pdf([page(21001 + n // 2) for n in range(5000)]))

    splitting.save()
    # From a small parent, as a process inherits the peak of the one that started it.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "inbound", "-c", splitting.path, "run"]
    run = timed([sys.executable, "-c", parent, *command], memory=True, sync=False)

    assert int(run.out.split()[-1]) < 300 * 1024  # the largest of it and its workers
    assert 0 < run.peak_with_children < 400e6
    assert (len(tenant.documents), len(tenant.queries)) == (2500, 2)
    del tenant.documents[50:]
    for worker_id, texts in pages_by_worker(tenant).items():
        assert [f"Employee ID: {worker_id}" in text for text in texts] == [True, True]


def test_splitting_again_gives_duplicates(splitting, tenant):
    splitting.feed["deliver"]["comment"] = "{{ period }}"
    splitting.drop("All_12.pdf", pdf([page(21001), page(21002)]))

    first = splitting.run()
    again = splitting("reprocess", "pay", splitting.inbox, "--json")

    assert first.counts == {
        "listed": 1,
        "retrieved": 1,
        "extracted": 2,
        "expanded": 1,
        "delivered": 2,
    }
    assert again.counts["duplicate"] == 2
    assert {(each.filename, each.comment) for each in tenant.documents} == {
        ("All_12_21001.pdf", "12"),
        ("All_12_21002.pdf", "12"),
    }


def test_unexplained_pages_are_held_and_the_source_stays_until_they_are_settled(splitting, tenant):
    splitting.source["after"] = "delete"
    path = splitting.drop(
        "All_12.pdf", pdf([COVER, page(21001), BLANK, page(21002), page(21003), COVER])
    )

    splitting.run()

    assert splitting.fates() == {
        "All_12.pdf": "has_parts",
        "All_12.pdf#pages=1": "unclear_page",
        "All_12.pdf#pages=2-3": "unclear_page",
        "All_12.pdf#pages=4": "delivered",
        "All_12.pdf#pages=5-6": "unclear_page",
    }
    assert path.exists()
    splitting.feed |= {"continuation_pages": 1, "skip_pages": "Totals for"}

    retried = splitting("retry", "--outcome", "held", "--json")
    splitting.run()

    assert (retried.counts["delivered"], retried.counts["skipped"]) == (2, 2)
    lengths = {worker: len(texts) for worker, texts in pages_by_worker(tenant).items()}
    assert lengths == {"21001": 2, "21002": 1, "21003": 1}
    assert not path.exists()


def test_members_go_through_the_pattern_the_junk_list_and_the_checks(office, tenant):
    office.feed["pattern"] = "{unit}_{id}_{type}.*"
    members = {
        "dec/HR_21001_Pay.pdf": (slip(21001), "delivered"),
        "../../HR_21002_Pay.pdf": (slip(21002), "delivered"),
        "__MACOSX/._HR_21001_Pay.pdf": (b"x", "junk"),
        "HR_21003_Pay.pdf": (slip(21004), "names_another"),
        "readme.txt": (b"x", "name_mismatch"),
        "HR_21005_Form.docx": (
            zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
            "delivered",
        ),
        "more.zip": (zipped({"HR_21006_Pay.pdf": slip(21006)}), "has_parts"),
    }
    office.drop("b.zip", zipped({name: data for name, (data, _) in members.items()}))

    assert office.run().counts["extracted"] == 8
    assert office.fates() == {
        "b.zip": "has_parts",
        "b.zip/more.zip/HR_21006_Pay.pdf": "delivered",
    } | {f"b.zip/{name}": fate for name, (_, fate) in members.items()}
    by_worker = {each.worker_id: each for each in tenant.documents}
    assert (by_worker["21002"].data, by_worker["21002"].filename) == (
        slip(21002),
        "HR_21002_Pay.pdf",
    )
    assert "wordprocessingml" in by_worker["21005"].content_type


def test_a_zip_of_another_company_is_held(office, tenant):
    office.drop(
        "b.zip", zipped({f"HR_{n}_Pay.pdf": slip(n) for n in (21001, *range(90001, 90031))})
    )

    assert office.run().counts["held"] == 1


def test_pgp_is_decrypted_for_delivery_and_stored_as_received(office, tenant, tmp_path):
    need("gpg", "gnupg")
    with Keys(tmp_path / "keys") as keys:
        office.feed["pgp"] = {"keys": str(keys.secret_file)}
        office.drop("HR_21001_Pay.pdf.pgp", keys.encrypt(slip(21001)))
        office.drop("HR_21001_Resent.pdf.ASC", keys.encrypt(slip(21001), "--armor"))
        office.drop("x.zip.gpg", keys.encrypt(zipped({"HR_21002_Pay.pdf": slip(21002)})))

        result = office.run()

    assert (result.status, result.counts["duplicate"]) == (0, 1)
    assert sorted((each.filename, each.data) for each in tenant.documents) == [
        ("HR_21001_Pay.pdf", slip(21001)),
        ("HR_21002_Pay.pdf", slip(21002)),
    ]
    assert not any(b"%PDF" in p.read_bytes() for p in office.state.rglob("*") if p.is_file())


MANIFEST = (
    "\ufeffDecember run\r\n\r\nFile Name;Employee ID;Doc Type\r\n"
    "1.pdf;21001;OTHER\r\n9.pdf;21009;OTHER\r\n"
)


@pytest.fixture
def manifested(office):
    del office.feed["pattern"]
    office.feed["manifest"] = "index.csv"
    office.feed["deliver"]["category"] = "{{ doc_type }}"
    return office


@pytest.mark.parametrize("in_zip", [True, False])
def test_a_manifest_gives_ids_and_both_kinds_of_gap_are_reported(manifested, tenant, in_zip):
    files = {"1.pdf": slip(21001), "2.pdf": slip(21002), "index.csv": MANIFEST.encode()}
    for name, data in ({"b.zip": zipped(files)} if in_zip else files).items():
        manifested.drop(name, data)

    result = manifested.run()

    assert [(each.worker_id, each.category) for each in tenant.documents] == [("21001", "OTHER")]
    assert (result.status, result.counts["skipped"], result.counts["rejected"]) == (3, 1, 1)
    missing, unlisted = result.warnings
    assert "'9.pdf' in row 5" in missing
    assert "2.pdf is rejected: no manifest lists it" in unlisted


@pytest.mark.parametrize("after", ["leave", "delete"])
def test_files_wait_for_their_manifest_and_an_old_one_never_speaks(manifested, tenant, after):
    office = manifested
    office.source["after"] = after
    office.drop("1.pdf", slip(21001))
    assert office.run().counts == {"listed": 1, "waiting": 1}
    index = office.drop("index.csv", MANIFEST.encode())
    assert office.run().counts["delivered"] == 1
    office.drop("9.pdf", slip(21009))
    assert office.run().counts["delivered"] == 1

    office.drop("1.pdf", pdf([BLANK]))

    assert office.run().counts["waiting"] == 1
    index.write_text("filename,employeeID,doc_type\n1.pdf,21007,OTHER\n")
    office.run()
    assert [each.worker_id for each in tenant.documents] == ["21001", "21009", "21007"]


def test_a_later_manifest_never_speaks_for_a_file_that_was_left_out(manifested, tenant):
    manifested.drop("2.pdf", pdf([BLANK]))
    manifested.drop("index.csv", b"filename,employeeID\n")
    manifested.run()
    manifested.drop("index.csv", b"filename,employeeID,doc_type\n2.pdf,21002,OTHER\n")
    manifested.run()
    manifested.drop("2.pdf", slip(21002))
    manifested.run()

    assert manifested("retry", "--event", 1, "--json").counts["rejected"] == 1
    assert [each.data for each in tenant.documents] == [slip(21002)]


def test_a_manifest_that_contradicts_itself_sends_nothing(manifested, tenant):
    rows = b"filename,employeeID\n1.pdf,21001\n1.PDF,21002\n"
    manifested.drop("b.zip", zipped({"index.csv": rows, "1.pdf": slip(21001)}))

    assert "row 3" in manifested.run().warnings[0]
    assert manifested.fates() == {"b.zip": "bad_manifest"}
