import re
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from tests.office import inbound
from tests.pages import script, shell
from tests.programs import need
from tests.references import ROOT


@pytest.fixture
def sandbox(tmp_path):
    need("sshd", "openssh-server")
    command = [sys.executable, "-m", "tests.servers.sandbox", tmp_path / "sandbox"]
    root = Path(__file__).parent.parent
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        printed = takewhile(lambda line: "Ctrl-C" not in line, process.stdout)
        yield "".join(printed)
        process.terminate()
    assert process.returncode == 0


def test_the_printed_config_runs_the_whole_path(sandbox, tmp_path):
    (tmp_path / "mine.toml").write_text(sandbox)

    result = inbound("--config", tmp_path / "mine.toml", "run", "--json")

    assert result.status == 3
    assert result.counts["delivered"] > 20


def init_by_the_printed_command(sandbox, monkeypatch):
    (line,) = (line for line in sandbox.splitlines() if "inbound init --yes" in line)
    words = shlex.split(line.removeprefix("#"))
    start = words.index("scripts/inbound")
    with monkeypatch.context() as patch:
        for variable in words[:start]:
            patch.setenv(*variable.split("=", 1))
        return inbound(*words[start + 1 :])


def printed_answers(sandbox):
    answers = re.findall(r"^#   [A-Z][\w ]+: +(.*)\n", sandbox, re.MULTILINE)
    return "\n".join(answers).replace("(Enter)", "") + "\n"


def test_the_readmes_commands_run(sandbox, tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/inbound").symlink_to(Path(sys.executable).with_name("inbound"))
    (tmp_path / "scripts/test").symlink_to(shutil.which("true"))  # that is this suite

    shell(script(ROOT / "README.md"), tmp_path, stdin=printed_answers(sandbox))

    assert list((tmp_path / "inbound-demo/delivered").iterdir())
    assert "HR_21021a_Payslip.pdf" in (tmp_path / "report.html").read_text()


def init_by_the_printed_answers(sandbox, monkeypatch):
    return inbound("init", stdin=printed_answers(sandbox))


@pytest.mark.parametrize("init", [init_by_the_printed_command, init_by_the_printed_answers])
def test_a_new_user_gets_to_a_first_run_with_no_file_edited(init, sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    started = init(sandbox, monkeypatch)
    assert started.status == 0, started.err
    assert "{unit}_{id}_{type}.pdf with IDs like [0-9]{5} reads 28 of 30 names" in started.err
    assert "stand-in-client-secret" not in started.err + Path("inbound.toml").read_text()

    checked = inbound("check")
    assert checked.status == 0, checked.out + checked.err

    planned = inbound("plan", "--json").records
    assert {"PAYSLIP", "OFFER_LETTER"} <= {each["category"] for each in planned}

    ran = inbound("run", "--json")
    assert (ran.status, ran.counts["delivered"]) == (3, 24)

    (scan,) = inbound("documents", "--json", "--reason", "name_mismatch").records
    assigned = inbound("assign", scan["id"], 21006, "--field", "type=OfferLetter", "-y", "--json")
    assert assigned.counts["delivered"] == 1

    assert inbound("report", 1, "--output", "report.html").status == 0
    assert "HR_21021a_Payslip.pdf" in Path("report.html").read_text()
