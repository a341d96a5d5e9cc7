"""Asks where the files are, and lists them."""

import glob
import os
import re
from contextlib import closing
from itertools import islice
from pathlib import Path

from inbound.errors import SourceError, UsageError
from inbound.first_run.dialogue import Abandoned, Dialogue
from inbound.first_run.draft import Draft, Table
from inbound.model import Entry, path_text
from inbound.settings.source import LocalSettings, SftpSettings
from inbound.sources import ssh
from inbound.sources.local import LocalSource
from inbound.sources.selection import is_junk
from inbound.sources.sftp import SftpSource
from inbound.sources.sign_in import Credentials
from inbound.text import plural

MOST_FILES = 20_000


def local_path(answer: str) -> str:
    """An answer starts from the current folder, but a config's path from the config's."""
    return os.path.abspath(os.path.expanduser(answer))


def relative_name(entry: Entry) -> str:
    return path_text(entry.path[entry.root :])


def ask_source(talk: Dialogue, draft: Draft) -> list[Entry]:
    """Returns the files that are there now, without the junk."""
    kind = "sftp"
    if talk.has("--source") or not talk.has("--host"):
        question = "Are the files on an SFTP server or in a local folder?"
        kind = talk.choose("--source", question, ("sftp", "local"), "sftp")
    draft.source = {"kind": kind}
    secrets: Table = {}
    if kind == "sftp":
        shown = talk.insist(lambda: _reach(talk, draft))
        draft.source["host_keys"] = [_confirmed(talk, shown)]
        secrets = talk.insist(lambda: _sign_in(talk, draft, shown))
        draft.secrets |= {draft.source_variable(key): value for key, value in secrets.items()}

    def list_folder(folder: str) -> list[Entry]:
        if kind == "local":
            folder = local_path(folder)
        draft.source["folders"] = [glob.escape(folder) if kind == "local" else folder]
        try:
            return _listing(draft.source | secrets)
        except SourceError as error:  # there is no `folders` to check yet
            raise ValueError(str(error).partition(" Check `folders`")[0]) from None

    where = "Folder on the server" if kind == "sftp" else "Folder"
    files = talk.ask("--folder", where, list_folder)
    try:
        deep = _listing(draft.source | secrets | {"recursive": True})
    except SourceError as error:
        if talk.has("--subfolders") and talk.agrees("--subfolders", "", default=False):
            raise
        talk.say(f"  Its subfolders are left out. {error}")
        return files
    below = [name for name in map(relative_name, deep) if "/" in name]
    if below or talk.has("--subfolders"):
        if below:
            talk.say(f"  Its subfolders hold {plural(len(below), 'file')}, such as {min(below)}.")
        if talk.agrees("--subfolders", "Take files from subfolders too?", default=not files):
            draft.source["recursive"] = True
            return deep
    return files


def _listing(table: Table) -> list[Entry]:
    is_local = table["kind"] == "local"
    source = LocalSource(LocalSettings(**table)) if is_local else SftpSource(SftpSettings(**table))
    with closing(source):
        files = (each for each in source.list() if not is_junk(relative_name(each)))
        return sorted(islice(files, MOST_FILES))


def _host(answer: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[\w:.%]*", answer):
        raise ValueError("write only the server's name or address, such as sftp.example.com")
    return answer


def _port(answer: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", answer) and 0 < int(answer) < 65536):
        raise ValueError("write a number from 1 to 65535")
    return int(answer)


def _reach(talk: Dialogue, draft: Draft) -> str:
    host, port = talk.ask("--host", "Host", _host), talk.ask("--port", "Port", _port, "22")
    draft.source |= {"host": host, "port": port}
    return ssh.server_fingerprint(host, port)


def _confirmed(talk: Dialogue, shown: str) -> str:
    """It has no default, so that neither Enter nor --yes trusts a key."""

    def trusted(answer: str) -> str:
        if re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}=?", answer):
            return answer.rstrip("=")
        if talk.has("--host-key"):
            raise ValueError("write the fingerprint as `ssh-keygen -l` prints it: SHA256:...")
        if answer.lower() in ("n", "no"):
            raise Abandoned(
                "Nothing was sent or written. Ask the server's owner for its fingerprint"
            )
        if answer.lower() != "yes":
            raise ValueError(
                "answer yes or no in full, or paste the owner's SHA256:... fingerprint"
            )
        return shown

    if not talk.has("--host-key"):
        talk.say(f"  The server's fingerprint is {shown}")
        talk.say("  Compare it with the one from the server's owner. No credential was sent yet.")
    return talk.ask("--host-key", "Is it the same? (yes/no, or paste the owner's)", trusted)


def _sign_in(talk: Dialogue, draft: Draft, shown: str) -> Table:
    """Returns the secrets that worked."""
    password, passphrase = map(draft.source_variable, ("password", "passphrase"))
    table = draft.source | {"user": talk.ask("--user", "User", str)}
    secrets: Table = {}

    def settings() -> SftpSettings:
        return SftpSettings(**table | secrets | {"folders": ["."]})

    def take_key(answer: str) -> None:
        table.pop("key_file", None)
        secrets.clear()
        if answer.lower() == "none":
            return
        table["key_file"] = local_path(answer)
        if not os.path.isfile(table["key_file"]):
            raise ValueError("there is no file at that path")
        try:
            Credentials(settings())
        except UsageError as error:
            if "it is encrypted" not in str(error):
                raise
            secrets["passphrase"] = talk.secret(passphrase, f"Passphrase of {Path(answer).name}")
            Credentials(settings())

    talk.ask("--key-file", "Private key file; with none, a password is asked for", take_key, "none")
    if "key_file" not in table or os.environ.get(password):  # some servers ask for both
        secrets["password"] = talk.secret(password, "Password")
    try:
        ssh.connect(settings()).close()
    except SourceError as error:
        if shown in table["host_keys"]:
            raise
        raise Abandoned(str(error)) from None  # a server may have several keys, so we tried
    talk.say("  Signed in.")
    draft.source = table
    return secrets
