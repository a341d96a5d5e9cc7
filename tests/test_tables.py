"""A table gives the clean file's rows however it was saved, or an error that names the cause."""

import csv
import datetime
import io
import json
import random

import openpyxl
import pytest

from inbound import tables
from inbound.tables import TableError, read_table

CLEAN = [{"employeeID": "21001", "Name": "Müller, Zoë"}, {"employeeID": "007", "Name": "Wei"}]


def read(data, name="roster.csv", **options):
    data = data.encode() if isinstance(data, str) else data
    return list(read_table(data, name, ["employeeID"], **options))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ('employeeID,Name\n21001,"Müller, Zoë"\n007,Wei', [2, 3]),
        ("\ufeffEmployee ID;Name\r\n21001;Müller, Zoë\r\n007;Wei\r\n\x1a", [2, 3]),
        ("Name\tEMPLOYEE_ID\rMüller, Zoë\t21001\rWei\t007\r", [2, 3]),
        ("sep=;\nemployee-id;Name\n21001;Müller, Zoë\n007;Wei", [3, 4]),
        ('"All" staff, 2026\n\nemployeeID;Name;\n;;\n21001;Müller, Zoë;\n\n007;Wei', [5, 7]),
        ('Employee ID,\nemployeeID,Name\n21001,"Müller, Zoë"\n007,Wei', [3, 4]),
        (' employeeID , Name \n 21001\xa0, "Müller, Zoë" \n "007" , Wei ', [2, 3]),
        ('employeeID|Name\n21001.0|Müller, Zoë\nemployeeID|Name\n="007"|Wei|', [2, 4]),
    ],
)
def test_delimited_files_as_people_save_them(text, numbers):
    assert read(text) == list(zip(numbers, CLEAN, strict=True))


def test_a_single_column_keeps_ids_as_written():
    ids = ["00123", "12E345", "1.000", "123456789012345678"]
    assert [row["employeeID"] for _, row in read("\n".join(["Employee ID", *ids]))] == ids


def test_columns_are_keyed_as_asked_and_others_by_their_header():
    text = "employee id,FULL NAME, Cost Center ,Note,Note\n1,Wei,7,a,b\n,Uma"
    [(_, row), (_, short)] = read(text, optional=["fullName", "wid", "Employee_ID"])
    assert row == {
        "employeeID": "1",
        "Employee_ID": "1",
        "fullName": "Wei",
        "Cost Center": "7",
        "Note": "a",
        "Note (column 5)": "b",
    }
    assert short == dict.fromkeys(row, "") | {"fullName": "Uma"}


def test_another_encoding_is_read_when_named():
    assert read("employeeID\né".encode("utf-16"), encoding="utf-16") == [(2, {"employeeID": "é"})]


def test_a_workbooks_cells_become_text_and_keep_their_row_numbers():
    rows = [
        [],
        [None, "Staff"],
        [None, "Employee ID", "Hired", "FTE", "Active"],
        [None, 21001.0, datetime.date(2026, 1, 2), 0.1 + 0.2, True],
        [],
        [None, 999_999_999_999_999, "#N/A"],
    ]
    data = workbook(Notes=[["Read me"]], Staff=rows, Hidden=[["employeeID"], [1]])
    assert read(data, "ROSTER.XLSX") == [
        (4, {"employeeID": "21001", "Hired": "2026-01-02", "FTE": "0.3", "Active": "true"}),
        (6, {"employeeID": "999999999999999", "Hired": "#N/A", "FTE": "", "Active": ""}),
    ]
    assert read(data, "a.xlsx", sheet="hidden") == [(2, {"employeeID": "1"})]
    with pytest.raises(TableError, match=r'`sheet`.*"Notes", "Staff"'):
        read(data, "a.xlsx", sheet="Other")


