"""Writes one file to an SFTP server, under a temporary name that is then changed."""

import os
from collections.abc import Callable
from posixpath import dirname, join
from typing import Any

from inbound.model import Content
from inbound.settings.source import SftpSettings
from inbound.sources.putting import names_for, names_taken, refuse_listed
from inbound.sources.sftp_link import Link
from inbound.sources.sftp_listing import RemoteTree
from inbound.sources.sftp_session import Session
from inbound.sources.walk import Item

_WRITE_SIZE = 32 * 1024  # every server must take this
_WRITES_OUT = 16


def put(link: Link, settings: SftpSettings, folder: str, name: str, content: Content) -> str:
    place = os.fsencode(folder)
    _Server(link.session()).make_folder(place)
    refuse_listed(RemoteTree(link), settings, folder)
    server = _Server(link.session())
    temporary, spare = names_for(name, content)
    partial = join(place, temporary.encode())
    try:
        size = server.write(partial, content)
        for free in (name, spare):
            path = join(place, free.encode())
            # Asked first, as some servers' renames overwrite. Not read, as some then delete it.
            there = server.ask(server.session.stat, path)
            if isinstance(there, FileNotFoundError):
                _checked(server.ask(server.session.rename, partial, path))
                return free
            if _checked(there).size == size and free == spare:  # that name tells its content
                server.ask(server.session.remove, partial)
                return free
        raise names_taken()
    except OSError:
        server.ask(server.session.remove, partial)
        raise


class _Server:
    def __init__(self, session: Session) -> None:
        self.session = session

    def ask(self, request: Callable[..., None], *arguments: object) -> Any:
        replies: list[object] = []
        request(*arguments, replies.append)
        while not replies:
            self.session.exchange()
        return replies[0]

    def make_folder(self, folder: bytes) -> None:
        """A refusal shows when the file is created."""
        if folder != dirname(folder) and not isinstance(self.ask(self.session.stat, folder), Item):
            self.make_folder(dirname(folder))
            self.ask(self.session.make_folder, folder)

    def write(self, path: bytes, content: Content) -> int:
        session, size = self.session, 0
        handle = _checked(self.ask(session.create, path))
        replies: list[OSError | None] = []
        for chunk in content.chunks():
            for start in range(0, len(chunk), _WRITE_SIZE):
                piece = chunk[start : start + _WRITE_SIZE]
                session.write(handle, size, piece, replies.append)
                size += len(piece)
                while session.unanswered >= _WRITES_OUT:
                    session.exchange()
        while session.unanswered:
            session.exchange()
        for reply in (*replies, self.ask(session.close, handle)):
            _checked(reply)
        return size


def _checked(reply: Any) -> Any:
    if isinstance(reply, OSError):
        raise reply
    return reply
