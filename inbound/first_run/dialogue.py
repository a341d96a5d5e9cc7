"""Questions, each answered by a flag, a person or a line on stdin. It speaks on stderr."""

import getpass
import os
import sys
from collections.abc import Callable, Mapping

from pydantic import ValidationError

from inbound.errors import InboundError, UsageError
from inbound.text import printable, sentence


class Abandoned(UsageError):
    """Asking again would not help."""


class Dialogue:
    """A question is known by its flag, or by its variable if the answer is a secret."""

    def __init__(self, flags: Mapping[str, str], *, takes_defaults: bool) -> None:
        self._flags = flags
        self._takes_defaults = takes_defaults
        self._has_person = sys.stdin is not None and sys.stdin.isatty()
        self._asked: list[str] = []
        self._lines_read = 0
        self._earlier: dict[str, str] = {}
        self._doubted: set[str] = set()  # a person is asked these, whatever the flags say

    def say(self, text: str = "") -> None:
        print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)

    def has(self, flag: str) -> bool:
        return flag in self._flags and flag not in self._doubted

    def ask[T](
        self, flag: str, question: str, check: Callable[[str], T], default: str | None = None
    ) -> T:
        """`check` turns the answer into a value, or raises `ValueError` to say what is wrong."""

        def attempt() -> T:
            value = check(answer := self._answer(flag, question, default))
            self._earlier[flag] = answer
            return value

        return self.insist(attempt, about=flag)

    def _answer(self, flag: str, question: str, default: str | None = None) -> str:
        self._asked.append(flag)
        if flag in self._doubted:
            default = self._earlier.get(flag, default)
        if self.has(flag):
            answer = self._flags[flag]
        elif self._takes_defaults and default is not None and flag not in self._doubted:
            answer = default
        else:
            fix = f"Give {flag}" + ("" if default is None else ", or --yes to take the defaults")
            prompt = f"{question} (Enter for {default})" if default else question
            answer = self._read(prompt, fix).strip() or default or ""
        if not answer and default is None:
            raise ValueError("this needs an answer")
        if not answer.isprintable():
            raise ValueError("the answer holds a control character, or bytes that are not UTF-8")
        return answer

    def agrees(self, flag: str, question: str, *, default: bool) -> bool:
        return self.choose(flag, question, ("yes", "no"), "yes" if default else "no") == "yes"

    def choose(self, flag: str, question: str, choices: tuple[str, ...], default: str) -> str:
        def chosen(answer: str) -> str:
            for choice in choices:
                if answer.lower() in (choice, choice[0]):
                    return choice
            raise ValueError(f"answer {' or '.join(choices)}")

        return self.ask(flag, f"{question} {'/'.join(choices)}", chosen, default)

    def secret(self, variable: str, question: str) -> str:
        def attempt() -> str:
            self._asked.append(variable)
            if variable not in self._doubted and (answer := os.environ.get(variable)):
                self.say(f"{question}: taken from {variable}")
            else:
                answer = self._read(f"{question} (hidden)", f"Set {variable}", hidden=True)
            if not answer or answer != answer.encode(errors="replace").decode():
                raise ValueError("this needs an answer, in UTF-8")
            return answer

        return self.insist(attempt, about=variable)

    def insist[T](self, attempt: Callable[[], T], about: str = "") -> T:
        """Repeat the attempt's questions until it works, if the answers can change."""
        while True:
            first, lines_read = len(self._asked), self._lines_read
            try:
                return attempt()
            except Abandoned:
                raise
            except (ValueError, InboundError) as error:
                why = _in_words(error)
                if self._has_person:
                    self._doubted.update(self._asked[first:])
                elif self._lines_read == lines_read:
                    raise Abandoned(f"{about}: {why}" if about else why) from None
                self.say(f"  {sentence(why[:1].upper() + why[1:])}")

    def _read(self, prompt: str, fix: str, *, hidden: bool = False) -> str:
        prompt = f"{printable(prompt)}: "
        self._lines_read += 1
        try:
            if hidden and self._has_person:
                return getpass.getpass(prompt, sys.stderr)
            print(prompt, end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline() if sys.stdin else ""
        except EOFError:
            line = ""
        if not (line and self._has_person):
            self.say()
        if not line:
            raise Abandoned(f"There was no answer, so nothing was written. {fix}")
        return line.removesuffix("\n").removesuffix("\r")


def _in_words(error: Exception) -> str:
    if isinstance(error, ValidationError):  # its own text lists every field, with links
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return str(error)
