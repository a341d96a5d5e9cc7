"""Time inbound beside its peers, on loopback, and check what arrived."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from .bench import Bench
from .cases import CASES
from .failure import Failed
from .machine import description

EPILOG = """Tables go to stdout, and progress to stderr. The exit status is 1 if a case could not
run or the wrong thing arrived; a missed goal only shows in its table. BENCH_WRAP is a prefix for
every inbound command, such as "py-spy record -o /tmp/profile.svg --"."""


def positive(kind):
    def number(text):
        if not (value := kind(text)) > 0:
            raise ValueError
        return value

    return number


def arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, epilog=EPILOG)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", choices=CASES, help="default: see --list")
    add("--scale", type=positive(float), default=1, metavar="F", help="multiplies every size")
    add("--runs", type=positive(int), metavar="N", help="default: 3, or 1 for a long case")
    add("--dir", type=Path, help="keeps inputs, and each case's config and state")
    add("--list", action="store_true", help="list the cases")
    return parser.parse_args()


def measure(name, folder, options):
    """Print the case's table, and say whether it gave one."""
    case = CASES[name]
    bench = Bench(folder, name, options.scale, options.runs or case.runs)
    print(f"\n## {name}{f' (median of {bench.runs})' if bench.runs > 1 else ''}\n", flush=True)
    try:
        print(case.measure(bench), flush=True)
    except Failed as failure:
        print(f"**FAILED**: {failure}", flush=True)
        return False
    return True


def main():
    options = arguments()
    if options.list:
        for name, case in CASES.items():
            print(f"{name:<12}{case.measure.__doc__}{'' if case.by_default else ' Only if named.'}")
        return
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the servers are stopped
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    names = options.cases or [name for name, case in CASES.items() if case.by_default]
    for variable in [each for each in os.environ if each.startswith("INBOUND_")]:
        del os.environ[variable]  # it would win over the config, and could name a real tenant
    kept = options.dir and nullcontext(options.dir)
    with kept or tempfile.TemporaryDirectory(prefix="inbound-bench-") as place:
        folder = Path(place).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        print(description(folder))
        if options.scale != 1:
            print(f"- Sizes are scaled by {options.scale:g}. The goals are meant for full size.")
        if os.environ.get("BENCH_WRAP"):
            print("- BENCH_WRAP is set: times include the wrapper, and peak RSS is the wrapper's.")
        failed = [name for name in names if not measure(name, folder, options)]
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
