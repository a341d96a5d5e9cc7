"""What a worker process does with one file."""

import hashlib
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from inbound.content import (
    Findings,
    Job,
    Locator,
    Part,
    Rules,
    formats,
    is_pgp,
    media,
    pdf,
    plain_name,
)
from inbound.content.derived import Bench, Refused
from inbound.content.layers import Layer, Layers
from inbound.model import Fate
from inbound.reasons import Reason

if TYPE_CHECKING:
    from inbound.content.reading import Reading


class Examiner:
    def __init__(self, rules: Rules, bench: Bench | None = None) -> None:
        self._rules, self._bench = rules, bench or Bench()
        self._layers = Layers(rules, self._bench)
        if rules.read_text or rules.split:
            import_module("inbound.content.reading")  # now, or a failure would be blamed on a file

    def examine(self, job: Job) -> Findings:
        """An OSError means that our copy cannot be read, which says nothing of the document."""
        locator = list(job.locator or ())
        numbers = locator[-1][1] if locator and locator[-1][0] == "pages" else None
        name = ".pdf" if numbers else plain_name(job.name)
        if is_pgp(job.name) and not numbers:
            locator.append(["pgp"])
        layers: list[Layer] = []
        try:
            try:
                layers = self._layers.resolve(job.blob, locator)
            except Refused:
                # A member that does not decrypt still has the bytes that were unzipped.
                if locator[-1] == ["pgp"] and len(locator) > 1:
                    layers = self._layers.resolve(job.blob, locator[:-1])
                raise
            if numbers:
                findings = self._reading(layers[-1]).cut_out(locator[:-1], numbers)
            else:
                findings = self._check(layers[-1], name, locator)
        except Refused as refused:
            findings = Findings(refused.fate, media.content_type(name))
        finally:
            self._layers.raise_failed_read()
        if len(layers) < 2:
            return findings
        *_, outer, own = layers
        key = own.sha256
        if numbers:
            # The bytes that a library writes may change with its version. The pages do not.
            key = hashlib.sha256(f"{outer.sha256} {numbers}".encode()).hexdigest()
        return replace(
            findings, content=own.content, size=own.blob.size, sha256=own.sha256, content_key=key
        )

    def _check(self, layer: Layer, name: str, locator: Locator) -> Findings:
        blob, content_type = layer.blob, media.content_type(name)
        if not blob.size:
            return Findings(Fate(Reason.EMPTY_FILE, "it has 0 bytes"), content_type)
        if media.extension(name) == "zip" and self._rules.unzip:
            archive = self._layers.archive(layer)
            archive.check_password()
            parts = (
                Part([*locator, ["zip", member.place]], member.name, member.size)
                for member in archive.members
            )
            return Findings(None, content_type, parts=tuple(parts))
        if content_type != media.PDF:
            return formats.check(blob, name)
        if (fate := pdf.check(blob)) or not (self._rules.read_text or self._rules.split):
            return Findings(fate, content_type)
        reading = self._reading(layer)
        return reading.combined(locator) if self._rules.split else reading.whole()

    def _reading(self, layer: Layer) -> Reading:
        from inbound.content.reading import Reading

        return Reading(layer.blob, self._rules, self._bench.beat)
