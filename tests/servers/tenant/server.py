"""A small HTTP/1.1 keep-alive server: a thread for each connection, one write for each reply."""

import json
import secrets
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote


@dataclass(slots=True)
class Request:
    method: str
    path: str
    params: list[tuple[str, str]]
    headers: dict[str, str]
    body: bytes

    @property
    def media_type(self):
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()


@dataclass(slots=True)
class Reply:
    status: int
    content_type: str
    body: bytes
    headers: dict = field(default_factory=dict)


class Silence(Enum):
    CLOSE = auto()
    HANG = auto()


class Refusal(Exception):
    """Ends a call early. `violation` names a mistake that no correct client makes."""

    def __init__(self, reply, violation=None):
        self.reply = reply
        self.violation = violation


def json_reply(value, status=200):
    return Reply(status, "application/json", json.dumps(value, default=str).encode())


def html_reply(status, text, **headers):
    page = f"<!DOCTYPE html><html><body><h1>{text}</h1></body></html>"
    return Reply(status, "text/html", page.encode(), headers)


def rest_error(status, message, *, violation=False):
    body = {"error": message}
    if status == 400:
        body = {"error": "invalid request", "errors": [{"error": message}]}
    return Refusal(json_reply(body, status), message if violation else None)


def read_request(stream):
    line = stream.readline()
    if not line:
        raise EOFError
    method, target, _ = line.decode("ascii").split(" ")
    headers = {}
    while (line := stream.readline()) != b"\r\n":
        if not line:
            raise EOFError
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("transfer-encoding") == "chunked":
        chunks = []
        while size := int(stream.readline().partition(b";")[0], 16):
            chunks.append(stream.read(size))
            stream.readline()
        stream.readline()
        body = b"".join(chunks)
    else:
        size = int(headers.get("content-length", 0))
        body = stream.read(size)
        if len(body) < size:
            raise EOFError
    path, _, query = target.partition("?")
    return Request(method, unquote(path), parse_qsl(query, keep_blank_values=True), headers, body)


def encode(reply):
    extra = "".join(f"{name}: {value}\r\n" for name, value in reply.headers.items())
    trace = secrets.token_hex(8)
    head = (
        f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n"
        f"Content-Type: {reply.content_type}\r\nContent-Length: {len(reply.body)}\r\n"
        f"wd-stat-request-id: {trace}\r\nx-wd-gid: gid-{trace}\r\n{extra}\r\n"
    )
    return head.encode() + reply.body


def bound_socket(port):
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("127.0.0.1", port))
    return sock


class Server:
    def __init__(self, answer, port, tls):
        self.port = port
        self._answer = answer
        self._listener = self._placeholder = self._tls = None
        self._connections = set()
        if tls:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(*tls)

    def start(self):
        if self._placeholder:
            self._placeholder.close()
        self._listener = bound_socket(self.port)
        self._listener.listen(256)
        self.port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, args=[self._listener], daemon=True)
        self._acceptor.start()

    def stop(self):
        if not self._listener:
            return
        listener, self._listener = self._listener, None
        with socket.create_connection(("127.0.0.1", self.port)):  # Wakes accept().
            self._acceptor.join()
        listener.close()
        # Bound but not listening: connections are refused and nobody else is given the port.
        self._placeholder = bound_socket(self.port)
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.stop()
        if self._placeholder:
            self._placeholder.close()

    def _accept(self, listener):
        while True:
            with suppress(OSError):
                connection, _ = listener.accept()
                if not self._listener:
                    connection.close()
                    return
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls:
                    connection = self._tls.wrap_socket(
                        connection, server_side=True, do_handshake_on_connect=False
                    )
                self._connections.add(connection)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        # A client that is killed, or does not speak HTTP, just loses its connection.
        with (
            suppress(OSError, EOFError, ValueError),
            connection,
            connection.makefile("rb") as stream,
        ):
            while True:
                request = read_request(stream)
                reply = self._answer(request)
                if reply is Silence.HANG:
                    stream.read()
                if isinstance(reply, Silence):
                    break
                connection.sendall(encode(reply))
                if request.headers.get("connection", "").lower() == "close":
                    break
        self._connections.discard(connection)
