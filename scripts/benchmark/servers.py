"""The servers of a case, each a process of its own on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from inbound.demo.samples import person_name
from tests.servers.delay import Delay
from tests.servers.sshd import Sshd

from .failure import require
from .inputs import worker_id

ROOT = Path(__file__).parents[2]
OPENER = build_opener(ProxyHandler({}))  # once, as each one loads every CA certificate


@dataclass
class StandIn:
    workday: dict  # the keys of `[workday]` that reach it
    keeps_bytes: bool

    def _open(self, what, data=None):
        url = f"{self.workday['url']}/_stand_in/{what}"
        return OPENER.open(url, data)

    def ask(self, what):
        with self._open(what) as reply:
            return json.load(reply)

    def documents(self):
        with self._open("documents") as reply:
            yield from map(json.loads, reply)

    def reset(self):
        self._open("reset", b"").close()


@contextmanager
def stand_in(
    bench, workers, *, latency=0, capacity=None, keep_bytes=False, module="tests.servers.tenant"
):
    path = bench.empty("tenant") / "workers.json"
    rows = (json.dumps({"id": worker_id(n), "name": person_name(n)}) for n in range(workers))
    path.write_text(f"[{','.join(rows)}]")
    command = [sys.executable, "-m", module, "--workers", path, "--latency", str(latency)]
    command += ["--capacity", str(capacity)] if capacity else []
    command += [] if keep_bytes else ["--no-keep-bytes"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            line = process.stdout.readline()
            require(line, "The stand-in did not start")
            yield StandIn(json.loads(line), keep_bytes)
        finally:
            process.kill()  # it has nothing to save, and is slow to free a large tenant


@dataclass
class Link:
    """The way to an SFTP server."""

    sshd: Sshd
    port: int
    round_trip: float

    @property
    def source(self):
        return self.sshd.source | {"port": self.port}

    @property
    def known_hosts(self):
        return self.sshd.folder / "known_hosts"

    @property
    def ssh_config(self):
        return self.sshd.folder / "ssh_config"

    def sign_ins(self):
        return self.sshd.log.read_text().count("Accepted publickey")


@contextmanager
def sftp_server(bench, round_trip=0):
    with ExitStack() as stack:
        sshd = stack.enter_context(Sshd(bench.empty("ssh")))
        port = stack.enter_context(Delay(sshd.port, round_trip)).port if round_trip else sshd.port
        link = Link(sshd, port, round_trip)
        host_key = Path(f"{sshd.host_key_files[0]}.pub").read_text()
        link.known_hosts.write_text(f"[127.0.0.1]:{port} {host_key}")
        link.ssh_config.write_text(
            f"Port {port}\n"
            f"User {sshd.user}\n"
            f'IdentityFile "{sshd.key_file}"\n'
            f'UserKnownHostsFile "{link.known_hosts}"\n'
            "IdentitiesOnly yes\n"
            "IdentityAgent none\n"
            "BatchMode yes\n"
            # Quicker than OpenSSH's defaults, so that the peers are at their best.
            "Ciphers aes128-gcm@openssh.com\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        yield link
