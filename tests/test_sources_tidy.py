"""A delivered file leaves the source, and nothing else does."""

import hashlib
import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from pydantic import ValidationError

from inbound.errors import SourceError
from inbound.settings.source import LocalSettings
from inbound.settings.values import config_folder
from inbound.sources import Removal, Tidied, local_tidy
from inbound.sources.local import LocalSource
from inbound.sources.tidying import Do, claim_of
from tests import test_sftp_servers, test_sources
from tests.test_sources import below, put

drop, source, sshd = test_sources.drop, test_sources.source, test_sources.sshd
serve = test_sftp_servers.serve


def removals(source, archive=None):
    def of(entry):
        path = Path(os.fsdecode(entry.path))
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        return Removal(entry, sha256, archive and bytes(archive / path.name))

    return [of(entry) for entry in sorted(source.list())]


def tidy(source, removals):
    results = list(source.tidy(removals))
    assert sorted(removal.entry for removal, _ in results) == [r.entry for r in removals]
    return [dict(results)[removal] for removal in removals]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def local(drop):
    return LocalSource(LocalSettings(kind="local", folders=[str(drop)]))


def test_only_the_files_that_were_fetched_are_deleted(source, drop):
    put(drop, ["changed", "gone", "same", os.fsdecode(b"\xe9" * 255)])
    offered = removals(folder := source())
    (drop / "gone").unlink()
    left = put(drop, {"changed": b"a correction", "new": b"new"})
    assert tidy(folder, offered) == [Tidied.CHANGED, Tidied.GONE, Tidied.REMOVED, Tidied.REMOVED]
    assert contents(drop) == left


@pytest.mark.parametrize("name", ["a.pdf", "é" * 125 + "x.pdf"], ids=["short", "longest"])
def test_the_archive_is_made_and_never_overwritten(source, drop, name):
    archive = drop.parent / "archive/2027/01"
    for round in b"a", b"b":
        put(drop, {f"{n}/{name}": round + b"%d" % n for n in range(20)})
        folder = source(recursive=True)
        assert set(tidy(folder, removals(folder, archive))) == {Tidied.REMOVED}
    assert not contents(drop)
    assert len(set(contents(archive).values())) == 40
    assert all(name.endswith(".pdf") and name.isprintable() for name in contents(archive))


def test_a_folder_that_cannot_be_made_leaves_the_file_under_its_name(source, drop):
    files = put(drop, ["a"])
    put(drop.parent, ["archive"])
    folder = source()
    [why] = tidy(folder, removals(folder, drop.parent / "archive/2027"))
    assert "could not be made" in why
    assert contents(drop) == files


@pytest.mark.parametrize(
    ("claimed", "newer", "result", "left"),
    [
        (None, {}, Tidied.REMOVED, {}),
        (None, {"1.pdf": b"newer"}, Tidied.REMOVED, {"1.pdf": b"newer"}),
        (b"fix", {}, Tidied.CHANGED, {"1.pdf": b"fix"}),
        (b"fix", {"1.pdf": b"n"}, Tidied.CHANGED, {"1.pdf": b"n", "1 (replaced).pdf": b"fix"}),
    ],
)
def test_a_leftover_claim_is_finished_or_put_back(source, drop, claimed, newer, result, left):
    put(drop, ["1.pdf"])
    [removal] = removals(folder := source())
    if claimed:
        put(drop, {"1.pdf": claimed})
    os.rename(removal.entry.path, claim_of(removal))
    put(drop, newer)
    before = contents(drop)
    assert below(folder)[0].startswith(".")
    assert contents(drop) == before
    assert tidy(folder, [removal]) == [result]
    assert contents(drop) == left


@pytest.mark.parametrize(("glob", "recursive"), [("", True), ("*", True), ("**", False)])
def test_the_archive_is_never_listed(source, drop, glob, recursive):
    put(drop, ["done/a", "done/2027/b", "done-not/c"])
    (drop / "done-not/link").symlink_to("../done/a")
    (drop / "alias").symlink_to("done")
    folder = source(glob, recursive=recursive, after="archive", archive_to=str(drop / "alias"))
    assert below(folder) == ["done-not/c"]


def test_an_archive_that_is_the_source_by_another_name_is_an_error(source, drop):
    (drop.parent / "alias").symlink_to("drop")
    with pytest.raises(SourceError, match="archive_to"):
        below(source(after="archive", archive_to=str(drop.parent / "alias")))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"after": "archive"}, "needs `archive_to`"),
        ({"archive_to": "done"}, "is not used"),
        ({"after": "archive", "archive_to": "in/"}, "may not be a source folder"),
        ({"after": "archive", "archive_to": "."}, "may not be a source folder"),
        ({"after": "archive", "archive_to": ""}, "write a path"),
    ],
)
def test_an_archive_that_cannot_work_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        LocalSettings(kind="local", folders=["in"], **keys)


