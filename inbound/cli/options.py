"""The options that every command takes, before or after its name."""

import inspect
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from inbound.errors import UsageError
from inbound.reasons import Outcome, Reason

if TYPE_CHECKING:
    from inbound.settings.config import Config
    from inbound.wiring import Site

_MAX_NUMBER = 2**63 - 1

FeedName = Annotated[str, Argument(metavar="FEED", show_default=False)]
FeedNames = Annotated[list[str] | None, Argument(metavar="[FEED]...", help="Default: all.")]
FeedFilter = Annotated[str | None, Option("--feed", help="Only this feed.")]
EventFilter = Annotated[
    int | None, Option("--event", min=1, max=_MAX_NUMBER, help="Only this event.")
]
DocumentNumber = Annotated[int, Argument(metavar="DOC", min=1, max=_MAX_NUMBER)]
DocumentNumbers = Annotated[list[int] | None, Argument(metavar="[DOC]...", min=1, max=_MAX_NUMBER)]
OutcomeFilter = Annotated[
    list[Outcome] | None,
    Option("--outcome", metavar="OUTCOME", help="Only this outcome. May be repeated."),
]
ReasonFilter = Annotated[
    Reason | None, Option("--reason", metavar="CODE", help="Only this reason.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
EventNumber = Annotated[
    int | None, Argument(metavar="[EVENT]", min=1, max=_MAX_NUMBER, help="Default: the latest.")
]


@dataclass
class Options:
    config: Annotated[
        Path | None,
        Option("--config", "-c", help="Default: $INBOUND_CONFIG, then ./inbound.toml."),
    ] = None
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting.")
    ] = None
    json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False
    quiet: Annotated[bool, Option("--quiet", "-q", help="Say nothing when all is well.")] = False
    verbose: Annotated[bool, Option("--verbose", "-v", help="Log every file and request.")] = False
    has_summaries: bool = field(default=True, init=False)
    stop: threading.Event = field(default_factory=threading.Event, init=False)

    def load(self, *, isolated: bool = False) -> Config:
        from inbound import logs
        from inbound.settings.load import load

        logs.configure(verbose=self.verbose, quiet=self.quiet, has_summaries=self.has_summaries)
        return load(self.config, self.overrides or (), environment=not isolated)

    def site(self, *, writes: bool = False) -> Site:
        from inbound.wiring import Site

        return Site(self.load(), writes=writes)

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """The first signal lets uploads in flight finish. A second one ends the process."""

        def stop(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            self.stop.set()

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def confirm(question: str, yes: bool) -> None:
    """Asks on stderr, so that stdout holds only results."""
    if not yes:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if answer.strip().lower() not in ("y", "yes"):
            raise UsageError("Nothing was done" + ("" if answer else ". In a script, add --yes"))


_COMMON = [
    parameter.replace(kind=parameter.KEYWORD_ONLY)
    for parameter in inspect.signature(Options).parameters.values()
]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the common options, gathered into its first parameter."""
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(context: Context, **given: Any) -> None:
        options = context.ensure_object(Options)
        for parameter in _COMMON:
            value, before = given.pop(parameter.name), getattr(options, parameter.name)
            both_lists = value and isinstance(before, list)
            setattr(options, parameter.name, before + value if both_lists else value or before)
        command(options, **given)

    first = inspect.Parameter(
        "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context
    )
    signature = inspect.Signature([first, *own, *_COMMON])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    return run
