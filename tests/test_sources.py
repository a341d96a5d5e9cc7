"""What every source promises."""

import glob
import os
import random
import threading
from concurrent.futures import Future
from contextlib import ExitStack, closing

import pytest

from inbound.errors import SourceError, StateError
from inbound.settings.source import LocalSettings, SftpSettings
from inbound.settings.values import config_folder
from inbound.sources.local import LocalSource
from inbound.sources.sftp import SftpSource
from tests.programs import need
from tests.servers.sshd import Sshd


class Basket:
    """An intake in memory. `commit` decides when a kept file counts as safe."""

    stopping = False

    def __init__(self, commit=lambda future: future.set_result(None)):
        self.commit, self.begun, self.ends, self.kept = commit, [], {}, {}
        self.synced = []

    def begin(self, entry):
        self.begun.append(os.path.basename(entry.path).decode(errors="replace"))
        return _Download(self, self.begun[-1])


class _Download:
    def __init__(self, basket, name):
        self.basket, self.name, self.content = basket, name, bytearray()

    def write(self, data):
        assert self.name not in self.basket.ends
        self.content += data

    def _end(self, how):
        assert self.name not in self.basket.ends
        self.basket.ends[self.name] = how

    def sync(self):
        self.basket.synced.append(self.name)

    def keep(self, flaw=None):
        self._end(f"flawed: {flaw}" if flaw else "kept")
        self.basket.kept[self.name] = bytes(self.content)
        self.basket.commit(future := Future())
        return future

    def unreadable(self, why):
        self._end(f"unreadable: {why}")

    def postpone(self):
        self._end("postponed")


def put(folder, files):
    files = files if isinstance(files, dict) else dict.fromkeys(files, b"content")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return files


def fetch_all(source, basket=None):
    source.fetch(sorted(source.list()), basket := basket or Basket())
    return basket


def below(source):
    return sorted(os.fsdecode(entry.path[entry.root :]) for entry in source.list())


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    need("sshd", "openssh-server")
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture(params=["local", "sftp"])
def source(request, drop):
    def make(*folders, **more):
        more["folders"] = [f"{glob.escape(str(drop))}/{folder}" for folder in folders or [""]]
        if request.param == "local":
            return LocalSource(LocalSettings(kind="local", **more))
        settings = SftpSettings(**request.getfixturevalue("sshd").source, **more)
        return stack.enter_context(closing(SftpSource(settings)))

    with ExitStack() as stack:
        yield make


def test_a_listing_gives_path_size_and_time_and_can_be_repeated(source, drop):
    put(drop, {"a.pdf": b"12345", "sub/b.pdf": b""})
    os.utime(drop / "a.pdf", (1, 1_700_000_000))
    flat = source()
    expected = [(bytes(drop / "a.pdf"), 5, 1_700_000_000 * 10**9, len(bytes(drop)) + 1)]
    assert list(flat.list()) == list(flat.list()) == expected


def test_files_arrive_byte_for_byte_in_the_order_given(source, drop):
    chance = random.Random(1)
    sizes = [0, 1, 32768, 32769, 261120, 1024**2, 15_000_000]
    sizes += [chance.randrange(40_000) for _ in range(400)]
    files = put(drop, {f"{n}.pdf": chance.randbytes(size) for n, size in enumerate(sizes)})
    folder = source()
    entries = list(folder.list())
    chance.shuffle(entries)
    basket = Basket(lambda future: threading.Timer(0.02, future.set_result, [None]).start())
    folder.fetch(iter(entries), basket)
    assert basket.kept == files
    assert list(basket.kept) == [os.path.basename(entry.path).decode() for entry in entries]


def test_names_are_raw_bytes(source, drop):
    names = put(drop, [os.fsdecode(b"caf\xe9.pdf"), "Zoë 1.PDF", "a\nb", "*", "back\\slash"])
    assert below(source()) == sorted(names)
    assert list(fetch_all(source()).kept.values()) == [b"content"] * 5


def test_a_big_folder_and_many_folders_are_listed_whole(source, drop):
    names = put(drop, [f"big/{n}" for n in range(2500)] + [f"{n}/a" for n in range(300)])
    assert below(source(recursive=True)) == sorted(names)


@pytest.mark.parametrize(
    ("folders", "recursive", "expected"),
    [
        (["a", "b"], False, "1 3"),
        (["*"], False, "a/1 b/3"),
        (["*/hr"], False, "a/hr/2"),
        (["?/h[a-z]"], True, "a/hr/2 a/hr/old/5"),
        (["**/old"], False, "a/hr/old/5"),
        (["nothing*"], True, ""),
        ([".h*"], False, ".hidden/4"),
        (["a", "a/", "b/../a", "[a]"], False, "1"),
        (["a", "a/hr"], True, "1 2 old/5"),
    ],
)
def test_folders_and_globs_list_each_file_once(source, drop, folders, recursive, expected):
    put(drop, ["0", "a/1", "a/hr/2", "b/3", "b/hr.txt/x/y", ".hidden/4", "a/hr/old/5"])
    assert below(source(*folders, recursive=recursive)) == expected.split()


