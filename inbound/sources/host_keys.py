"""Which keys a server may prove itself with. None is trusted on sight."""

import base64
import hashlib
import hmac
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from inbound.errors import SourceError, UsageError
from inbound.settings.source import SftpSettings


@dataclass
class HostKeys:
    """Keys are named by their SHA256 fingerprints."""

    trusted: list[str]
    revoked: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)  # of trusted keys, where known_hosts tells
    known_hosts: Path | None = None

    @classmethod
    def of(cls, settings: SftpSettings) -> HostKeys:
        keys = cls(list(settings.host_keys), known_hosts=settings.known_hosts)
        if settings.known_hosts:
            host = settings.host.lower()
            keys._read(
                settings.known_hosts, host if settings.port == 22 else f"[{host}]:{settings.port}"
            )
        return keys

    def accept(self, server: str, fingerprint: str) -> bool:
        if fingerprint in self.revoked:
            raise SourceError(
                f"{server} showed the host key {fingerprint}, which {self.known_hosts} marks as "
                "revoked. Nothing was sent to it. Ask the server's owner for its new key."
            )
        return fingerprint in self.trusted

    def refusal(self, server: str, shown: list[str]) -> SourceError:
        if self.trusted:
            return SourceError(
                f"The host key of {server} is not the expected one. Expected "
                f"{' or '.join(self.trusted)}, and it showed {' and '.join(shown)}. Nothing was "
                "sent to it. Someone may be posing as the server: change `host_keys` or "
                "`known_hosts` only once its owner confirms the new fingerprint."
            )
        why = f"is not in {self.known_hosts}" if self.known_hosts else "is not pinned yet"
        return SourceError(
            f"The host key of {server} {why}. Its fingerprint is {shown[0]}. Confirm that with the "
            f"server's owner, then add this line to the feed's source: host_keys = [\"{shown[0]}\"]"
        )

    def _read(self, path: Path, name: str) -> None:
        """The format is in sshd(8). paramiko's reader knows neither markers nor wildcards."""
        try:
            lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        except OSError as error:
            raise UsageError(
                f"Cannot read {path}: {error.strerror}. Check the source's `known_hosts`."
            ) from None
        for words in map(str.split, lines):
            if not words or words[0].startswith("#"):
                continue
            marker = words.pop(0) if words[0].startswith("@") else ""
            try:
                hosts, kind, key = words[:3]
                if marker == "@revoked":
                    self.revoked.add(_fingerprint(key))
                elif not marker and _names(hosts, name):
                    self.trusted.append(_fingerprint(key))
                    self.kinds.add(kind)
            except ValueError:
                continue  # as ssh does with a damaged line


def _fingerprint(key: str) -> str:
    digest = hashlib.sha256(base64.b64decode(key, validate=True)).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _names(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        salt, digest = map(base64.b64decode, hosts[3:].split("|"))
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matching = [
        pattern
        for pattern in hosts.lower().split(",")
        if fnmatchcase(name, pattern.removeprefix("!").replace("[", "[[]"))
    ]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
