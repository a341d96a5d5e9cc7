import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from tests.office import inbound
from tests.programs import need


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
