"""Proving who we are to an SSH server. The password is tried once, so no account gets locked."""

import re
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from paramiko import (
    Agent,
    AuthenticationException,
    BadAuthenticationType,
    PKey,
    SSHException,
    Transport,
)
from paramiko.pkey import UnknownKeyType
from pydantic import SecretStr

from inbound.errors import SourceError, UsageError
from inbound.settings.source import SftpSettings
from inbound.text import printable

_PUBLIC_KEY = re.compile(rb"\s*(?:ssh-|ecdsa-|sk-|-+ ?BEGIN [A-Z0-9 ]*PUBLIC KEY)")


class Credentials:
    def __init__(self, settings: SftpSettings) -> None:
        if not (settings.key_file or settings.password or settings.agent):
            raise UsageError(
                f"There is no way to sign in to {printable(settings.host)}. "
                "Set the source's `key_file`, `password` or `agent`."
            )
        self._settings = settings
        self._keys = [_load(settings.key_file, settings.passphrase)] if settings.key_file else []
        self._agent: Agent | None = None
        self._story: dict[str, None] = {}  # what the server made of each attempt, in order
        self._methods: list[str] = []  # what it last said it would take

    def sign_in(self, transport: Transport, server: str) -> None:
        settings = self._settings
        if settings.agent:
            self._keys += self._agent_keys()
        key_accepted = self._offer_keys(transport)
        if settings.password and not transport.is_authenticated():
            accepted = self._offer_password(transport, settings.password)
            if accepted and not key_accepted and not transport.is_authenticated():
                self._offer_keys(transport)  # this server wants the password first
        if not transport.is_authenticated():
            takes = f" It asks for: {printable(', '.join(self._methods))}." if self._methods else ""
            raise SourceError(
                f"Cannot sign in to {server} as {printable(settings.user)}: "
                f"{'; '.join(self._story)}.{takes} Check `user`, `key_file` and `password`, "
                "and that the server's owner has installed the public key."
            )

    def close(self) -> None:
        if self._agent:
            self._agent.close()

    def _agent_keys(self) -> list[PKey]:
        self._agent = Agent()
        keys: list[PKey] = list(self._agent.get_keys())
        if not keys:
            self._story["no SSH agent offers a key (see SSH_AUTH_SOCK and `ssh-add -l`)"] = None
        return keys

    def _offer_keys(self, transport: Transport) -> bool:
        for key in self._keys:
            try:
                self._methods = transport.auth_publickey(self._settings.user, key)
            except AuthenticationException as error:
                self._refused(transport, f"the key {key.fingerprint}", error)
            else:
                self._story["it accepted the key, and wants more"] = None
                return True
        return False

    def _offer_password(self, transport: Transport, password: SecretStr) -> bool:
        user, answers = self._settings.user, [password.get_secret_value()]

        def answer(_title: str, _instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
            if len(prompts) > len(answers):
                raise SSHException(
                    "it asked for the password again, or for more than a password. Check `password`"
                )
            return [answers.pop() for _ in prompts]

        try:
            try:
                self._methods = transport.auth_password(user, answers[0], fallback=False)
            except BadAuthenticationType as error:
                if "keyboard-interactive" not in error.allowed_types:
                    raise
                self._methods = transport.auth_interactive(user, answer)
        except AuthenticationException as error:
            self._refused(transport, "the password", error)
            return False
        self._story["it accepted the password, and wants more"] = None
        return True

    def _refused(self, transport: Transport, what: str, error: AuthenticationException) -> None:
        if not transport.is_active():
            raise error
        if isinstance(error, BadAuthenticationType):
            self._methods = error.allowed_types
        self._story[f"it refused {what}"] = None


def _load(path: Path, passphrase: SecretStr | None) -> PKey:
    secret = passphrase.get_secret_value().encode() if passphrase else None
    try:
        # It is annotated as text, yet goes to cryptography, which takes only bytes.
        return PKey.from_path(path, secret)  # type: ignore[arg-type, unused-ignore]
    except OSError as error:
        why = f"{error.strerror}. Check the source's `key_file`"
    except TypeError:
        why = (
            "it has no passphrase. Remove the source's `passphrase`"
            if secret
            else "it is encrypted. Set the source's `passphrase`"
        )
    except ValueError, SSHException, UnknownKeyType, UnsupportedAlgorithm:
        why = (
            f"{'`passphrase` is wrong, or ' if secret else ''}it is not a private RSA, ECDSA or "
            "Ed25519 key in OpenSSH's format. PuTTYgen can export a .ppk file to that format"
        )
        if path.is_file() and _PUBLIC_KEY.match(path.read_bytes()):
            why = (
                "this is the public key, which is for the server's owner. Set `key_file` to the "
                "private key, which usually has the same name without .pub"
            )
    raise UsageError(f"Cannot use the key {path}: {why}.")
