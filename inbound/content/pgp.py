"""Decrypt with GnuPG. It writes plaintext before it judges it, so its status lines decide."""

import re
import shutil
from collections import defaultdict
from contextlib import suppress

from inbound.content import Rules
from inbound.content.blob import Blob
from inbound.content.derived import PIECE, Bench, Refused, Spool
from inbound.content.keyring import Keyring
from inbound.errors import StateError
from inbound.reasons import Reason
from inbound.text import plural

_ARMOUR = b"-----BEGIN PGP MESSAGE-----"
_FIRST_BYTES = b"\x84\x85\x86\x8c\x8d\xa8\xc1\xc3\xca"  # a session key's packet, or a marker
_RAN_OUT = re.compile(r"(?i)read error|premature eof|failed: invalid packet|unexpected eof")
_NO_AGENT = re.compile(r"(?m)^gpg: (?:can't connect to|failed to start|no) (?:the )?(?:gpg-)?agent")
_HIDDEN = "0" * 16  # in place of the recipient's key ID


def check_keys(rules: Rules) -> list[str]:
    """A description of each of our keys. Raises StateError as the first PGP file would."""
    if not (rules.pgp_keys or rules.pgp_signers):
        return []
    with Keyring(rules, Bench()) as keyring:
        return keyring.keys


class _Attempt:
    """One run of gpg: its input, its output and what it said.

    It takes the place of the library's result, which keeps only the last status, and is lost
    when gpg stops reading early.
    """

    def __init__(self, blob: Blob, bench: Bench) -> None:
        self._blob, self._offset = blob, 0
        self.plaintext = Spool(bench)
        self.said: dict[str, list[list[str]]] = defaultdict(list)
        self.failure: Exception | None = None
        self.stderr = ""
        self.returncode: int | None = None

    def read(self, length: int) -> bytes:
        data = b"" if self.failure else self._blob.read(self._offset, length)
        self._offset += len(data)
        return data

    def write(self, data: bytes) -> bool:
        """The library would keep the data in memory after an exception, or unless told False."""
        try:
            if not self.failure:
                self.plaintext.write(data)
        except Exception as error:
            self.failure = error
        return False

    def handle_status(self, key: str, value: str) -> None:
        self.said[key].append(value.split())

    @property
    def recipients(self) -> list[str]:
        return [line[0] for line in self.said.get("ENC_TO", ())]

    @property
    def unprotected(self) -> bool:
        """No MDC and no AEAD. The fields are: MDC method, cipher, AEAD algorithm."""
        return any(set(info[::2]) == {"0"} for info in self.said.get("DECRYPTION_INFO", ()))


class Decrypter:
    """GnuPG is started when the first message is met."""

    def __init__(self, rules: Rules, bench: Bench) -> None:
        self._rules, self._bench = rules, bench
        self._keyring: Keyring | None = None

    def decrypt(self, blob: Blob, limit: int) -> Spool:
        if not blob.size:
            raise Refused(Reason.EMPTY_FILE, "it has 0 bytes")
        if not self._rules.pgp_keys and not shutil.which("gpg"):
            raise Refused(Reason.PGP_NO_KEY, "it is named as PGP, and `pgp.keys` is not set")
        keyring = self._keyring = self._keyring or Keyring(self._rules, self._bench)
        options = ["--max-output", str(limit + PIECE)]
        if not keyring.signers:
            options.append("--skip-verify")
        for passphrase in list(keyring.passphrases) or [None]:
            attempt = self._run(keyring, blob, passphrase, options)
            if "DECRYPTION_INFO" in attempt.said:  # a key opened it
                break
        if attempt.unprotected:
            if self._rules.require_mdc:
                raise Refused(Reason.PGP_NO_INTEGRITY, "it has no integrity protection (MDC)")
            # Only now, because this option also lets through a message whose MDC is wrong.
            attempt = self._run(keyring, blob, passphrase, [*options, "--ignore-mdc-error"])
        if attempt.plaintext.size > limit:
            raise Refused(Reason.ZIP_LIMIT, f"it decrypts to more than {plural(limit, 'byte')}")
        _judge(attempt, blob, keyring.signers)
        return attempt.plaintext

    def _run(
        self, keyring: Keyring, blob: Blob, passphrase: str | None, options: list[str]
    ) -> _Attempt:
        attempt, gpg = _Attempt(blob, self._bench), keyring.gpg
        gpg.result_map = gpg.result_map | {"crypt": lambda _: attempt}
        gpg.on_data = attempt.write
        try:
            with suppress(BrokenPipeError):
                gpg.decrypt_file(attempt, passphrase=passphrase, extra_args=options)
        finally:
            gpg.on_data = None
            gpg.result_map = type(gpg).result_map
        if attempt.failure:
            raise attempt.failure
        if attempt.returncode is None or attempt.returncode < 0:
            raise StateError("gpg was killed. Check this host's free memory, and run again.")
        if keyring.keys and _NO_AGENT.search(attempt.stderr):
            raise StateError("gpg lost its agent for `pgp.keys`. Check GnuPG, and run again.")
        return attempt


