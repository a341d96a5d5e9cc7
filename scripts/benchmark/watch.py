"""The daemon on a drop folder: how soon it delivers, what it costs idle, and whether it leaks."""

import os
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from . import inputs
from .arrivals import check_tenant
from .failure import require
from .product import PROGRAM, Inbound, records
from .servers import stand_in
from .table import Table, at_most, seconds
from .timing import family, proc_bytes, proc_stat

IDLE_SECONDS = 12  # longer than `poll`, so that a listing falls within it
PATIENCE = 60


@contextmanager
def running(inbound, *options):
    with (
        (inbound.home / "log").open("a") as log,
        subprocess.Popen(
            inbound.command("watch", *options), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as process,
    ):
        try:
            yield process
        finally:
            if process.poll() is None:
                os.kill(daemon_of(process), signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()


def daemon_of(process):
    """Under BENCH_WRAP, the daemon is a descendant of the process that we started."""
    for pid in family(process.pid):
        with suppress(OSError):
            if bytes(PROGRAM) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[:2]:
                return pid
    return process.pid


def holdings(pid):
    time.sleep(0.5)  # for the event to close
    return {
        "RSS in MB": round(proc_bytes(pid, "status", "VmRSS") / 1e6),
        "Threads": len(os.listdir(f"/proc/{pid}/task")),
        "Open files": len(os.listdir(f"/proc/{pid}/fd")),
    }


def processor_seconds(pid):
    """Of the process and its descendants, living or reaped."""
    ticks = 0
    for member in family(pid):
        with suppress(OSError):
            ticks += sum(map(int, proc_stat(member)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def watch(bench):
    """The daemon: latency, idle CPU, and what it holds after 100 and 1,000 events."""
    early = bench.scaled(100, least=2)
    events = 10 * early
    drop, receipts = bench.empty("drop"), []

    def latency(number):
        data, draft = inputs.slip(number), bench.work / "draft"
        receipts.append(inputs.receipt(number, data))
        draft.write_bytes(data)
        written = time.perf_counter()
        draft.rename(drop / inputs.slip_name(number))  # `settle` is 0, so it must appear whole
        while tenant.ask("calls").get("Put_Worker_Document", 0) <= number:
            waiting = process.poll() is None and time.perf_counter() < written + PATIENCE
            require(waiting, f"File {number} did not arrive:\n{log.read_text()[-2000:]}")
            time.sleep(0.01)
        return time.perf_counter() - written

    with stand_in(bench, events) as tenant:
        inbound = Inbound(bench, tenant, drop)
        log = inbound.home / "log"
        os.sync()
        with running(inbound) as process:
            latency(0)  # not counted: it includes the daemon's start
            pid = daemon_of(process)
            latencies = [latency(number) for number in range(1, early)]
            before = holdings(pid)
            bench.say(f"event {early:,} of {events:,}")
            latencies += [latency(number) for number in range(early, events)]
            after = holdings(pid)
            idle, used = IDLE_SECONDS * min(bench.scale, 1) + 1, processor_seconds(pid)
            time.sleep(idle)
            share = 100 * (processor_seconds(pid) - used) / idle
        require(process.returncode == 0, f"The daemon exited {process.returncode}")
        check_tenant(tenant, receipts)
    recorded = len(records(inbound("events", "--json")))
    require(recorded >= events, f"{events} files made only {recorded} events")
    table = Table(f"{events:,} files dropped one at a time, an event each. `settle` is 0.")
    for name, pick in (("median", statistics.median), ("worst", max)):
        value = pick(latencies)
        table.add(f"Last write to delivery, {name}", seconds(value), goal=at_most(value, 1, " s"))
    table.add(f"CPU over {idle:.0f} idle seconds", f"{share:.2f}%", goal=at_most(share, 1, "%"))
    for name, first in before.items():
        what = f"{name} at event {early:,}, then {events:,}"
        table.add(what, f"{first}, then {after[name]}", f"{after[name] / first:.2f}x")
    return table
