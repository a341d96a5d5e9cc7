from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from inbound.model import Entry
from inbound.schedule import Cron
from inbound.service.lookout import Lookout


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("expression", ["30 1 * * *", "15 2 * * *", "0 2 * * *", "45 1 * * *"])
@pytest.mark.parametrize("late", [0.2, 2400])
def test_a_daily_pickup_falls_due_once_on_every_day_of_a_year(zone, expression, late):
    cron, zone = Cron(expression, zone), ZoneInfo(zone)
    moment, days = datetime(2027, 1, 1, tzinfo=zone).timestamp(), []
    for _ in range(365):
        due = cron.next_after(moment)
        days.append(datetime.fromtimestamp(due, zone).timetuple().tm_yday)
        moment = due + late
        assert cron.last_before(moment) == due

    assert days == list(range(1, 366))


def test_a_trickle_cannot_hold_a_settled_file_back():
    lookout, files = Lookout(settle=5), []
    for tenth in range(100):
        now = 1000 + tenth / 10
        files.append(Entry(b"%d" % tenth, 1, int(now * 1e9)))
        lookout.see(files, {files[-1].path: now}, now)

        assert lookout.is_settled(files[0]) == (tenth >= 50)
        assert lookout.due((now, now)) <= max(now, 1005) + 0.7


def test_a_file_is_offered_once_until_it_changes_or_a_retry_is_due():
    lookout, file = Lookout(settle=0), Entry(b"a", 1, 0)

    def offers(entry):
        lookout.see([entry], {}, 1000)
        return lookout.offer(None)

    assert [offers(file), offers(file), offers(file._replace(size=2))] == [True, False, True]
    lookout.offer_again()
    assert offers(file._replace(size=2))
