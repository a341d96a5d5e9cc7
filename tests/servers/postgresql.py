"""A PostgreSQL server of our own, on a loopback port."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from .sshd import free_port

PASSWORD = "stand-in-database-password"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Postgres:
    """Without `durable` it does not sync, which only a crash of the machine would show."""

    def __init__(self, *, durable=False):
        self._settings = ["max_connections=200", f"fsync={'on' if durable else 'off'}"]
        self._numbers = itertools.count()
        self.port = free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="inbound-postgresql-"))
        self._as = {"cwd": self._folder}
        (self._folder / "password").write_text(PASSWORD)
        if os.getuid() == 0:  # which the server refuses to run as
            self._as["user"] = "nobody"
            shutil.chown(self._folder, "nobody")
            shutil.chown(self._folder / "password", "nobody")
        options = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        subprocess.run(
            [programs() / "initdb", *options.split()], check=True, capture_output=True, **self._as
        )
        self.start()
        self.ask("postgres", f"CREATE ROLE inbound LOGIN PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        settings = [*self._settings, "listen_addresses=127.0.0.1", "unix_socket_directories="]
        command = [programs() / "postgres", "-D", "data", "-p", str(self.port)]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [*command, *(f"--{each}" for each in settings)], stdout=log, stderr=log, **self._as
            )
        while self._process.poll() is None:
            try:
                return self.ask("postgres", "SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start:\n{self.log}")

    def crash(self):
        """An immediate shutdown, from which the next start recovers by its log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def url(self, database, user="inbound"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def ask(self, database, statement):
        with psycopg.connect(self.url(database, "admin"), autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        """The URL of an empty one, for its owner, who is no superuser."""
        name = f"ledger{next(self._numbers)}"
        self.ask("postgres", f"CREATE DATABASE {name} OWNER inbound")
        return self.url(name)
