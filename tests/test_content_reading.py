"""A PDF's text and parts, as they come back from the worker processes."""

import hashlib
import io

import pytest
from pypdf import PdfReader, PdfWriter

from inbound.content import Job, Rules, reading
from inbound.content.checks import Examiner
from inbound.content.derived import Bench
from inbound.content.inspector import Inspector
from inbound.content.progress import Heartbeat
from inbound.demo import samples
from inbound.reasons import Reason
from tests.test_zip import content, zipped

NOTES, COVER = samples.text_page(["Notes"]), samples.text_page(["Cover sheet"])
COMBINED = samples.pdf([COVER, samples.payslip_page("1001"), samples.payslip_page("1002"), NOTES])


def locked(data):
    writer = PdfWriter(clone_from=io.BytesIO(data))
    writer.encrypt("right", algorithm="AES-256")
    writer.write(out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def examine(tmp_path):
    def of(data, name="a.pdf", locator=None, **rules):
        (tmp_path / "blob").write_bytes(data)
        return Examiner(Rules(**rules)).examine(Job(tmp_path / "blob", name, locator))

    return of


def test_a_plain_pdf_gives_its_ids_and_a_key_to_its_text(examine):
    found = examine(COMBINED)
    assert found.sightings == ((2, "1001"), (3, "1002"))
    assert (found.content, found.sha256, found.size, found.text) == (None, "", 0, "")
    assert examine(COMBINED + b"\n").text_key == found.text_key is not None
    assert examine(samples.payslip("1001")).text_key != found.text_key
    assert examine(COMBINED, read_text=False).sightings == ()


def test_a_scanners_footer_is_no_key(examine):
    def key(line):
        return examine(samples.pdf([samples.text_page([line])] * 5)).text_key

    assert key("Scanned with CamScanner") is None
    assert key("Net pay 10")
    assert key("We are pleased to confirm your new position, from the first of May.")


def test_kept_text_is_bounded(examine, monkeypatch):
    assert "Cover sheet" in examine(COMBINED, keep_text=True).text
    monkeypatch.setattr(reading, "MAX_TEXT", 5)
    assert examine(COMBINED, keep_text=True).text == "Cover"


def test_text_that_cannot_be_read_is_no_fate(examine):
    for data, why in (
        (locked(COMBINED), "it has a password"),
        (samples.pdf([b""]), "it has no text"),
    ):
        found = examine(data)
        assert (found.fate, found.text_key, found.unread) == (None, None, why)
    assert examine(locked(COMBINED), password="right").sightings


def test_splitting_needs_the_password(examine):
    data, pages = locked(COMBINED), [["pages", [2]]]
    for password in None, "wrong":
        assert examine(data, split=True, password=password).fate.reason is Reason.NEEDS_PASSWORD
        assert examine(data, "", pages, password=password).fate.reason is Reason.NEEDS_PASSWORD
    assert examine(data, "", pages, password="right").sightings == ((2, "1001"),)


def test_a_combined_pdf_in_a_zip_is_cut_into_parts(tmp_path):
    (blob := tmp_path / "blob").write_bytes(zipped(("all.pdf", COMBINED)))
    with Inspector(Rules(split=True, skip_pages="Cover")) as inspector:
        [member] = inspector.inspect([Job(blob, "a.zip")])[0].parts
        [whole] = inspector.inspect([Job(blob, member.name, member.locator)])
        cover, sound, unclear = inspector.inspect([Job(blob, "", p.locator) for p in whole.parts])
    assert [(part.pages, part.worker_id, part.skipped) for part in whole.parts] == [
        ((1,), None, True),
        ((2,), "1001", False),
        ((3, 4), "1002", False),
    ]
    assert cover.fate.reason is Reason.SKIPPED_PAGE
    assert (sound.fate, sound.sightings, sound.parts) == (None, ((2, "1001"),), ())
    assert (unclear.fate.reason, unclear.fate.detail) == (Reason.UNCLEAR_PAGE, "page 4 has no ID")
    assert unclear.sightings == ((3, "1002"),)
    assert len(PdfReader(io.BytesIO(content(unclear))).pages) == 2
    assert sound.sha256 == hashlib.sha256(content(sound)).hexdigest()
    assert len({sound.sha256, sound.content_key, unclear.content_key, whole.content_key}) == 4


def test_a_part_is_judged_again_under_todays_rules(examine):
    part = [["pages", [3, 4]]]
    held = examine(COMBINED, "", part, split=True)
    explained = examine(COMBINED, "", part, split=True, continuation_pages=1)
    assert (explained.fate, explained.content_key) == (None, held.content_key)
    again = examine(COMBINED, "", part, split=True, skip_pages="Notes")
    assert [each.locator for each in again.parts] == [[["pages", [3]]], [["pages", [4]]]]


def test_every_page_is_progress(tmp_path):
    (tmp_path / "blob").write_bytes(COMBINED)
    beats = []
    bench = Bench(beat=Heartbeat(lambda: beats.append(1), interval=0))
    Examiner(Rules(), bench).examine(Job(tmp_path / "blob", "a.pdf"))
    assert len(beats) == 4
