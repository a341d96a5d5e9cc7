import io
import random
import re

import pypdfium2
import pytest
from pypdf import PdfReader, PdfWriter
from pypdf.generic import StreamObject

from inbound.content import Rules
from inbound.content.cutting import Cutter
from inbound.content.pages import Locked, Page, read_pages
from inbound.content.split import plan
from inbound.demo import samples
from tests.layouts import LAYOUTS, joined, saved
from tests.test_labels import sheet


def pages_of(text):
    """Each word is a page: IDs joined by "+", "-" for none, "?" for an unfit one, or "skip"."""
    words = enumerate(text.split(), 1)
    return [
        Page(n, word, tuple(re.findall(r"\d+", word)), ("C",) * word.count("?"))
        for n, word in words
    ]


def summary(cut):
    owner = "skip" if cut.skipped else cut.worker_id or "-"
    return f"{owner}:{','.join(map(str, cut.pages))}{'?' if cut.doubt else ''}"


@pytest.mark.parametrize(
    ("pages", "rules", "expected"),
    [
        ("7 8 007", {}, "7:1,3 8:2"),
        ("- - 7 - 8 8+9 9", {}, "-:1,2? 7:3,4? 8:5,6? 9:7"),
        ("7 - 8 - - 9", {"continuation_pages": 1}, "7:1,2 8:3,4,5? 9:6"),
        ("skip 7 skip - 8", {"continuation_pages": 1}, "skip:1 7:2,4? skip:3 8:5"),
        ("skip 7 - 8 8", {"pages_per_worker": 2}, "skip:1 7:2,3 8:4,5"),
        ("7 8 - 9 - - 6 -", {"pages_per_worker": 2}, "7:1? 8:2,3 9:4,5,6? 6:7,8"),
        ("7 - - - 8 8+9", {"pages_per_worker": 2}, "7:1,2,3,4? 8:5,6?"),
        ("7 ? - 8 -", {"continuation_pages": 2}, "7:1 -:2,3? 8:4,5"),
        ("? - 7 ? 8 -", {"pages_per_worker": 2}, "-:1,2? 7:3? -:4? 8:5,6"),
        ("7 skip8 skip7+8 skip? skip9?", {}, "7:1 8:2 skip:3 -:4? -:5?"),
        # With the ID on each second page, page 3 is worker 8's.
        ("- 7 - 8", {"pages_per_worker": 2}, "-:1? 7:2? -:3? 8:4?"),
    ],
)
def test_no_page_is_placed_on_a_guess(pages, rules, expected):
    cuts = plan(pages_of(pages), Rules(skip_pages="skip", **rules))
    assert " ".join(map(summary, cuts)) == expected


def test_every_page_is_in_one_cut_and_a_cut_is_judged_the_same_alone():
    rng = random.Random(4)
    for _ in range(3000):
        kinds = [
            "1",
            "01",
            "2",
            "3",
            "-",
            "-",
            "-",
            "1+2",
            "skip",
            "?",
            "skip?",
            "skip1",
            "skip1?",
            "1?",
        ]
        pages = pages_of(" ".join(rng.choices(kinds, k=rng.randrange(12))))
        rules = Rules(
            skip_pages=rng.choice([None, "skip"]),
            pages_per_worker=rng.choice([None, None, 1, 2, 3]),
            continuation_pages=rng.randrange(3),
        )
        cuts = plan(iter(pages), rules)
        assert sorted(n for cut in cuts for n in cut.pages) == [page.number for page in pages]
        for cut in cuts:
            own = [pages[n - 1] for n in cut.pages]
            assert plan(own, rules) == [cut]
            if not (cut.doubt or cut.skipped):
                assert {int(found) for page in own for found in page.ids} == {int(cut.worker_id)}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("Employee ID: C77", "7:1 -:2?"),
        ("Employee ID: N/A", "7:1 -:2?"),
        ("Employee ID:", "7:1 -:2?"),
        ("Employee ID|C77", "7:1 -:2?"),
        ("Name|Employee ID // Bob Ray|C77", "7:1 -:2?"),
        ("Your employee ID is C77.", "7:1 -:2?"),
        ("Quote your employee ID // Employee Code of Conduct", "7:1,2"),
        ("Manager Employee ID: C77", "7:1,2"),
        ("Employee ID: 8 // YTD Totals", "7:1 8:2"),
        ("Employee ID: C77 // YTD Totals", "7:1 -:2?"),
        ("Totals // Employee ID|Net // 7|1.00 // 8|2.00", "7:1 skip:2"),
        ("Totals // Employee ID|Net // C77|1.00 // 8|2.00", "7:1 skip:2"),
        ("Totals // Employee ID|Net // 8|1.00 // C77|2.00", "7:1 -:2?"),
    ],
)
def test_a_page_that_labels_somebody_is_neither_a_continuation_nor_skipped(second, expected):
    rules = Rules(continuation_pages=1, skip_pages="Totals")
    pages = read_pages(io.BytesIO(joined(sheet("Employee ID: 7"), sheet(second))), rules)
    assert " ".join(map(summary, plan(pages, rules))) == expected


