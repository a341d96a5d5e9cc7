"""What stops a command. A single document's fate is a value, never one of these.

Each message names the cause and the next step, and is shown as it is, with no traceback.
"""

import os
from pathlib import Path


class InboundError(Exception):
    """The work could not go on. Documents stay pending."""

    exit_status = 1


class UsageError(InboundError):
    """The command line or the config must change."""

    exit_status = 2


class SourceError(InboundError):
    """The source cannot be reached, signed in to or listed."""


class LookupFailed(InboundError):
    """The lookup gave no answer that can be trusted."""


class DestinationError(InboundError):
    """The destination would refuse every document."""


class StateError(InboundError):
    """The ledger or the store cannot be used."""


def state_error(place: object, error: OSError) -> StateError:
    if isinstance(error, FileExistsError | NotADirectoryError):
        path = Path(str(place))
        for file in filter(os.path.isfile, (path, *path.parents)):
            return StateError(
                f"Cannot write to {place}: {file} is a file, where a folder is needed. "
                "Correct `state_dir`, or move that file."
            )
    return StateError(
        f"Cannot write to {place}: {error.strerror}. Check the disk's free space and the "
        "folder's owner, then run again. Nothing was lost."
    )


class TenantError(InboundError):
    """Workday cannot be reached, or refuses us as a whole."""


class Halted(InboundError):
    """A setting of the feed stops it for what one document did."""


class FeedBusy(InboundError):
    """Another run of this feed is under way."""


class Stopped(Exception):
    """The run was asked to end, so this step was not begun."""


def kind_of(error: InboundError) -> type[InboundError]:
    """The class in this module that the error is, or is derived from."""
    return next(kind for kind in type(error).__mro__ if kind.__module__ == __name__)
