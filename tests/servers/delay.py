"""A slow link on loopback: a TCP proxy that adds latency and leaves bandwidth alone."""

import os
import queue
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress


class Delay:
    """Connections to `port` reach `target_port`. It runs in a process of its own."""

    def __init__(self, target_port, round_trip_seconds):
        self._arguments = [str(target_port), str(round_trip_seconds)]

    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-I", __file__, *self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.port = int(self._process.stdout.readline())
        return self

    def __exit__(self, *_):
        self._process.communicate()


def _start(job, *arguments):
    thread = threading.Thread(target=job, args=arguments, daemon=True)
    thread.start()
    return thread


def _send_when_due(held, receiver):
    with suppress(OSError):
        while True:
            due, data = held.get()
            if (wait := due - time.monotonic()) > 0:
                time.sleep(wait)
            if not data:
                return receiver.shutdown(socket.SHUT_WR)
            receiver.sendall(data)
    return None


def _carry(sender, receiver, delay):
    receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    held = queue.SimpleQueue()
    sending = _start(_send_when_due, held, receiver)
    buffer = memoryview(bytearray(1024**2))
    with suppress(OSError):
        while size := sender.recv_into(buffer):
            held.put((time.monotonic() + delay, bytes(buffer[:size])))
    held.put((time.monotonic() + delay, b""))
    sending.join()


def _link(client, target_port, delay):
    with suppress(OSError), client, socket.create_connection(("127.0.0.1", target_port)) as server:
        upward = _start(_carry, client, server, delay)
        _carry(server, client, delay)
        upward.join()


def _accept(listener, target_port, delay):
    while True:
        _start(_link, listener.accept()[0], target_port, delay)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    _start(_accept, listener, int(sys.argv[1]), float(sys.argv[2]) / 2)
    with suppress(KeyboardInterrupt):
        sys.stdin.read()  # ends with the process that started us, however that one ends
    os._exit(0)
