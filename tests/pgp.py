"""Quick keys, and messages made by the real gpg."""

import subprocess
import tempfile
from pathlib import Path

from tests.programs import need


class Keys:
    """One person's key pair. `made` (such as "20200101T000000") and `expires` can age it."""

    def __init__(self, folder, name="ours", passphrase="", made=None, expires="never"):
        self.name, self.passphrase, self._expires = name, passphrase, expires
        self._clock = ["--faked-system-time", made] if made else []
        self.secret_file = Path(folder) / f"{name}.secret.asc"
        self.public_file = Path(folder) / f"{name}.public.asc"

    def __enter__(self):
        need("gpg", "gnupg")
        self._home = tempfile.TemporaryDirectory(dir="/tmp")  # short enough for a socket
        Path(self._home.name, "gpg-agent.conf").write_text("s2k-count 65536\ndisable-scdaemon\n")
        self.gpg("--quick-generate-key", self.name, "future-default", "default", self._expires)
        records = [line.split(":") for line in self.gpg("-K", "--with-colons").decode().split("\n")]
        self.fingerprint = next(record[9] for record in records if record[0] == "fpr")
        self.key_id = next(record[4] for record in records if record[0] == "ssb")
        self.secret_file.parent.mkdir(parents=True, exist_ok=True)
        self.secret_file.write_bytes(self.gpg("--armor", "--export-secret-keys"))
        self.public_file.write_bytes(self.gpg("--armor", "--export"))
        return self

    def __exit__(self, *_):
        subprocess.run(["gpgconf", "--homedir", self._home.name, "--kill", "all"], check=True)
        self._home.cleanup()

    def gpg(self, *options, data=b""):
        command = ["gpg", "--homedir", self._home.name, "--batch", "--disable-dirmngr"]
        command += ["--pinentry-mode", "loopback", "--passphrase", self.passphrase, *self._clock]
        done = subprocess.run([*command, *options], input=data, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def encrypt(self, data, *gpg_options, to=None):
        """For this key, or for the Keys `to`. With "--sign", this key signs."""
        recipient = ("--recipient-file", (to or self).public_file)
        return self.gpg("--encrypt", *recipient, *gpg_options, data=data)
