"""Hands each document to a program. Exit status 0 means delivered."""

import errno
import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from inbound import child
from inbound.destinations import CannotRead, Copy, Refused, Stored, Unknown
from inbound.destinations.labels import Labeller
from inbound.errors import DestinationError, state_error
from inbound.model import Delivery, Document, Fate, Label
from inbound.reasons import Reason
from inbound.settings.deliver import CommandSettings
from inbound.templates import Template

# Stands for `file` until the file is open. Random, so that no document's name can hold it.
_FILE = f"/dev/fd/{secrets.token_hex(8)}"


class CommandDestination:
    grace: float | None = None

    def __init__(self, settings: CommandSettings, scratch: Path | None) -> None:
        self.parallel = settings.parallel
        self._settings = settings
        self._scratch = scratch
        self._labeller = Labeller(settings)
        self._program = settings.command[0]
        self._arguments = [Template(text) for text in settings.command[1:]]

    def label(self, values: Mapping[str, Any]) -> Label | Fate:
        label = self._labeller(values)
        values = {"category": label.category, **values, "file": _FILE}
        arguments: list[str] = []
        for template in self._arguments:
            argument = template.render(values)
            if "\0" in argument:
                return Fate(Reason.TEMPLATE_FAILED, f"`{template.text}` gave a NUL character")
            is_value = template.text.startswith("{{")
            if is_value and argument.startswith("-") and "--" not in arguments:
                return Fate(
                    Reason.TEMPLATE_FAILED,
                    f"`{template.text}` gave '{argument}', which the program would take for an "
                    'option. Put "--" before it, or write it as "--name={{ ... }}"',
                )
            arguments.append(argument)
        return replace(label, arguments=tuple(arguments))

    def send(
        self, document: Document, delivery: Delivery, before_write: Callable[[], None]
    ) -> Stored | Refused | Unknown:
        settings = self._settings
        with ExitStack() as stack:
            try:
                file = stack.enter_context(child.nameless_file(document.chunks(), self._scratch))
            except OSError as error:
                raise state_error(self._scratch or tempfile.gettempdir(), error) from None
            path = f"/dev/fd/{file.fileno()}"
            arguments = [each.replace(_FILE, path) for each in delivery.label.arguments]
            before_write()
            try:
                ended = child.run(
                    [self._program, *arguments], settings.folder, file, settings.timeout
                )
            except OSError as error:
                why = f"Cannot start {self._program}: {error.strerror}"
                if error.errno == errno.E2BIG:
                    return Refused(Fate(Reason.REFUSED, why))
                raise DestinationError(
                    f"{why}. Check that the first item of `command` is an executable file, "
                    "in the config's folder or on the PATH"
                ) from None
        if ended.interrupted:
            return Unknown(str(ended))
        if ended.problem:
            return Refused(Fate(Reason.REFUSED, str(ended)))
        return Stored(delivery.key, detail=ended.output)

    def search(self, delivery: Delivery, *, by_key: bool) -> Copy | None:
        if not self._settings.repeatable:
            raise CannotRead("the command may have done its work, and is not `repeatable`")
        return None

    def read(self, delivery: Delivery) -> Copy | None:
        raise CannotRead("a command gives nothing back to compare")
