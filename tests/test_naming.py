import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inbound.model import Fate, path_text
from inbound.naming import NameReader, Pattern, Regex


def read(patterns, path, id_format="[0-9]+"):
    patterns = [patterns] if isinstance(patterns, str) else patterns
    result = NameReader([*map(Pattern, patterns)], id_format).read(path_text(path.encode()))
    return result.reason if isinstance(result, Fate) else result


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("{unit}_{id}_{type}.pdf", "/in/HR_21001_Offer.PDF", "21001"),
        ("{unit}_{id}_{type}.pdf", "/in/H R_007_v1.2 final.pdf.pdf", "007"),
        ("{unit}_{id}_{type}.pdf", "/in/HR_21001_Offer_Letter.pdf", "21001"),
        ("Pay\u00e9_{id}.pdf", "/in/PAYE\u0301_5.pdf", "5"),
        ("{id}/{type}.pdf", "/in/2026/21001/Offer.pdf", "21001"),
        ("{id}/{id}_*.pdf", "/in/5/5_.pdf", "5"),
        (["{id}.pdf", "{id}_{type}.pdf"], "/in/8_a.pdf", "8"),
        ("(a)+{id}.pdf", "/in/(a)+5.pdf", "5"),
    ],
)
def test_ids_are_read(pattern, path, expected):
    assert read(pattern, path)["id"] == expected


@pytest.mark.parametrize(
    ("pattern", "path", "reason"),
    [
        ("{id}.pdf", "/in/21001a.pdf", "invalid_id"),
        ("{id}.pdf", "/in/-21001.pdf", "invalid_id"),
        ("{id}.pdf", "/in/\u0662\u0661.pdf", "invalid_id"),
        ("{id}.pdf", "/in/21001.pdf\n", "name_mismatch"),
        ("{id}.pdf", "/in/21001xpdf", "name_mismatch"),
        ("{id}/{id}_*.pdf", "/in/5/6_a.pdf", "name_mismatch"),
        ("{a}_{id}_{b}.pdf", "/in/HR_2026_21001_Offer.pdf", "ambiguous_name"),
        (["{id}_{a}.pdf", "{a}_{id}.pdf"], "/in/1_2.pdf", "ambiguous_name"),
        ("{a}{b}{id}{c}{d}.pdf", f"/in/{'1234567890' * 25}.pdf", "ambiguous_name"),
    ],
)
def test_doubtful_names_are_rejected(pattern, path, reason):
    assert read(pattern, path) == reason


def test_id_format_can_leave_one_reading():
    fields = read("{a}_{id}_{b}.pdf", "HR_2026_21001_Offer.pdf", "[0-9]{5}")

    assert fields == {"a": "HR_2026", "id": "21001", "b": "Offer"}


def test_a_regex_matches_the_whole_name_and_obeys_id_format():
    reader = NameReader([Regex(r"(?P<co>\w+)/pay-(?P<id>\w+)\.pdf")], "[0-9]+")

    assert reader.read("/in/uk/PAY-12.pdf") == {"co": "uk", "id": "12"}
    assert reader.read("/in/uk/pay-12a.pdf").reason == "invalid_id"
    assert reader.read("/in/uk/xpay-12.pdf").reason == "name_mismatch"


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("12a_", max_size=12))
def test_a_name_is_read_only_when_trying_every_cut_gives_one_id(stem):
    cuts = [index for index, mark in enumerate(stem) if mark == "_"]
    between = {stem[a + 1 : b] for a in cuts for b in cuts if 0 < a < b < len(stem) - 1}
    ids = {each for each in between if re.fullmatch("[0-9]+", each)}

    result = read("{a}_{id}_{b}.pdf", f"{stem}.pdf")

    assert ({result["id"]} if isinstance(result, dict) else set()) == (
        ids if len(ids) == 1 else set()
    )
    assert (result == "ambiguous_name") == (len(ids) > 1)
