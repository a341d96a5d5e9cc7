import fcntl
import json
import sys

import pytest

from inbound import child
from tests.office import slip, wait_until


@pytest.fixture
def job(office):
    """Makes the feed deliver to a Python script beside the config."""
    office.use_roster()

    def use(code, *arguments, **settings):
        script = office.folder / "job"
        script.write_text(f"#!{sys.executable}\nimport json, os, sys, time\n{code}\n")
        script.chmod(0o755)
        office.feed["deliver"] = {"kind": "command", "command": ["job", *arguments], **settings}

    return use


def test_the_bytes_come_on_stdin_and_in_a_file_with_no_name(office, job):
    job(
        "assert os.stat(sys.argv[2]).st_nlink == 0\n"
        "open(sys.argv[1], 'wb').write(sys.stdin.buffer.read() + open(sys.argv[2], 'rb').read())",
        "{{ worker.id }}.out",
        "{{ file }}",
        parallel=2,
    )
    office.drop_slips(3)

    assert office.run().counts["delivered"] == 3

    for number in (21001, 21002, 21003):
        assert (office.folder / f"{number}.out").read_bytes() == slip(number) * 2


def test_a_name_stays_one_argument_and_secrets_stay_here(office, job, monkeypatch):
    monkeypatch.setenv("INBOUND_WORKDAY__CLIENT_SECRET", "hush")
    monkeypatch.setenv("REGION", "north")
    job("json.dump([sys.argv[1:], dict(os.environ)], open('seen', 'w'))", "{{ unit }}")
    office.drop("$(echo a); 'b' *_21001_Payslip.pdf", slip(21001))
    office.drop("--all_21002_Payslip.pdf", slip(21002))

    office.run()

    arguments, environment = json.loads((office.folder / "seen").read_text())
    assert arguments == ["$(echo a); 'b' *"]
    assert environment["REGION"] == "north"
    assert "hush" not in environment.values()
    assert office.fates()["--all_21002_Payslip.pdf"] == "template_failed"


def test_a_failure_keeps_the_end_of_the_output(office, job):
    job("print('x' * 3_000_000, flush=True); sys.exit('no such\\ncost center')")
    office.drop_slips(1)

    assert office.run().counts["failed"] == 1

    (document,) = office.documents()
    assert "status 1" in document["detail"]
    assert document["detail"].endswith("no such cost center")
    assert len(document["detail"]) < 2100


def test_a_program_that_cannot_start_leaves_documents_pending(office, job):
    job("")
    (office.folder / "job").chmod(0o644)
    office.drop_slips(2)

    result = office.run()

    assert "Cannot start job" in result.failure
    assert result.counts["pending"] == 2


def test_the_program_may_not_be_a_template(office):
    office.feed["deliver"] = {"kind": "command", "command": ["{{ unit }}"]}

    result = office.run()

    assert result.status == 2
    assert "may not be a template" in result.err


def test_a_timeout_ends_the_children_too_and_holds_the_document(office, job):
    job(
        "import fcntl; fcntl.flock(lock := open('lock', 'a'), fcntl.LOCK_EX)\n"
        "print('ran', file=lock, flush=True); os.fork(); time.sleep(60)",
        timeout="2s",
    )
    office.drop_slips(1)

    office.run()
    office.run()

    assert list(office.fates().values()) == ["upload_unknown"]
    with (office.folder / "lock").open() as lock:
        assert lock.read() == "ran\n"
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize(
    ("repeatable", "fate", "runs"), [(False, "upload_unknown", 1), (True, "delivered", 2)]
)
def test_after_a_crash_only_a_repeatable_command_runs_again(office, job, repeatable, fate, runs):
    job(
        "print('ran', file=open('runs', 'a'), flush=True)\n"
        "while not os.path.exists('go'): time.sleep(0.01)",
        repeatable=repeatable,
    )
    office.drop_slips(1)
    with office.start("run") as process:
        try:
            wait_until((office.folder / "runs").exists)
        finally:
            process.kill()
            process.wait()
            (office.folder / "go").touch()

    office.run()

    assert list(office.fates().values()) == [fate]
    assert (office.folder / "runs").read_text() == "ran\n" * runs


def test_on_finish_gets_the_json_and_says_what_went_wrong(tmp_path):
    def finish(*command, timeout=30):
        return child.run_on_finish(list(command), tmp_path, '{"event": 7}', timeout)

    assert finish("sh", "-c", "cat > seen") is None
    assert (tmp_path / "seen").read_text() == '{"event": 7}'
    assert finish("sh", "-c", "echo full >&2; exit 4") == "sh exited with status 4: full"
    assert finish("sleep", "60", timeout=0.1) == "sleep was stopped after 0.1s"
    assert finish("./absent") == "cannot start ./absent: No such file or directory"
