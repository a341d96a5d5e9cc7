"""An SFTP server and a stand-in tenant with sample files, on loopback, until Ctrl-C."""

import argparse
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import tomli_w

from inbound.demo.folder import PEOPLE, sample_files
from tests.servers.sshd import Sshd
from tests.servers.tenant import Tenant, Worker


def config(sshd, tenant, outbox):
    category = "{{ 'OFFER_LETTER' if type == 'OfferLetter' else 'PAYSLIP' }}"
    feed = {
        "pattern": "{unit}_{id}_{type}.pdf",
        "source": sshd.source | {"folders": [str(outbox)], "settle": "1s"},
        "lookup": {"kind": "wql"},
        "deliver": {"kind": "worker_document", "category": category},
    }
    return tomli_w.dumps({"workday": tenant.workday, "feeds": {"hr": feed}})


def serve(folder):
    outbox = folder / "vendor"
    outbox.mkdir()
    (folder / "ssh").mkdir()
    for name, data in sample_files():
        (outbox / name).write_bytes(data)
    signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    workers = [Worker(worker_id, name) for worker_id, name in PEOPLE.items()]
    with Sshd(folder / "ssh") as sshd:
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        with Tenant(workers) as tenant:
            path = folder / "sandbox.toml"
            path.write_text(text := config(sshd, tenant, outbox))
            print(
                f"{text}\n"
                "# The tenant is a stand-in, and forgets everything when it stops.\n"
                f"# The SFTP server's files are in {outbox}.\n"
                f"# What was uploaded: {tenant.url}/_stand_in/documents\n"
                "# In another terminal:\n"
                f"#   scripts/inbound --config {shlex.quote(str(path))} run\n"
                "# Ctrl-C stops both servers.",
                flush=True,
            )
            signal.sigwait(signals)


def main():
    parser = argparse.ArgumentParser(prog="scripts/sandbox", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="new or empty; default: temporary")
    folder = parser.parse_args().folder
    if not shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin"):
        sys.exit("The sandbox needs sshd: install the package openssh-server.")
    if folder is None:
        with tempfile.TemporaryDirectory(prefix="inbound-sandbox-") as temporary:
            serve(Path(temporary))
    elif folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} is not empty. Name a new folder.")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        serve(folder.resolve())


if __name__ == "__main__":
    main()
