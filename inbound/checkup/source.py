"""Checks of a feed's source. It is listed once, and no file is opened."""

import os
from contextlib import closing
from pathlib import Path

from inbound.checkup import machine
from inbound.checkup.checklist import Checklist, Finding, failed, not_checked, ok, warning
from inbound.content import plain_name
from inbound.errors import InboundError
from inbound.model import Entry, Fate, path_text
from inbound.naming import NameReader
from inbound.reasons import Reason
from inbound.secrecy import mask_numbers
from inbound.settings.source import LocalSettings, SftpSettings
from inbound.sources.local import LocalSource
from inbound.sources.markers import Markers
from inbound.sources.selection import Globs, select
from inbound.sources.sftp_link import Link
from inbound.sources.sftp_listing import RemoteTree
from inbound.sources.ssh import server_name
from inbound.sources.walk import Item, Kind, walk
from inbound.text import plural
from inbound.wiring import Feed

# What is left of an SFTP source's settings without these says how it signs in.
_NOT_OF_SIGN_IN = {*LocalSettings.model_fields, "timeout"}
_FIXES: dict[Reason | None, str] = {
    Reason.INVALID_ID: "widen `id_format`",
    Reason.AMBIGUOUS_NAME: "narrow `id_format`",
}


class Sources:
    def __init__(self, checklist: Checklist) -> None:
        self._list = checklist
        self._refused: list[tuple[object, InboundError]] = []

    def check(self, feed: Feed) -> None:
        check, settings = self._list.check, feed.settings.source
        entries: list[Entry] = []

        def listing(link: Link | None) -> Finding:
            if link:
                with link.work(patience=2):
                    entries.extend(walk(RemoteTree(link), settings))
            elif settings.kind == "local":
                entries.extend(LocalSource(settings).list())
            return ok(f"Listed {plural(len(entries), 'file')} in {', '.join(settings.folders)}")

        if settings.kind == "local":
            listed = check("folders", listing, None)
            if settings.archive_to:
                check("archive", machine.folder, Path(settings.archive_to), "archive_to")
        else:
            with closing(Link(settings)) as link:
                signed_in = check("host key, sign-in", self._sign_in, link, settings)
                listed = check("folders", listing, link, needs=signed_in)
                if settings.archive_to:
                    check("archive", _remote_archive, link, settings.archive_to, needs=signed_in)
        check("names", _names, feed, entries, needs=listed)

    def _sign_in(self, link: Link, settings: SftpSettings) -> Finding:
        """Feeds often share an account, which repeated bad sign-ins would lock."""
        account = settings.model_dump(exclude=_NOT_OF_SIGN_IN)
        for refused, error in self._refused:
            if refused == account:
                raise error
        try:
            link.session()
        except InboundError as error:
            self._refused.append((account, error))
            raise
        server = server_name(settings.host, settings.port)
        return ok(f"{server} showed a trusted key, and let {settings.user} in")


def _remote_archive(link: Link, folder: str) -> Finding:
    with link.work(patience=2):
        (found,) = RemoteTree(link).resolve([os.fsencode(folder)])
    if isinstance(found, FileNotFoundError):
        return warning(
            f"{folder} does not exist, so a run will try to make it. If this account may not, "
            "ask the server's owner to make it, or correct `archive_to`"
        )
    if isinstance(found, Item) and found.kind is Kind.FOLDER:
        return ok(f"{folder} exists. Only a run can show that files may be moved there")
    why = "it is not a folder" if isinstance(found, Item) else found.strerror
    return failed(f"Cannot archive to {folder}: {why}. Correct `archive_to`")


def _names(feed: Feed, entries: list[Entry]) -> Finding:
    settings, source = feed.settings, feed.settings.source
    if not settings.patterns():
        return not_checked("The IDs come from a manifest, which only a run opens")
    shown = mask_numbers if settings.secret_fields() else str
    markers = Markers(source.done_file) if source.done_file else None
    chosen = select(entries, source, markers, feed.name, None, shown)
    paths = [path_text(each.path) for each in chosen.new + chosen.oversize]
    if entries and not paths:
        return warning(
            f"Every file is ignored, such as {shown(path_text(entries[0].path))}. "
            "If that is a document, correct `include` or `exclude`"
        )
    containers = ["*.zip"] if settings.content.unzip else []
    unnamed = Globs([*containers, *([settings.manifest.name] if settings.manifest else [])])
    paths = [path for path in paths if not unnamed.match(plain_name(path))]
    if not paths:
        return not_checked("There is no name to try the pattern on. Zip files are not opened")
    reader = NameReader(settings.patterns(), settings.id_format, settings.key_fields())
    readings = ((path, reader.read(plain_name(path))) for path in paths)
    unread = [(path, fate) for path, fate in readings if isinstance(fate, Fate)]
    key = "regex" if settings.regex else "pattern"
    count = f"`{key}` reads {len(paths) - len(unread):,} of {plural(len(paths), 'name')}"
    if not unread:
        return ok(count)
    example = f"{count}. For " + shown(f"{unread[0][0]}, {unread[0][1].detail}")
    if settings.manifest:
        return ok(f"{example}. A manifest must list such files")
    if len(unread) == len(paths):
        return failed(f"{example}. Correct `{key}` or `id_format`")
    fix = _FIXES.get(unread[0][1].reason, f"widen `{key}`")
    return warning(f"{example}. A run rejects such files: {fix}, or `exclude` them")
