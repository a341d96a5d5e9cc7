"""`inbound report`, with its HTML read by a real Chromium."""

import csv
import html
import io
import json
import random
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pypdfium2
import pytest

from inbound.counts import OUTCOMES
from inbound.reports import charts, contents, page
from tests.browser import chromium
from tests.office import Office, inbound, name_of, slip
from tests.programs import need

HOSTILE = [
    "<img src=x onerror=document.title=1>.pdf",
    "a</script><script>document.title=1</script>.pdf",
    "<!--<script>.pdf",
    "\"'&amp; {{ 7*7 }} `id` $(id).pdf",
]


@pytest.fixture(scope="module")
def browser():
    with chromium(need("chromium", "chromium")) as browser:
        yield browser


@pytest.fixture
def office(tmp_path, tenant):
    """Three files are delivered, and documents 4 and 5 are not."""
    office = Office(tmp_path / "HR's office $HOME", tenant)
    office.drop_slips(3)
    office.drop("HR_99999_Payslip.pdf", slip(99999))
    office.drop("scan.pdf", slip(21004))
    return office


@pytest.fixture
def read(office, browser):
    """Opens a report. It must load nothing else, and break no rule of its own policy."""
    faults, context = [], browser.new_context()

    def read(*arguments):
        path, tab = office.folder / "report.html", context.new_page()
        assert office("report", *arguments, "--output", path).status == 0
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        tab.goto(path.as_uri())
        return tab

    yield read
    context.close()
    assert not faults


def column(tab, name):
    return tab.locator(f"#table td.{name}").all_text_contents()


def pasted(tab, reason, verb):
    lines = tab.locator(f"#{reason} .command code").all_text_contents()
    (words,) = (words[1:] for words in map(shlex.split, lines) if words[3] == verb)
    return words


def in_ledger(office, script):
    with closing(sqlite3.connect(office.state / "ledger.sqlite")) as db:
        db.executescript(script)


def grow(office, total):
    """Copies the unmatched document until the event has so many."""
    in_ledger(
        office,
        f"""
        WITH RECURSIVE n(i) AS (SELECT 6 UNION ALL SELECT i + 1 FROM n WHERE i < {total})
        INSERT INTO documents
          (id, feed, event_id, raw_path, path, size, mtime, blob, tags, outcome, reason, received)
        SELECT i, feed, 1, raw_path, replace(path, '99999', 100000 + i), size, mtime, blob, tags,
          outcome, reason, received FROM n, documents WHERE id = 4;
        INSERT INTO event_documents
        SELECT 1, id, 'retrieved', outcome, reason, NULL FROM documents WHERE id > 5;
        UPDATE events SET counts = json_set(
          counts, '$.listed', {total}, '$.retrieved', {total}, '$.unmatched', {total - 4});
        """,
    )


def test_the_top_says_what_happened_and_shows_both_sums(office, read):
    office.run()
    tab = read()
    assert tab.inner_text("h1") == "3 of 5 documents delivered"
    assert "The counts balance" in tab.inner_text("header")
    assert "2 documents need attention" in tab.inner_text("header")
    assert [each.split("\n")[-1] for each in tab.locator("figcaption").all_inner_texts()] == [
        "5 found = 5 picked up",
        "5 picked up = 3 delivered + 1 rejected + 1 unmatched",
    ]
    assert tab.get_by_role("img", name="3 delivered, 1 rejected, 1 unmatched").is_visible()
    assert not tab.locator("#missing, #notices").count()


def test_counts_that_do_not_balance_or_are_not_final_are_not_called_balanced(office, read):
    office.run()
    in_ledger(office, "UPDATE events SET balanced = 0, counts = json_set(counts, '$.listed', 6)")
    tab = read()
    assert "do not balance" in tab.inner_text("header")
    assert "6 found ≠ 5 picked up" in tab.inner_text("#balance")
    in_ledger(
        office,
        "UPDATE events SET finished = NULL;"
        "UPDATE event_documents SET outcome = NULL, reason = NULL WHERE document_id = 4",
    )
    tab = read()
    assert "has not ended" in tab.inner_text("header")
    assert "HR_99999" in tab.inner_text("#not_reached")


def test_pasted_commands_settle_documents_and_the_report_marks_them(office, read):
    office.run()
    tab = read()
    assign = [word.replace("WORKER_ID", "21004") for word in pasted(tab, "name_mismatch", "assign")]
    assert inbound(*assign, "--yes").status == 0
    assert inbound(*pasted(tab, "no_such_worker", "dismiss")).status == 0
    tab = read(1)
    assert tab.inner_text("h1") == "3 of 5 documents delivered"
    assert "Settled since: delivered" in tab.inner_text("#name_mismatch")
    assert "Settled since: dismissed" in tab.inner_text("#no_such_worker")
    assert not tab.locator(".command").count()
    assert tab.locator("#recent tbody tr").count() == 2
    last = json.loads(office("report", 1, "--json", "-o", "-").out)["documents"][-1]
    assert (last["outcome"], last["outcome_today"]) == ("rejected", "delivered")
    assert last["settled_since"]


