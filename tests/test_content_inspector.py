"""The worker processes: one bad file costs only itself, and nothing is left behind."""

import os
import signal
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from inbound.content import Findings, Job, Rules
from inbound.content.inspector import Inspector
from inbound.demo import samples
from inbound.errors import StateError
from inbound.reasons import Reason

SOUND = Findings(None, "application/pdf")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc and limits")


@pytest.fixture
def inspector():
    with Inspector(Rules(read_text=False)) as inspector:
        yield inspector


@pytest.fixture
def good(tmp_path):
    return stored(tmp_path, "good.pdf", samples.payslip("21001"))


@pytest.fixture
def stuck(tmp_path):
    """Opening a named pipe waits for a writer, and so stands in for a parser that hangs."""
    os.mkfifo(tmp_path / "stuck")
    return Job(tmp_path / "stuck", "stuck.pdf")


def stored(folder, name, data):
    (folder / name).write_bytes(data)
    return Job(folder / name, name)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def gone(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True


def wait_until_stuck(pid):
    eventually(lambda: Path(f"/proc/{pid}/wchan").read_text() in {"wait_for_partner", "fifo_open"})


@contextmanager
def program(code, *arguments):
    prelude = """
import sys
from pathlib import Path
from inbound.content import Job, Rules
from inbound.content.inspector import Inspector
inspector = Inspector(Rules(timeout=600))
jobs = [Job(Path(path), "a.pdf") for path in sys.argv[1:]]
inspector.inspect(jobs[:1])
"""
    command = [sys.executable, "-u", "-c", prelude + code, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            yield parent
        finally:
            parent.kill()


def test_findings_come_in_order_and_in_silence(inspector, good, tmp_path, capfd):
    damaged = stored(tmp_path, "bad.pdf", b"%PDF-1.4\nstartxref\n3\n%%EOF")
    odd = Job(stored(tmp_path, "é\n.bin", b"x").blob, "\udcff\n" * 20_000 + ".txt")
    found = inspector.inspect([good, damaged, good, good, good, good, odd] * 40)
    assert [(each.fate and each.fate.reason, each.content_type) for each in found] == [
        (None, "application/pdf"),
        (Reason.DAMAGED, "application/pdf"),
        *[(None, "application/pdf")] * 4,
        (None, "text/plain"),
    ] * 40
    inspector.start(files=1000)
    assert len(inspector.pids) == min(os.process_cpu_count(), 4)
    assert capfd.readouterr() == ("", "")


@linux
def test_workers_start_when_needed_and_end_with_the_inspector(good):
    with Inspector(Rules(read_text=False)) as inspector:
        assert inspector.inspect([]) == []
        assert inspector.pids == []
        with ThreadPoolExecutor() as passing_thread:
            passing_thread.submit(inspector.start).result()
        pids = inspector.pids
        assert inspector.inspect([good] * 9) == [SOUND] * 9
        assert inspector.pids == pids != []
    assert all(map(gone, pids))


def test_a_hang_holds_only_that_document(good, stuck):
    with Inspector(Rules(timeout=1, read_text=False)) as inspector:
        found = inspector.inspect([good, stuck, *[good] * 20, stuck, good])
    assert [n for n, each in enumerate(found) if each != SOUND] == [1, 22]
    assert found[1].fate.reason is Reason.PARSER_LIMIT
    assert "more than 1 s" in found[1].fate.detail


@linux
def test_a_file_that_eats_memory_holds_only_that_document(good, tmp_path):
    index = zlib.compress(bytes(70_000_000), 1)
    bomb = stored(
        tmp_path,
        "bomb.pdf",
        b"%%PDF-1.5\n1 0 obj\n<< /Type /XRef /Size 1 /W [1 1 1] /Filter /FlateDecode /Length %d >>"
        b"\nstream\n%b\nendstream\nendobj\nstartxref\n9\n%%%%EOF" % (len(index), index),
    )
    with Inspector(Rules(max_memory=128 * 1024**2, read_text=False)) as inspector:
        held, *others = inspector.inspect([bomb, *[good] * 9])
    assert held.fate.reason is Reason.PARSER_LIMIT
    assert "128.0 MiB" in held.fate.detail
    assert others == [SOUND] * 9


@linux
def test_a_crash_holds_only_that_document(inspector, good, stuck):
    inspector.inspect([good])
    [pid] = inspector.pids
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(inspector.inspect, [stuck, *[good] * 9])
        wait_until_stuck(pid)
        os.kill(pid, signal.SIGSEGV)
    held, *others = batch.result()
    assert held.fate.reason is Reason.PARSER_LIMIT
    assert "crashed (signal 11)" in held.fate.detail
    assert others == [SOUND] * 9


@linux
def test_a_worker_that_dies_idle_holds_nothing(inspector, good):
    inspector.inspect([good])
    [pid] = inspector.pids
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: gone(pid))
    assert inspector.inspect([good]) == [SOUND]


def test_an_unreadable_blob_is_no_verdict_and_spoils_no_later_batch(inspector, good, tmp_path):
    empty = stored(tmp_path, "empty.pdf", b"")
    with pytest.raises(StateError, match=r"lost: No such file"):
        inspector.inspect([Job(tmp_path / "lost", "a.pdf"), *[empty] * 50])
    assert inspector.inspect([good] * 5) == [SOUND] * 5


@pytest.mark.parametrize("script", [None, "#!/bin/sh\nexit 7\n"])
def test_a_worker_that_cannot_start_is_no_verdict(inspector, good, tmp_path, monkeypatch, script):
    if script:
        (tmp_path / "python").write_text(script)
        (tmp_path / "python").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(StateError, match="cannot start"):
        inspector.inspect([good])


@linux
def test_too_little_memory_for_any_file_names_the_setting(good):
    with (
        Inspector(Rules(max_memory=10**6)) as inspector,
        pytest.raises(StateError, match=r"content\.max_memory"),
    ):
        inspector.inspect([good])


@linux
def test_workers_get_no_secrets_and_no_code_from_this_folder(inspector, good, monkeypatch):
    monkeypatch.chdir(good.blob.parent)
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.setenv("INBOUND_WORKDAY__CLIENT_SECRET", "made-up")
    Path("pypdf.py").write_text("raise SystemExit")
    assert inspector.inspect([Job(Path("good.pdf"), "a.pdf")]) == [SOUND]
    [pid] = inspector.pids
    assert b"made-up" not in Path(f"/proc/{pid}/environ").read_bytes()
    assert "pydantic" not in Path(f"/proc/{pid}/maps").read_text()


def test_signals_to_stop_leave_the_workers_to_finish(good):
    code = """
import os, signal
[pid] = inspector.pids
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
    os.killpg(0, number)
    os.kill(pid, number)
print(inspector.inspect(jobs)[0].fate, inspector.pids == [pid])
"""
    with program(code, good.blob) as parent:
        assert parent.stdout.readline() == b"None True\n"


@linux
def test_a_stuck_worker_dies_with_a_parent_that_is_killed(good, stuck):
    code = "print(*inspector.pids); inspector.inspect(jobs[1:])"
    with program(code, good.blob, stuck.blob) as parent:
        pid = int(parent.stdout.readline())
        wait_until_stuck(pid)
        parent.kill()
        eventually(lambda: gone(pid))


def test_work_that_makes_progress_may_outlast_the_timeout(tmp_path, monkeypatch):
    """A gpg that drips its output stands in for a long file."""
    (gpg := tmp_path / "gpg").write_text(
        '#!/bin/sh\ncase "$*" in *--decrypt*)\n'
        "for n in $(seq 15); do head -c 300000 /dev/zero; sleep 0.2; done\nesac\n"
    )
    gpg.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with Inspector(Rules(timeout=2, read_text=False)) as inspector:
        [found] = inspector.inspect([stored(tmp_path, "a.pgp", b"x")])
    assert found.fate.reason is Reason.WRONG_CONTENT  # and not the limit
