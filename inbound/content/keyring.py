"""A private GnuPG home that holds the feed's keys, and lasts no longer than this process."""

import os
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from inbound.content import Rules
from inbound.content.derived import Bench
from inbound.errors import StateError, state_error
from inbound.text import printable

_LONGEST_FOLDER = 56  # the agent's sockets go below it, and a socket's path has about 104 bytes
_LARGEST_KEY_FILE = 16 * 1024**2

_OPTIONS = [
    "--no-options",
    "--disable-dirmngr",  # the only part of GnuPG that uses the network
    "--no-auto-key-retrieve",
    "--no-random-seed-file",
    *("--pinentry-mode", "loopback"),
    *("--trust-model", "always"),
]
# The agent unlocks a key for every file, by default at a tenth of a second each.
_AGENT = "s2k-count 65536\ndisable-scdaemon\n"

# It waits for its input to close, which happens however this process ends.
_SWEEPER = """
trap '' HUP INT TERM
read -r _
gpgconf --homedir "$1" --kill gpg-agent
gpgconf --homedir "$1" --remove-socketdir
rm -rf -- "$1"
"""


class Keyring:
    def __init__(self, rules: Rules, bench: Bench) -> None:
        if not (program := shutil.which("gpg")):
            raise StateError(
                "`pgp.keys` needs GnuPG, and there is no `gpg` on the PATH. "
                "Install the package gnupg."
            )
        self._beat = bench.beat
        self.passphrases: list[str | None] = []  # those that unlock a key
        self.keys: list[str] = []  # a description of each of ours
        self.signers: set[str] = set()  # fingerprints
        environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
        home = self._make_home(bench.scratch, environment)
        try:
            self.gpg = _start(program, home, environment)
            self._load(rules)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sweeper.communicate()

    def _make_home(self, folder: Path, environment: dict[str, str]) -> str:
        if len(bytes(folder.absolute())) > _LONGEST_FOLDER:
            folder = Path("/tmp")
        try:
            home = tempfile.mkdtemp(prefix="inbound-gpg-", dir=folder)
            self._sweeper = subprocess.Popen(
                ["/bin/sh", "-c", _SWEEPER, "inbound-sweeper", home],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment,
                close_fds=False,  # it holds a worker's lifeline, so the parent can wait for it
                start_new_session=True,
            )
            Path(home, "gpg-agent.conf").write_text(_AGENT)
        except OSError as error:
            raise state_error(folder, error) from None
        return home

    def _load(self, rules: Rules) -> None:
        # The library writes Latin-1, and GnuPG wants UTF-8.
        offered = [each.encode().decode("latin-1") for each in rules.pgp_passphrases if each]
        if not all(map(self.gpg.is_valid_passphrase, offered)):
            raise StateError("One of `pgp.passphrase` has a line break in it. Take it out.")
        for path in rules.pgp_keys:
            found = self._import(path, "pgp.keys")
            if not found.sec_read:
                raise StateError(
                    f"{printable(path)} in `pgp.keys` has only a public key. "
                    "Use the output of `gpg --export-secret-keys`."
                )
            if not (keys := self.gpg.list_keys(secret=True, keys=found.fingerprints)):
                raise StateError(
                    f"GnuPG could not take the secret key in {printable(path)} (`pgp.keys`). "
                    "Check that gpg-agent is installed and that the disk has room."
                )
            for key in keys:
                self._unlock(key["fingerprint"], offered, path)
                self.keys.append(_describe(key))
        for path in rules.pgp_signers:
            self.signers.update(self._import(path, "pgp.signer").fingerprints)

    def _import(self, path: str, setting: str) -> Any:
        try:
            with open(path, "rb") as file:
                data = file.read(_LARGEST_KEY_FILE)
        except OSError as error:
            raise StateError(
                f"Cannot read {printable(path)}: {error.strerror}. "
                f"Check `{setting}` and the file's permissions."
            ) from None
        self._beat()
        try:
            if (found := self.gpg.import_keys(data)).fingerprints:
                return found
        except BrokenPipeError:
            pass  # gpg gave up on it early
        raise StateError(
            f"{printable(path)} has no PGP key that GnuPG can read. Correct `{setting}`."
        )

    def _unlock(self, fingerprint: str, offered: list[str], path: str) -> None:
        """Only an unlocked key can be exported, so that proves a passphrase without a message."""
        for passphrase in (None, *offered):
            self._beat()
            if self.gpg.export_keys(
                fingerprint, secret=True, passphrase=passphrase, expect_passphrase=False
            ):
                if passphrase not in self.passphrases:
                    self.passphrases.append(passphrase)
                return
        raise StateError(
            f"No passphrase in `pgp.passphrase` unlocks the key {fingerprint[-16:]} in "
            f"{printable(path)}. Add its passphrase."
        )


def _start(program: str, home: str, environment: dict[str, str]) -> Any:
    import gnupg  # type: ignore[import-untyped]

    try:
        gpg = gnupg.GPG(program, gnupghome=home, options=_OPTIONS, env=environment)
    except OSError, ValueError:
        raise StateError(
            f"{program} does not run, and `pgp.keys` needs it. Install GnuPG 2.2 or later."
        ) from None
    gpg.buffer_size = 256 * 1024
    return gpg


def _describe(key: dict[str, Any]) -> str:
    owner = printable(key["uids"][0].encode("latin-1", "replace")) if key["uids"] else "no name"
    if not key["expires"]:
        return f"{key['keyid']} ({owner}), which does not expire"
    end = datetime.fromtimestamp(int(key["expires"]), UTC)
    verb = "expired" if end < datetime.now(UTC) else "expires"
    return f"{key['keyid']} ({owner}), which {verb} on {end:%Y-%m-%d}"
