"""Other people's text, made safe to show."""


def printable(text: str | bytes) -> str:
    """Spell out bytes that are not UTF-8, and characters that would steer a terminal."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
