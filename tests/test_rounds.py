"""Several feeds under one `inbound run`."""

import threading

import pytest

from inbound.pipeline import run_event
from inbound.service.rounds import in_turn
from inbound.settings.load import load
from inbound.wiring import Feed, Site
from tests.hosts import add_feeds, drop_for
from tests.servers.sshd import make_key

FEEDS = 4


@pytest.fixture
def bureau(office):
    office.source["settle"] = "0.3s"
    add_feeds(office, FEEDS)
    return office


def drop_one_each(bureau):
    for number, name in enumerate(bureau.config["feeds"], 21001):
        drop_for(bureau, name, [number])


def turns(bureau):
    """After each feed's event: the feed, whether it waited, and its counts."""
    bureau.save()
    with Site(load(bureau.path)) as site:
        for feed, order in in_turn([Feed(site, name) for name in site.config.feeds], wait=True):
            counts = run_event(feed, order).counts
            yield feed, order.pickup.has_waited, counts


def test_later_feeds_settle_together_and_share_a_content_worker(bureau):
    drop_one_each(bureau)
    waited, pids = [], set()

    for feed, has_waited, counts in turns(bureau):
        waited.append(has_waited)
        assert counts["delivered"] == 1
        pids.add(feed.inspector.pids[0])

    assert (waited[0], waited[2], waited[3]) == (True, False, False)
    assert len(pids) == 1
    assert feed.inspector.pids == []


def test_a_file_that_changed_since_the_early_listing_must_settle_anew(bureau):
    drop_one_each(bureau)
    growing, done = max(bureau.inbox.rglob("*.pdf")), threading.Event()  # the last feed's

    def grow():
        while not done.wait(0.01):
            with growing.open("ab") as file:
                file.write(b"\n")

    events = turns(bureau)
    for _ in range(FEEDS - 1):
        next(events)
    with growing.open("ab") as file:
        file.write(b"\n")
    threading.Thread(target=grow, daemon=True).start()
    ((_, waited, counts),) = events
    done.set()

    assert (waited, counts["waiting"], counts["retrieved"]) == (True, 1, 0)


def test_a_server_is_not_asked_twice_for_nothing_or_after_a_refusal(bureau, openssh, tmp_path):
    for feed in bureau.config["feeds"].values():
        feed["source"] |= openssh.source
    accepted = openssh.log.read_text().count("Accepted publickey")
    assert bureau.run().status == 0
    assert openssh.log.read_text().count("Accepted publickey") == accepted + FEEDS

    drop_one_each(bureau)
    make_key(stranger := tmp_path / "stranger")
    source = bureau.config["feeds"]["client03"]["source"]
    source["key_file"] = str(stranger)
    events = turns(bureau)
    assert [next(events)[2]["delivered"] for _ in range(2)] == [1, 1]
    stranger.write_bytes(openssh.key_file.read_bytes())  # a second attempt would now succeed
    assert [counts["delivered"] for _, _, counts in events] == [1, 0]
    assert "Cannot sign in" in bureau("show").out

    assert bureau.run().records[-1]["counts"]["delivered"] == 1