def test_a_local_archive_starts_at_the_config(tmp_path):
    with config_folder.set(tmp_path):
        settings = LocalSettings(kind="local", folders=["in"], after="archive", archive_to="in/x")
    assert settings.archive_to == str(tmp_path / "in/x")


def test_a_local_correction_with_the_same_size_and_time_stays(drop):
    put(drop, {"a": b"old"})
    [removal] = removals(local(drop))
    put(drop, {"a": b"new"})
    os.utime(drop / "a", ns=(0, removal.entry.mtime))
    assert tidy(local(drop), [removal]) == [Tidied.CHANGED]
    assert contents(drop) == {"a": b"new"}


@pytest.fixture(params=["delete", "archive", "archive on another disk"])
def archive(request, tmp_path):
    if request.param != "archive on another disk":
        yield tmp_path / "archive" if request.param == "archive" else None
        return
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder, "archive")


@pytest.mark.filterwarnings("ignore:.*multi-threaded")  # the child takes no lock
@pytest.mark.parametrize("corrected", [False, True])
def test_death_before_any_change_on_disk_loses_nothing(drop, archive, corrected):
    def die_at(moment):
        def take(step, real=local_tidy.take):
            if corrected and step.do is Do.CLAIM:
                put(drop, {"a": b"a correction"})
            return real(step)

        def mortal(action):
            return lambda *a, **k: os._exit(9) if next(calls) == moment else action(*a, **k)

        calls, local_tidy.take = count(), take
        for name in "rename", "link", "unlink", "mkdir", "fsync":
            setattr(os, name, mortal(getattr(os, name)))
        list(local(drop).tidy(offered))

    for moment in count():
        put(drop, ["a"])
        offered = removals(local(drop), archive)
        if not (child := os.fork()):
            try:
                die_at(moment)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        was_corrected = b"a correction" in contents(drop).values()
        assert isinstance(tidy(local(drop), offered)[0], Tidied)
        assert contents(drop) == ({"a": b"a correction"} if was_corrected else {})
        if archive:
            assert set(contents(archive).values()) == (set() if was_corrected else {b"content"})
            shutil.rmtree(archive, ignore_errors=True)
        if status != 9:
            break
    assert (status, was_corrected) == (0, corrected)
    assert moment > 1


def test_a_correction_just_before_the_claim_survives_a_rename_that_overwrites(serve, tmp_path):
    def sender(request, old, new=""):
        if old.endswith("1.pdf"):
            put(tmp_path, {"1.pdf": b"second"})

    class Third(list):
        def append(self, request):
            if "rename" in self and not (tmp_path / "1.pdf").exists():
                put(tmp_path, {"1.pdf": b"third"})
            super().append(request)

    put(tmp_path, ["1.pdf"])
    server, folder = serve(before=sender)
    server.requests = Third()
    assert tidy(folder, removals(folder)) == [Tidied.CHANGED]
    assert contents(tmp_path) == {"1.pdf": b"third", "1 (replaced).pdf": b"second"}
    assert "open" not in server.requests


def test_a_server_whose_rename_overwrites_loses_nothing_in_the_archive(serve, tmp_path):
    put(tmp_path, {"in/x/a": b"1", "in/y/a": b"2", "in/z/a": b"3", "done/a": b"4"})
    _, folder = serve({"folders": [f"{tmp_path}/in/*"]})
    assert set(tidy(folder, removals(folder, tmp_path / "done"))) == {Tidied.REMOVED}
    assert sorted(contents(tmp_path / "done").values()) == [b"1", b"2", b"3", b"4"]


def test_where_rename_is_denied_files_are_still_deleted(serve, tmp_path):
    put(tmp_path, [f"{n}" for n in range(20)])
    _, folder = serve(forbids=["rename"])
    assert set(tidy(folder, removals(folder))) == {Tidied.REMOVED}
    assert not contents(tmp_path)


@pytest.mark.parametrize("forbidden", ["rename", "mkdir", "remove"])
def test_what_is_denied_leaves_the_file_under_its_name(serve, tmp_path, forbidden):
    files = put(tmp_path, ["a", "b"])
    _, folder = serve(forbids=[forbidden])
    offered = removals(folder, None if forbidden == "remove" else tmp_path / "done")
    assert all("Permission denied" in why for why in tidy(folder, offered))
    assert contents(tmp_path) == files


def test_a_rename_that_stalls_holds_up_only_its_own_file(serve, tmp_path):
    put(tmp_path, ["a", "b"])
    _, folder = serve({"timeout": 0.5}, stall_at="rename", only_for="a")
    assert tidy(folder, removals(folder)) == [
        "the server stalls or hangs up when it is removed",
        Tidied.REMOVED,
    ]
    assert list(contents(tmp_path)) == ["a"]
