"""Strategies, keys, further joins, residuals and values."""

import json
import os
import sys
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inbound import join
from inbound.demo.samples import payslip_page, pdf, text_page
from inbound.settings.join import JoinSettings
from tests.office import PUT, on_puts, slip
from tests.servers.tenant import Worker
from tests.test_containers import zipped

TWINS = "employeeID,badge,hired\n21001,7,2020-01-09\n21002,7,2024-03-01\n21003,8,2021-01-01\n"


def letter(text):
    return pdf([text_page([text])])


def receivers(tenant):
    return sorted(stored.worker_id for stored in tenant.documents)


@pytest.fixture
def lookup(office):
    return office.feed["lookup"]


def test_under_error_one_miss_sends_nothing_until_a_person_settles_it(office, tenant, lookup):
    lookup["missing"] = "error"
    office.drop_slips(5)
    office.drop("z.zip", zipped({"HR_99999_Pay.pdf": slip(99999)}))

    first, second = office.run(), office.run()

    assert (first.counts["pending"], first.counts["unmatched"]) == (5, 1)
    assert "Nothing is sent" in second.failure
    assert not tenant.documents
    office("dismiss", "--outcome", "unmatched", "--note", "Not ours")
    assert office.run().status == 0
    office.assert_each_arrived_once()


def test_under_alternate_a_miss_goes_to_the_fallback_once_and_can_still_be_retried(
    office, tenant, lookup
):
    lookup["missing"] = "alternate"
    filename = "{{ 'known' if worker else 'unknown' }}/{{ document.name }}"
    office.feed["fallback"] = {"kind": "folder", "path": "strays", "filename": filename}
    office.drop_slips(1)
    office.drop_slips(1, first=90001)

    assert office.run().counts["unmatched"] == 1
    (stray,) = (office.folder / "strays").rglob("*.pdf")
    assert (stray.parent.name, stray.read_bytes()) == ("unknown", slip(90001))
    stray.unlink()
    assert office("retry", 2, "--json").counts["unmatched"] == 1
    assert not stray.exists()
    tenant.add_worker(Worker("90001", "New Hire"))

    assert office("retry", 2, "--json").counts["delivered"] == 1
    office.assert_each_arrived_once()


def test_a_miss_stays_pending_until_the_fallback_confirms(office, lookup):
    lookup["missing"] = "alternate"
    office.feed["fallback"] = {"kind": "folder", "path": "inbound.toml"}
    office.drop_slips(1, first=90001)

    assert office.run().counts["pending"] == 1


@pytest.mark.parametrize(
    ("multiple", "sent_to", "status"),
    [
        ("skip", ["21003"], 3),
        ("error", [], 1),
        ("first", ["21001", "21003"], 0),
        ("last", ["21002", "21003"], 0),
        ("all", ["21001", "21002", "21003"], 0),
    ],
)
def test_each_strategy_for_several_matches(office, tenant, multiple, sent_to, status):
    office.use_roster(TWINS + "21003,8,2022-01-01\n")
    office.feed["lookup"] |= {"key": "badge", "multiple": multiple, "order_by": "hired"}
    office.drop("HR_7_A.pdf", letter("Badge 7"))
    office.drop("HR_8_A.pdf", letter("Badge 8"))

    result = office.run()
    office("reprocess", "pay", office.inbox)

    assert (result.status, receivers(tenant)) == (status, sent_to)
    assert result.counts.get("expanded", 0) == (multiple == "all")


@pytest.mark.parametrize(
    ("values", "chosen"),
    [
        (["9", "10"], "10"),
        (["1", "1"], None),
        (["Dec 1, 2024", "Mar 3, 2019"], None),
        (["2024-3-1", "2024-11-1"], None),
        (["9,000", "10,000"], None),
        (["1", ""], None),
        (["02/01/2020", "01/02/2021"], None),
    ],
)
def test_last_goes_by_number_and_never_guesses(values, chosen):
    rules = JoinSettings(multiple="last", order_by="n")

    match = join.choose([{"n": value} for value in values], rules, id)

    assert match == {"n": chosen} if chosen else isinstance(match, join.Several)


def test_normalize_reads_the_whole_column_and_a_collision_is_a_multiple_match(
    office, tenant, lookup
):
    for worker_id in ("e0042", "7", "007"):
        tenant.add_worker(Worker(worker_id, f"Kim {worker_id}"))
    office.feed["id_format"] = "E?[0-9]+"
    lookup["normalize"] = ["case", "strip_zeros"]
    for name in ("E0042", "0021001", "07"):
        office.drop(f"HR_{name}_A.pdf", letter(name))

    result = office.run()

    assert (receivers(tenant), result.counts["held"]) == (["21001", "e0042"], 1)
    assert [" IN " in query for query in tenant.queries] == [False]
    assert result.event["residuals"]["several"] == 1


