"""ZIPs become parts, within limits that hold however an archive lies."""

import errno
import hashlib
import io
import os
import random
import struct
import subprocess
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import pyzipper

from inbound.content import Job, Rules, archive
from inbound.content.checks import Examiner
from inbound.content.derived import Bench
from inbound.content.inspector import Inspector
from inbound.demo import samples
from inbound.errors import StateError
from inbound.reasons import Reason
from tests.programs import need

NOISE = random.Random(1).randbytes(300_000)


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as made, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of duplicate names
        for name, data in members:
            made.writestr(name, data)
    return out.getvalue()


def patched(data, offset, shape, value):
    """With one field of the last member's directory entry changed."""
    struct.pack_into(shape, data := bytearray(data), data.rfind(b"PK\x01\x02") + offset, value)
    return bytes(data)


def leaves(examine, job):
    """Each document that is not expanded further, with its findings."""
    found = examine(job)
    if not found.parts:
        return [(job.name, found)]
    jobs = (Job(job.blob, part.name, part.locator) for part in found.parts)
    return [leaf for each in jobs for leaf in leaves(examine, each)]


def content(found):
    return b"".join(found.content.chunks())


@pytest.fixture
def unpack(tmp_path):
    def of(data, name="a.zip", **rules):
        (tmp_path / "blob").write_bytes(data)
        return leaves(Examiner(Rules(**rules)).examine, Job(tmp_path / "blob", name))

    return of


@pytest.fixture
def reasons(unpack):
    def of(*given, **rules):
        return [(name, each.fate and each.fate.reason) for name, each in unpack(*given, **rules)]

    return of


def test_every_member_is_a_part_in_order_and_no_path_is_used(unpack, tmp_path):
    members = [("d/", b""), ("d\\a.txt", b"1"), ("a.txt", b"2"), ("a.txt", b"3")]
    members += [("../up.bin", NOISE), ("__MACOSX/._a", b"4")]
    found = unpack(zipped(*members), "A.ZIP")
    assert [(name, content(each)) for name, each in found] == [("d/a.txt", b"1"), *members[2:]]
    for _, each in found:
        assert each.sha256 == each.content_key == hashlib.sha256(content(each)).hexdigest()
        assert each.size == len(content(each))
    assert os.listdir(tmp_path) == ["blob"]


def test_members_are_checked_and_keep_their_hash_when_rejected(unpack):
    [(_, good), (_, bad)] = unpack(zipped(("a.pdf", samples.payslip("21001")), ("b.pdf", b"no")))
    assert good.sightings == ((1, "21001"),)
    assert (bad.fate.reason, bad.size, content(bad)) == (Reason.WRONG_CONTENT, 2, b"no")


def test_office_files_and_feeds_that_do_not_unzip_are_left_whole(unpack):
    data = zipped(("word/document.xml", b"<a/>"))
    for [(_, found)] in unpack(data, "a.docx"), unpack(data, unzip=False):
        assert (found.fate, found.content, found.sha256) == (None, None, "")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_name_without_the_utf8_flag_is_read_as_it_was_meant(reasons, encoding):
    name = "März.txt".encode(encoding)
    data = zipped(("x" * len(name), b"a")).replace(b"x" * len(name), name)
    assert reasons(data) == [("März.txt", None)]


def test_deflate64_says_what_to_ask_for(unpack):
    [(_, found)] = unpack(patched(zipped(("a.txt", b"a")), 10, "<H", 9))
    assert "(Deflate64): ask the sender for a ZIP made with ordinary Deflate" in found.fate.detail


def test_an_empty_or_partial_zip_is_rejected_whole(reasons):
    assert reasons(zipped()) == reasons(zipped(("d/", b""))) == [("a.zip", Reason.EMPTY_FILE)]
    data = zipped(("a.txt", b"a" * 99), ("b.zip", zipped(("c", b"c"))), method=zipfile.ZIP_STORED)
    for length in range(1, len(data)):
        assert reasons(data[:length]) == [("a.zip", Reason.CUT_SHORT)], length


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        ((16, "<I", 7), Reason.DAMAGED),  # checksum
        ((24, "<I", 10), Reason.DAMAGED),  # says it is smaller
        ((24, "<I", 10**7), Reason.DAMAGED),  # says it is larger
        ((10, "<H", 9), Reason.WRONG_CONTENT),  # Deflate64
        ((38, "<I", 0o120777 << 16), Reason.WRONG_CONTENT),  # a link
    ],
)
def test_a_bad_member_costs_only_itself(reasons, field, reason):
    data = patched(zipped(("a.txt", b"a"), ("b.txt", bytes(10**6))), *field)
    assert reasons(data) == [("a.txt", None), ("b.txt", reason)]


