import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.office import inbound

ROOT = Path(__file__).parent.parent


def test_the_demo_delivers_and_leaves_a_folder_to_explore(tmp_path):
    first = inbound("demo", tmp_path / "demo", "--json")
    again = inbound("demo", tmp_path / "demo", "--json")

    assert (first.status, again.status) == (0, 0)
    delivered = sum(event["counts"]["delivered"] for event in first.records)
    assert delivered == len(list((tmp_path / "demo/delivered").rglob("*.pdf"))) > 20
    assert not any(event["counts"]["retrieved"] for event in again.records)
    assert inbound("-c", tmp_path / "demo/inbound.toml", "documents", "--outcome", "rejected").out


def test_the_demo_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "inbound.toml").write_text("# mine\n")

    assert inbound("demo", tmp_path).status == 2
    assert os.listdir(tmp_path) == ["inbound.toml"]


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    # -S leaves out the editable install, so that only the wheel's own files are found.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])

    result = subprocess.run(
        [sys.executable, "-S", "-m", "inbound", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )

    assert result.returncode == 0, result.stderr
    assert "The counts balance." in result.stdout
