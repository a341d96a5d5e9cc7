"""PGP files, made and opened by the real GnuPG."""

import os
import random
import signal
import tempfile
from pathlib import Path

import pytest

from inbound.content import Job, Rules, plain_name
from inbound.content.inspector import Inspector
from inbound.content.pgp import check_keys
from inbound.demo import samples
from inbound.errors import StateError
from inbound.reasons import Reason
from tests.pgp import Keys
from tests.test_content_inspector import eventually, linux, program
from tests.test_zip import content, leaves, zipped

PAYSLIP = samples.payslip("21001")
NOISE = random.Random(1).randbytes(400_000)
NO_MDC = ("--rfc2440", "--cipher-algo", "CAST5")


def person(name, **details):
    @pytest.fixture(scope="module", name=name)
    def keys(tmp_path_factory):
        with Keys(tmp_path_factory.mktemp("keys"), name, **details) as made:
            yield made

    return keys


_ours = person("ours")
_vendor = person("vendor")
_second = person("second", passphrase="sécond €")
_expired = person("expired", passphrase="old", made="20200101T000000", expires="1y")


def holding(*keys, **more):
    files = tuple(str(each.secret_file) for each in keys)
    passphrases = ("unused", *(each.passphrase for each in keys))
    return Rules(**{"pgp_keys": files, "pgp_passphrases": passphrases} | more)


@pytest.fixture
def examine(tmp_path):
    def all_of(rules, *messages, name="a.pdf.pgp"):
        for n, message in enumerate(messages):
            (tmp_path / str(n)).write_bytes(message)
        with Inspector(rules, tmp_path) as inspector:
            return inspector.inspect([Job(tmp_path / str(n), name) for n in range(len(messages))])

    return all_of


def reasons(found):
    assert all(each.content is None for each in found if each.fate)
    return [each.fate and each.fate.reason for each in found]


def test_the_suffix_is_dropped_in_any_case():
    names = ["a.pdf.pgp", "a.pdf.GPG", "a.pdf.Asc", "a.pdf.pgp.asc", "a.pdf"]
    assert {plain_name(name) for name in names} == {"a.pdf"}
    assert plain_name("a.pgp.pdf") == "a.pgp.pdf"


def test_what_vendors_send_is_decrypted(examine, ours, second, expired, vendor):
    found = examine(
        holding(ours, second, expired),
        ours.encrypt(PAYSLIP),
        ours.encrypt(PAYSLIP, "--armor"),
        vendor.encrypt(PAYSLIP, "--sign", to=ours),
        ours.encrypt(PAYSLIP, "--compress-algo", "bzip2"),
        ours.encrypt(PAYSLIP, "--cipher-algo", "CAST5"),
        ours.encrypt(PAYSLIP, "--throw-keyids"),
        second.encrypt(PAYSLIP, "--throw-keyids"),
        vendor.encrypt(PAYSLIP, "--recipient-file", second.public_file),
        second.encrypt(PAYSLIP),
        expired.encrypt(PAYSLIP),
    )
    assert reasons(found) == [None] * 10
    assert {(content(each), each.content_type, each.sightings) for each in found} == {
        (PAYSLIP, "application/pdf", ((1, "21001"),))
    }
    assert len({each.content_key for each in found}) == 1


def test_each_failure_has_its_reason_and_no_plaintext(examine, ours, vendor):
    whole = ours.encrypt(NOISE)
    altered = whole[:99_999] + bytes([whole[99_999] ^ 1]) + whole[100_000:]
    cases = {
        vendor.encrypt(NOISE): Reason.PGP_NO_KEY,
        ours.gpg("--symmetric", "--passphrase", "x", data=NOISE): Reason.PGP_NO_KEY,
        ours.encrypt(NOISE, *NO_MDC): Reason.PGP_NO_INTEGRITY,
        whole[:300_000]: Reason.CUT_SHORT,
        altered: Reason.DAMAGED,
        whole + whole: Reason.DAMAGED,
        ours.gpg("--sign", data=NOISE): Reason.WRONG_CONTENT,
        PAYSLIP + NOISE: Reason.WRONG_CONTENT,
        ours.public_file.read_bytes(): Reason.WRONG_CONTENT,
        b"": Reason.EMPTY_FILE,
    }
    found = examine(holding(ours), *cases)
    assert reasons(found) == list(cases.values())
    assert vendor.key_id in found[0].fate.detail