def cut_out(cutter, *pages):
    out = io.BytesIO()
    cutter.write(pages, out)
    return out.getvalue()


def everything_in(pdf):
    reader = PdfReader(io.BytesIO(pdf), strict=True)
    objects = [reader.get_object(number) for number in range(1, reader.trailer["/Size"])]
    streams = [item.get_data() for item in objects if isinstance(item, StreamObject)]
    return b"\n".join([pdf, repr(objects).encode(), *streams])


def picture(pdf, index):
    with pypdfium2.PdfDocument(pdf) as document:
        return bytes(document[index].render(scale=0.5).buffer)


def tangled():
    """Two workers' pages that reach each other by every path. Each secret names its owner."""
    objects = {}

    def stream(data, entries=""):
        return samples._stream(data.encode(), entries.encode() + b" ").decode()

    def text(y, words):
        return f"BT /F 10 Tf 56 {y} Td ({words}) Tj ET "

    form = "/Subtype /Form /BBox [0 0 595 842]"
    shared = "/Resources <shared>"
    for me, other in ("AB", "BA"):
        secret = f"SECRET{me}"
        objects |= {
            f"page{me}": f"<< /Type /Page /Parent <tree> /Contents <content{me}> /B [<bead>] "
            f"/StructParents 0 /Thumb <image{other}> /PieceInfo << /X (SECRET{other}) >> "
            f"/Annots [<widget{me}> <link{me}> <note{me}> <clip{me}>] >>",
            f"content{me}": stream(
                text(700, "Employee ID:") + f"/Outer{me} Do /Mask{me} gs /Pattern cs /Tile{me} scn "
                f"50 50 99 99 re f /OC /Layer BDC 0 g 200 200 50 50 re f EMC % /Outer{other} Do"
            ),
            f"outer{me}": stream(f"/Inner{me} Do", f"{form} {shared} /Metadata <xmp>"),
            f"inner{me}": stream(text(600, f"{secret}text") + f"70 0 0 9 9 9 cm /Im{me} Do", form),
            f"image{me}": stream(
                f"{secret}image",
                "/Subtype /Image /Width 13 /Height 1 /BitsPerComponent 8 /ColorSpace /DeviceGray",
            ),
            f"tile{me}": stream(
                f"0 0 5 5 re f % {secret}tile",
                "/PatternType 1 /PaintType 1 /TilingType 1 "
                f"/BBox [0 0 9 9] /XStep 9 /YStep 9 {shared}",
            ),
            f"mask{me}": stream(
                f"0 0 595 842 re f % {secret}mask",
                f"{form} {shared} /Group << /S /Transparency >>"
            ),
            f"field{me}": f"<< /T ({me}) /Parent <fields> /V ({ord(me)}) /TU ({secret}) "
            f"/Kids [<widget{me}>] >>",
            f"widget{me}": f"<< /Type /Annot /Subtype /Widget /Parent <field{me}> /P <page{me}> "
            f"/F 4 /Rect [130 696 230 710] /AP << /N <look{me}> >> >>",
            f"look{me}": stream(
                f"BT /F 10 Tf 2 4 Td ({ord(me)}) Tj ET % {secret}field",
                f"/Subtype /Form /BBox [0 0 100 14] {shared}",
            ),
            f"link{me}": f"<< /Subtype /Link /Rect [0 0 0 0] /Dest [<page{other}> /Fit] >>",
            f"note{me}": f"<< /Subtype /Text /Rect [0 0 0 0] /Contents ({secret}note) "
            f"/IRT <note{other}> >>",
            f"clip{me}": "<< /Subtype /FileAttachment /Rect [0 0 0 0] /FS <attached> >>",
        }  # fmt: skip
    objects = {
        "catalog": "<< /Type /Catalog /Pages <tree> /Metadata <xmp> /Outlines << /First << "
        "/Title (SECRETALL) /Dest [<pageA> /Fit] >> >> /StructTreeRoot << /K << /Alt (SECRETALL) "
        "/Pg <pageB> >> >> /Names << /EmbeddedFiles << /Names [(all) <attached>] >> >> "
        "/AcroForm << /Fields [<fields>] /DR <shared> /XFA <xmp> >> "
        "/OCProperties << /OCGs [<layer>] /D << /OFF [<layer>] >> >> >>",
        "tree": "<< /Type /Pages /Count 2 /Kids [<pageA> <pageB>] /MediaBox [0 0 595 842] "
        f"{shared} >>",
        "shared": "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> "
        "/XObject << /OuterA <outerA> /OuterB <outerB> /InnerA <innerA> /InnerB <innerB> "
        "/ImA <imageA> /ImB <imageB> >> /Pattern << /TileA <tileA> /TileB <tileB> >> "
        "/ExtGState << /MaskA << /SMask << /S /Alpha /G <maskA> >> >> "
        "/MaskB << /SMask << /S /Alpha /G <maskB> >> >> >> /Properties << /Layer <layer> >> >>",
        "fields": "<< /T (ids) /FT /Tx /DA (/F 10 Tf) /Kids [<fieldA> <fieldB>] >>",
        "layer": "<< /Type /OCG /Name (Draft) >>",
        "bead": "<< /P <pageA> /N << /P <pageB> >> >>",
        "attached": "<< /F (all.csv) /EF << /F <xmp> >> >>",
        "xmp": stream("SECRETALL"),
        **objects,
    }
    numbers = {name: f"{n} 0 R" for n, name in enumerate(objects, 1)}
    bodies = (re.sub(r"<(\w+)>", lambda m: numbers[m[1]], body) for body in objects.values())
    return samples._file([body.encode() for body in bodies])


