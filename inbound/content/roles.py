"""The words that give an ID or a name to a manager, supervisor or approver."""

import re
from functools import partial

from inbound.content.layout import Cell, Grid

_words = partial(re.compile, flags=re.IGNORECASE)
_APPROVER = (
    r"(?:approv(?:er|al)s?|reviewer|signatory|genehmigt von|approuvé par"
    r"|(?:approved|authori[sz]ed|reviewed|prepared|checked|issued|processed|verified) by)"
)
ROLE = rf"(?:{_APPROVER}|manager|mgr\.?|supervisor|reports to|vorgesetzte[rn]?|responsable)"
_OWNER = rf"\b{ROLE}(?:['\u2019]?s)?"
_QUALIFIER = r"(?:(?:line|reporting|direct|approving|hiring|your|hr|immediate) )?"
APPROVES = _words(rf"\b{_APPROVER}(?!\w)")
OWNS = _words(rf"{_OWNER}(?: ?[-/:\u2013])? ?\(?$")
INTRODUCES = _words(rf"{_OWNER}(?: name)?(?: ?:| is\b|(?<= by)|(?<= to))")
HEADING = _words(rf"{_QUALIFIER}{_OWNER}(?: (?:details|information|info|approval|sign-off))?:?")
OWNED = _words(rf"\W*(?:(?:of|for|du|des|der) (?:the )?|(?<=[(/-])|(?<=- )){_QUALIFIER}{_OWNER}")
TITLE = _words(r"\b(?:position|title|job|role|occupation|designation|grade|poste|emploi)\b")


def introduces(text: str) -> bool:
    return bool(HEADING.fullmatch(text) or INTRODUCES.search(text))


def is_job_title(grid: Grid, cell: Cell) -> bool:
    captions = grid.neighbour(cell, -1), next(grid.column(cell, -1, 2), None)
    return any(c and TITLE.search(c.text) and ":" not in c.text.rstrip(":") for c in captions)
