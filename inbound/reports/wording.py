"""Counts and reasons in a reader's words, and the commands that settle documents."""

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from inbound.counts import Summary
from inbound.model import Status
from inbound.reasons import Outcome, Reason
from inbound.reports.contents import Group, has_changed
from inbound.text import plural

# Each term's words, and its tone in the style sheet.
TERMS = {
    "listed": ("found", "quiet"),
    "retrieved": ("picked up", "taken"),
    "known": ("seen before", "quiet"),
    "ignored": ("ignored", "quiet"),
    "waiting": ("left for later", "quiet"),
    "unreadable": ("unreadable", "heed"),
    "resumed": ("carried over", "taken"),
    "extracted": ("unpacked", "taken"),
    "delivered": ("delivered", "good"),
    "duplicate": ("already there", "quiet"),
    "expanded": ("split into parts", "quiet"),
    "skipped": ("skipped", "quiet"),
    "rejected": ("rejected", "heed"),
    "unmatched": ("unmatched", "heed"),
    "held": ("held", "heed"),
    "failed": ("failed", "bad"),
    "pending": ("pending", "heed"),
    "dismissed": ("dismissed", "quiet"),
}

_TITLES = {
    "already_delivered": "The worker already has this file",
    "has_parts": "Its parts are listed separately",
    "filtered": "Left out by the feed's filter",
    "junk": "Not a document",
    "skipped_page": "A page that is for no worker",
    "manifest": "A list of the files sent",
    "has_photo": "The worker already has a photo",
    "dismissed_before": "Dismissed when it came before",
    "name_mismatch": "The file's name is not in the agreed form",
    "invalid_id": "The ID in the name is not a valid ID",
    "ambiguous_name": "The name can be read in more than one way",
    "empty_file": "The file is empty",
    "wrong_content": "The file is not of the type that its name says",
    "not_a_photo": "The file is not a photo",
    "cut_short": "The file is incomplete",
    "damaged": "The file is damaged",
    "no_pages": "The file has no pages",
    "too_large": "The file is too large",
    "zip_limit": "The archive is too large or too deep",
    "needs_password": "The file needs a password",
    "pgp_no_key": "There is no key to decrypt the file",
    "pgp_no_integrity": "The encryption does not guard against changes",
    "pgp_signature": "The sender's signature could not be confirmed",
    "bad_manifest": "The sender's list of files cannot be used",
    "not_in_manifest": "The file is not on the sender's list",
    "no_map_entry": "A value has no entry in the map",
    "template_failed": "A name or category could not be worked out",
    "no_such_worker": "No worker has this ID",
    "no_such_row": "Other data that the file needs is missing",
    "required_match": "No worker matches, and the feed has stopped",
    "several_rows": "Other data matches more than once",
    "several_forbidden": "There are several matches, and the feed has stopped",
    "several_workers": "More than one worker has this ID",
    "names_another": "The file seems to be about someone else",
    "names_several": "The file is about several people",
    "not_confirmed": "The file does not say whom it is about",
    "unclear_page": "It is not clear whose page this is",
    "sent_to_another": "The same file went to someone else",
    "likely_reexport": "The worker seems to have this already",
    "foreign_batch": "The batch may be meant for another organisation",
    "parser_limit": "The file took too much time or memory to read",
    "upload_unknown": "It is not known whether the upload arrived",
    "replaced": "A newer file has taken its place",
    "short_download": "Less arrived than the server promised",
    "copy_differs": "The delivered copy differs from the file",
    "refused": "The destination refused the file",
    "unknown_category": "The document category is not known",
    "not_authorized": "The integration is not allowed to deliver it",
    "gone": "The delivered document is no longer there",
    "no_answer": "The destination did not answer",
    "in_flight": "Another run is sending it",
    "not_reached": "The run did not get to it",
    "by_person": "Closed by a person",
    "superseded": "A corrected file has arrived",
}


def title(reason: str) -> str:
    return _TITLES.get(reason) or reason.replace("_", " ").capitalize()


def headline(event: Summary, total: int) -> str:
    delivered = f"{event.counts['delivered']:,} of {plural(total, 'document')} delivered"
    if event.status is not Status.FAILED:
        return delivered if total else "No new documents"
    failed = "The pickup failed" if event.notes.get("source_failed") else "The run failed"
    return f"{failed}: {delivered}" if total else failed


def unlisted(event: Summary) -> str | None:
    """Why a count of no files does not mean that the source had none."""
    if event.counts["listed"]:
        return None
    if event.notes.get("source_failed"):
        return "The source could not be listed, so files may be waiting there."
    if event.command in ("assign", "retry"):
        return f"`{event.command}` does not look at the source."
    if event.status is Status.FAILED:
        return "The run failed with none counted, so files may be waiting there."
    return None


def command(program: str, config: Path, *words: object) -> str:
    """`program` is already quoted for the shell."""
    return f"{program} {shlex.join(map(str, ('--config', config, *words)))}"


def remedies(
    event: Summary, lacking: Callable[[int], list[str]], group: Group
) -> Iterator[tuple[str, tuple[object, ...]]]:
    """What each command is for, and its words. The reason's next step says which apply."""
    step = group.reason.next_step
    numbers = [row.id for row in group.first if not has_changed(row)]
    if not numbers:
        return
    if group.reason.outcome is Outcome.PENDING:
        yield "Resume now", ("run", event.feed)
        return
    one, them = numbers[0], "it" if group.unchanged == 1 else "them"
    # Each unconfirmed upload must be looked for, so no command covers them all.
    if group.reason is Reason.UPLOAD_UNKNOWN:
        yield f"Close no. {one}, if it is there", ("dismiss", one, "--note", "It arrived")
        yield f"Send no. {one} again, if not", ("retry", one, "--resend")
        return
    by_reason = ("--event", event.event, "--reason", group.reason)
    which = numbers if len(numbers) == group.unchanged else by_reason
    if "Look at the file" in step:
        yield f"Save no. {one} to look at", ("export", one)
    if "`assign`" in step:
        wid = ("--wid", "WID") if "--wid" in step else ()
        fields = [word for name in lacking(one) for word in ("--field", f"{name}={name.upper()}")]
        yield f"Give no. {one} to a worker", ("assign", one, "WORKER_ID", *wid, *fields)
    if "`retry`" in step or " raise `" in step:
        yield f"Try {them} again", ("retry", *which)
    yield f"Close {them} undelivered", ("dismiss", *which, "--note", "WHY")
