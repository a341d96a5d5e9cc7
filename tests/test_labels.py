import io
import os
import random
import subprocess

import pytest
from pypdf import PdfWriter

from inbound.content import Rules
from inbound.content.pages import Locked, Unreadable, fingerprint, read_pages
from inbound.demo import samples
from tests.layouts import LAYOUTS, QUARTER_TURN, drawn, row, saved
from tests.programs import need


def ids(pdf, **rules):
    return [found for page in read_pages(io.BytesIO(pdf), Rules(**rules)) for found in page.ids]


def grid(text):
    """Lines are parted by " // " and columns by "|"."""
    lines = enumerate(text.split(" // "))
    return [item for n, line in lines for item in row(500 - 15 * n, *line.split("|"))]


def sheet(text):
    return samples.pdf([drawn(*grid(text))])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_workers_id_alone(layout):
    assert ids(layout("0021001", "Zoë O'Brien")) == ["0021001"]


@pytest.mark.parametrize("form", ["{}: 21001", "{} 21001", "{}|21001", "{} // 21001"])
def test_common_spellings_are_labels(form):
    for label in (
        "Employee ID", "EMPLOYEE NO.", "employee number", "Emp #", "Emp#", "Emp. No", "EmpID",
        "Personnel number", "Worker ID", "Staff number", "EE ID", "Personalnummer", "Pers.-Nr.",
        "Personal-Nr.", "Matricule", "N° de matricule", "Employee's ID number", "Employee I.D.",
        "Emp Code", "Employee Code", "Employee Ref", "Employee ID (Workday)", "Emp No / Name",
    ):  # fmt: skip
        assert ids(sheet(form.format(label))) == ["21001"], label