@pytest.mark.parametrize("shape", ["%s", '{"total": 3, "errors": [], "Report_Entry": %s}'])
def test_json_keeps_every_digit_and_nested_values(shape):
    items = '[{"Employee_ID": 21001.0, "org": {"id": "x"}}, {"Employee_ID": 123456789012345678901}'
    assert read(shape % (items + ', {}, {"name": " Wei", "org": null}]'), "a.json") == [
        (1, {"employeeID": "21001", "org": {"id": "x"}}),
        (2, {"employeeID": "123456789012345678901"}),
        (4, {"employeeID": "", "name": "Wei", "org": ""}),
    ]


REFUSALS = [
    ("a.csv", "employeeID\n1\n1.23E+11", "row 3 .*lost digits"),
    ("a.csv", "employeeID;Name\n1,23E+11;Wei", "row 2 .*lost digits"),
    ("a.xlsx", workbook(A=[["employeeID"], [1], [10**15]]), "row 3 .*lost digits"),
    ("a.json", '[{"employeeID": 1.23e11}]', "row 1 .*lost digits"),
    ("a.csv", "Employee ID,employee_id\n1,2", '"Employee ID", "employee_id", could both be'),
    ("a.csv", "Staff\nID;Name\x1b\n1;Wei", r'"employeeID".*seen are "ID", "Name\\x1b"'),
    ("a.csv", 'employeeID,Name\n1,"Wei\n2,Uma\n', "row 2 .*quote"),
    ("a.csv", 'employeeID,Name\n1,"Wei\n2,"Uma"\n', "row 2 .*quote"),
    ("a.csv", 'employeeID\n"1\n2"\n', "row 2 .*quote"),
    ("a.csv", "Name,employeeID\nRoom 4, 12,21001", "row 2 has 3 cells"),
    ("a.csv", "employeeID\nZoë".encode("cp1252"), "line 2 .*`encoding`"),
    ("a.csv", "employeeID\n1".encode("utf-16-le"), "`encoding`"),
    ("a.csv", "", "empty"),
    ("a.csv", "employeeID" + ",x" * 1000, "1,000 columns"),
    ("a.xls", "", r"\.xlsx"),
    ("a.xlsx", "employeeID\n1", "does not open as a workbook"),
    ("a.xlsx", workbook(A=[["employeeID"]], B=[["Employee ID"]]), '"A", "B".*`sheet`'),
    ("a.json", '{"a": [{"employeeID": 1}], "b": [{"employeeID": 2}]}', "exactly one"),
    ("a.json", '[{"employeeID": 1, "employeeID": 2}]', "repeats a key"),
    ("a.json", '[{"employeeID": [1, 2]}]', "row 1 has several values"),
    ("a.json", '[{"id": 1}]', 'seen are "id"'),
    ("a.json", '[\n{"employeeID": }]', "line 2 is not JSON"),
    ("a.json", "[" * 1_000_000, "nested too deeply"),
]


@pytest.mark.parametrize(("name", "data", "cause"), REFUSALS, ids=[each[2] for each in REFUSALS])
def test_doubt_is_an_error_that_names_the_file_and_the_cause(name, data, cause):
    with pytest.raises(TableError, match=f"{name}: .*{cause}"):
        read(data, name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_file_past_a_size_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 1000)
    with pytest.raises(TableError, match=r"over \d+ [MG]iB"):
        read(workbook(A=[["employeeID"]]), "a.xlsx")


@pytest.mark.parametrize("seed", range(5))
def test_whatever_is_written_is_read_back(seed):
    chance = random.Random(seed)
    for _ in range(60):
        notes = ["".join(chance.choices('aé ,;|\t"\n', k=8)).strip() for _ in range(6)]
        rows = [{"Note": note, "employeeID": f"{n:03}"} for n, note in enumerate(notes)]
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        out = io.StringIO()
        writer = csv.DictWriter(out, rows[0], delimiter=chance.choice(",;\t|"), quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
        assert [row for _, row in read(out.getvalue())] == rows
        assert [row for _, row in read(json.dumps(rows), "a.json")] == rows
