"""SFTP servers that misbehave."""

import os
import random
import threading
import time
from contextlib import ExitStack, closing

import pytest

from inbound.errors import SourceError, StateError
from inbound.settings.source import SftpSettings
from inbound.sources import Removal, Tidied
from inbound.sources.sftp import SftpSource
from tests.servers.delay import Delay
from tests.servers.difficult_sftp import DifficultSftp
from tests.test_sources import Basket, below, fetch_all, put


@pytest.fixture
def serve(tmp_path):
    def start(settings=(), delay=0, server=None, **habits):
        server = server or stack.enter_context(DifficultSftp(**habits))
        settings = server.source | {"folders": [str(tmp_path)]} | dict(settings)
        if delay:
            settings["port"] = stack.enter_context(Delay(server.port, delay)).port
        return server, stack.enter_context(closing(SftpSource(SftpSettings(**settings))))

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    "habits",
    [
        {"most_per_read": 5000},
        {"reverses_reads": True},
        {"reverses_reads": True, "most_per_read": 20_000},
        {"fails_past_the_end": True},
        {"listed_size": 0},
        {"delay": 0.01},
    ],
    ids=str,
)
def test_files_arrive_whole(serve, tmp_path, habits):
    chance = random.Random(3)
    sizes = [1, 32768, 2_000_000, *(chance.randrange(1, 200_000) for _ in range(10))]
    files = put(tmp_path, {f"{n}": chance.randbytes(size) for n, size in enumerate(sizes)})
    assert fetch_all(serve(**habits)[1]).kept == files


def test_a_file_that_ends_early_is_never_kept(serve, tmp_path):
    put(tmp_path, {"long": bytes(9_000_000), "short": b"whole"})
    assert fetch_all(serve(ends_at=40_000)[1]).ends == {
        "long": "unreadable: the server listed 9,000,000 bytes and sent 40,000",
        "short": "kept",
    }


def test_a_false_size_does_not_get_past_max_size(serve, tmp_path):
    put(tmp_path, {"a": bytes(1001), "b": bytes(1000)})
    ends = fetch_all(serve({"max_size": 1000}, listed_size=10)[1]).ends
    assert "max_size" in ends["a"]
    assert ends["b"] == "kept"


@pytest.mark.parametrize("ls_lines", [True, False])
def test_entries_with_no_type_bits_are_found(serve, tmp_path, ls_lines):
    names = put(tmp_path, ["a.pdf", "sub/b.pdf"])
    _, source = serve({"recursive": True}, type_bits=False, ls_lines=ls_lines)
    assert below(source) == list(names)


def test_a_denied_file_is_unreadable_and_the_rest_arrive(serve, tmp_path):
    put(tmp_path, ["a", "b"])
    assert fetch_all(serve(denied=["a"])[1]).ends == {
        "a": "unreadable: the server would not open it: Permission denied",
        "b": "kept",
    }


def test_a_denied_folder_is_an_error_unless_it_is_lost_and_found(serve, tmp_path):
    put(tmp_path, ["lost+found/x", "hr/a"])
    server, source = serve({"recursive": True}, denied=["lost+found"])
    assert below(source) == ["hr/a"]
    server.denied = ["hr"]
    with pytest.raises(SourceError, match="hr cannot be listed: Permission denied"):
        below(source)


def test_a_file_is_only_opened_and_read_and_is_closed_once_it_is_safe(serve, tmp_path):
    files = put(tmp_path, [f"{n:03}" for n in range(400)])
    server, source = serve(deletes_on_close=True)
    entries = sorted(source.list())
    assert "open" not in server.requests
    server.requests.clear()
    held, survivors = [], []

    def commit(future):
        """Nothing is safe until 256 files wait, so the pipeline must get that far by itself."""
        held.append(future)
        if len(held) == 256:
            threading.Timer(0.1, release).start()
        elif len(held) > 256:
            future.set_result(None)

    def release():
        survivors.extend(tmp_path.iterdir())
        for future in held[:256]:
            future.set_result(None)

    source.fetch(entries, basket := Basket(commit))
    assert basket.kept == files
    assert len(survivors) == 400
    assert not any(tmp_path.iterdir())
    assert server.most_open_files == 256
    assert set(server.requests) == {"open", "read", "close"}
    assert server.requests.count("open") == 400
    assert len(server.connections) == 1


def test_files_are_not_closed_when_their_commit_fails(serve, tmp_path):
    put(tmp_path, ["a", "b"])
    _, source = serve(deletes_on_close=True)
    with pytest.raises(StateError):
        fetch_all(source, Basket(lambda future: future.set_exception(StateError())))
    assert below(source) == ["a", "b"]


@pytest.mark.parametrize("step", ["sign-in", "subsystem", "realpath", "opendir", "readdir"])
def test_every_step_of_a_listing_has_a_deadline(serve, step):
    with pytest.raises(SourceError, match=r"did not answer for 0\.4s"):
        below(serve({"timeout": 0.4}, stall_at=step)[1])


@pytest.mark.parametrize("habit", [{"stall_at": "open"}, {"stall_at": "read"}, {"drop_at": "read"}])
def test_a_file_that_breaks_the_connection_does_not_block_the_rest(serve, tmp_path, habit):
    files = put(tmp_path, [f"{n:02}" for n in range(12)])
    server, source = serve({"timeout": 0.5}, only_for="03", **habit)
    basket = fetch_all(source)
    assert "unreadable: the server stalls or hangs up" in basket.ends["03"]
    assert list(basket.kept) == [name for name in files if name != "03"]
    assert basket.begun == list(files)
    assert len(server.connections) < 10


