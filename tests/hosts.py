"""Real `inbound watch --cluster` processes on one office, each as if on a host of its own."""

import signal
from contextlib import ExitStack, contextmanager

from tests.office import sha256, slip, wait_until


def add_feeds(office, count, **settings):
    """In place of the usual feed, each with a drop folder of its own."""
    names = [f"client{number:02}" for number in range(count)]
    office.config["feeds"] = {}
    for name in names:
        (folder := office.inbox / name).mkdir()
        source = office.source | {"folders": str(folder)}
        office.config["feeds"][name] = office.feed | {"source": source} | settings
    return names


def drop_for(office, feed, numbers):
    for number in numbers:
        data = slip(number)
        office.drop(f"{feed}/.part", data).rename(office.inbox / feed / f"HR_{number}_Pay.pdf")
        office.dropped[sha256(data)] = str(number)


@contextmanager
def hosts(office, count, *feeds):
    """At the end, each that the test did not kill must stop cleanly."""
    office.config.setdefault("cluster", {"takeover_after": "4s"})
    (office.folder / "log").touch()
    before = office.log.count("Watching.")
    with ExitStack() as stack:
        processes = []
        for _ in range(count):
            processes.append(stack.enter_context(office.start("watch", "--cluster", *feeds)))
            stack.callback(processes[-1].kill)
        wait_until(
            lambda: (
                office.log.count("Watching.") >= before + count
                or any(each.poll() is not None for each in processes)
            )
        )
        try:
            yield processes
        except AssertionError as error:
            error.add_note(office.log[-3000:])
            raise
        for process in processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        assert {process.wait(60) for process in processes} <= {0, -signal.SIGKILL}, office.log
    assert "Traceback" not in office.log
    assert "has a fault" not in office.log
