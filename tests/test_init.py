import random
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from inbound.first_run.destination import host_and_tenant
from inbound.first_run.draft import Draft, written
from inbound.first_run.proposal import propose, read_names
from inbound.settings.load import load
from tests.office import LONG, inbound, name_of, slip
from tests.programs import need
from tests.servers.difficult_sftp import DifficultSftp
from tests.servers.sshd import Sshd, make_key

LOCAL = ("init", "--source", "local", "--folder", "drop", "--roster", "roster.csv")
PASSWORD = "INBOUND_FEEDS__DOCUMENTS__SOURCE__PASSWORD"
IDS = range(21001, 21007)


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")
    Path("drop").mkdir()
    rows = "".join(f"{number},{name_of(number)}\n" for number in IDS)
    Path("roster.csv").write_text(f"employeeID,fullName\n{rows}")


def drop(form):
    for number in IDS:
        path = Path("drop", form.format(id=number, other=number * 37 % 9000 + 700_000))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(slip(number))


def new_files():
    return {path.name for path in Path().iterdir()} - {"drop", "roster.csv"}


def feed():
    (only,) = tomllib.loads(Path("inbound.toml").read_text())["feeds"].values()
    return only


def sftp(source):
    return (
        *("init", "--yes", "--host", source["host"], "--port", source["port"]),
        *("--user", source["user"], "--folder", Path("drop").resolve(), "--roster", "roster.csv"),
    )


@pytest.mark.parametrize("form", ["HR_{id}_Payslip.pdf", "{id}/Payslip 2026.pdf"])
def test_someone_with_no_tenant_gets_a_config_that_delivers(form):
    drop(form)
    Path("drop/Thumbs.db").touch()

    result = inbound(*LOCAL, "--yes")

    assert "reads 6 of 6 names" in result.err
    assert [line.split("#")[0].split()[-1] for line in result.out.splitlines()[-3:]] == [
        "check",
        "plan",
        "run",
    ]
    assert Path("inbound.env").stat().st_mode & 0o777 == 0o600
    assert (
        inbound("run", "--json", "--set", "feeds.documents.source.settle=0").counts["delivered"]
        == 6
    )


def test_the_closing_words_say_that_the_workday_sign_in_is_untested(monkeypatch):
    drop("HR_{id}_Payslip.pdf")
    assert "untested" not in inbound(*LOCAL, "--yes").out
    for key in ("CLIENT_SECRET", "REFRESH_TOKEN"):
        monkeypatch.setenv(f"INBOUND_WORKDAY__{key}", "wrong")
    monkeypatch.setenv("INBOUND_LAUNCHER", "scripts/inbound")
    workday = ("--workday-url", "127.0.0.1", "--tenant", "acme", "--client-id", "id")

    said = inbound(*LOCAL[:-2], *workday, "--category", "PAYSLIP", "-y", "-c", "hr.toml").out

    assert "untested until you run `check`" in said
    assert "refresh token in hr.env" in said
    assert "  scripts/inbound --config hr.toml check" in said


def test_a_baseline_keeps_the_files_now_there_from_being_delivered():
    drop("{id}.pdf")

    assert inbound(*LOCAL, "--yes", "--baseline").status == 0

    assert inbound("run", "--json").counts == {"listed": 6, "known": 6}


def test_a_wrong_answer_is_asked_again_and_the_others_stand():
    drop("HR_{id}_Payslip.pdf")
    Path("roster.csv").write_text("Number\n21001\n")
    answers = [
        *("my feed", "pay", "ftp", "local", "nowhere", "drop"),
        *("{name}.pdf", "{unit}_{id}_*.pdf", "[0-9", "[0-9]+", "", ""),
        *("folder", "lost.csv", "roster.csv", "ID", "Number", "drop/out", "out", ""),
    ]

    result = inbound("init", stdin="\n".join(answers) + "\n")

    assert result.status == 0, result.err
    assert (feed()["pattern"], feed()["id_format"]) == ("{unit}_{id}_*.pdf", "[0-9]+")
    assert feed()["lookup"]["id_field"] == "Number"
    assert result.err.count("Name for this feed") == 2


def test_a_missing_answer_names_its_flag_and_leaves_nothing():
    result = inbound("init", "--yes", "--source", "local")

    assert (result.status, new_files()) == (2, set())
    assert "Give --folder" in result.err


def test_only_a_person_chooses_between_two_fields_that_could_be_the_id():
    drop("{other}_{id}.pdf")

    assert "Give --pattern" in inbound(*LOCAL, "--yes").err
    assert inbound(*LOCAL, "--yes", stdin="2\n").status == 0
    assert feed()["pattern"] == "{number}_{id}.pdf"


def test_encrypted_files_are_read_without_their_suffix():
    drop("{id}.pdf.pgp")

    result = inbound(*LOCAL, "--yes")

    assert feed()["pattern"] == "{id}.pdf"
    assert "pgp.keys" in result.err


@pytest.mark.parametrize("name", ["inbound.toml", "inbound.env"])
def test_no_file_is_overwritten(name):
    Path(name).write_text("mine")

    result = inbound(*LOCAL, "--yes", "--pattern", "{id}.pdf")

    assert (result.status, new_files(), Path(name).read_text()) == (2, {name}, "mine")


def test_ctrl_c_at_a_question_leaves_nothing():
    command = [sys.executable, "-m", "inbound", *LOCAL]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.read(4)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, new_files()) == (130, set())
    assert b"Nothing was written" in said