def test_a_close_that_stalls_costs_no_file(serve, tmp_path):
    files = put(tmp_path, ["a", "b"])
    assert fetch_all(serve({"timeout": 0.5}, stall_at="close", only_for="a")[1]).kept == files


@pytest.mark.parametrize(
    "habits",
    [
        {"most_requests": 1},
        {"most_requests": 10},
        {"most_requests": 1, "when_crowded": "stall"},
        {"most_requests": 10, "when_crowded": "drop"},
        {"most_files": 1},
        {"most_files": 5, "deletes_on_close": True},
        {"most_files": 1, "when_crowded": "stall"},
        {"drops_every": 47, "one_connection": True},
    ],
    ids=str,
)
def test_a_run_finishes_on_a_server_that_takes_little(serve, tmp_path, habits):
    chance = random.Random(4)
    names = [f"{n % 7}/{n}" for n in range(30)]
    files = put(tmp_path, {name: chance.randbytes(chance.randrange(150_000)) for name in names})
    timeout = 0.5 if habits.get("when_crowded") == "stall" else 30
    server, source = serve({"recursive": True, "timeout": timeout}, **habits)
    entries = sorted(source.list())
    assert len(entries) == 30
    # A fresh source, so that each kind of work has to find the limit by itself.
    source.close()
    server.hang_up()
    source = serve({"timeout": timeout}, server=server)[1]
    source.fetch(entries, basket := Basket())
    assert basket.kept == {name[2:]: content for name, content in files.items()}
    assert len(basket.begun) == 30
    source.close()
    server.hang_up()
    source = serve({"timeout": timeout}, server=server)[1]
    results = list(source.tidy(Removal(entry, None, None) for entry in entries))
    assert len(results) == 30
    assert {result for _, result in results} <= {Tidied.REMOVED, Tidied.GONE}
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_big_listing_survives_a_drop_and_repeats_nothing(serve, tmp_path):
    names = put(tmp_path, [f"{n:03}" for n in range(400)])
    server, source = serve(drops_every=12)
    listing = source.list()
    first = next(listing)
    server.drops_every = 0
    server.hang_up()
    assert len([first, *listing]) == len(names)
    assert len(server.connections) > 1


def test_a_file_replaced_while_the_connection_was_down_is_not_spliced(serve, tmp_path):
    put(tmp_path, {"a": bytes(20_000_000)})
    server, source = serve()

    class Interrupted(Basket):
        def begin(self, entry):
            download = super().begin(entry)

            def write(data):
                del download.write
                server.hang_up()
                put(tmp_path, {"a": b"x" * 20_000_000})
                os.utime(tmp_path / "a", (1, 1))

            download.write = write
            return download

    assert fetch_all(source, Interrupted()).ends == {"a": "postponed"}


def test_a_short_file_that_the_server_then_deletes_is_kept_with_its_flaw(serve, tmp_path):
    put(tmp_path, {"a": b"0123456789"})
    basket = fetch_all(serve(ends_at=4, deletes_on_close=True)[1])
    assert basket.ends == {"a": "flawed: the server listed 10 bytes and sent 4"}
    assert (basket.kept, basket.synced) == ({"a": b"0123"}, ["a"])


def test_a_wrong_size_is_seen_through_where_stat_is_refused_on_open_files(serve, tmp_path):
    put(tmp_path, ["a"])
    assert fetch_all(serve(listed_size=2, no_stat_while_open=True)[1]).ends == {"a": "kept"}


def test_a_stop_keeps_whole_files_that_wait_behind_a_slow_one(serve, tmp_path):
    put(tmp_path, {"a": b"0123456789", "b": b"b"})
    server, source = serve(most_per_read=1, delay=0.1, deletes_on_close=True)
    entries = sorted(source.list())
    server.requests.clear()

    class Stopping(Basket):
        stopping = property(lambda _: server.requests.count("read") > 6)

    source.fetch(entries, basket := Stopping())
    assert basket.ends == {"a": "postponed", "b": "kept"}
    assert (tmp_path / "a").exists()


def test_a_stop_does_not_wait_for_a_silent_server(serve, tmp_path):
    put(tmp_path, ["a"])
    _, source = serve(stall_at="read")
    entries, basket = list(source.list()), Basket()
    threading.Timer(0.3, setattr, [basket, "stopping", True]).start()
    source.fetch(entries, basket)
    assert basket.ends == {"a": "postponed"}


def test_a_server_that_hangs_up_on_every_file_is_given_up(serve, tmp_path):
    files = put(tmp_path, [f"{n:02}" for n in range(40)])
    server, source = serve(drop_at="read")
    with pytest.raises(SourceError, match="was lost"):
        fetch_all(source, basket := Basket())
    assert list(basket.ends) == basket.begun
    assert basket.ends["39"] == "postponed"
    assert len(server.connections) < 20
    server.drop_at = ""
    assert fetch_all(source).kept == files


def test_a_connection_dropped_while_idle_is_opened_again(serve, tmp_path):
    put(tmp_path, ["a"])
    server, source = serve()
    assert not server.connections
    assert below(source) == ["a"]
    server.hang_up()
    time.sleep(0.5)
    assert below(source) == ["a"]


def test_a_login_script_that_prints_is_named(serve):
    with pytest.raises(SourceError, match="login script"):
        below(serve(greeting=b"Welcome to the server\n")[1])
