"""A folder with a config, a drop folder and a state, and the `inbound` command run on it."""

import hashlib
import io
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import tomli_w
from sqlalchemy import text

from inbound.cli import main
from inbound.demo.samples import payslip, person_name
from inbound.ledger.opening import open_ledger
from inbound.settings.load import load
from tests.servers.tenant import Worker

FIRST_ID = 21001
LONG = os.environ.get("LONG") == "1"  # the seeded tests try many more cases
PUT = "Put_Worker_Document"


def on_puts(mishap, when):
    """A `mishap` for the stand-in, on the uploads whose number `when` accepts."""
    return lambda operation, nth: mishap if operation == PUT and when(nth) else None


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def name_of(worker_id):
    return person_name(int(worker_id) - FIRST_ID)


def workers(count):
    return [Worker(str(number), name_of(number)) for number in range(FIRST_ID, FIRST_ID + count)]


def slip(worker_id, **options):
    return payslip(str(worker_id), name_of(worker_id), **options)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def event(self):
        (event,) = self.records
        assert event["balanced"], self.err
        return event

    @property
    def counts(self):
        """The terms that are not zero."""
        return {term: count for term, count in self.event["counts"].items() if count}

    def logged(self, *levels):
        lines = [json.loads(line) for line in self.err.splitlines() if line.startswith("{")]
        return [line["event"] for line in lines if line["level"] in levels]

    @property
    def warnings(self):
        return self.logged("warning")

    @property
    def failure(self):
        assert self.status == 1, self.err
        return " ".join(self.logged("critical"))


def inbound(*arguments, stdin=""):
    """The real command line, in this process."""
    out, err = io.StringIO(), io.StringIO()
    argv = ["inbound", *map(str, arguments)]
    with patch("sys.argv", argv), patch("sys.stdin", io.StringIO(stdin)):
        try:
            with redirect_stdout(out), redirect_stderr(err):
                main()
        except SystemExit as exit:
            assert "has a fault" not in err.getvalue(), err.getvalue()[-3000:]
            return Result(exit.code, out.getvalue(), err.getvalue())
    raise AssertionError("the command returned no status")


class Office:
    """Change `config`, `feed` or their tables at will: each command writes the file anew."""

    def __init__(self, folder, tenant):
        self.folder, self.tenant = folder, tenant
        self.inbox = folder / "inbox"
        self.inbox.mkdir(parents=True)
        self.path = folder / "inbound.toml"
        self.state = folder / "inbound.state"
        self.source = {"kind": "local", "folders": [str(self.inbox)], "settle": "0s"}
        self.feed = {
            "pattern": "{unit}_{id}_{type}.pdf",
            "source": self.source,
            "lookup": {"kind": "wql"},
            "deliver": {"kind": "worker_document", "category": "PAYSLIP"},
        }
        self.workday = tenant.workday | {"retry_interval": "10ms", "timeout": "10s"}
        self.config = {"workday": self.workday, "feeds": {"pay": self.feed}}
        self.dropped = {}

    def drop(self, name, data):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def drop_slips(self, count, first=FIRST_ID, **options):
        for number in range(first, first + count):
            data = slip(number, **options)
            self.drop(f"HR_{number}_Payslip.pdf", data)
            self.dropped[sha256(data)] = str(number)

    def use_roster(self, csv=None):
        rows = "".join(f"{worker.id},{worker.name}\n" for worker in workers(50))
        (self.folder / "roster.csv").write_text(csv or f"employeeID,fullName\n{rows}")
        self.feed["lookup"] = {"kind": "roster", "path": "roster.csv"}

    def use_folder(self, **settings):
        self.feed["deliver"] = {"kind": "folder", "path": "out", **settings}
        return self.folder / "out"

    def save(self):
        self.path.write_text(tomli_w.dumps(self.config))

    def __call__(self, *arguments, stdin=""):
        self.save()
        return inbound("--config", self.path, *arguments, stdin=stdin)

    def run(self, *arguments):
        return self("run", "--json", *arguments)

    def start(self, *arguments, **options):
        """The command as a process of its own. Its log is appended to `log`."""
        self.save()
        command = [sys.executable, "-m", "inbound", "--config", self.path, *map(str, arguments)]
        with (self.folder / "log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            return subprocess.Popen(command, text=True, **streams | options)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @contextmanager
    def ledger(self):
        self.save()
        with closing(open_ledger(load(self.path))) as ledger:
            yield ledger

    def sql(self, statement):
        with self.ledger() as ledger, ledger.write() as db:
            result = db.execute(text(statement))
            return result.all() if result.returns_rows else None

    def documents(self, *filters):
        return self("documents", "--json", *filters).records

    def fates(self):
        """By name: each document's reason, or that it was delivered."""
        return {
            each["path"].removeprefix(f"{self.inbox}/"): each["reason"] or each["outcome"]
            for each in self.documents()
        }

    def assert_each_arrived_once(self):
        """None lost, none twice, none at the wrong worker."""
        stored = sorted((each.sha256, each.worker_id) for each in self.tenant.documents)
        assert stored == sorted(self.dropped.items())
