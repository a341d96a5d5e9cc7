"""`done_file`: the sender's word that a file, or a whole folder, is finished. No I/O."""

import fnmatch
import re
from collections import Counter
from collections.abc import Collection

from inbound.model import Entry, path_text

_SLACK = 60 * 10**9  # a sender may upload the file and its marker side by side


class Markers:
    """A marker counts only if it is as new as the file, so yesterday's frees nothing."""

    def __init__(self, done_file: str) -> None:
        self.files: list[Entry] = []  # all that were listed and may need a marker
        self._spelling = path_text(done_file.encode()).lower().replace("*", "{name}")
        self.glob = re.sub(r"\{name\}|\{stem\}", "*", self._spelling)
        self._is_marker = re.compile(fnmatch.translate(self.glob)).match
        self._found: dict[str, Entry] = {}

    def take(self, entry: Entry) -> bool:
        """Whether this is a marker."""
        path = path_text(entry.path).lower()
        if is_marker := bool(self._is_marker(path.rpartition("/")[2])):
            self._found[path] = entry
        return is_marker

    def is_ready(self, entry: Entry) -> bool:
        marker = self._marker_of(entry)
        return marker is not None and marker.mtime + _SLACK >= entry.mtime

    def spent(self, removed: Collection[bytes]) -> list[Entry]:
        """The markers whose files have all left the source."""
        served, left = Counter[Entry | None](), Counter[Entry | None]()
        for entry in self.files:
            (served if entry.path in removed else left)[self._marker_of(entry)] += 1
        return [marker for marker in served if marker and not left[marker]]

    def _marker_of(self, entry: Entry) -> Entry | None:
        folder, slash, name = path_text(entry.path).lower().rpartition("/")
        stem = name.rpartition(".")[0] or name
        marker = self._spelling.replace("{stem}", stem).replace("{name}", name)
        while not (found := self._found.get(f"{folder}{slash}{marker}")):
            if "*" in self.glob or not slash:  # only a folder's marker serves its subfolders
                break
            folder, slash, _ = folder.rpartition("/")
        return found
