import pytest

from tests.office import slip


def files(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


@pytest.fixture
def out(office):
    office.use_roster()
    return office.use_folder()


def test_each_worker_gets_a_folder(office, out):
    office.drop_slips(2)

    office.run()

    assert files(out) == {f"{n}/HR_{n}_Payslip.pdf": slip(n) for n in (21001, 21002)}
    assert not any(path.stat().st_mode & 0o007 for path in out.rglob("*"))


def test_a_different_file_is_never_overwritten(office, out):
    office.drop_slips(1)
    office.run()
    office.drop_slips(1, period="2027-01")

    assert office.run().counts["delivered"] == 1

    stored = files(out)
    assert stored.pop("21001/HR_21001_Payslip.pdf") == slip(21001)
    assert list(stored.values()) == [slip(21001, period="2027-01")]


def test_no_value_leads_outside_the_root(office, out):
    office.use_roster("employeeID,fullName\n21001,..\n21002,../../x\n21003,link\n")
    office.feed["deliver"]["filename"] = "{{ worker.name }}/{{ document.name }}"
    (elsewhere := office.folder / "elsewhere").mkdir()
    out.mkdir()
    (out / "link").symlink_to(elsewhere)
    office.drop_slips(3)

    office.run()

    assert list(office.fates().values()) == ["template_failed", "delivered", "refused"]
    assert list(files(out)) == [".._.._x/HR_21002_Payslip.pdf"]
    assert not files(elsewhere)


def test_a_root_that_cannot_be_made_leaves_documents_pending(office, out):
    out.write_text("in the way")
    office.drop_slips(3)

    result = office.run()

    assert "deliver.path" in result.failure
    assert result.counts["pending"] == 3
