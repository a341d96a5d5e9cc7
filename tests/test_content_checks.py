"""What the content check says of a file."""

import io
import random
import subprocess
import tracemalloc
import zipfile

import pytest
from pypdf import PdfReader, PdfWriter

from inbound.content import Findings, Job, Rules, media
from inbound.content.checks import Examiner
from inbound.demo import samples
from inbound.reasons import Reason
from tests.programs import need

PAYSLIP = samples.payslip("21001", "Zoë Müller")


def examine(job):
    return Examiner(Rules(read_text=False, unzip=False)).examine(job)


@pytest.fixture
def reason(tmp_path):
    def of(data, name="21001.pdf"):
        (tmp_path / "blob").write_bytes(data)
        fate = examine(Job(tmp_path / "blob", name)).fate
        assert fate is None or (fate.detail and "SECRET" not in fate.detail)
        return fate and fate.reason

    return of


@pytest.fixture
def qpdf(tmp_path):
    def rewrite(*options):
        source = tmp_path / "source.pdf"
        source.write_bytes(samples.pdf([samples.payslip_page(str(n)) for n in range(3)]))
        command = [need("qpdf", "qpdf"), *options, source, "-"]
        return subprocess.run(command, check=True, capture_output=True).stdout

    return rewrite


def saved(writer):
    writer.write(out := io.BytesIO())
    return out.getvalue()


def revised(data):
    writer = PdfWriter(io.BytesIO(data), incremental=True)
    writer.add_blank_page(100, 100)
    result = saved(writer)
    assert result.startswith(data)
    return result


def encrypted(user_password, algorithm):
    writer = PdfWriter(clone_from=io.BytesIO(PAYSLIP))
    writer.encrypt(user_password, "owner", algorithm=algorithm)
    return saved(writer)


def with_attachment():
    writer = PdfWriter(clone_from=io.BytesIO(PAYSLIP))
    writer.add_attachment("letter.pdf", samples.offer_letter("21001"))
    result = saved(writer)
    assert result.count(b"%%EOF") == 2
    return result


def zipped():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("21001.pdf", PAYSLIP)
    return out.getvalue()


@pytest.mark.parametrize("make", [samples.payslip, samples.offer_letter])
def test_samples_are_strictly_valid_repeatable_and_of_the_size_asked(make):
    data = make("21001", "Zoë (Z) O'Müller\\", size=100_000)
    text = PdfReader(io.BytesIO(data), strict=True).pages[0].extract_text()
    assert "Employee ID: 21001" in text
    assert "Zoë (Z) O'Müller\\" in text
    assert abs(len(data) - 100_000) < 500
    assert data == make("21001", "Zoë (Z) O'Müller\\", size=100_000)


@pytest.mark.parametrize("size", [0, 2_000_000])
@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf", b"<html>Warning</html>\n" * 100])
@pytest.mark.parametrize(
    "after",
    [b"", b"\0" * 200_000, b"<html>Done</html>", b"\r\n0\r\n\r\n", b"%%EOF\n%made by x"],
    ids=["nothing", "padding", "html", "chunk", "comment"],
)
def test_junk_around_a_whole_pdf_passes(reason, size, before, after):
    assert reason(before + samples.payslip("21001", size=size) + after) is None


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
@pytest.mark.parametrize("user_password", ["", "19800131"])
def test_passwords_pass(reason, user_password, algorithm):
    assert reason(encrypted(user_password, algorithm)) is None


def test_a_wrong_index_offset_is_repaired_as_readers_do(reason):
    assert reason(PAYSLIP[: PAYSLIP.rindex(b"startxref")] + b"startxref\n17\n%%EOF") is None


@pytest.mark.parametrize(
    ("data", "name", "expected"),
    [
        (b"", "a.pdf", Reason.EMPTY_FILE),
        (b"", "a.jpg", Reason.EMPTY_FILE),
        (b"<!DOCTYPE html><p>SECRET", "a.PDF", Reason.WRONG_CONTENT),
        (b"SECRET", "a.b.Pdf", Reason.WRONG_CONTENT),
        (zipped(), "a.pdf", Reason.WRONG_CONTENT),
        (samples.pdf([]), "a.pdf", Reason.NO_PAGES),
        (b"%PDF-1.4\nSECRET\nstartxref\n9\n%%EOF\n", "a.pdf", Reason.DAMAGED),
        (b"%PDF-1.4\nstartxref\nSECRET\n%%EOF\n", "a.pdf", Reason.DAMAGED),
        (PAYSLIP[:1000] + b"\0" * 2000, "a.pdf", Reason.CUT_SHORT),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_its_reason_and_is_not_quoted(reason, data, name, expected):
    assert reason(data, name) is expected


SHAPES = {
    "plain": lambda qpdf: samples.payslip("21001", size=150_000),
    "revised twice": lambda qpdf: revised(revised(PAYSLIP)),
    "with a PDF attached": lambda qpdf: with_attachment(),
    "with a user password": lambda qpdf: encrypted("19800131", "AES-128"),
    "linearized": lambda qpdf: qpdf("--linearize"),
    "linearized, then revised": lambda qpdf: revised(qpdf("--linearize")),
    "linearized, packed and locked": lambda qpdf: qpdf(
        "--linearize", "--object-streams=generate", "--encrypt", "user", "owner", "256", "--"
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_prefix_of_a_pdf_passes(reason, qpdf, shape):
    data = SHAPES[shape](qpdf)
    assert reason(data) is None
    ends = [at + 5 for at in range(len(data)) if data.startswith(b"%%EOF", at)]
    revisions = {"revised twice": 3, "linearized, then revised": 2}.get(shape, 1)
    whole = {data[:end] for end in ends[-revisions:]}
    cuts = {*random.Random(shape).sample(range(1, len(data)), 200), *range(1, 20)}
    cuts |= {cut for end in ends for cut in range(end - 30, min(end + 30, len(data)))}
    for cut in sorted(cuts):
        if data[:cut].rstrip() not in whole:
            assert reason(data[:cut]) is Reason.CUT_SHORT, cut


def test_a_big_pdf_is_not_read_whole(tmp_path):
    (tmp_path / "blob").write_bytes(b"junk\n" + samples.payslip("21001", size=20_000_000))
    tracemalloc.start()
    try:
        assert examine(Job(tmp_path / "blob", "a.pdf")) == Findings(None, "application/pdf")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.TXT", "text/plain"),
        ("a.pdf.csv", "text/csv"),
        ("a.unheard-of", "application/octet-stream"),
        ("pdf", "application/octet-stream"),
    ],
)
def test_other_files_pass_with_the_type_of_their_extension(tmp_path, name, expected):
    (tmp_path / "blob").write_bytes(b"anything")
    assert examine(Job(tmp_path / "blob", name)) == Findings(None, expected)


def test_every_content_type_fits_workdays_field():
    assert max(map(len, media.BY_EXTENSION.values())) <= 80
