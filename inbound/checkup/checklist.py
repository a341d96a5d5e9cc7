"""Runs checks so that one mistake gets one message, and hides no other."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from inbound.errors import InboundError


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True)
class Finding:
    result: Result
    detail: str
    answer: bool | int | None = None  # to an open point about the tenant
    check: str = ""
    feed: str | None = None

    @property
    def passed(self) -> bool:
        return self.result in (Result.OK, Result.WARNING)


def ok(detail: str, answer: bool | int | None = None) -> Finding:
    return Finding(Result.OK, detail, answer)


def warning(detail: str, answer: bool | int | None = None) -> Finding:
    return Finding(Result.WARNING, detail, answer)


def failed(detail: str, answer: bool | int | None = None) -> Finding:
    return Finding(Result.FAILED, detail, answer)


def not_checked(detail: str) -> Finding:
    return Finding(Result.NOT_CHECKED, detail)


class Checklist:
    def __init__(self, show: Callable[[Finding], None]) -> None:
        self.feed: str | None = None  # whose checks come next
        self.findings: list[Finding] = []
        self.exit_status = 0
        self._show = show
        self._failures: dict[str, Finding] = {}

    def check[*Given](
        self,
        name: str,
        test: Callable[[*Given], Finding],
        *given: *Given,
        needs: Finding | None = None,
    ) -> Finding:
        """`test` fails by raising an `InboundError`, or by returning `failed`."""
        if needs and not needs.passed:
            return self.add(name, not_checked(f"Waits for {self._title(needs)}"))
        try:
            return self.add(name, test(*given))
        except InboundError as error:
            return self.add(name, failed(str(error)), error.exit_status)

    def add(self, name: str, finding: Finding, exit_status: int = 1) -> Finding:
        finding = replace(finding, check=name, feed=self.feed)
        if finding.result is Result.FAILED:
            first = self._failures.setdefault(finding.detail, finding)
            if first is finding:
                self.exit_status = max(self.exit_status, exit_status)
            else:
                detail = f"Waits for {self._title(first)}"
                finding = replace(finding, result=Result.NOT_CHECKED, detail=detail)
        self.findings.append(finding)
        self._show(finding)
        return finding

    def failure_of(self, name: str, feed: str) -> Finding | None:
        unpassed = (each for each in self.findings if not each.passed)
        return next((each for each in unpassed if (each.check, each.feed) == (name, feed)), None)

    def _title(self, finding: Finding) -> str:
        elsewhere = finding.feed and finding.feed != self.feed
        return f'"{finding.check}"' + (f" of {finding.feed}" if elsewhere else "")


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing."""
    spellings = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name.casefold(), spellings, 1)
    return f" The nearest is `{spellings[close[0]]}`." if close else ""