def test_a_near_miss_names_the_setting_that_would_match_it(office):
    office.drop("HR_021001_A.pdf", slip(21001))

    assert '`normalize = ["strip_zeros"]`' in office.run().warnings[0]
    assert office("retry", 1, "--set", "feeds.pay.lookup.pad=6").status == 0


@settings(derandomize=True)
@given(*[st.tuples(*[st.text("01a \x1f+", max_size=3)] * 2)] * 2)
def test_keys_are_equal_only_if_each_part_is(one, other):
    keys = [join.make_key(parts, JoinSettings()) for parts in (one, other)]

    assert not all(keys) or (keys[0] == keys[1]) == (one == other)


def test_a_composite_key_is_a_tuple_and_needs_no_id(office, tenant, lookup):
    tenant.add_worker(Worker("1", "Kim Lee", fields={"co": "12", "no": "345"}))
    tenant.add_worker(Worker("2", "Bo Ray", fields={"co": "9", "no": "345"}))
    office.feed["pattern"] = "{company}_{number}.pdf"
    lookup["key"] = {"co": "{{ company }}", "no": "{{ number }}"}
    for name in ("12_345", "123_45", "1_2_345"):
        office.drop(f"{name}.pdf", letter(name))

    office.run()

    assert list(office.fates().values()) == ["no_such_worker", "delivered", "ambiguous_name"]
    assert office("assign", 1, "2", "--yes").status == 0
    assert receivers(tenant) == ["1", "2"]


@pytest.mark.parametrize("either", ["office", "sftp_office"])
def test_a_sensitive_key_never_appears_whole(request, tenant, either):
    office = request.getfixturevalue(either)
    numbers = [f"12345678{n}" for n in range(7)]
    for n in (0, 1, 2, 3):
        tenant.add_worker(Worker(str(n + 1), "Kim Lee", fields={"taxID": numbers[n]}))
    office.feed |= {"id_format": "[0-9]{9}", "outputs": [{"folder": "lists"}]}
    office.feed["lookup"] |= {"key": "taxID", "sensitive": True}
    office.feed["deliver"]["comment"] = "{{ id }} {{ worker.taxID }}"
    office.source |= {"after": "archive", "archive_to": str(office.folder / "archive")}
    office.drop(f"T_{numbers[0]}_A.pdf", letter("a"))
    office.drop("b.zip", zipped({f"T_{numbers[1]}_A.pdf": letter("b")}))
    office.drop(f"T_{numbers[2]}_A.pdf", pdf([payslip_page(numbers[6])]))
    office.drop(f"T_{numbers[4]}_A.pdf", letter("c"))
    office.drop(f"T_{numbers[5]}x_A.pdf", letter("d"))
    planned = office("plan")
    tenant.mishap = on_puts("busy", lambda nth: True)
    stopped = office.run("--verbose", "--set", "workday.attempts=1")
    tenant.mishap = None

    results = [planned, stopped, office.run(), office.run(), office("documents"), office("show", 1)]

    assert receivers(tenant) == ["1", "2"]
    assert results[3].counts == {"listed": 3, "known": 3}
    assert len(list((office.folder / "archive").rglob(f"T_{numbers[0]}_A.pdf"))) == 1
    assert "T_xxx80_A.pdf" in [stored.filename for stored in tenant.documents]
    files = [*office.state.glob("ledger*"), *(office.folder / "lists").iterdir()]
    written = b"".join(path.read_bytes() for path in files).decode("latin-1")
    written += "".join(each.out + each.err for each in results)
    written += "".join(stored.comment for stored in tenant.documents)
    assert "12345678" not in written


def test_only_the_sensitive_part_of_a_key_is_masked_and_a_filter_sees_it_whole(office, tenant):
    tenant.add_worker(Worker("1", "Kim Lee", fields={"co": "UK", "taxID": "987654321"}))
    office.feed |= {"pattern": "{company}_{tax}_{period}.pdf", "filter": "tax[0] == '9'"}
    key = {"co": "{{ company }}", "taxID": "{{ tax }}"}
    office.feed["lookup"] |= {"key": key, "sensitive": "taxID"}
    office.drop("UK_987654321_2026-12.pdf", letter("a"))

    office.run()

    assert [stored.filename for stored in tenant.documents] == ["UK_xxx21_2026-12.pdf"]


@pytest.fixture
def cost_centers(office, tenant):
    rows = [("A", "Sales"), ("B", "Ops"), ("B", "Old Ops")]
    tenant.data_sources["costCenters"] = [{"code": code, "title": title} for code, title in rows]
    for worker_id, code in (("1", "A"), ("2", "B"), ("3", "Z"), ("4", None)):
        tenant.add_worker(Worker(worker_id, "Kim Lee", fields={"center": code}))
        office.drop(f"HR_{worker_id}_A.pdf", letter(worker_id))
    office.feed["lookup"]["fields"] = "center"
    settings = {"kind": "wql", "data_source": "costCenters", "fields": "title"}
    office.feed["joins"] = {"cost_center": settings | {"key": {"code": "{{ worker.center }}"}}}
    return office.feed["joins"]["cost_center"]


