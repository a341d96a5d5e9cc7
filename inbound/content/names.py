"""Does a text give a worker's name as its own, and not as part of another or as a manager's?"""

import re
import unicodedata
from collections.abc import Iterable

from inbound.content import roles
from inbound.content.layout import Cell, Grid

_REACH = 80  # characters on each side of a name that can say whose it is
# Words that stand next to a name without being part of it, even with a capital.
_NOT_A_NAME = re.compile(
    r"(?i)dear|hello|hi|to|for|of|attn|mrs?|ms|mx|miss|dr|prof|name|employee|worker|staff|emp|id"
    r"|payslip|statement|pay|date|period|page|department|congratulations|welcome"
    r"|herrn?|frau|fur|lieber?|m|mme|madame|monsieur|chere?|pour"
)
_PARTICLE = re.compile(r"van|von|de[lnr]?|d[aiu]|dos|l[ae]|bin|binti|al")
_WORD_BEFORE = re.compile(r"(?<!\w)([^\W\d_]+)(?:[-'\u2019]|,? |(?<=\b\w)\. )\Z")
_WORD_AFTER = re.compile(r"[- ]([^\W\d_]+)\b(?! ?:)")
_ADDRESSED = re.compile(r"(?i)\b(?:dear|name|employee|for|to)\b[\W\s]*(?:\w{1,4}\.? )?\Z")
_ROLE_BEFORE = re.compile(
    rf"(?i)\b{roles.ROLE}(?:['\u2019]?s)?(?: name| is)?[ \t:,(/\u2013-]*(?:(?:m[rsx]+|dr)\.? )?\Z"
)
_ROLE_AFTER = re.compile(rf"(?i) ?[,(/\n\u2013-] ?(?:\w+ ){{0,2}}{roles.ROLE}(?:[).,]|$)", re.M)


def laid_out(grids: Iterable[Grid]) -> str:
    """Tabs part the cells, and a cell under a heading such as "Manager" has that before it."""
    return "\n".join(
        "\t".join(_heading(grid, cell) + cell.text for cell in line)
        for grid in grids
        for line in grid.lines
    )


def _heading(grid: Grid, cell: Cell) -> str:
    over = next(grid.column(cell, -1), None)
    if not over or not roles.HEADING.fullmatch(over.text) or roles.is_job_title(grid, over):
        return ""
    return f"{over.text} "


def has_name(text: str, name: str) -> bool:
    """The whole name, as given or with the family name first."""
    words = re.findall(r"\w+", _plain(re.sub(r"\(.*?\)", "", name)))
    if not text or len(words) < 2:
        return False
    text = _plain(text)
    orders = "|".join(r"\W{1,3}".join(words[n:] + words[:n]) for n in range(len(words)))
    return any(map(_is_own, re.finditer(rf"(?i)\b(?:{orders})\b", text)))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
    return "".join(c for c in letters if not unicodedata.combining(c))


def _is_own(name: re.Match[str]) -> bool:
    before = name.string[max(name.start() - _REACH, 0) : name.start()].rpartition("\n")[2]
    after = name.string[name.end() : name.end() + _REACH]
    for beside in _WORD_BEFORE.search(before), _WORD_AFTER.match(after):
        if beside and not _NOT_A_NAME.fullmatch(word := beside[1]):
            in_prose = word.islower() and not name[0].islower() and not _PARTICLE.fullmatch(word)
            if not in_prose:
                return False
    if role := _ROLE_BEFORE.search(before):
        caption = before[: role.start()].rstrip("\t").rpartition("\t")[2]
        if ":" in role[0] or not roles.TITLE.search(caption):
            return False
    return bool(_ADDRESSED.search(before)) or not _ROLE_AFTER.match(after)