def test_random_trees_match_the_standard_glob(source, drop):
    chance = random.Random(2)
    for n in range(60):
        put(drop, ["/".join([*chance.choices(["a", "b", "ab"], k=chance.randrange(4)), f"{n}.x"])])
    for _ in range(12):
        patterns = [
            "/".join(["*", *chance.choices(["a", "*", "?", "*b", "**"], k=chance.randrange(3))])
            for _ in range(2)
        ]
        expected = {
            bytes(drop / name)
            for pattern in patterns
            for name in glob.glob(f"{pattern}/*.x", root_dir=drop, recursive=True)
        }
        assert sorted(entry.path for entry in source(*patterns).list()) == sorted(expected)


@pytest.mark.parametrize(("folder", "recursive"), [("", True), ("**", False)])
def test_links_that_loop_or_leave_and_special_files_are_left(source, drop, folder, recursive):
    put(drop.parent, ["drop/sub/a.pdf", "drop-other/secret.pdf"])
    for name, target in {
        "alias.pdf": "sub/a.pdf",
        "outside.pdf": "../drop-other/secret.pdf",
        "outside": "../drop-other",
        "self": "self",
        "sub/up": "..",
        "again": "sub",
        "dangling": "gone",
        "device": "/dev/null",
        "pipe-link": "pipe",
    }.items():
        (drop / name).symlink_to(target)
    os.mkfifo(drop / "pipe")
    assert below(source(folder, recursive=recursive)) == ["alias.pdf", "sub/a.pdf"]
    assert below(source("*")) == ["sub/a.pdf"]
    assert fetch_all(source()).kept == {"alias.pdf": b"content"}


def test_a_configured_folder_may_be_a_link(source, drop):
    put(drop.parent, ["mount/a.pdf"])
    (drop / "in").symlink_to("../mount")
    assert [entry.path for entry in source("in").list()] == [bytes(drop / "in/a.pdf")]


@pytest.mark.parametrize("folder", ["gone", "gone/*", "[[]gone]"])
def test_a_missing_folder_is_an_error_and_is_not_created(source, drop, folder):
    with pytest.raises(SourceError, match=r"gone\]? does not exist"):
        list(source(folder).list())
    assert not any(drop.iterdir())


def test_a_file_is_not_a_folder(source, drop):
    put(drop, ["a.pdf"])
    with pytest.raises(SourceError, match="is not a folder"):
        list(source("a.pdf").list())


def test_nesting_has_a_limit(source, drop):
    put(drop, ["d/" * 65 + "a.pdf"])
    with pytest.raises(SourceError, match="more than 64 deep"):
        list(source(recursive=True).list())


def test_a_file_that_vanished_or_changed_is_postponed(source, drop):
    put(drop, ["gone", "grew", "same", "shrank"])
    folder = source()
    entries = sorted(folder.list())
    (drop / "gone").unlink()
    put(drop, {"grew": bytes(3_000_000), "shrank": b"c"})
    folder.fetch(entries, basket := Basket())
    assert basket.ends == dict.fromkeys(["gone", "grew", "shrank"], "postponed") | {"same": "kept"}


@pytest.mark.skipif(os.getuid() == 0, reason="root may read everything")
def test_a_denied_file_is_unreadable(source, drop):
    put(drop, ["a", "b"])
    (drop / "a").chmod(0)
    ends = fetch_all(source()).ends
    assert ends["a"].startswith("unreadable")
    assert "Permission denied" in ends["a"]
    assert ends["b"] == "kept"


def test_a_stop_ends_every_download_and_the_source_works_again(source, drop):
    files = put(drop, [f"{n:03}" for n in range(900)])

    def stop(future):
        basket.stopping = True
        future.set_result(None)

    folder = source()
    fetch_all(folder, basket := Basket(stop))
    assert 0 < len(basket.kept) < 900
    assert list(basket.ends) == basket.begun
    assert fetch_all(folder).kept == files


def test_a_failed_commit_is_raised(source, drop):
    put(drop, ["a", "b", "c"])
    basket = Basket(lambda future: future.set_exception(StateError("disk full")))
    with pytest.raises(StateError, match="disk full"):
        fetch_all(source(), basket)
    assert list(basket.ends) == basket.begun


def test_a_failed_write_is_not_blamed_on_the_source(source, drop):
    def full(data):
        raise OSError(28, "No space left on device")

    class FullBasket(Basket):
        def begin(self, entry):
            download = super().begin(entry)
            download.write = full
            return download

    put(drop, ["a"])
    with pytest.raises(OSError, match="No space"):
        fetch_all(source(), basket := FullBasket())
    assert basket.ends == {"a": "postponed"}


def test_local_folders_start_at_the_config_whatever_its_folder_is_called(tmp_path):
    put(tmp_path, ["hr [2027]*/in/x/a.pdf", "hr 2/in/x/wrong.pdf"])
    with config_folder.set(tmp_path / "hr [2027]*"):
        settings = LocalSettings(kind="local", folders=["in/*"])
    assert below(LocalSource(settings)) == ["x/a.pdf"]


def test_a_local_file_swapped_for_a_link_or_a_fifo_is_not_read(drop):
    put(drop.parent, ["drop/link", "drop/pipe"])
    folder = LocalSource(LocalSettings(kind="local", folders=[glob.escape(str(drop))]))
    entries = list(folder.list())
    (drop / "link").rename(drop.parent / "outside")
    (drop / "link").symlink_to("../outside")
    (drop / "pipe").unlink()
    os.mkfifo(drop / "pipe")
    folder.fetch(entries, basket := Basket())
    assert basket.ends == {"link": "postponed", "pipe": "postponed"}
