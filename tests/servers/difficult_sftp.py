"""An SFTP server with the habits that OpenSSH lacks, built on paramiko's server side."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import paramiko
from paramiko import AUTH_FAILED, AUTH_PARTIALLY_SUCCESSFUL, AUTH_SUCCESSFUL, SFTPAttributes
from paramiko.sftp import CMD_NAMES, CMD_READ


@dataclass
class DifficultSftp:
    """Serves this machine's files by their real paths, on a loopback port.

    `requests` and `passwords` record what clients sent. A habit may be changed while it runs.
    """

    sign_in: tuple = ("password",)  # all of these methods, in this order
    password: str = "correct horse"
    stall_at: str = ""  # "sign-in", "subsystem", or a request such as "readdir"
    drop_at: str = ""  # a request at which it hangs up
    greeting: bytes = b""  # what a login script prints
    most_per_read: int | None = None
    ends_at: int | None = None  # no file is sent past this offset
    listed_size: int | None = None
    fails_past_the_end: bool = False
    reverses_reads: bool = False
    type_bits: bool = True
    ls_lines: bool = True
    denied: tuple = ()  # names of files and folders
    deletes_on_close: bool = False
    only_for: str = (
        ""  # the one name that `stall_at` and `drop_at` hold for, if it is open or named
    )
    drops_every: int = 0  # requests
    most_requests: int | None = None  # waiting at once
    most_files: int | None = None  # open at once
    when_crowded: str = "refuse"  # or "stall", or "drop"
    one_connection: bool = False
    no_stat_while_open: bool = False
    forbids: tuple = ()  # requests such as "rename"
    before: Callable = lambda *request: None  # called ahead of each rename, remove and mkdir

    def __enter__(self):
        self.requests, self.passwords, self.connections = [], [], []
        self.open_files = self.most_open_files = 0
        self.ended = threading.Event()
        self._host_key = paramiko.ECDSAKey.generate()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    @property
    def source(self):
        return {
            "kind": "sftp",
            "host": "127.0.0.1",
            "port": self.port,
            "user": "acme",
            "password": self.password,
            "host_keys": [self._host_key.fingerprint],
        }

    def hang_up(self):
        for transport in self.connections:
            transport.close()

    def reach(self, step):
        if step == self.stall_at:
            self.ended.wait()

    def _serve(self):
        with suppress(OSError):
            while True:
                connection = self._listener.accept()[0]
                if self.one_connection and any(t.is_active() for t in self.connections):
                    connection.close()
                    continue
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                transport = paramiko.Transport(connection)
                self.connections.append(transport)
                transport.add_server_key(self._host_key)
                transport.set_subsystem_handler("sftp", _Requests, _Files)
                transport.start_server(threading.Event(), _Door(self))


class _Door(paramiko.ServerInterface):
    def __init__(self, habits):
        self.habits, self.steps = habits, list(habits.sign_in)

    def get_allowed_auths(self, username):
        return self.steps[0]

    def _check(self, method, password=None):
        self.habits.reach("sign-in")
        if method != self.steps[0]:
            return AUTH_FAILED
        if password is not None:
            self.habits.passwords.append(password)
            if password != self.habits.password:
                return AUTH_FAILED
        if len(self.steps) == 1:
            return AUTH_SUCCESSFUL
        del self.steps[0]
        return AUTH_PARTIALLY_SUCCESSFUL

    def check_auth_publickey(self, username, key):
        return self._check("publickey")

    def check_auth_password(self, username, password):
        return self._check("password", password)

    def check_auth_interactive(self, username, submethods):
        if self.steps[0] != "keyboard-interactive":
            return AUTH_FAILED
        return paramiko.InteractiveQuery("", "", ("Password: ", False))

    def check_auth_interactive_response(self, responses):
        result = self._check("keyboard-interactive", responses[0])
        return self.check_auth_interactive("", "") if result == AUTH_FAILED else result

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_subsystem_request(self, channel, name):
        self.habits.reach("subsystem")
        if self.habits.greeting:
            channel.sendall(self.habits.greeting)
        return super().check_channel_subsystem_request(channel, name)


class _Requests(paramiko.SFTPServer):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.habits, self.held = self.server.habits, []

    def _process(self, kind, number, message):
        habits, request = self.habits, CMD_NAMES[kind]
        if not self.sock.get_transport().is_active():
            return None
        habits.requests.append(request)
        if not habits.only_for or habits.only_for == self._subject(message):
            habits.reach(request)
            if request == habits.drop_at:
                self._hang_up()
        if habits.drops_every and len(habits.requests) % habits.drops_every == 0:
            self._hang_up()
        if self._crowded(request):
            if habits.when_crowded == "refuse":
                return self._send_status(number, paramiko.SFTP_FAILURE)
            if habits.when_crowded == "stall":
                habits.ended.wait()
            self._hang_up()
        if request in habits.forbids:
            return self._send_status(number, paramiko.SFTP_PERMISSION_DENIED)
        self.held.append((kind, number, message))
        if not (self.habits.reverses_reads and kind == CMD_READ and self.sock.recv_ready()):
            while self.held:
                super()._process(*self.held.pop())
        return None

    def _hang_up(self):
        self.sock.get_transport().close()
        raise EOFError

    def _subject(self, message):
        first = paramiko.Message(message.get_remainder()).get_binary()
        file = self.file_table.get(first)
        return os.path.basename(file.path if file else os.fsdecode(first))

    def _crowded(self, request):
        habits, handles = self.habits, len(self.file_table) + len(self.folder_table)
        if habits.most_files and request.startswith("open") and handles >= habits.most_files:
            return True
        if not habits.most_requests:
            return False
        time.sleep(0.0002)  # for the requests that were sent with this one
        unread, waiting = bytes(self.sock.in_buffer._buffer), 1
        while unread and waiting <= habits.most_requests:
            unread, waiting = unread[4 + int.from_bytes(unread[:4]) :], waiting + 1
        return waiting > habits.most_requests


class _Listed(SFTPAttributes):
    def __str__(self):
        return self.ls_line


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, door):
        self.habits = door.habits

    def canonicalize(self, path):
        return os.path.realpath(path)

    def _facts(self, path, look, kind=_Listed):
        facts = kind.from_stat(look(path), os.path.basename(path))
        facts.ls_line = SFTPAttributes.__str__(facts) if self.habits.ls_lines else ""
        if self.habits.listed_size is not None:
            facts.st_size = self.habits.listed_size
        if not self.habits.type_bits:
            facts.st_mode &= 0o777
        return facts

    def _attempt(self, path, action):
        if os.path.basename(path) in self.habits.denied:
            return paramiko.SFTP_PERMISSION_DENIED
        try:
            return action()
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno)

    def list_folder(self, path):
        return self._attempt(
            path, lambda: [self._facts(f"{path}/{name}", os.lstat) for name in os.listdir(path)]
        )

    def rename(self, old, new):
        """It overwrites, as that of many servers does."""
        return self._change("rename", os.rename, old, new)

    def remove(self, path):
        return self._change("remove", os.remove, path)

    def mkdir(self, path, attributes):
        return self._change("mkdir", os.mkdir, path)

    def _change(self, request, action, *paths):
        self.habits.before(request, *paths)
        return self._attempt(paths[-1], lambda: action(*paths) or paramiko.SFTP_OK)

    def stat(self, path):
        if self.habits.no_stat_while_open and self.habits.open_files:
            return paramiko.SFTP_FAILURE
        return self._attempt(path, lambda: self._facts(path, os.stat, SFTPAttributes))

    def open(self, path, flags, attributes):
        return self._attempt(path, lambda: _File(path, self.habits))


class _File(paramiko.SFTPHandle):
    def __init__(self, path, habits):
        super().__init__()
        with open(path, "rb") as file:
            self.content = file.read(habits.ends_at)
        self.path, self.habits = path, habits
        habits.open_files += 1
        habits.most_open_files = max(habits.most_open_files, habits.open_files)

    def read(self, offset, length):
        if self.habits.fails_past_the_end and offset >= len(self.content):
            return paramiko.SFTP_FAILURE
        return self.content[offset : offset + min(length, self.habits.most_per_read or length)]

    def close(self):
        self.habits.open_files -= 1
        # paramiko also calls this when a connection ends, which is not the client's close.
        if self.habits.deletes_on_close and self.habits.requests[-1] == "close":
            os.remove(self.path)
