"""SFTP over the system's ssh, against OpenSSH's own server."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import ValidationError

from inbound.errors import SourceError, UsageError
from inbound.settings.source import SftpSettings
from inbound.sources import Removal, Tidied
from inbound.sources.sftp import SftpSource
from tests.programs import need
from tests.servers.sshd import Sshd
from tests.test_sources import fetch_all, put

SSH = "ssh -F /dev/null"
WRONG = "SHA256:" + "A" * 43


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    need("ssh", "openssh-client")
    need("sshd", "openssh-server")
    with Sshd(tmp_path_factory.mktemp("sshd"), host_key_kinds=("ed25519", "ecdsa")) as server:
        yield server


@pytest.fixture
def settings(tmp_path):
    put(tmp_path, ["drop/a"])
    defaults = {"folders": [str(tmp_path / "drop")], "ssh_command": SSH}
    return lambda server, **more: SftpSettings(**server.source | defaults | more)


def fetches(settings):
    with closing(SftpSource(settings)) as source:
        return fetch_all(source).kept == {"a": b"content"}


def known_line(server):
    return f"[127.0.0.1]:{server.port} " + Path(f"{server.host_key_files[0]}.pub").read_text()


def test_files_are_fetched_and_tidied(sshd, settings, tmp_path):
    files = put(tmp_path / "drop", {"a": os.urandom(9_000_000), "b": b""})
    with closing(SftpSource(settings(sshd))) as source:
        assert fetch_all(source).kept == files
        removals = [Removal(entry, None, None) for entry in source.list()]
        assert [result for _, result in source.tidy(removals)] == [Tidied.REMOVED] * 2


def test_the_pinned_one_of_two_keys_is_negotiated(sshd, settings):
    assert fetches(settings(sshd, host_keys=[WRONG, sshd.fingerprints[1]]))


def test_known_hosts_is_honoured(sshd, settings, tmp_path):
    known = tmp_path / "known 100%"
    known.write_text(known_line(sshd))
    assert fetches(settings(sshd, host_keys=[], known_hosts=known))


@pytest.mark.parametrize("pins", [[], [WRONG]])
def test_no_option_gets_a_key_trusted_on_sight(sshd, settings, tmp_path, pins):
    known = tmp_path / "known"
    lax = f"{SSH} -o StrictHostKeyChecking=no -o NoHostAuthenticationForLocalhost=yes"
    with pytest.raises(SourceError, match="Host key verification failed") as error:
        fetches(settings(sshd, host_keys=pins, ssh_command=f"{lax} -o UserKnownHostsFile={known}"))
    assert not known.exists()
    assert not pins or (WRONG in str(error.value) and sshd.fingerprint in str(error.value))


def test_a_jump_host_is_passed(sshd, settings, tmp_path):
    forwards = ["DisableForwarding no", f"PermitOpen 127.0.0.1:{sshd.port}", "LogLevel VERBOSE"]
    with Sshd(tmp_path / "jump", forwards) as jump:
        known, config = tmp_path / "known", tmp_path / "config"
        config.write_text(
            f"Host bastion\nHostName 127.0.0.1\nPort {jump.port}\n"
            f"IdentityFile {jump.key_file}\nUserKnownHostsFile {known}\n"
        )
        through = settings(sshd, ssh_command=["ssh", "-F", str(config), "-J", "bastion"])
        with pytest.raises(SourceError, match="Host key verification failed"):
            fetches(through)
        known.write_text(known_line(jump))
        assert fetches(through)
        assert "Accepted publickey" in jump.log.read_text()


def test_a_server_with_only_sha1_is_reached(sshd, settings, tmp_path):
    old = ["KexAlgorithms diffie-hellman-group14-sha1", "HostKeyAlgorithms ssh-rsa"]
    with Sshd(tmp_path / "old", old, ["rsa"]) as server:
        with pytest.raises(SourceError, match="no matching key exchange"):
            fetches(settings(server))
        more = "-o KexAlgorithms=+diffie-hellman-group14-sha1 -o HostKeyAlgorithms=+ssh-rsa"
        assert fetches(settings(server, ssh_command=f"{SSH} {more}"))


def test_a_missing_program_is_named(sshd, settings, tmp_path):
    with pytest.raises(UsageError, match=r"Cannot run .*no-ssh"):
        fetches(settings(sshd, ssh_command=[str(tmp_path / "no-ssh")]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"host": "-V"}, "plain host name"),
        ({"user": "-V"}, "`user` may hold"),
        ({"user": "a b"}, "`user` may hold"),
        ({"password": "secret"}, "cannot be given"),
        ({"known_hosts": "${HOME}"}, "misread"),
        ({"host_keys": ["SHA256:a b"]}, "fingerprint"),
        ({"ssh_command": ""}, "must be a command"),
        ({"ssh_command": "ssh 'open"}, "quotation"),
    ],
)
def test_what_ssh_would_misread_is_refused(sshd, settings, keys, message):
    with pytest.raises(ValidationError, match=message):
        settings(sshd, **keys)


def test_ssh_outlives_ctrl_c_and_dies_with_us(sshd, settings):
    program = """
import signal, sys
from inbound.settings.source import SftpSettings
from inbound.sources.sftp import SftpSource
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
list(SftpSource(SftpSettings.model_validate_json(sys.argv[1])).list())
"""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        config = settings(sshd, port=silent.getsockname()[1], timeout=120).model_dump_json()
        command = [sys.executable, "-c", program, config]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as run:
            try:
                connection = silent.accept()[0]
                assert connection.recv(1000).startswith(b"SSH-2.0")
                os.killpg(run.pid, signal.SIGINT)
                assert run.stdout.readline() == b"interrupted\n"
                connection.settimeout(0.5)
                with pytest.raises(TimeoutError):
                    connection.recv(1)
            finally:
                run.kill()
        with connection:
            connection.settimeout(30)
            assert connection.recv(1) == b""
