"""Tells trouble with one document from trouble with them all. No I/O.

"Not authorized" reads the same whether one worker is out of bounds or the permission is gone. So
a refusal is final only once a later upload succeeds. After a long streak of failures only a few
documents are still tried, spread out so that a run of bad ones cannot hide the good ones behind it.
"""

from inbound.destinations import Reach
from inbound.model import Document

LONG = 10


class Streak:
    def __init__(self) -> None:
        self.any_success = False
        self.trusting = False  # the destination was seen to work after a long streak
        self.passed_over = 0
        self._length = 0
        self._suspects: list[tuple[int, Reach, Document]] = []
        self._tried: set[tuple[str, bool]] = set()

    @property
    def is_long(self) -> bool:
        return self._length >= LONG

    def admits(self, document: Document) -> bool:
        assert document.label
        kind = (document.label.category, document.earlier is None)
        is_new_kind = kind not in self._tried and len(self._tried) < 100
        if is_new_kind:
            self._tried.add(kind)
        if not self.is_long or is_new_kind:
            return True
        self.passed_over += 1
        return self.passed_over >= 8 and self.passed_over.bit_count() == 1

    def unanswered(self) -> None:
        self._length += 1

    def suspect(self, turn: int, reach: Reach, document: Document) -> None:
        self._length += 1
        self._suspects.append((turn, reach, document))

    def success(self, turn: int) -> list[Document]:
        """The documents whose refusals are now known to be their own."""
        cleared = [document for earlier, _, document in self._suspects if earlier < turn]
        self._suspects = [each for each in self._suspects if each[0] > turn]
        self.trusting |= self.is_long and bool(cleared)
        self.any_success = True
        self._length = len(self._suspects)
        return cleared

    def end(self) -> tuple[list[Document], bool]:
        """The refusals that nothing cleared, and whether they look like everyone's."""
        suspects, self._suspects = self._suspects, []
        denied = not self.any_success and any(reach is Reach.PERMISSION for _, reach, _ in suspects)
        general = len(suspects) >= LONG or denied
        self._length = 0
        return [document for _, _, document in suspects], general
