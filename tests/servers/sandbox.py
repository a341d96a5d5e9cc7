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


def init_help(sshd, tenant, outbox):
    """As comments: the answers to `init`, and the command that gives them all."""
    endpoint = f"{tenant.url}/ccx/oauth2/{tenant.name}/token"
    answers = [
        ("Name for this feed", "--feed", "hr"),
        ("SFTP or local", "--source", "sftp"),
        ("Host", "--host", "127.0.0.1"),
        ("Port", "--port", sshd.port),
        ("Fingerprint", "--host-key", sshd.fingerprint),
        ("User", "--user", sshd.user),
        ("Private key file", "--key-file", sshd.key_file),
        ("Folder on the server", "--folder", outbox),
        ("Pattern", None, "(Enter)"),
        ("ID format", None, "(Enter)"),
        ("Workday or folder", "--deliver", "workday"),
        ("Token Endpoint", "--workday-url", endpoint),
        ("Client ID", "--client-id", tenant.client_id),
        ("Client secret", "INBOUND_WORKDAY__CLIENT_SECRET", tenant.client_secret),
        ("Refresh token", "INBOUND_WORKDAY__REFRESH_TOKEN", tenant.refresh_token),
        ("Category for Payslip", "--category=Payslip", "PAYSLIP"),
        ("Category for OfferLetter", "--category=OfferLetter", "OFFER_LETTER"),
        ("Take a baseline", None, "no"),
    ]
    given = [f"{key}={shlex.quote(str(answer))}" for _, key, answer in answers if key]
    variables = [each for each in given if not each.startswith("--")]
    flags = [each.replace("=", " ", 1) for each in given if each.startswith("--")]
    lines = [
        "Or write a config of your own with `scripts/inbound init`, and these answers:",
        *(f"  {question + ':':<26}{answer}" for question, _, answer in answers),
        "The same in one line:",
        f"  {' '.join([*variables, 'scripts/inbound init --yes', *flags])}",
    ]
    return "".join(f"# {line}\n" for line in lines)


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
                f"{init_help(sshd, tenant, outbox)}"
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
