"""Chooses which listed files to fetch. Each file is counted under exactly one term."""

import fnmatch
import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import structlog

from inbound.ledger import arrivals
from inbound.ledger.database import Ledger
from inbound.model import Entry, path_text
from inbound.settings.source import SourceSettings
from inbound.sources.markers import Markers
from inbound.text import printable

# Hidden files and folders, what operating systems leave behind, and uploads under way.
_JUNK = re.compile(
    r"(?:^|/)(?:\.|~\$|@eaDir/|__MACOSX/|#recycle/|\$RECYCLE\.BIN/|(?:Thumbs\.db|desktop\.ini)\Z)"
    r"|\.(?:filepart|part|partial|tmp|writing|crdownload)\Z",
    re.IGNORECASE,
)


def is_junk(relative_path: str) -> bool:
    return bool(_JUNK.search(relative_path))


class Globs:
    """A glob matches the name or, if it has a slash, the last parts of the path."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._everything = "*" in globs
        texts = [path_text(glob.encode()).lstrip("/") for glob in globs]
        self._names = self._compiled(text for text in texts if "/" not in text)
        self._paths = self._compiled(f"*/{text}" for text in texts if "/" in text)

    @staticmethod
    def _compiled(globs: Iterable[str]) -> re.Pattern[str] | None:
        either = "|".join(map(fnmatch.translate, globs))
        return re.compile(either, re.IGNORECASE) if either else None

    def match(self, path: str) -> bool:
        return bool(
            self._everything
            or (self._names and self._names.match(path.rpartition("/")[2]))
            or (self._paths and self._paths.match(f"/{path}"))
        )


@dataclass
class Selection:
    new: list[Entry] = field(default_factory=list)  # in the order in which to fetch them
    beyond: list[Entry] = field(default_factory=list)  # left for later by `max_files`
    oversize: list[Entry] = field(default_factory=list)
    replacing: list[bytes] = field(default_factory=list)  # paths where another file was known
    tally: Counter[str] = field(default_factory=Counter)

    def postpone_unless(self, is_ready: Callable[[Entry], bool]) -> int:
        ready = [entry for entry in self.new if is_ready(entry)]
        postponed, self.new = len(self.new) - len(ready), ready
        self.tally["waiting"] += postponed
        return postponed

    def postpone_beyond(self, most: int | None) -> int:
        if most:
            self.new, self.beyond = self.new[:most], self.new[most:]
            self.tally["waiting"] += len(self.beyond)
        return len(self.beyond)

    def postpone_changed(self, later: Iterable[Entry]) -> None:
        """Keep only the files that a later listing shows unchanged."""
        unseen = {entry.path: entry for entry in self.new}
        for entry in later:
            if unseen.get(entry.path) == entry:
                del unseen[entry.path]
        self.postpone_unless(lambda entry: entry.path not in unseen)


def select(
    listing: Iterable[Entry],
    settings: SourceSettings,
    markers: Markers | None,
    feed: str,
    ledger: Ledger | None,
    shown: Callable[[str], str] = str,
) -> Selection:
    """With no ledger, no file is known. `shown` masks a path for the log."""
    log = structlog.get_logger().bind(feed=feed)
    is_verbose = log.is_enabled_for(logging.DEBUG)
    include, exclude = Globs(settings.include), Globs(settings.exclude)
    selection = Selection()
    tally = selection.tally
    for entries in itertools.batched(listing, 2000, strict=False):
        wanted = []
        for entry in entries:
            path = path_text(entry.path)
            junk = is_junk(entry.path[entry.root :].decode(errors="replace"))
            if markers and markers.take(entry):
                why = "it is a `done_file`"
            elif junk:
                why = "it has a hidden, junk or temporary name"
            elif not include.match(path):
                why = "`include` does not match it"
            elif exclude.match(path):
                why = "`exclude` matches it"
            else:
                wanted.append(entry)
                continue
            tally["ignored"] += 1
            if is_verbose:
                log.debug(f"Ignored {shown(printable(entry.path))}: {why}.")
        if markers:
            markers.files += wanted
        tally["listed"] += len(entries)
        known = {}
        if ledger:
            with ledger.read() as db:
                known = arrivals.known(db, feed, wanted)
        for entry in wanted:
            if known.get(entry.path) == (entry.size, entry.mtime):
                tally["known"] += 1
                continue
            if entry.path in known:
                selection.replacing.append(entry.path)
            if entry.size > settings.max_size:
                selection.oversize.append(entry)
            else:
                selection.new.append(entry)
    selection.new.sort()
    return selection