@pytest.mark.parametrize("options", [(), ("--armor",), ("-z0",), NO_MDC])
def test_a_message_cut_anywhere_is_cut_short(examine, ours, options):
    whole = ours.encrypt(PAYSLIP, *options)
    last = len(whole) - (40 if "--armor" in options else 1)
    lengths = [1, 2, 50, 96, 97, 100, 120, *range(last, 120, -len(whole) // 12)]
    found = examine(holding(ours, require_mdc=False), *(whole[:n] for n in lengths))
    assert dict(zip(lengths, reasons(found), strict=True)) == dict.fromkeys(
        lengths, Reason.CUT_SHORT
    )


def test_waiving_integrity_still_rejects_a_message_that_fails_it(examine, ours):
    whole = ours.encrypt(NOISE, "-z0")
    altered = whole[:99_999] + bytes([whole[99_999] ^ 1]) + whole[100_000:]
    rules = holding(ours, require_mdc=False)
    found = examine(rules, ours.encrypt(NOISE, *NO_MDC), altered, name="a.gpg")
    assert reasons(found) == [None, Reason.DAMAGED]
    assert content(found[0]) == NOISE


def test_a_required_signer_must_have_signed(examine, ours, vendor, second, expired):
    signers = (str(vendor.public_file), str(expired.public_file))
    found = examine(
        holding(ours, pgp_signers=signers),
        vendor.encrypt(PAYSLIP, "--sign", to=ours),
        vendor.encrypt(PAYSLIP, to=ours),
        second.encrypt(PAYSLIP, "--sign", to=ours),
        ours.encrypt(PAYSLIP, "--sign"),
        expired.encrypt(PAYSLIP, "--sign", "--recipient-file", expired.public_file, to=expired),
    )
    assert reasons(found) == [None, *[Reason.PGP_SIGNATURE] * 3, Reason.PGP_NO_KEY]
    rules = holding(expired, pgp_signers=signers)
    [late] = examine(rules, expired.encrypt(PAYSLIP, "--sign"))
    assert "has expired" in late.fate.detail


def test_without_keys_the_key_is_named_and_the_users_keyring_is_not_used(
    examine, ours, monkeypatch
):
    monkeypatch.setenv("GNUPGHOME", ours._home.name)
    [found] = examine(Rules(), ours.encrypt(PAYSLIP))
    assert found.fate.reason is Reason.PGP_NO_KEY
    assert ours.key_id in found.fate.detail


def test_decompression_is_limited(examine, ours):
    messages = [ours.encrypt(bytes(size)) for size in (1000, 1001, 20_000_000)]
    found = examine(holding(ours, max_unpacked=1000), *messages, name="a.pgp")
    assert reasons(found) == [None, Reason.ZIP_LIMIT, Reason.ZIP_LIMIT]


def test_zips_and_pgp_nest_either_way(tmp_path, ours):
    inner = zipped(("a.pdf.asc", ours.encrypt(PAYSLIP, "--armor")), ("b.bin", NOISE))
    (tmp_path / "blob").write_bytes(ours.encrypt(inner))
    with Inspector(holding(ours)) as inspector:
        found = leaves(lambda job: inspector.inspect([job])[0], Job(tmp_path / "blob", "x.zip.PGP"))
    assert [(name, each.fate, content(each)) for name, each in found] == [
        ("a.pdf.asc", None, PAYSLIP),
        ("b.bin", None, NOISE),
    ]


def test_our_own_faults_name_the_setting(examine, ours, second, tmp_path, monkeypatch):
    (tmp_path / "junk").write_bytes(NOISE)
    message = second.encrypt(PAYSLIP)
    for rules, words in [
        (holding(second, pgp_passphrases=("wrong",)), "pgp.passphrase"),
        (holding(second, pgp_passphrases=()), "pgp.passphrase"),
        (Rules(pgp_keys=(str(tmp_path / "lost"),)), "No such file.*pgp.keys"),
        (Rules(pgp_keys=(str(tmp_path / "junk"),)), "no PGP key.*pgp.keys"),
        (Rules(pgp_keys=(str(ours.public_file),)), "only a public key"),
        (holding(ours, pgp_signers=(str(tmp_path / "lost"),)), "pgp.signer"),
    ]:
        with pytest.raises(StateError, match=words):
            check_keys(rules)
    with pytest.raises(StateError, match=r"`pgp\.passphrase`"):
        examine(holding(second, pgp_passphrases=("wrong",)), message)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StateError, match="Install the package gnupg"):
        examine(holding(second), message)
    assert reasons(examine(holding(second), PAYSLIP, name="a.pdf")) == [None]


def test_keys_are_described(ours, expired):
    assert check_keys(holding(ours, expired)) == [
        f"{ours.fingerprint[-16:]} (ours), which does not expire",
        f"{expired.fingerprint[-16:]} (expired), which expired on 2020-12-31",
    ]


def users_of(folder):
    def command(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:
            return b""

    home = os.fsencode(f"{folder}/inbound-gpg-")
    return [each for each in Path("/proc").glob("[0-9]*") if home in command(each)]


@linux
@pytest.mark.parametrize("end", ["exit", "kill the worker", "kill the parent"])
def test_the_home_and_its_agent_never_outlast_the_run(ours, tmp_path, end):
    (tmp_path / "blob").write_bytes(ours.encrypt(NOISE))
    (tmp_path / "plain").write_bytes(PAYSLIP)
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        if end == "kill the parent":
            code = f"""
inspector = Inspector(Rules(pgp_keys=({str(ours.secret_file)!r},)), Path({scratch!r}))
print(inspector.inspect([Job(jobs[1].blob, "a.pgp")])[0].size)
import time; time.sleep(600)
"""
            with program(code, tmp_path / "plain", tmp_path / "blob") as parent:
                assert int(parent.stdout.readline()) == len(NOISE)
                assert users_of(scratch)
            eventually(lambda: not os.listdir(scratch))
        else:
            with Inspector(holding(ours), Path(scratch)) as inspector:
                inspector.inspect([Job(tmp_path / "plain", "a.pdf")])
                assert os.listdir(scratch) == []
                inspector.inspect([Job(tmp_path / "blob", "a.pgp")])
                assert users_of(scratch)
                if end == "kill the worker":
                    os.kill(*inspector.pids, signal.SIGKILL)
                    eventually(lambda: not os.listdir(scratch))
            assert os.listdir(scratch) == []
        eventually(lambda: not users_of(scratch))
