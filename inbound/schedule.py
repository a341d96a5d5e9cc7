"""When a schedule falls due. Times are seconds since the epoch. No I/O but the zone's."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError


def _host_zone() -> tzinfo:
    """With its daylight-saving rules, which `astimezone` does not give."""
    try:
        if name := os.environ.get("TZ", "").lstrip(":"):
            return ZoneInfo(name)
        with open("/etc/localtime", "rb") as file:
            return ZoneInfo.from_file(file)
    except KeyError, ValueError, OSError:
        return datetime.now().astimezone().tzinfo or UTC


class Cron:
    """As in Debian's cron, a fixed time that the clocks skip or repeat falls due once."""

    def __init__(self, expression: str, zone: str | None) -> None:
        self._expression = expression
        self._zone = ZoneInfo(zone) if zone else _host_zone()
        try:
            next(CronSim(expression, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            problem = str(error) or "It never falls due"
            raise ValueError(f'{problem}. Write a cron expression such as "30 2 * * *"') from None

    def next_after(self, moment: float) -> float:
        times = CronSim(self._expression, datetime.fromtimestamp(moment, self._zone))
        return next(due for due in map(datetime.timestamp, times) if due > moment)

    def last_before(self, moment: float) -> float:
        start = datetime.fromtimestamp(moment + 3600, self._zone)  # past an hour that repeats
        times = CronSim(self._expression, start, reverse=True)
        return next(due for due in map(datetime.timestamp, times) if due < moment)


@dataclass(frozen=True)
class Interval:
    seconds: float

    def next_after(self, moment: float) -> float:
        return moment + self.seconds


def schedule_of(setting: str | float, zone: str | None) -> Cron | Interval:
    return Cron(setting, zone) if isinstance(setting, str) else Interval(setting)


def last_pickup(feed: str) -> str:
    """The name of the ledger's fact that holds it."""
    return f"last scheduled pickup of {feed}"
