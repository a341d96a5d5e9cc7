"""Who the server is, and who we are."""

import logging
import socket
import subprocess
import tempfile
from contextlib import closing

import pytest

from inbound.errors import SourceError, UsageError
from inbound.settings.source import SftpSettings
from inbound.sources.sftp import SftpSource
from inbound.sources.ssh import server_fingerprint
from tests.programs import need
from tests.servers.difficult_sftp import DifficultSftp
from tests.servers.sshd import Sshd, make_key
from tests.test_sources import below, put

STRANGER = "SHA256:" + "A" * 43


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    need("sshd", "openssh-server")
    with Sshd(
        tmp_path_factory.mktemp("sshd"), host_key_kinds=["ed25519", "ecdsa", "rsa"]
    ) as server:
        yield server


@pytest.fixture
def reaches(tmp_path):
    put(tmp_path, ["drop/a"])

    def attempt(server, **changes):
        settings = SftpSettings(**server.source | changes, folders=[str(tmp_path / "drop")])
        with closing(SftpSource(settings)) as source:
            return below(source) == ["a"]

    return attempt


def authorize(sshd, key):
    with sshd.authorized_keys.open("a") as keys:
        keys.write(key.with_suffix(".pub").read_text())


@pytest.mark.parametrize("which", range(3))
def test_any_one_of_the_servers_keys_may_be_pinned(sshd, reaches, which):
    assert reaches(sshd, host_keys=[STRANGER, sshd.fingerprints[which]])


def test_a_mismatch_shows_both_fingerprints(sshd, reaches):
    with pytest.raises(SourceError, match="not the expected one") as error:
        reaches(sshd, host_keys=[STRANGER])
    assert all(key in str(error.value) for key in [STRANGER, *sshd.fingerprints])


def test_an_unpinned_server_gets_no_password_and_the_error_has_the_line_to_add(reaches):
    with DifficultSftp() as server, pytest.raises(SourceError) as error:
        reaches(server, host_keys=[])
    assert f'host_keys = ["{server.source["host_keys"][0]}"]' in str(error.value)
    assert not server.passwords


def test_a_servers_fingerprint_can_be_read(sshd):
    assert server_fingerprint("127.0.0.1", sshd.port) == sshd.fingerprint


@pytest.mark.parametrize(
    ("lines", "hashed", "refusal"),
    [
        ("# note\n\ndamaged\nother,[127.0.0.1]:{port} {key}", False, None),
        ("[127.0.0.1]:{port} {key}", True, None),
        ("[127.0.0.?]:* {key}", False, None),
        ("*,![127.0.0.1]:{port} {key}", False, "is not in"),
        ("127.0.0.1 {key}", False, "is not in"),
        ("@cert-authority * {key}", False, "is not in"),
        ("[127.0.0.1]:{port} {key}\n@revoked * {key}", False, "revoked"),
    ],
)
def test_known_hosts(sshd, reaches, tmp_path, lines, hashed, refusal):
    path = tmp_path / "known_hosts"
    key = sshd.host_key_files[2].with_suffix(".pub").read_text()
    path.write_text(lines.format(port=sshd.port, key=key))
    if hashed:
        subprocess.run(["ssh-keygen", "-Hf", path], check=True, capture_output=True)
        assert path.read_text().startswith("|1|")
    if refusal:
        with pytest.raises(SourceError, match=refusal):
            reaches(sshd, host_keys=[], known_hosts=path)
    else:
        assert reaches(sshd, host_keys=[], known_hosts=path)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("ed25519", ["-a1"]), ("ecdsa", ["-a1"]), ("rsa", ["-b2048", "-mPEM"])],
)
def test_a_key_with_a_passphrase(sshd, reaches, tmp_path, kind, options):
    make_key(key := tmp_path / "key", kind, "sésame ouvre", options)
    authorize(sshd, key)
    assert reaches(sshd, key_file=key, passphrase="sésame ouvre")
    with pytest.raises(UsageError, match="`passphrase` is wrong"):
        reaches(sshd, key_file=key, passphrase="sesame")
    with pytest.raises(UsageError, match="Set the source's `passphrase`"):
        reaches(sshd, key_file=key)


def test_unusable_settings_are_usage_errors(sshd, reaches, tmp_path):
    for changes, cause in [
        ({"key_file": tmp_path / "gone"}, "No such file"),
        ({"key_file": f"{sshd.key_file}.pub"}, "this is the public key"),
        ({"key_file": __file__}, "not a private"),
        ({"key_file": None}, "no way to sign in"),
        ({"known_hosts": tmp_path / "gone"}, "known_hosts"),
    ]:
        with pytest.raises(UsageError, match=cause):
            reaches(sshd, **changes)


def test_a_refused_key_is_named(sshd, reaches, tmp_path):
    fingerprint = make_key(tmp_path / "key")
    with pytest.raises(SourceError) as error:
        reaches(sshd, key_file=tmp_path / "key")
    assert f"refused the key {fingerprint}" in str(error.value)


def test_an_agent(sshd, reaches, monkeypatch, tmp_path):
    make_key(tmp_path / "unwanted")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/agent")
        with pytest.raises(SourceError, match="no SSH agent offers a key"):
            reaches(sshd, key_file=None, agent=True)
        command = [need("ssh-agent", "openssh-client"), "-D", "-a", f"{folder}/agent"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as agent:
            try:
                agent.stdout.readline()
                subprocess.run(["ssh-add", "-q", tmp_path / "unwanted", sshd.key_file], check=True)
                assert reaches(sshd, key_file=None, agent=True)
            finally:
                agent.terminate()


@pytest.mark.parametrize(
    "steps",
    [
        ("password",),
        ("keyboard-interactive",),
        ("publickey", "password"),
        ("publickey", "keyboard-interactive"),
        ("password", "publickey"),
    ],
    ids="+".join,
)
def test_a_password_works_and_a_wrong_one_is_tried_once(sshd, reaches, steps):
    key = {"key_file": sshd.key_file} if "publickey" in steps else {}
    with DifficultSftp(sign_in=steps) as server:
        assert reaches(server, **key)
        with pytest.raises(SourceError, match="`password`") as error:
            reaches(server, **key, password="tr0ub4dor")
    assert server.passwords == [server.password, "tr0ub4dor"]
    assert "tr0ub4dor" not in str(error.value)


def test_a_server_that_wants_a_password_as_well_says_so(sshd, reaches):
    with (
        DifficultSftp(sign_in=("publickey", "password")) as server,
        pytest.raises(SourceError, match=r"accepted the key.*asks for: password"),
    ):
        reaches(server, key_file=sshd.key_file, password=None)


def test_a_server_with_only_sha1_says_so_and_no_traceback_is_logged(reaches, tmp_path):
    need("sshd", "openssh-server")
    logged = []
    logging.root.addHandler(handler := logging.Handler())
    handler.emit = logged.append
    try:
        with (
            Sshd(tmp_path / "old", ["KexAlgorithms diffie-hellman-group14-sha1"]) as server,
            pytest.raises(SourceError, match=r"SHA-1.*`ssh_command`"),
        ):
            reaches(server)
    finally:
        logging.root.removeHandler(handler)
    assert not logged


def test_a_closed_port_and_a_silent_one(sshd, reaches):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        with pytest.raises(SourceError, match=r"Cannot connect.*refused"):
            reaches(sshd, port=port.getsockname()[1])
        port.listen()
        with pytest.raises(SourceError, match=r"did not answer for 0\.2s during the SSH handshake"):
            reaches(sshd, port=port.getsockname()[1], timeout=0.2)
