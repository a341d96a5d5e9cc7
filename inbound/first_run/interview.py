"""The questions, in order."""

import re
from collections.abc import Mapping

from inbound.first_run.destination import ask_categories, ask_destination
from inbound.first_run.dialogue import Dialogue
from inbound.first_run.draft import Draft
from inbound.first_run.names import ask_names
from inbound.first_run.source import ask_source


def interview(talk: Dialogue, categories: Mapping[str, str]) -> tuple[Draft, bool]:
    """Returns the answers, and whether the user wants a baseline."""
    draft = Draft(talk.ask("--feed", "Name for this feed", _feed_name, "documents"))
    files = ask_source(talk, draft)
    types = ask_names(talk, draft, files)
    ask_destination(talk, draft)
    ask_categories(talk, draft, types, categories)
    if files and not talk.has("--baseline"):
        talk.say(
            "\nA baseline marks the files now there as known, so that they are never delivered."
        )
    return draft, bool(files) and talk.agrees("--baseline", "Take a baseline?", default=False)


def _feed_name(answer: str) -> str:
    """No `__`, which parts the keys in a variable's name."""
    if len(answer) > 64 or not re.fullmatch(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*", answer):
        raise ValueError("write up to 64 letters and digits, with a single - or _ between words")
    return answer
