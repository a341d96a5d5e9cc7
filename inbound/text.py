"""Other people's text, made safe to show."""

import re

# A `sensitive` key under seal: its ciphertext, and the last characters that may be shown.
SEALED = re.compile("\x1e([0-9a-f]+):([^\x1e/]{0,2})\x1e")


def hidden(text: str) -> str:
    return SEALED.sub(r"xxx\2", text) if "\x1e" in text else text


def printable(text: str | bytes) -> str:
    """Spell out bytes that are not UTF-8, and characters that would steer a terminal."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    text = hidden(text)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return plural(int(seconds // length), unit)
    return plural(int(seconds), "second")


def backlog_in_words(documents: int, oldest_seconds: float) -> str:
    waiting = f"{plural(documents, 'document')} waiting for a person"
    return f"Backlog: {waiting}, the oldest for {duration(oldest_seconds)}."


def confirmed_in_words(confirmed: int, delivered: int) -> str:
    return f"Their own text confirmed the worker for {confirmed:,} of {delivered:,} delivered."


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
