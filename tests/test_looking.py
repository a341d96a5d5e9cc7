"""Dry runs, status, export and the Python entry point."""

import io
import stat
from collections import Counter

import pypdf
import pytest

import inbound
from inbound.demo.samples import pdf, text_page
from tests.office import slip
from tests.test_containers import MANIFEST, page, zipped

pytestmark = pytest.mark.both_ledgers


@pytest.mark.sqlite
def test_a_dry_run_foretells_the_run_and_changes_nothing(office, tenant):
    office.drop_slips(2)
    office.run()
    for number in range(21003, 21140):  # more than one batch
        office.drop(f"HR_{number}_Pay.pdf", slip(number))
    handbook = pdf([text_page(["Handbook"])])
    office.drop("A_21001_New.pdf", slip(21001, size=7000))
    office.drop("A_21200_Book.pdf", handbook)
    office.drop("Z_21201_Book.pdf", handbook)
    office.drop("Z_21003_Copy.pdf", slip(21003))
    office.drop("z.zip", zipped({"HR_21300_A.pdf": slip(21301), "HR_21302_A.pdf": slip(21302)}))
    ledger = (office.state / "ledger.sqlite").read_bytes()

    foretold = office("reprocess", "pay", office.inbox, "--dry-run", "--json").records

    assert (len(tenant.documents), (office.state / "ledger.sqlite").read_bytes()) == (2, ledger)
    office("reprocess", "pay", office.inbox)
    real = {each["path"]: each["reason"] for each in office.documents("--event", 2)}
    assert {each["path"]: each["reason"] for each in foretold} == real
    assert len(Counter(real.values())) == 6


def test_a_dry_run_reads_a_manifest_and_needs_no_state(office):
    office.feed["manifest"] = "index.csv"
    for name, data in {"1.pdf": slip(21001), "2.pdf": b"", "index.csv": MANIFEST.encode()}.items():
        office.drop(name, data)

    result = office("reprocess", "pay", office.inbox, "--dry-run")

    assert "1 delivered, 1 skipped, 1 rejected" in result.out
    assert "'9.pdf' in row 5" in result.out
    assert not office.state.exists()


def test_status_gives_the_last_event_the_next_pickup_and_the_backlog(office):
    assert "none yet" in office("status").out
    office.feed |= {"schedule": "0 3 1 7 *", "timezone": "UTC"}
    office.drop("bad.pdf", b"")
    office.run()

    (standing,) = office("status", "--json").records

    assert standing["last_event"]["event"] == 1
    assert standing["next_pickup"].endswith("-07-01T03:00:00+00:00")
    assert (standing["reasons"], standing["watched"]) == ({"name_mismatch": 1}, False)
    assert "1 name_mismatch" in office("status").out


def test_status_gives_the_cause_of_a_failed_pickup(sftp_office):
    trusted = sftp_office.source["host_keys"]
    sftp_office.source["host_keys"] = ["SHA256:" + "A" * 43]
    sftp_office.run()

    said = sftp_office("status").out

    assert "failed: nothing was picked up" in said
    assert "not the expected" in said
    assert "inbound.toml show 1\n" in said
    sftp_office.source["host_keys"] = trusted
    sftp_office.run()
    assert "cause" not in sftp_office("status").out


def test_export_writes_a_parts_own_pages_privately_and_never_overwrites(office, tmp_path):
    office.feed |= {"pattern": "All.pdf", "split": True, "outputs": [{"format": "text"}]}
    office.drop("All.pdf", whole := pdf([page(21001), page(90001)]))
    office.run()

    for choice in ([1], [3], ["--outputs", 1]):
        office("export", *choice, "--output", tmp_path)

    assert (tmp_path / "1-All.pdf").read_bytes() == whole
    part = tmp_path / "3-All_90001.pdf"
    assert [
        "90001" in p.extract_text() for p in pypdf.PdfReader(io.BytesIO(part.read_bytes())).pages
    ] == [True]
    assert stat.S_IMODE(part.stat().st_mode) == 0o600
    assert "All_90001.pdf: unmatched" in (tmp_path / "pay-1.txt").read_text()
    assert office("export", 1, "--output", part).status == 2


def test_quiet_is_silent_only_when_all_is_well(office):
    office.drop_slips(1)
    well = office("run", "--quiet")
    office.drop("bad.pdf", b"")
    unwell = office("run", "--quiet")

    assert (well.out, well.err) == ("", "")
    assert ("1 rejected" in unwell.out, len(unwell.err.splitlines())) == (True, 1)


def test_a_script_can_run_a_feed(office):
    office.drop_slips(2)
    office.save()

    event = inbound.run_feed("pay", office.path, overrides=["feeds.pay.source.max_files=1"])

    assert (event["counts"]["delivered"], event["exit_status"]) == (1, 0)
    with pytest.raises(inbound.InboundError, match="no feed named"):
        inbound.run_feed("other", office.path)
