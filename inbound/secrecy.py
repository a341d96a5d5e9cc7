"""Keeps a `sensitive` key, such as a tax number, out of the ledger, the logs and the reports.

The key is sealed where it enters, so the rest of the pipeline carries a token that it can compare
and store but not read. Shown, a token is `xxx` and the key's last two characters.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from inbound.disk import make_folder, move_new, sync
from inbound.errors import state_error
from inbound.text import SEALED

# Whatever could be such a number, in text where we cannot tell which part is the key.
_NUMBER = re.compile(r"[A-Za-z]*[0-9](?:[A-Za-z]*[-. ]?[0-9]){3,}[A-Za-z]*")
_PERIOD = re.compile(r"20[0-9]{2}(-[01][0-9](-[0-3][0-9])?)?")


def _replace_numbers(text: str, replace: Callable[[str], str]) -> str:
    return _NUMBER.sub(
        lambda found: found[0] if _PERIOD.fullmatch(found[0]) else replace(found[0]), text
    )


def masked(value: str) -> str:
    return f"xxx{_tail(value)}"


def mask_numbers(text: str, keep: str | None = None) -> str:
    pieces = SEALED.split(text)  # text, then each token's two groups and the text after it
    shown = (
        _replace_numbers(piece, lambda number: number if number == keep else masked(number))
        if place % 3 == 0
        else ("xxx" if place % 3 == 1 else piece)
        for place, piece in enumerate(pieces)
    )
    return "".join(shown)


def _tail(value: str) -> str:
    return value[-2:] if len(value) >= 6 and value[-2:].isalnum() else ""


class Secrecy:
    """The same value always gives the same token, or a known file would look new."""

    def __init__(self, key: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        self._cipher = AESSIV(key)

    @classmethod
    def kept_in(cls, path: Path, *, create: bool) -> Secrecy:
        try:
            if not path.exists() and not create:
                return cls(os.urandom(64))
            if not path.exists():
                make_folder(path.parent, 0o700)
                partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
                partial.touch(0o600)
                partial.write_bytes(os.urandom(64))
                sync(partial)
                with suppress(FileExistsError):
                    move_new(partial, path)
                partial.unlink(missing_ok=True)
                sync(path.parent)
            return cls(path.read_bytes())
        except OSError as error:
            raise state_error(path, error) from None

    def seal(self, value: str) -> str:
        if not value:
            return value
        sealed = self._cipher.encrypt(value.encode(errors="surrogateescape"), None)
        return f"\x1e{sealed.hex()}:{_tail(value)}\x1e"

    def seal_within(self, text: str, values: Iterable[str] | None) -> str:
        """Seal these values wherever they stand. With None, whatever could be a number."""
        known = sorted(filter(None, values or ()), key=len, reverse=True)
        if not known or not all(value in text for value in known):
            return _replace_numbers(text, self.seal)
        return re.sub("|".join(map(re.escape, known)), lambda found: self.seal(found[0]), text)

    def reveal(self, text: str) -> str:
        from cryptography.exceptions import InvalidTag

        def opened(token: re.Match[str]) -> str:
            try:
                clear = self._cipher.decrypt(bytes.fromhex(token[1]), None)
            except InvalidTag, ValueError:
                return token[0]
            return clear.decode(errors="surrogateescape")

        return SEALED.sub(opened, text)