def test_overlapping_members_are_refused(reasons):
    data = patched(zipped(("a.txt", b"a"), ("a.txt", b"a")), 42, "<I", 0)
    assert reasons(data) == [("a.zip", Reason.DAMAGED)]


def test_limits_are_exact(reasons):
    data = zipped(("a", b"12"), ("b", b"345"))
    assert reasons(data, max_members=2, max_unpacked=5) == [("a", None), ("b", None)]
    for limit in {"max_members": 1}, {"max_unpacked": 4}:
        assert reasons(data, **limit) == [("a.zip", Reason.ZIP_LIMIT)]
    nested = zipped(("b.zip", zipped(("c.zip", data))))
    assert reasons(nested) == [("a", None), ("b", None)]
    assert reasons(nested, max_nesting=2) == [("c.zip", Reason.ZIP_LIMIT)]


@pytest.mark.parametrize("seed", range(20))
def test_nested_archives_never_multiply_past_the_limits(unpack, seed):
    dice = random.Random(seed)

    def tree(depth):
        return zipped(
            *[
                ("n.zip", tree(depth - 1))
                if depth and dice.random() < 0.6
                else ("f", bytes(dice.randrange(1, 9000)))
                for _ in range(dice.randint(1, 6))
            ]
        )

    data = tree(2)
    assert not any(each.fate for _, each in unpack(data))
    sound = [each for _, each in unpack(data, max_members=25, max_unpacked=60_000) if not each.fate]
    assert len(sound) <= 25
    assert sum(each.size for each in sound) <= 60_000


@pytest.fixture(params=["ZipCrypto", "AES"])
def locked(request, tmp_path):
    if request.param == "AES":
        with pyzipper.AESZipFile(out := io.BytesIO(), "w", encryption=pyzipper.WZ_AES) as made:
            made.setpassword(b"right")
            made.writestr("a.txt", b"pay")
        return out.getvalue()
    (tmp_path / "a.txt").write_bytes(b"pay")
    command = [need("zip", "zip"), "-qjP", "right", tmp_path / "made.zip", tmp_path / "a.txt"]
    subprocess.run(command, check=True)
    return (tmp_path / "made.zip").read_bytes()


def test_a_password_is_asked_of_the_zip_itself(unpack, reasons, locked):
    assert content(unpack(locked, password="right")[0][1]) == b"pay"
    for password in [None, *map(str, range(600))]:  # some pass ZipCrypto's one-byte check
        assert reasons(locked, password=password) == [("a.zip", Reason.NEEDS_PASSWORD)]


def test_the_list_of_contents_is_read_once_for_all_members(unpack, monkeypatch):
    counted, real = [], archive._declared_count
    monkeypatch.setattr(archive, "_declared_count", lambda *a: counted.append(1) or real(*a))
    assert len(unpack(zipped(("in.zip", zipped(*[(f"{n}", b"x") for n in range(500)]))))) == 500
    assert len(counted) == 2


def test_a_full_disk_is_no_verdict(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "blob").write_bytes(zipped(("a", NOISE)))
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        with pytest.raises(StateError, match="No space left"):
            leaves(Examiner(Rules(), Bench(tmp_path)).examine, Job(tmp_path / "blob", "a.zip"))


def test_derived_bytes_reach_the_parent_nameless_and_are_freed(tmp_path):
    members = [(f"{n}", NOISE[: 300_000 - n if n % 3 == 0 else n]) for n in range(1, 90)]
    (blob := tmp_path / "blob").write_bytes(zipped(*members, method=zipfile.ZIP_STORED))
    (scratch := tmp_path / "scratch").mkdir()
    with Inspector(Rules(), scratch) as inspector:
        inspector.start()
        [whole] = inspector.inspect([Job(blob, "a.zip")])
        before = len(os.listdir("/dev/fd"))
        found = inspector.inspect([Job(blob, part.name, part.locator) for part in whole.parts])
        assert len(os.listdir("/dev/fd")) == before + 29  # only the large ones
        assert os.listdir(scratch) == []
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(content, found * 2)) == [data for _, data in members] * 2
        del found
        assert len(os.listdir("/dev/fd")) == before


def test_a_member_larger_than_memory_streams(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "blob", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as made,
        made.open("a.bin", "w") as member,
    ):
        for _ in range(250):
            member.write(bytes(1024**2))
    with Inspector(Rules(max_memory=200 * 1024**2), tmp_path) as inspector:
        [found] = inspector.inspect([Job(tmp_path / "blob", "a.bin", [["zip", 0]])])
    assert (found.fate, found.size) == (None, 250 * 1024**2)