def test_a_run_that_failed_says_why(office, read):
    office.source["folders"] = [str(office.folder / "nowhere")]
    assert office.run().status == 1
    tab = read()
    assert tab.inner_text("h1") == "The pickup failed"
    assert "nowhere" in tab.inner_text("header")
    assert "nowhere" in tab.inner_text("#notices")
    assert "accounted for" not in tab.inner_text("header")
    at_source = tab.locator("figure").first.inner_text()
    assert "could not be listed" in at_source
    assert "0" not in at_source


def test_a_later_event_leads_to_what_still_waits(office, read, monkeypatch):
    monkeypatch.chdir(office.folder)
    office.run()
    assert not read().locator("#backlog").count()
    office.run()
    tab = read()
    assert "2 earlier documents still wait for a person" in tab.inner_text("header")
    assert "but 2 earlier documents do" in tab.inner_text("#attention")
    assert sorted(tab.locator("#backlog small").all_inner_texts()) == [
        "name_mismatch",
        "no_such_worker",
    ]
    assert len(inbound(*pasted(tab, "backlog", "documents"), "--json").records) == 2
    assert "event 1 " in inbound(*pasted(tab, "backlog", "report")).out

    office("retry", 4)
    office("assign", 5, 21004, "--yes")
    tab = read()
    assert "1 earlier document still waits" in tab.inner_text("header")
    assert pasted(tab, "backlog", "report")[-1] == "3"
    assert "does not look at the source" in tab.inner_text("#balance")
    assert "1 other document still waits" in read(2).inner_text("header")


def test_assign_asks_for_the_fields_that_the_name_lacks_and_no_others(office, read):
    office.config["maps"] = {"category": {"Payslip": "PAYSLIP"}}
    office.feed["deliver"] |= {
        "category": "{{ maps.category[type] }}",
        "comment": "{{ id }} {{ category }} {{ worker.name }}",
    }
    office.run()
    tab = read()
    assert pasted(tab, "no_such_worker", "assign")[3:] == ["4", "WORKER_ID"]
    words = pasted(tab, "name_mismatch", "assign")
    assert words[3:] == ["5", "WORKER_ID", "--field", "type=TYPE"]
    filled = {"WORKER_ID": "21004", "type=TYPE": "type=Payslip"}
    assert inbound(*(filled.get(word, word) for word in words), "--yes").status == 0


def test_commands_from_the_checkouts_script_paste_into_any_folder(office, tmp_path):
    def shell(line, folder):
        return subprocess.check_output(line, shell=True, cwd=folder, text=True)

    checkout, root = tmp_path / "my checkout", Path(__file__).parents[1]
    (checkout / "scripts").mkdir(parents=True)
    (checkout / ".venv/bin").mkdir(parents=True)
    shutil.copy(root / "scripts/inbound", checkout / "scripts")
    (checkout / "scripts/venv").symlink_to(shutil.which("true"))
    (checkout / ".venv/bin/inbound").symlink_to(Path(sys.executable).with_name("inbound"))
    office.run()
    start = f"scripts/inbound --config {shlex.quote(str(office.path))}"

    (line,) = re.findall(r"<code>([^<]* dismiss 4 [^<]*)", shell(f"{start} report -o -", checkout))
    shell(html.unescape(line), "/")

    assert office.fates()["HR_99999_Payslip.pdf"] == "by_person"
    (line,) = re.findall(r"^see +(scripts/inbound .*)", shell(f"{start} status", checkout), re.M)
    assert "scan.pdf" in shell(line, checkout)


def test_those_who_got_no_file_are_listed(office, read):
    office.use_roster()
    office.feed["lookup"]["expect"] = True
    office.run()
    people = read().locator("#missing li").all_text_contents()
    assert (len(people), people[0]) == (47, f"21004 {name_of(21004)}")
    assert len(json.loads(office("report", "--json", "-o", "-").out)["absentees"]) == 47


def test_filenames_stay_text(office, read):
    office.source["recursive"] = True
    for name in [*HOSTILE, "photo\u202efdp\n.pdf"]:
        office.drop(name, b"x")
    office.run()
    tab = read()
    shown = {*HOSTILE, "photo\\u202efdp\\n.pdf"}
    assert shown <= set(column(tab, "file"))
    assert shown <= set(tab.locator("#attention bdi").all_text_contents())
    assert tab.title() == "pay, event 1: delivery report"
    assert not tab.locator("img").count()


def test_the_policy_refuses_any_other_script_or_load(office, browser):
    office.run()
    extra = "<script>document.title = 1</script><img src='data:image/svg+xml,<svg/>'></body>"
    refusals = []
    with closing(browser.new_page()) as tab:
        tab.on("console", lambda message: refusals.append(message.text))
        tab.set_content(office("report", "-o", "-").out.replace("</body>", extra))
        assert tab.title() != "1"
    assert sum("Content Security Policy" in each for each in refusals) == 2