def comments(tenant):
    return {stored.worker_id: stored.comment for stored in tenant.documents}


def test_a_further_join_enriches_and_a_template_can_test_it(office, tenant, cost_centers):
    office.feed["deliver"]["comment"] = "{{ cost_center.title if cost_center else 'none' }}"
    cost_centers["log"] = "{{ worker.id }} has a center: {{ joins.cost_center is defined }}"

    result = office.run()

    assert comments(tenant) == {"1": "Sales", "3": "none", "4": "none"}
    assert office.fates()["HR_2_A.pdf"] == "several_rows"
    assert "3 has a center: False" in result.logged("info")
    assert len(tenant.queries) == 2


def test_a_further_join_has_strategies_of_its_own(office, tenant, cost_centers):
    cost_centers |= {"multiple": "all", "missing": "skip", "order_by": "title"}
    office.feed["deliver"]["comment"] = "{{ cost_center | join('/', 'title') }}"

    assert office.run().counts["unmatched"] == 2
    assert comments(tenant) == {"1": "Sales", "2": "Old Ops/Ops"}


def test_residuals_say_who_got_no_file_by_event_or_by_dates(office):
    office.use_roster(TWINS)
    office.feed["lookup"]["expect"] = True
    office.drop_slips(1)
    office.drop_slips(1, first=90001)
    first = office.run()
    office.drop_slips(1, first=21002)
    office.run()

    def missing(*choice):
        return [each["worker_id"] for each in office("missing", "pay", "--json", *choice).records]

    assert first.event["residuals"] == {"no_match": 1, "several": 0, "unused_rows": 2, "absent": 2}
    assert missing("--event", 1) == ["21002", "21003"]
    assert missing("--since", date.today(), "--until", date.today()) == ["21003"]
    assert missing("--until", "2020-01-01") == ["21001", "21002", "21003"]


def test_an_event_in_which_nothing_matched_shows_a_key_from_each_side(office):
    office.drop_slips(3, first=90001)

    assert (
        "A document has '90003', and the lookup has keys such as '21001'"
        in office.run().warnings[-1]
    )


def test_params_at_launch_stand_above_the_feeds_and_the_files(office, tenant):
    office.config["params"] = {"a": "file", "b": "file", "c": date(2026, 12, 1)}
    office.feed["params"] = {"a": "feed", "b": "feed"}
    office.feed["deliver"]["comment"] = (
        "{{ params.a }} {{ params.b }} {{ params.c }} {{ params.d | default(4) }}"
    )
    office.drop_slips(1)

    office.run("--set", "params.a=launch")

    assert tenant.documents[0].comment == "launch feed 2026-12-01 4"
    office.feed["deliver"]["comment"] = "{{ params.e }}"
    assert "--set params.e=VALUE" in office.run().err


def test_a_map_falls_back_on_its_default(office, tenant):
    office.config["maps"] = {"kind": {"Tax": "TAX_FORM", "default": "OTHER"}}
    office.feed["deliver"]["category"] = "{{ maps.kind[type] }}"
    office.drop_slips(1)

    office.run()

    assert tenant.documents[0].category == "OTHER"


def test_filter_counts_what_it_leaves_out_and_sort_orders_the_rest(office):
    office.feed |= {"filter": "type != 'Draft' and 'Retrieved' in tags", "sort": "size"}
    office.feed["sort_descending"] = True
    office.drop("HR_21001_Pay.pdf", slip(21001, size=5000))
    office.drop("HR_21002_Pay.pdf", slip(21002, size=9000))
    office.drop("HR_21003_Draft.pdf", b"")

    result = office.run()

    assert (result.status, result.counts["skipped"]) == (0, 1)
    assert [each["worker_id"] for each in office.documents()] == ["21002", "21001", "21003"]


def test_stop_on_error_leaves_the_rest_pending(office, tenant):
    office.workday["concurrency"] = 1
    office.feed["deliver"]["stop_on_error"] = True
    tenant.forbidden_workers = {"21003"}
    office.drop_slips(40)

    result = office.run()

    assert "stop_on_error" in result.failure
    assert result.counts["pending"] > 30
    assert result.event["iterations"] == {
        "total": tenant.calls[PUT],
        "succeeded": len(tenant.documents),
        "failed": 1,
    }


def test_on_finish_gets_the_events_json_however_it_ended(office):
    script = "import sys; open('told', 'a').write(sys.stdin.read().strip() + '\\n')"
    office.feed["on_finish"] = [sys.executable, "-c", script]
    good = office.run()
    os.rmdir(office.inbox)
    bad = office.run()

    told = (office.folder / "told").read_text().splitlines()
    assert [*map(json.loads, told)] == [good.event, bad.event]