@pytest.mark.parametrize(("number", "me"), [(1, "A"), (2, "B")])
def test_a_part_keeps_all_of_its_own_and_nothing_of_others(number, me):
    whole = tangled()
    part = cut_out(Cutter(io.BytesIO(whole), None), number)
    own = {me + kind for kind in ("text", "image", "tile", "mask", "field", "note")}
    assert set(re.findall(r"SECRET(\w+)", everything_in(part).decode("latin-1"))) == own
    assert picture(part, 0) == picture(whole, number - 1)
    fields = PdfReader(io.BytesIO(part)).get_fields()
    assert [field["/V"] for field in fields.values()] == [str(ord(me))]
    assert [page.ids for page in read_pages(io.BytesIO(part), Rules())] == [(str(ord(me)),)]


@pytest.mark.parametrize("drawn", [b"/AP", b"/No"])
def test_form_values_are_text_with_or_without_a_drawing_of_them(drawn):
    pages = read_pages(io.BytesIO(tangled().replace(b"/AP", drawn)), Rules())
    assert [page.ids for page in pages] == [("65",), ("66",)]


def test_parts_look_the_same_and_are_the_same_bytes_every_time():
    whole = joined(*(layout(str(n), "Al Doe") for n, layout in enumerate(LAYOUTS, 100)))
    cutter = Cutter(io.BytesIO(whole), None)
    for index in range(len(LAYOUTS)):
        part = cut_out(cutter, index + 1)
        assert picture(part, 0) == picture(whole, index)
        assert part == cut_out(cutter, index + 1)
        assert part == cut_out(Cutter(io.BytesIO(whole), "unneeded"), index + 1)
    pages = read_pages(io.BytesIO(cut_out(cutter, 2, 5)), Rules())
    assert [page.ids for page in pages] == [("101",), ("104",)]


def test_a_protected_file_is_cut_with_its_password():
    writer = PdfWriter(clone_from=io.BytesIO(joined(samples.payslip("1"), samples.payslip("2"))))
    writer.encrypt("open", algorithm="AES-256")
    file = io.BytesIO(saved(writer))
    part = cut_out(Cutter(file, "open"), 2)
    assert [page.ids for page in read_pages(io.BytesIO(part), Rules())] == [("2",)]
    with pytest.raises(Locked):
        Cutter(file, "wrong")