def _judge(attempt: _Attempt, blob: Blob, signers: set[str]) -> None:
    said = attempt.said
    if "BADSIG" in said:
        raise Refused(Reason.PGP_SIGNATURE, "its signature does not match its content")
    faults = said.keys() & {"DECRYPTION_FAILED", "BADMDC", "NODATA", "UNEXPECTED", "BADARMOR"}
    # gpg also exits with 2 for a signature that it has no key for, or a key that it tried in vain.
    tried_several = len(attempt.recipients) > 1 or _HIDDEN in attempt.recipients
    excused = "GOODMDC" in said and ("ERRSIG" in said or tried_several)
    if (
        faults
        or "DECRYPTION_OKAY" not in said
        or len(said["PLAINTEXT"]) != 1
        or (attempt.returncode and not excused)
    ):
        raise _why_not(attempt, blob)
    if signers:
        _check_signer(said, signers)


def _check_signer(said: dict[str, list[list[str]]], signers: set[str]) -> None:
    # VALIDSIG also comes for a key that has expired or was revoked, but GOODSIG does not.
    good = tuple(line[0] for line in said["GOODSIG"])
    if any(line[-1] in signers and line[0].endswith(good) for line in said["VALIDSIG"]):
        return
    for status, flaw in (
        ("REVKEYSIG", "which was revoked"),
        ("EXPKEYSIG", "which has expired"),
        ("EXPSIG", "with a signature that has expired"),
        ("ERRSIG", "which is not in `pgp.signer`"),
        ("GOODSIG", "which is not in `pgp.signer`"),
    ):
        for key_id, *_ in said[status]:
            raise Refused(Reason.PGP_SIGNATURE, f"it is signed by the key {key_id}, {flaw}")
    raise Refused(Reason.PGP_SIGNATURE, "it is not signed")


def _why_not(attempt: _Attempt, blob: Blob) -> Refused:
    said, head = attempt.said, blob.read(0, 4096)
    recipients = attempt.recipients
    strangers = [line[0] for line in said.get("NO_SECKEY", ())]
    if "DECRYPTION_INFO" not in said:
        if strangers and set(strangers) >= set(recipients):
            keys = ", ".join(strangers[:5])
            return Refused(Reason.PGP_NO_KEY, f"it is for the key {keys}, not in `pgp.keys`")
        if said.get("PLAINTEXT"):
            return Refused(Reason.WRONG_CONTENT, "it is a PGP message, but is not encrypted")
    if "NEED_PASSPHRASE_SYM" in said and not recipients:
        return Refused(Reason.PGP_NO_KEY, "it is encrypted with a passphrase, not for a key")
    if _ARMOUR in head or _ARMOUR.startswith(head):
        cut_short = blob.rfind(b"-----END PGP") < 0
    elif head[0] in _FIRST_BYTES:
        cut_short = "BEGIN_DECRYPTION" not in said or bool(_RAN_OUT.search(attempt.stderr))
    else:
        return Refused(Reason.WRONG_CONTENT, "it is named as PGP but is not a PGP message")
    if cut_short:
        detail = f"the PGP message stops after {plural(blob.size, 'byte')}, before its end"
        return Refused(Reason.CUT_SHORT, detail)
    return Refused(Reason.DAMAGED, "the PGP message is damaged, or was altered on its way")
