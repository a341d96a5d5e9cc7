"""Is the text after a label an ID, or a date, an amount or the rest of a sentence?"""

import re
from functools import partial

_words = partial(re.compile, flags=re.IGNORECASE)
_LEAD = _words(r"(?:[\s:#=.|_(\[\u2013\u2014]|-(?!\d)|is\b)*")
_TOKEN = re.compile(r"[^\s|;()\[\]]+")
_NO_ID = r"n/?a|none|pending|unknown|tb[acd]"
_NOT_AN_ID = _words(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{2,4}|[\d,.]+[.,]\d\d"  # date, amount
    r"|\d{3}-\d{2,3}-\d{4}|\d{1,5}\)? \d{3,4}(?:[ -]\d{3,4}|[.,]\d\d)?|\d\d(?: \d\d){3,}"  # phone
    r"|\d\d?\.? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.?,? \d{2,4}"
    r"|\d+[ -](?:%|€|eur|usd|gbp|(?:hour|day|week|month|year|digit|character|time)s?)"
    rf"|{_NO_ID})(?![\w/-]|[.,]\d)"
)
_PLACEHOLDER = _words(_NO_ID)
# 21002-Bob Ray, but not 21002-A or 21002-UK.
_THEN_NAME = re.compile(r"[-,/\u2013](?=[^\W\d_a-z](?:[a-zß-ÿ]|[^\s\d]+ [^\W\d_a-z]))(?!\S*\d)")


def value_of(id_format: re.Pattern[str], text: str) -> tuple[str, str] | None:
    """The ID that `text` starts with, and what follows it."""
    if not (token := _first(text)) or _NOT_AN_ID.match(text, token.start()):
        return None
    name = _THEN_NAME.search(text, token.start())
    for end in token.end(), min(name.start() if name else len(text), token.end()):
        value, rest = text[token.start() : end].rstrip(".,_"), text[end:].strip()
        # Where the format allows letters alone, any word would fit it.
        plausible = has_digit(value) or (text.startswith(":") and not rest)
        if value and plausible and id_format.fullmatch(value):
            return value, rest
    return None


def like_an_id(text: str) -> str:
    """What `text` starts with, if that is an ID in any format or stands for one, as N/A does."""
    if not (token := _first(text)):
        return ""
    value = token[0].rstrip(".,_")
    is_code = has_digit(value) and not _NOT_AN_ID.match(text, token.start())
    return value if is_code or _PLACEHOLDER.fullmatch(value) else ""


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _first(text: str) -> re.Match[str] | None:
    lead = _LEAD.match(text)
    return _TOKEN.match(text, lead.end() if lead else 0)
