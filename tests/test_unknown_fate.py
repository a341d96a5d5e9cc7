"""Never twice: an upload that was not confirmed is looked for, and never sent blind."""

import shutil
import time

import pytest

from tests.office import LONG, PUT, on_puts, slip

pytestmark = pytest.mark.both_ledgers


@pytest.fixture(params=[True, False], ids=["honours_id", "ignores_id"], autouse=True)
def either_tenant(request, office, tenant):
    tenant.honours_id = request.param
    office.workday["timeout"] = "1.5s"


def test_every_tenth_reply_lost(office, tenant):
    tenant.mishap = on_puts("lose_reply", lambda nth: nth % 10 == 0)
    office.drop_slips(count := 2000 if LONG else 200)

    assert office.run().counts["delivered"] == count
    assert tenant.calls[PUT] == count
    office.assert_each_arrived_once()


def test_each_kind_of_silence_ends_in_one_copy(office, tenant):
    mishaps = ["lose_request", "hang", "late", "gateway_stored", "gateway_lost", "server_error"]
    tenant.late_by = 0.7
    tenant.mishap = lambda operation, nth: (
        mishaps[nth - 3] if operation == PUT and 3 <= nth < 9 else None
    )
    office.drop_slips(12)

    assert office.run().status == 0
    office.assert_each_arrived_once()


def test_not_found_counts_only_after_the_timeout(office, tenant):
    sent = []
    tenant.mishap = on_puts("lose_request", lambda nth: sent.append(time.time()) or nth == 2)
    office.drop_slips(2)

    office.run()

    assert sent[2] - sent[1] >= 1.5
    office.assert_each_arrived_once()


def test_a_reply_lost_for_every_upload_still_delivers_all(office, tenant):
    tenant.mishap = on_puts("lose_reply", lambda nth: True)
    office.drop_slips(45)

    assert office.run().counts["delivered"] == 45
    office.assert_each_arrived_once()


@pytest.mark.parametrize("blindness", ["hidden", "forbidden"])
def test_what_cannot_be_read_back_is_held_until_it_can(office, tenant, blindness):
    tenant.hides_documents = blindness == "hidden"
    if blindness == "forbidden":
        tenant.forbidden_operations = {"Get_Worker_Documents", "Get_Workers"}
    tenant.mishap = on_puts("lose_reply", lambda nth: nth == 2)
    office.drop_slips(3)

    assert office.run().counts["held"] == 1
    assert office("retry", "--outcome", "held", "--json").counts["held"] == 1
    assert office("reprocess", "pay", office.inbox, "--json").counts["held"] == 1
    tenant.hides_documents, tenant.forbidden_operations = False, set()
    settled = office("retry", "--outcome", "held", "--json")

    assert settled.counts == {"resumed": 2, "delivered": 1, "duplicate": 1}
    office.assert_each_arrived_once()


def test_with_no_upload_to_prove_the_search_only_a_person_can_resend(office, tenant):
    tenant.mishap = on_puts("lose_request", lambda nth: nth == 1)
    office.drop_slips(1)

    office.run()

    assert list(office.fates().values()) == ["upload_unknown"]
    assert "may already be with 21001" in office("assign", 1, "21002", "--yes").err
    assert office("retry", 1, "--resend", stdin="n\n").status == 2
    assert office("retry", 1, "--resend", stdin="y\n").status == 0
    office.assert_each_arrived_once()


def test_an_open_intent_is_resolved_as_recorded_under_a_changed_config(office, tenant):
    def then_maintenance(nth):
        tenant.mishap = lambda operation, nth: "gateway_lost"
        return True

    tenant.mishap = on_puts("lose_reply", then_maintenance)
    office.drop_slips(1)
    assert office.run().counts["pending"] == 1
    tenant.mishap = None
    office.feed["deliver"]["category"] = "OTHER"

    assert office.run().counts["delivered"] == 1
    assert [stored.category for stored in tenant.documents] == ["PAYSLIP"]


def test_two_feeds_at_once_send_one_copy(office, tenant):
    tenant.latency = 0.05
    office.config["feeds"]["twin"] = office.feed
    office.drop_slips(60)

    for process in [office.start("run", feed) for feed in ("pay", "twin")]:
        process.communicate()
    office.run()

    office.assert_each_arrived_once()
    assert sorted({each["outcome"] for each in office.documents()}) == ["delivered", "duplicate"]


@pytest.mark.sqlite
def test_a_lost_ledger_repeats_nothing_where_the_tenant_keeps_our_id(office, tenant):
    office.drop("HR_21001_Pay.pdf", slip(21001))
    office.run()
    shutil.rmtree(office.state)

    again = office.run()

    assert len(tenant.documents) == (1 if tenant.honours_id else 2)
    assert again.counts.get("duplicate", 0) == tenant.honours_id


def test_a_copy_of_a_held_upload_is_held_too(office, tenant):
    tenant.hides_documents = True
    tenant.mishap = on_puts("lose_reply", lambda nth: True)
    for kind in "AB":
        office.drop(f"HR_21001_{kind}.pdf", slip(21001))

    assert office.run().counts["held"] == 2
    assert len(tenant.documents) == 1
