"""Settles the `pattern` and the `id_format`, and shows what they make of the real names."""

import re
from collections import Counter
from collections.abc import Sequence

from inbound.content import is_pgp, plain_name
from inbound.first_run.dialogue import Dialogue
from inbound.first_run.draft import Draft
from inbound.first_run.proposal import MOST_TYPES, Proposal, propose
from inbound.first_run.source import MOST_FILES, relative_name
from inbound.model import Entry, Fate, path_text
from inbound.naming import Fields, NameReader
from inbound.settings.feed import FeedSettings
from inbound.text import plural

_SHOWN = 5


def ask_names(talk: Dialogue, draft: Draft, files: Sequence[Entry]) -> list[str]:
    """Returns the values of `{type}`, if they are few enough to ask about each."""
    paths = {relative_name(each): plain_name(path_text(each.path)) for each in files}
    _describe(talk, [*paths])
    paths = {name: path for name, path in paths.items() if not path.lower().endswith(".zip")}
    proposals = propose([*map(plain_name, paths)])
    pattern, id_format = None, "[0-9]+"
    if len(proposals) == 1 and not proposals[0].could_be_date:
        pattern, id_format = proposals[0].pattern, proposals[0].id_format
    elif not talk.has("--pattern"):
        if proposals and (chosen := _choose(talk, proposals)):
            pattern, id_format = chosen.pattern, chosen.id_format
        else:
            talk.say("  Write {id} where the worker's ID stands, as in {unit}_{id}_{type}.pdf")
    shown = None
    if pattern and not talk.has("--pattern") and not talk.has("--id-format"):
        shown = (pattern, id_format)
        read = _try(talk, paths, *shown)
    while True:
        pattern = talk.ask("--pattern", "Pattern", _pattern, pattern)
        if pattern not in (each.pattern for each in proposals) and not shown:
            id_format = "[0-9]+"
        id_format = talk.ask(
            "--id-format", "ID format, as a regular expression", _id_format, id_format
        )
        if (pattern, id_format) == shown:
            break
        shown = (pattern, id_format)
        read = _try(talk, paths, *shown)
        if talk.has("--pattern"):
            break
    draft.feed = {"pattern": pattern, "id_format": id_format}
    spelled = {each["type"].casefold(): each["type"] for each in read if "type" in each}
    counts = Counter(each["type"].casefold() for each in read if "type" in each)
    del counts["default"]  # in a map, that entry would stand for every other type
    return [spelled[key] for key, _ in counts.most_common()] if len(counts) <= MOST_TYPES else []


def _describe(talk: Dialogue, names: list[str]) -> None:
    if not names:
        talk.say("\nThe folder has no files yet, so there are no names to learn from.")
        return
    more = " or more" if len(names) == MOST_FILES else ""
    talk.say(f"\nFound {plural(len(names), 'file')}{more}, such as {names[0]}")
    if zips := sum(plain_name(name).lower().endswith(".zip") for name in names):
        talk.say(f"  Zips: {zips:,}. A run opens them, and the pattern is for the files inside.")
    if encrypted := sum(map(is_pgp, names)):
        talk.say(
            f"  Encrypted: {encrypted:,}. The pattern leaves out the PGP suffix. "
            "Before a run, set the feed's pgp.keys to your private key's file."
        )


def _choose(talk: Dialogue, proposals: list[Proposal]) -> Proposal | None:
    talk.say("  The names alone do not show which part is the worker's ID:")
    for number, each in enumerate(proposals, 1):
        examples = ", ".join([*dict.fromkeys(each.ids.values())][:3])
        talk.say(f"    {number}. {each.pattern}  gives {examples}")
    choices = {str(number): each for number, each in enumerate(proposals, 1)}

    def chosen(answer: str) -> Proposal | None:
        if answer not in (*choices, "0"):
            raise ValueError(f"answer {', '.join(choices)} or 0")
        return choices.get(answer)

    return talk.ask("--pattern", "Which is it? (a number, or 0 for none of them)", chosen)


def _settings(pattern: str, id_format: str = "[0-9]+") -> FeedSettings:
    """A feed's own rules decide what a pattern may be."""
    return FeedSettings.model_validate(
        {
            "pattern": [pattern],
            "id_format": id_format,
            "source": {"kind": "local", "folders": ["."]},
            "lookup": {"kind": "wql"},
            "deliver": {"kind": "photo"},
        }
    )


def _pattern(answer: str) -> str:
    if is_pgp(answer):
        raise ValueError(f"leave out the PGP suffix: {plain_name(answer)}")
    return _settings(answer).pattern[0]


def _id_format(answer: str) -> str:
    if re.fullmatch("(?i)y|yes|n|no", answer):
        raise ValueError("press Enter to accept it, or write a regular expression such as [0-9]+")
    return _settings("{id}", answer).id_format


def _try(talk: Dialogue, paths: dict[str, str], pattern: str, id_format: str) -> list[Fields]:
    reader = NameReader(_settings(pattern, id_format).patterns(), id_format)
    results = {name: reader.read(path) for name, path in paths.items()}
    read = {name: each for name, each in results.items() if isinstance(each, dict)}
    unread = {name: each for name, each in results.items() if isinstance(each, Fate)}
    if not paths:
        return []
    talk.say(
        f"  {pattern} with IDs like {id_format} reads "
        f"{len(read):,} of {plural(len(paths), 'name')}{':' if read else '.'}"
    )
    examples = [*read][:: len(read) // 3 + 1]
    width = max(map(len, [*examples, *[*unread][:_SHOWN]]))
    for name in examples:
        talk.say(f"    {name:<{width}}  {'  '.join(f'{k}={v}' for k, v in read[name].items())}")
    if unread:
        talk.say("  It does not read these, which would wait for a person:")
    for name in [*unread][:_SHOWN]:
        talk.say(f"    {name:<{width}}  {unread[name].detail}")
    if len(unread) > _SHOWN:
        talk.say(f"    and {len(unread) - _SHOWN:,} more")
    return [*read.values()]
