"""A new user's mistakes get a message that names the fix."""

import pytest

from tests.office import inbound, slip


def test_with_no_config_it_suggests_init(tmp_path):
    assert "`inbound init`" in inbound("--config", tmp_path / "none.toml", "run").err


@pytest.mark.parametrize("state_dir", ["file", "file/state", "file/deep/state"])
def test_a_file_in_the_way_of_state_dir_is_named(office, state_dir):
    (office.folder / "file").touch()
    office.config["state_dir"] = state_dir
    for command in ("run", "status"):
        said = office(command).err
        assert f"{office.folder / 'file'} is a file" in said
        assert "`state_dir`" in said


@pytest.mark.parametrize("files", [1, 30])
def test_a_mistyped_category_names_its_setting(office, files):
    office.feed["deliver"]["category"] = "PAYSLIPS"
    office.drop_slips(files)
    assert "`deliver.category`" in " ".join(office.run().logged("warning", "error", "critical"))


@pytest.mark.parametrize(("size", "ending"), [(2, "'Type0', 'Type1'"), (9, "9 keys")])
def test_a_missing_map_entry_lists_the_keys_of_a_short_map_only(office, size, ending):
    office.config["maps"] = {"category": {f"Type{n}": "PAYSLIP" for n in range(size)}}
    office.feed["deliver"]["category"] = "{{ maps.category[type] }}"
    office.drop_slips(1)
    office.run()
    assert office.documents()[0]["detail"].endswith(f"and no default. It has {ending}")


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("HR_21021a_Payslip.pdf", "widen `id_format`"),
        ("HR_21021_2026_Payslip.pdf", "narrow `id_format`"),
        ("scan.pdf", "widen `pattern`"),
    ],
)
def test_check_names_the_setting_that_refuses_a_name(office, name, fix):
    office.drop_slips(1)
    office.drop(name, b"x")
    assert fix in office("check").out


def test_verbose_names_each_ignored_file_and_says_why(office):
    office.source |= {"include": "*.pdf", "exclude": "old*", "done_file": "DONE"}
    office.drop_slips(1)
    for name in ("Thumbs.db", "a\x1b.txt", "old.pdf", "DONE"):
        office.drop(name, b"x")
    assert "Ignored" not in office.run().err

    said = office.run("-v").logged("debug")

    assert {each.removeprefix(f"Ignored {office.inbox}/") for each in said} == {
        "Thumbs.db: it has a hidden, junk or temporary name.",
        "a\\x1b.txt: `include` does not match it.",
        "old.pdf: `exclude` matches it.",
        "DONE: it is a `done_file`.",
    }


@pytest.mark.parametrize("command", ["check", "plan", "run"])
def test_an_ignored_files_sensitive_key_is_masked(office, command):
    office.feed["lookup"] |= {"key": "taxID", "sensitive": True}
    office.drop("HR_987654321_Payslip.pdf.part", slip(21001))
    said = office(command, "-v").err
    assert "HR_xxx21_Payslip.pdf.part" in said
    assert "987654321" not in said