CASES = {
    "Your employee ID is 21001.": "21001",
    "Employee ID: 21001 // Employee ID: 0021001": "21001",
    "Employee ID: 21001|Emp # 21002": "21001 21002",
    "Employee ID ........ 21001": "21001",
    "Employee ID|||21001 // Cost centre|||4400": "21001",
    "Employee ID|:|21001": "21001",
    "Employee ID: 21001 31/12/2026": "21001",
    "Employee ID: 2026": "2026",
    "Employee ID|21001 // Cost centre|4400": "21001",
    "Employee ID|2026 // 21001|4,000.00": "21001",
    "Name|Employee|Hours // |number // Al|21001|160": "21001",
    "Name|Employee ID|Hours // Al|1|160 // Bo|22|80 // Cy|333|40 // Total||280": "1 22 333",
    "Employee ID: 21002-Bob Ray": "21002",
    "Employee ID: 21002,Bob Ray": "21002",
    "Employee ID: 21002/RAY, BOB": "21002",
    "Employee ID/Name: 21002 / Bob Ray": "21002",
    "Employee ID (Workday): 21002": "21002",
    "Employee: 21002": "21002",
    "Employee:|21002 Bob Ray": "21002",
    "Employee ID: 21001 // Employee Ref: 555 // Employee: 120": "21001",
    # Not IDs
    "Payroll No: 21002": "",
    "Employee: Bob Ray // 21002": "",
    "Employee: 120|Employer: 240": "",
    "Employee Code of Conduct 2026": "",
    "Employee ID (old): 555": "",
    "Employee ID: 21002-A": "",
    "Employee ID: 12-Jan-2026": "",
    "Employee ID: C77 // Manager: Jane Roe // Employee ID: 7": "",
    "Employer ID: 445566": "",
    "Employee's social security number 123456789": "",
    "Employee notes 12": "",
    "Quote your employee ID // 2026 rates apply": "",
    "Give your employee number 30 days before you leave": "",
    "Employee ID: 21001X": "",
    "Employee ID: 2026-12-31": "",
    "Employee ID: 31 December 2026": "",
    "Employee ID: 1,250.00": "",
    "Employee ID: 0113 496 0000": "",
    "Employee ID: // 10115 Berlin": "",
    "Employee ID:|||10115 Berlin": "",
    "Employee ID:|||2026": "",
    "Employee ID:|Cost centre: 4400": "",
    "Employee ID: // Cost centre: 4400": "",
    "Employee ID: // Cost centre|4400": "",
    "Name|Employee ID|Hours // Al||160": "",
    "||Hours // Employee ID||160": "",
    # Managers
    "Manager Employee ID: 7": "",
    "Approver's Emp # 7": "",
    "Approved by: Jane Roe, Employee ID 7": "",
    "Approved by: Jane Roe|Employee ID: 7": "",
    "Employee ID of supervisor: 7": "",
    "Employee ID (Manager) // 7": "",
    "Manager // Jane Roe // Employee ID: 7": "",
    "Employee ID: 21001 // Manager: Jane Roe // Employee ID: 7": "21001",
    "Employee||Manager // Al Doe||Jane Roe // Emp # 21001||Emp # 7": "21001",
    "Manager||Employee // Jane Roe||Al Doe // Emp # 7||Emp # 21001": "21001",
    "Employee ID|Manager Employee ID // 21001|7": "21001",
    "Position: Store Manager // Employee ID: 21001": "21001",
    "Position: Store Manager|Employee ID: 21001": "21001",
    "Position: Store Manager Employee ID: 21001": "21001",
    "Position|Manager // Employee ID|21001": "21001",
    "Position // Manager // Employee ID // 21001": "21001",
    "Al Doe // Supervisor // Employee ID: 21001": "21001",
    "Manager: Jane Roe // Employee ID: 21001": "21001",
    "Manager: Jane Roe|Employee ID: 21001": "21001",
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_only_a_workers_id_is_seen_whatever_the_order_and_angle(text, expected):
    items, shuffle = grid(text), random.Random(1).shuffle
    for turn in (b"", QUARTER_TURN, b"-1 0 0 -1 595 842 cm\n", b".866 .5 -.5 .866 250 0 cm\n"):
        for _ in range(3):
            assert ids(samples.pdf([turn + drawn(*items)])) == expected.split(), (turn, items)
            shuffle(items)


def test_a_wide_format_takes_no_words_or_dates():
    rules = {"id_format": "[A-Z0-9-]+"}
    assert ids(sheet("Employee ID|Name // e-17|Al"), **rules) == ["e-17"]
    assert ids(sheet("Employee ID: 2026-12-31 // Your employee ID is private"), **rules) == []


@pytest.mark.parametrize("regex", [r"(Ref) (?P<id>\d+)", r"Ref (\d+)", r"(?<=Ref )\d+"])
def test_a_regex_replaces_the_labels(regex):
    assert ids(sheet("Employee ID: 1 // Ref 55"), id_regex=regex) == ["55"]


def encrypted(user_password):
    writer = PdfWriter(clone_from=io.BytesIO(samples.payslip("21001")))
    writer.encrypt(user_password, "owner", algorithm="AES-256")
    return saved(writer)


def test_a_password_is_used_only_where_it_is_needed():
    for pdf in (encrypted("sésame"), encrypted(""), samples.payslip("21001")):
        assert ids(pdf, password="sésame") == ["21001"]
    for password in (None, "wrong"):
        with pytest.raises(Locked):
            ids(encrypted("sésame"), password=password)
    with pytest.raises(Unreadable):
        ids(b"%PDF-1.4 and no more")


def test_a_long_file_gives_every_page_once():
    pdf = samples.pdf([samples.text_page([f"Emp # {n}"]) for n in range(1, 402)] + [b""])
    pages = [(page.number, page.ids) for page in read_pages(io.BytesIO(pdf), Rules())]
    assert pages == [*((n, (str(n),)) for n in range(1, 402)), (402, ())]


def test_a_fingerprint_ignores_spacing_alone():
    assert fingerprint(" Net\r\npay  10") == fingerprint("Net pay 10") != fingerprint("Net pay 11")


HTML = """<meta charset=utf-8><style>table {width: 100%} section {break-after: page}</style>
<section><table><tr><th>Name<th>Employee ID<th>Cost centre<tr><td>Zoë<td>101<td>4400</table>
<h3>Manager</h3><p>Jane Roe<br>Employee ID: 7</section>
<section><table><tr><td>Position<td>Manager<tr><td><b>Staff no.</b><td>102</table></section>
<section><p style="writing-mode: vertical-rl"><i>Personnel number</i><br>103</section>
<section><table style="width: 1px"><tr><th>Hours<th>Employee number<th>Year
<tr><td>160<td align=right>104<td>2026</table></section>
<section><p style="letter-spacing: 1px">😀 EMPLOYEE ID: <b>105</b></section>
<section><table style="width: auto"><tr><th>Name<th>Employee ID<th>Hours
<tr><td>Al<td>106<td>160<tr><td>Bo<td>107<td>80</table></section>"""


def test_pages_printed_by_chromium_are_read(tmp_path):
    (tmp_path / "slips.html").write_text(HTML, encoding="utf-8")
    command = [
        need("chromium", "chromium"), "--headless", "--disable-gpu", "--disable-quic",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={tmp_path}/profile",
        "--no-first-run", "--no-pdf-header-footer", f"--print-to-pdf={tmp_path}/slips.pdf",
        "slips.html",
    ]  # fmt: skip
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    assert ids((tmp_path / "slips.pdf").read_bytes()) == [str(n) for n in range(101, 108)]
