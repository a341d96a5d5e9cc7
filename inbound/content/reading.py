"""What a sound PDF's pages say: whose they are, and how they divide between workers."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from inbound.content import Findings, Locator, Part, Rules, media, pages, split
from inbound.content.blob import Blob
from inbound.content.derived import Refused
from inbound.content.progress import Heartbeat
from inbound.content.values import has_digit
from inbound.model import Fate
from inbound.reasons import Reason

MAX_TEXT = 100_000  # characters kept of one document
_TELLING = 60  # characters. Less, with no digit, may be only a scanner's footer.


class Reading:
    """Takes notes as the pages go by, so that no more than one is in memory."""

    def __init__(self, blob: Blob, rules: Rules, beat: Heartbeat) -> None:
        self._blob, self._rules, self._beat = blob, rules, beat
        self._sightings: dict[str, int] = {}
        self._hash = hashlib.sha256()
        self._lines: set[str] = set()  # until they tell this document from another
        self._text = ""

    def whole(self) -> Findings:
        """Text that cannot be read is no fault in a document."""
        try:
            for _ in self._pages():
                pass
        except pages.Locked:
            return Findings(None, media.PDF, unread="it has a password")
        except pages.Unreadable:
            # An ID seen before that point may still show that it is somebody else's.
            return replace(self._notes(), text_key=None, unread="its text cannot be read")
        return self._notes()

    def combined(self, locator: Locator) -> Findings:
        with refusing(self._rules):
            cuts = split.plan(self._pages(), self._rules)
        if not cuts:
            raise Refused(Reason.NO_PAGES, "the PDF opens but has no pages")
        return Findings(None, media.PDF, parts=_parts(cuts, locator))

    def cut_out(self, whole: Locator, numbers: Sequence[int]) -> Findings:
        """Judged again under today's rules. Several cuts are each smaller, so this has an end."""
        with refusing(self._rules):
            cuts = split.plan(self._pages(numbers), self._rules)
        if sorted(number for cut in cuts for number in cut.pages) != sorted(numbers):
            raise Refused(Reason.DAMAGED, "its pages cannot all be cut out of the PDF")
        if len(cuts) > 1:
            return Findings(None, media.PDF, parts=_parts(cuts, whole))
        fate = None
        if cuts[0].skipped:
            fate = Fate(Reason.SKIPPED_PAGE, "it matches `skip_pages`")
        elif cuts[0].doubt:
            fate = Fate(Reason.UNCLEAR_PAGE, cuts[0].doubt)
        return replace(self._notes(), fate=fate)

    def _pages(self, numbers: Sequence[int] = ()) -> Iterator[pages.Page]:
        read = pages.read_pages(self._blob.part(0, self._blob.size), self._rules)
        for found, number in zip(read, numbers or count(1), strict=False):
            page = replace(found, number=number)
            for worker_id in page.ids:
                self._sightings.setdefault(worker_id, number)
            self._hash.update(pages.fingerprint(page.text) + b"\n")
            if not self._is_telling():
                self._lines.update(filter(None, map(str.strip, page.text.splitlines())))
            if self._rules.keep_text and len(self._text) < MAX_TEXT:
                self._text += f"{page.cells}\n"
            self._beat()
            yield page

    def _is_telling(self) -> bool:
        return sum(map(len, self._lines)) >= _TELLING or any(map(has_digit, self._lines))

    def _notes(self) -> Findings:
        if not self._rules.read_text:
            return Findings(None, media.PDF)
        if not self._lines:
            return Findings(None, media.PDF, unread="it has no text")
        return Findings(
            None,
            media.PDF,
            sightings=tuple((number, worker_id) for worker_id, number in self._sightings.items()),
            text_key=self._hash.hexdigest() if self._is_telling() else None,
            unread=None if self._is_telling() else "it has hardly any text",
            text=self._text[:MAX_TEXT],
        )


def _parts(cuts: list[split.Cut], whole: Locator) -> tuple[Part, ...]:
    return tuple(
        Part(
            [*whole, ["pages", list(cut.pages)]],
            name="",
            pages=tuple(cut.pages),
            worker_id=cut.worker_id,
            skipped=cut.skipped,
        )
        for cut in cuts
    )


@contextmanager
def refusing(rules: Rules) -> Iterator[None]:
    """A PDF that is to be split must be readable."""
    try:
        yield
    except pages.Locked:
        detail = "`content.password` does not open it" if rules.password else "it has a password"
        raise Refused(Reason.NEEDS_PASSWORD, f"the PDF cannot be split: {detail}") from None
    except pages.Unreadable:
        raise Refused(Reason.DAMAGED, "the PDF cannot be split: its pages cannot be read") from None
