"""Images, ZIPs and office files: whole, cut short, or not what their names say."""

import io
import random
import struct
import zipfile

import openpyxl
import pytest
from PIL import Image

from inbound.content import Findings, Job, Rules
from inbound.content.checks import Examiner
from inbound.demo import samples
from inbound.reasons import Reason


def image(kind, size=64, **options):
    pixels = Image.frombytes("RGB", (size, size), random.Random(1).randbytes(3 * size * size))
    if options.get("save_all"):
        options["append_images"] = [pixels.rotate(90)]
    pixels.save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def zipped(members, comment=b""):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.comment = comment
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook():
    openpyxl.Workbook().save(out := io.BytesIO())
    return out.getvalue()


def ole():
    """A header, the allocation table, a directory, and a stream of eight sectors."""
    header = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16)
    header += struct.pack(
        "<5H6x9I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, 2**32 - 2, 0, 2**32 - 2, 0
    )
    table = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    return (header + bytes(4)).ljust(512, b"\xff") + table.ljust(512, b"\xff") + bytes(9 * 512)


WHOLE = {
    "plain.jpg": image("JPEG", 400),
    "progressive.jpeg": image("JPEG", progressive=True, restart_marker_rows=1),
    "thumbnail.jpg": image("JPEG", exif=b"Exif\0\0" + image("JPEG", 8)),
    "a.png": image("PNG"),
    "a.gif": image("GIF", save_all=True),
    "a.tif": image("TIFF"),
    "a.webp": image("WEBP"),
    "nested.zip": zipped({"inner.zip": zipped({"a": "SECRET"}), "b": "b"}, b"a comment"),
    "empty.zip": zipped({}),
    "a.xlsx": workbook(),
    "a.docx": zipped({"word/embeddings/a.xlsx": workbook(), "word/document.xml": "<a/>"}),
    "a.pptx": zipped({"ppt/presentation.xml": "<a/>"}),
    "a.odt": zipped({"mimetype": "", "META-INF/manifest.xml": "<a/>"}),
    "a.doc": ole(),
    "with a password.xlsx": ole(),
}


@pytest.fixture
def findings(tmp_path):
    def of(data, name):
        (tmp_path / "blob").write_bytes(data)
        return Examiner(Rules(unzip=False)).examine(Job(tmp_path / "blob", name))

    return of


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_file_passes_and_no_prefix_does(findings, name):
    data = WHOLE[name]
    assert findings(data, name).fate is None
    assert findings(data + b"\0junk" * 20_000, name).fate is None
    last = len(data) - (512 if data == ole() else 1)  # a last sector need not be padded
    ends = [at for at in range(last) if data.startswith((b"\xff\xd9", b"PK\x05\x06"), at)]
    cuts = {*random.Random(name).choices(range(1, last), k=100), *range(1, 30)}
    cuts |= {cut for end in [*ends, last - 20] for cut in range(end, end + 30)}
    first = 12 if name == "a.webp" else 1
    for cut in sorted(cut for cut in cuts if first <= cut <= last):
        assert findings(data[:cut], name).fate.reason is Reason.CUT_SHORT, cut


def test_a_scan_that_lacks_its_second_page_is_cut_short(findings):
    data = image("TIFF", save_all=True, compression="tiff_lzw")
    assert findings(data, "a.tiff").fate is None
    assert findings(data[: len(data) * 3 // 4], "a.tiff").fate.reason is Reason.CUT_SHORT


@pytest.mark.parametrize("name", WHOLE)
def test_a_pdf_under_another_name_is_wrong_content(findings, name):
    assert findings(samples.payslip("21001"), name).fate.reason is Reason.WRONG_CONTENT


@pytest.mark.parametrize(
    ("data", "name"),
    [(b"<html>", "a.jpg"), (b"<html>", "a.docx"), (workbook(), "a.docx"), (ole(), "a.zip")],
    ids=range(4),
)
def test_other_bytes_are_wrong_content(findings, data, name):
    assert findings(data, name).fate.reason is Reason.WRONG_CONTENT


@pytest.mark.parametrize("kind", ["PNG", "GIF", "TIFF", "WEBP", "BMP"])
def test_an_image_under_another_images_name_has_its_true_type(findings, kind):
    assert findings(image(kind), "a.jpg") == Findings(None, f"image/{kind.lower()}")


def test_rtf_saved_as_doc_passes(findings):
    assert findings(rb"{\rtf1 Dear Zoe}", "a.doc").fate is None


@pytest.mark.parametrize("name", WHOLE)
def test_damage_never_breaks_the_check_nor_is_quoted(findings, name):
    chance = random.Random(name)
    for _ in range(60):
        data = bytearray(WHOLE[name])
        for _ in range(4):
            data[chance.randrange(-120, 120) % len(data)] = chance.randrange(256)
        assert "SECRET" not in str(findings(data, name))
