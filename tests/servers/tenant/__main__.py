"""Run the stand-in tenant as its own process, until SIGTERM or Ctrl-C."""

import argparse
import json
import signal
from pathlib import Path

from . import Tenant, Worker


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.servers.tenant", description=__doc__)
    parser.add_argument(
        "--workers",
        type=Path,
        required=True,
        help='a JSON list such as [{"id": "21001", "name": "Ada Byron"}]',
    )
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0, help="seconds for each request")
    parser.add_argument("--capacity", type=int, help="requests at once")
    parser.add_argument("--no-keep-bytes", dest="keep_bytes", action="store_false")
    parser.add_argument("--ignore-id", dest="honours_id", action="store_false")
    knobs = vars(parser.parse_args())
    workers = [Worker(**row) for row in json.loads(knobs.pop("workers").read_bytes())]
    stops = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    with Tenant(workers, **knobs) as tenant:
        print(json.dumps(tenant.workday), flush=True)
        signal.sigwait(stops)


if __name__ == "__main__":
    main()
