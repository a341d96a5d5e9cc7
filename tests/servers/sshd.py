"""OpenSSH's own server on a loopback port, serving SFTP to the user who starts it."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from pathlib import Path


def make_key(path, kind="ed25519", passphrase="", options=()):
    """Write a key pair unless it is there already, and return its fingerprint."""
    if not path.exists():
        make = ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path, *options]
        subprocess.run(make, check=True)
    return subprocess.check_output(["ssh-keygen", "-lf", f"{path}.pub"], text=True).split()[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Sshd:
    """Its config, keys and log are in `folder`. It serves files by their real, absolute paths.

    `config` holds lines of sshd_config, which win over ours. `host_key_kinds` lists the server's
    keys, and `fingerprint` is that of the first. Entered again, it keeps its port and keys.
    """

    def __init__(self, folder: Path, config=(), host_key_kinds=("ed25519",)):
        self.folder = folder.absolute()
        self.config = config
        self.host_key_files = [self.folder / f"host_{kind}" for kind in host_key_kinds]
        self.user = pwd.getpwuid(os.getuid()).pw_name
        self.key_file = self.folder / "client_key"
        self.authorized_keys = self.folder / "authorized_keys"
        self.log = self.folder / "sshd.log"
        self.port = None

    @property
    def source(self):
        """The keys of `[feeds.X.source]` that reach this server."""
        return {
            "kind": "sftp",
            "host": "127.0.0.1",
            "port": self.port,
            "user": self.user,
            "key_file": str(self.key_file),
            "host_keys": [self.fingerprint],
        }

    def __enter__(self):
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        if not program:
            raise RuntimeError("needs sshd: install the package openssh-server")
        if os.getuid() == 0:
            # Under root, sshd refuses to start without the empty folder that its service makes.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.fingerprints = [
            make_key(path, path.name.removeprefix("host_")) for path in self.host_key_files
        ]
        self.fingerprint = self.fingerprints[0]
        make_key(self.key_file)
        shutil.copyfile(f"{self.key_file}.pub", self.authorized_keys)
        for _ in range(3):  # another process may take the port before sshd binds it
            if self._start(program, self.port or free_port()):
                return self
        raise RuntimeError(f"sshd did not start:\n{self.log.read_text()}")

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def _start(self, program, port):
        config = self.folder / "sshd_config"
        lines = [
            *self.config,
            f"ListenAddress 127.0.0.1:{port}",
            *(f'HostKey "{path}"' for path in self.host_key_files),
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            f"AllowUsers {self.user}",
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "DisableForwarding yes",
            "PermitUserRC no",
            "MaxStartups 100",
            "Subsystem sftp internal-sftp",
            "ForceCommand internal-sftp",
        ]
        config.write_text("\n".join(lines) + "\n")
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [program, "-D", "-e", "-f", config],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            if "Server listening" in self.log.read_text():
                self.port = port
                return True
            time.sleep(0.01)
        self.__exit__()
        return False
