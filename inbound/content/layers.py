"""Follow a locator from a stored blob to a part's bytes.

Its steps are `["pgp"]`, `["zip", place]` and, last of all, `["pages", [number, ...]]`.
"""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inbound.content import Locator, Rules, pdf
from inbound.content.archive import Allowance, Archive
from inbound.content.blob import Blob
from inbound.content.derived import PIECE, Bench, Derived, Refused, Spool
from inbound.content.pgp import Decrypter

if TYPE_CHECKING:
    from inbound.content.cutting import Cutter


class Layer:
    """The stored bytes, or what some steps made of them."""

    def __init__(self, source: Path | Spool, allowance: Allowance, bench: Bench) -> None:
        self.content: Derived | None = None
        if isinstance(source, Spool):
            self.content, self.sha256 = source.finish(), source.sha256
            self.blob = Blob(self.content)
        else:
            self.blob = Blob(source)
        self.allowance, self._beat = allowance, bench.beat
        self.archive: Archive | None = None
        self.cutter: Cutter | None = None
        self.refusal: tuple[str, Refused] | None = None  # of every step of one kind

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for offset in range(0, self.blob.size, PIECE):
            digest.update(self.blob.read(offset, PIECE))
            self._beat()
        return digest.hexdigest()


class Layers:
    """The last locator's layers stay open, as the next part is most likely its neighbour."""

    def __init__(self, rules: Rules, bench: Bench) -> None:
        self._rules, self._bench = rules, bench
        self._decrypter = Decrypter(rules, bench)
        self._open: list[tuple[Any, Layer]] = []

    def resolve(self, path: Path, locator: Locator) -> list[Layer]:
        """The blob's layer, and one for each step. Raises Refused."""
        status = path.stat()
        keys = [(path, status.st_ino, status.st_size, status.st_mtime_ns), *locator]
        for depth, key in enumerate(keys):
            if depth < len(self._open) and self._open[depth][0] == key:
                continue
            self._close_from(depth)
            if depth:
                layer = self._step(self._open[-1][1], *key)
            else:
                layer = Layer(path, Allowance.of(self._rules), self._bench)
            self._open.append((key, layer))
        return [layer for _, layer in self._open[: len(keys)]]

    def raise_failed_read(self) -> None:
        """Parsers swallow exceptions, and our disk's fault must not pass for the file's."""
        if failures := [layer.blob.failure for _, layer in self._open if layer.blob.failure]:
            self._close_from(0)
            raise failures[0]

    def archive(self, layer: Layer) -> Archive:
        if not layer.archive:
            layer.archive = Archive(layer.blob, layer.allowance, self._rules, self._bench)
        return layer.archive

    def _close_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._open.pop()[1].blob.close()

    def _step(self, outer: Layer, kind: str, which: Any = None) -> Layer:
        if outer.refusal and outer.refusal[0] == kind:
            raise outer.refusal[1].with_traceback(None)
        try:
            if kind == "pgp":
                plaintext = self._decrypter.decrypt(outer.blob, outer.allowance.size)
                return Layer(plaintext, outer.allowance, self._bench)
            container = self.archive(outer) if kind == "zip" else self._cutter(outer)
        except Refused as refused:
            outer.refusal = kind, refused
            raise
        if isinstance(container, Archive):
            return Layer(container.extract(which), container.allowance(which), self._bench)
        return Layer(self._cut(container, which), outer.allowance, self._bench)

    def _cutter(self, layer: Layer) -> Cutter:
        from inbound.content.cutting import Cutter

        if not layer.cutter:
            with self._cutting():
                layer.cutter = Cutter(layer.blob.part(0, layer.blob.size), self._rules.password)
            self._bench.beat()
        return layer.cutter

    def _cut(self, cutter: Cutter, pages: list[int]) -> Spool:
        with self._cutting():
            cutter.write(pages, out := io.BytesIO())
        spool = Spool(self._bench)
        spool.write(out.getbuffer())
        return spool

    @contextmanager
    def _cutting(self) -> Iterator[None]:
        from inbound.content.reading import refusing

        try:
            with refusing(self._rules):
                yield
        except Refused:
            raise
        except Exception as error:
            raise Refused(*pdf.explain(error, "its pages cannot be cut out")) from None