def test_no_password_goes_to_a_server_whose_key_is_not_confirmed(monkeypatch):
    drop("{id}.pdf")
    with DifficultSftp() as server:
        monkeypatch.setenv(PASSWORD, server.password)
        command, (key,) = sftp(server.source), server.source["host_keys"]

        unasked = inbound(*command)
        assert key in unasked.err
        assert "Give --host-key" in unasked.err
        assert inbound(*command, stdin="\ny\nno\n").status == 2
        assert "not the expected one" in inbound(*command, "--host-key", f"SHA256:{'A' * 43}").err
        assert (server.passwords, new_files()) == ([], set())

        monkeypatch.delenv(PASSWORD)
        assert inbound(*command, stdin=f"yes\nwrong\n{server.password}\n").status == 0
    assert feed()["source"]["host_keys"] == [key]
    assert load().feeds["documents"].source.password.get_secret_value() == server.password


def test_a_passphrase_is_asked_for_when_the_key_needs_one(tmp_path):
    need("sshd", "openssh-server")
    drop("{id}.pdf")
    make_key(tmp_path / "client_key", passphrase="open ${sesame}", options=("-a", "1"))
    with Sshd(tmp_path) as server:
        keys = ("--key-file", server.key_file, "--host-key", server.fingerprint)
        result = inbound(*sftp(server.source), *keys, stdin="wrong\nopen ${sesame}\n")

        assert "sesame" not in result.err
        assert len(inbound("plan", "--json").records) == 6


def draft_with(text):
    return Draft(
        "Pay-slips",
        feed={"pattern": "{id}.pdf"},
        source={"kind": "sftp", "host": "example.com", "user": text, "folders": ["."]},
        lookup={"kind": "roster", "path": "roster.csv"},
        deliver={"kind": "folder", "path": "out"},
        categories={text: text},
    )


def test_any_characters_survive_both_files():
    rng = random.Random(1)
    pieces = [*"\\\"'$#={}[] \t\r\né\u2028\x85n", "${HOME}", "${", ":-", "${:-$}", "null", "1.50"]
    for number in range(1000 if LONG else 60):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        draft, path = draft_with(text), Path(f"{number}.toml").absolute()
        draft.secrets[draft.source_variable("password")] = text
        with written(draft, path):
            config = load(path)
        source = config.feeds["Pay-slips"].source
        assert (source.password.get_secret_value(), source.user) == (text, text)
        assert config.maps["category"] == {text: text}


def test_a_failure_after_the_files_are_written_removes_them():
    def fail():
        with written(draft_with("a"), Path("inbound.toml").absolute()):
            Path("inbound.state").mkdir()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not new_files()


@pytest.mark.parametrize(
    "path",
    [
        "/ccx/oauth2/acme_1/token",
        "/ccx/api/v1/acme_1",
        "/api/wql/v1/acme_1/data",
        "/ccx/service/acme_1/Staffing/v46.2?wsdl",
        "/ccx/service/customreport2/acme_1/owner/report",
    ],
)
def test_a_pasted_endpoint_gives_the_host_and_the_tenant(path):
    assert host_and_tenant(f"wd.example{path}") == ("https://wd.example", "acme_1")


def test_the_browsers_address_is_refused():
    with pytest.raises(ValueError, match="Token Endpoint"):
        host_and_tenant("https://impl.example/acme/d/home.htmld")


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        ([], []),
        (["Payslips_2026-11.pdf", "Payslips_2026-12.pdf"], []),
        (["HR_21001_2026.pdf"], ["HR_{id}_{date}.pdf"]),
        (["21001_Ada Lee.pdf", "21002_Mary-Ann de Wit.pdf"], ["{id}_{text}.pdf"]),
        (["21001/21001_Tax.pdf", "21002/21002_Tax.pdf"], ["{id}/{id}_Tax.pdf"]),
        (["21001/a b.pdf", "21002/c.docx"], ["{id}/{text}.{ext}"]),
        (["21001_Offer_Letter.pdf", "21002_Tax_Form.pdf"], ["{id}_{type}.pdf"]),
        (["E21001.pdf", "E21002.pdf"], ["{id}.pdf", "E{id}.pdf"]),
        (["2001_555.pdf", "2002_556.pdf"], ["{date}_{id}.pdf", "{id}_{number}.pdf"]),
    ],
)
def test_what_is_proposed(names, patterns):
    assert [each.pattern for each in propose(names)] == patterns


@pytest.mark.parametrize("seed", range(2000 if LONG else 60))
def test_the_proposal_reads_the_true_id_and_never_a_date_or_a_constant(seed):
    rng = random.Random(seed)
    others = [
        ["2025", "2026"],
        ["2026-11", "2026-12"],
        ["20261130", "20261231"],
        ["30.11.2026", "31.12.2026"],
        ["2026-12-31"],
        ["48151"],
        ["HR"],
        ["Payslip", "OfferLetter", "Tax"],
    ]
    columns = [None, *rng.sample(others, rng.randint(0, 3))]
    rng.shuffle(columns)
    gaps = [rng.choice(["_", "_", "-", " ", "/", " - "]) for _ in columns[1:]] + [".pdf"]
    lowest = 3 * 10 ** rng.randint(3, 7)
    truth = {}
    for number in map(str, rng.sample(range(lowest, 3 * lowest), rng.randint(8, 40))):
        parts = [rng.choice(column) if column else number for column in columns]
        truth["".join(map("".join, zip(parts, gaps, strict=True)))] = number

    proposals = propose([*truth, "notes.pdf"])

    if not proposals and lowest == 3000 and gaps.count("-") > 1:
        return  # in 2025-2026-12-5013-2026, a pattern cannot tell the ID from a year
    (proposal,) = proposals
    read = read_names([*truth], proposal.pattern, proposal.id_format)
    assert {name: fields["id"] for name, fields in read.items()} == truth