def test_search_and_sort_need_only_a_keyboard(office, read):
    office.run()
    tab = read()
    for _ in range(30):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.id") == "search":
            break
    tab.keyboard.type("CHLOE payslip")
    assert column(tab, "worker") == [name_of(21003)]
    tab.keyboard.type("x")
    assert tab.inner_text("#shown") == "No documents match."
    for key in ("ControlOrMeta+a", "Delete", "Tab", "ArrowDown"):
        tab.keyboard.press(key)
    assert column(tab, "id") == ["21001", "21002", "21003"]
    for key in ("Tab", "Tab", "Tab", "Enter", "Space"):
        tab.keyboard.press(key)
    assert column(tab, "id") == ["21003", "21002", "21001"]
    assert tab.text_content("[aria-sort=descending]") == "File"


def test_it_suits_a_phone_the_dark_and_paper(office, read):
    office.drop("x" * 200 + ".pdf", b"x")
    office.run()
    tab = read()
    tab.set_viewport_size({"width": 320, "height": 600})
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    ink = "getComputedStyle(document.body).color"
    light = tab.evaluate(ink)
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(ink) != light
    tab.emulate_media(media="print")
    assert tab.evaluate(ink) == light
    text = "".join(
        each.get_textpage().get_text_range() for each in pypdfium2.PdfDocument(tab.pdf())
    )
    assert "HR_21003_Payslip.pdf" in text
    assert "Copy" not in text


def test_50000_documents_are_searched_and_sorted_a_page_at_a_time(office, read):
    office.run()
    grow(office, 50_000)
    tab = read()
    assert tab.evaluate("document.querySelectorAll('*').length") < 2000
    tab.press("#next", "Enter")
    assert tab.inner_text("#shown") == "Showing 51 to 100 of 50,000"
    tab.click("a[data-reason]")
    assert tab.inner_text("#shown") == "Showing 1 to 50 of 49,996"
    tab.get_by_role("button", name="File").dblclick()
    assert column(tab, "file")[0] == "HR_150000_Payslip.pdf"
    tab.fill("#search", "hr_143210")
    assert column(tab, "number") == ["43210"]
    assert pasted(tab, "no_such_worker", "retry")[3:] == [
        "--event",
        "1",
        "--reason",
        "no_such_worker",
    ]


def test_past_its_limit_the_table_points_to_csv(office, read, monkeypatch):
    monkeypatch.setattr(page, "MAX_ROWS", 3)
    monkeypatch.chdir(office.folder)
    office.run()
    tab = read()
    assert len(column(tab, "file")) == 3
    assert "first 3 of 5 documents. Use CSV" in tab.inner_text("#documents")
    assert inbound(*pasted(tab, "documents", "report")).status == 0
    assert len((office.folder / "pay-event-1.csv").read_bytes().splitlines()) == 6


def test_memory_does_not_grow_with_the_event(office):
    def peak():
        tracemalloc.start()
        for kind in ("html", "csv", "json"):
            office("report", "-o", office.folder / f"out.{kind}")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    office.run()
    grow(office, 3000)
    small = peak()
    in_ledger(
        office,
        "DELETE FROM event_documents WHERE document_id > 5;DELETE FROM documents WHERE id > 5",
    )
    grow(office, 9000)
    assert peak() < small * 1.3


def test_json_has_the_fields_of_the_other_commands(office):
    event = office.run().event
    report = json.loads(office("report", "--format", "json", "-o", "-").out)
    assert event.items() <= report.items()
    for listed, reported in zip(office.documents(), report["documents"], strict=True):
        assert listed.items() <= reported.items()


def test_csv_holds_no_formula(office):
    office.use_roster("employeeID,fullName\n21001,=1+1\n")
    office.run()
    rows = list(csv.DictReader(io.StringIO(office("report", "--format", "csv", "-o", "-").out)))
    assert (len(rows), rows[0]["worker_name"]) == (5, "'=1+1")


def test_a_file_is_private_and_whole_or_not_written(office, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    office.run()
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert "pay-event-1.html" in office("report").out
    (path,) = (tmp_path / "here").iterdir()
    before = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    monkeypatch.setattr(contents, "documents", full)
    assert "No space left" in office("report").err
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


def test_mistakes_name_the_fix(office):
    assert "no event yet" in office("report").err
    office.run()
    for output, said in (("a.pdf", "--format"), ("no/a.csv", "Cannot write")):
        result = office("report", "-o", office.folder / output)
        assert (result.status, said in result.err) == (2, True)
    assert "not a file" in office("report", "--format", "csv", "-o", office.folder).err


def test_every_count_has_a_visible_ribbon_and_room_for_its_label():
    chance = random.Random(7)
    for _ in range(200):
        counts = {term: chance.choice((0, 0, 1, 40, 750_000)) for term in OUTCOMES}
        height, branches = charts.fan(counts, OUTCOMES)
        assert sum(each.number for each in branches) == sum(counts.values())
        assert all(each.thickness >= 2 and each.end + each.thickness < height for each in branches)
        middles = [each.end + each.thickness / 2 for each in branches]
        assert all(lower - upper > 20 for upper, lower in pairwise(middles))
