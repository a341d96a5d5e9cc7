"""Never the wrong worker: what a file says, and what was sent before, can hold it."""

import random
from collections import Counter

import pytest

from inbound.demo.samples import payslip, pdf, text_page
from tests.layouts import LAYOUTS, joined
from tests.office import name_of, sha256, slip
from tests.servers.tenant import Worker


def letter(*lines):
    return pdf([text_page(lines)])


def test_misnamed_files_and_strangers_pages_are_held_and_no_others(office, tenant):
    chance = random.Random(4)
    ids = [str(number) for number in range(21001, 22001)]
    wrong = chance.sample(ids, 70)

    def page(worker_id):
        return chance.choice(LAYOUTS)(worker_id, name_of(worker_id))

    for worker_id in ids:
        data, stranger = page(worker_id), str(int(worker_id) + 1000)
        if worker_id in wrong:
            data = page(stranger) if worker_id in wrong[:50] else joined(data, page(stranger))
        else:
            office.dropped[sha256(data)] = worker_id
        office.drop(f"HR_{worker_id}_Pay.pdf", data)

    result = office.run()

    held = {each["worker_id"]: each for each in office.documents("--outcome", "held")}
    assert sorted(held) == sorted(wrong)
    assert Counter(each["reason"] for each in held.values()) == {
        "names_another": 50,
        "names_several": 20,
    }
    last = wrong[-1]
    assert (
        f"page 2 has the ID '{int(last) + 1000}', but the file is for '{last}'"
        in held[last]["detail"]
    )
    assert result.event["confirmed"] == 930
    office.assert_each_arrived_once()


def test_what_has_no_id_passes_unconfirmed_unless_it_is_required(office):
    office.drop("HR_21001_Zeros.pdf", letter("Employee No. 0021001"))
    office.drop("HR_21002_Name.pdf", letter(f"Dear {name_of(21002).upper()},"))
    office.drop("HR_21003_Scan.pdf", letter())
    office.drop("HR_21004_Boss.pdf", letter("Manager Employee ID: 21004"))
    office.feed["pattern"] = "{unit}_{id}_{type}.{ending}"
    office.drop("HR_21005_Note.txt", b"hello")

    strict = office.run("--set", "feeds.pay.content.require=true")
    lenient = office("retry", "--outcome", "held", "--json")

    assert (strict.counts["delivered"], strict.counts["held"], strict.event["confirmed"]) == (
        2,
        3,
        2,
    )
    assert (lenient.counts["delivered"], lenient.event["confirmed"]) == (3, 0)


def test_the_guard_can_be_retargeted_or_turned_off(office):
    office.drop("HR_21001_A.pdf", letter("Employee ID: 5", "Ref 21001"))
    office.drop("HR_21002_A.pdf", letter("Ref 21003"))
    office.feed["content"] = {"id_regex": r"Ref (\d+)"}

    office.run()

    assert list(office.fates().values()) == ["delivered", "names_another"]
    office.feed["content"] = {"check": False}
    assert office("retry", 2).status == 0


def test_a_vendors_own_numbers_suggest_id_field(office, tenant):
    for number in (1, 2):
        tenant.add_worker(Worker(str(number), "Kim Lee", fields={"payrollNo": f"77{number}"}))
        office.drop(f"HR_{number}_Pay.pdf", payslip(f"77{number}"))

    assert "content.id_field" in office.run().warnings[-1]
    office.feed["content"] = {"id_field": "payrollNo"}

    assert office("retry", "--event", 1, "--json").event["confirmed"] == 2
    office.drop("HR_1_Other.pdf", payslip("1"))
    assert office.run().counts["held"] == 1


def test_assign_settles_a_misnamed_file_but_not_one_of_two_people(office, tenant):
    office.drop("HR_21001_A.pdf", slip(21002))
    office.drop("HR_21003_A.pdf", joined(slip(21003), slip(21004)))
    office.run()

    assert "more than one worker" in office("assign", 2, "21003", "--yes").err
    assert "page 1 has the ID '21002'" in office("assign", 1, "21001", stdin="n\n").out
    assert office("assign", 1, "21002", "--yes").status == 0
    assert [stored.worker_id for stored in tenant.documents] == ["21002"]


def test_the_same_bytes_go_to_a_second_worker_only_as_shared_content(office):
    for number in (21001, 21002, 21003, 99999):
        office.drop(f"HR_{number}_Handbook.pdf", letter("Handbook"))

    assert office.run().counts["held"] == 2
    office.feed["shared_content"] = True

    assert office("retry", "--outcome", "held", "--json").counts["delivered"] == 2
    assert office.fates()["HR_99999_Handbook.pdf"] == "no_such_worker"


def test_a_regenerated_batch_uploads_only_what_changed(office, tenant):
    office.drop_slips(40)
    office.run()
    office.drop_slips(40, size=6000)
    office.drop_slips(3, period="2026-11")

    result = office.run()

    assert (result.counts["delivered"], result.counts["held"]) == (3, 37)
    assert len(office.documents("--reason", "likely_reexport")) == 37


@pytest.mark.parametrize(("strangers", "held"), [(17, 3), (16, 0), (3, 0)])
def test_the_chance_matches_in_another_companys_batch_are_held(office, tenant, strangers, held):
    office.drop_slips(3)
    office.drop_slips(strangers, first=90001)

    assert office.run().counts.get("held", 0) == held
    assert len(tenant.documents) == 3 - held


def test_a_foreign_batch_stays_held_through_an_outage_and_a_blanket_retry(office, tenant):
    office.drop_slips(3)
    office.drop_slips(30, first=90001)
    tenant.stop()
    office.run()
    tenant.start()

    assert office.run().counts["held"] == 3
    assert office("retry", "--event", 2, "--json").counts["held"] == 3
    office.drop_slips(1)
    assert office.run().counts["held"] == 1
    assert office("retry", "--reason", "foreign_batch", "--json").counts["delivered"] == 3


def test_a_small_max_files_does_not_hide_a_foreign_batch(office, tenant):
    office.source["max_files"] = 5
    office.drop_slips(2)
    office.drop_slips(30, first=90001)

    assert office.run().counts["held"] == 2


def test_rematch_delivers_to_a_new_hire_within_its_window_and_warns_no_more(office, tenant):
    office.feed["rematch"] = "14d"
    office.drop_slips(2, first=90001)
    office.run()
    assert office.run().status == 0
    tenant.add_worker(Worker("90001", "New Hire"))

    assert "resumed" not in office.run("--set", "feeds.pay.rematch=1ms").counts
    assert office.run().counts == {"listed": 2, "known": 2, "resumed": 1, "delivered": 1}
