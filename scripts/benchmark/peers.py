"""The peers: lftp, rclone and sftp at the best of a few settings, and the upload scripts."""

import json
import os
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .arrivals import check_copies, check_tenant
from .bench import CONCURRENCY
from .failure import need
from .timing import Timing, timed

# How many transfers at once to try: many hide a slow link, and few spare the cores on a fast one.
WIDTHS_DELAYED = (32, 64, 96)
WIDTHS_DIRECT = (2, 4, 8, 16)
WIDTH_OVERLAPPED = 16  # enough to keep ahead of the tenant, and more would start later
_winners = {}


def lftp(link, folder, into, width, *settings, **options):
    ssh = shlex.join(["ssh", "-a", "-x", "-F", str(link.ssh_config)])
    script = [
        f'set sftp:connect-program "{ssh}"',
        "set sftp:max-packets-in-flight 64",
        "set sftp:size-read 131072",
        "set net:max-retries 1",
        "set xfer:log no",
        *settings,
        f"open -u {link.sshd.user}, sftp://127.0.0.1:{link.port}",
        f'mirror --no-perms --parallel={width} "{folder}" "{into}"',
    ]
    return timed(["lftp", "--norc", "-c", "; ".join(script)], **options)


def rclone(link, folder, into, width):
    options = {
        "config": os.devnull,
        "transfers": width,
        "sftp-host": "127.0.0.1",
        "sftp-port": link.port,
        "sftp-user": link.sshd.user,
        "sftp-key-file": link.sshd.key_file,
        "sftp-known-hosts-file": link.known_hosts,
        "sftp-shell-type": "none",
        "sftp-disable-hashcheck": "true",
        "no-check-dest": "true",
        "retries": 1,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    return timed(["rclone", "copy", f":sftp:{folder}", into, *flags])


def sftp_batch(link, lines, *flags, **options):
    command = ["sftp", "-q", "-F", link.ssh_config, *flags, "-b", "-", "127.0.0.1"]
    return timed(command, stdin="".join(f"@{line}\n" for line in lines), **options)


def sftp(link, folder, into, width):
    """One listing, then so many sftp processes with a share of the files each."""

    def fetch(share):
        lines = [f'get "{folder}/{name}" "{into}/{name}"' for name in share]
        sftp_batch(link, lines, sync=False)

    os.sync()
    started = time.perf_counter()
    names = sftp_batch(link, [f'cd "{folder}"', "ls -1"], sync=False).out.splitlines()
    with ThreadPoolExecutor(width) as pool:
        list(pool.map(fetch, filter(None, (names[n::width] for n in range(width)))))
    return Timing(time.perf_counter() - started)


def _upload(manner, folder, tenant, **options):
    script = Path(__file__).with_name("upload_script.py")
    arguments = [manner, folder, CONCURRENCY, json.dumps(tenant.workday)]
    return timed([sys.executable, "-I", script, *arguments], **options)


def overlapped(bench, link, batch, tenant):
    """lftp and the eager script at the same time."""
    tenant.reset()
    copies = bench.empty("copies")
    whole_files_only = "set xfer:use-temp-file yes", "set xfer:temp-file-name *.part"
    os.sync()
    started = time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(_upload, "eager", copies, tenant, sync=False)
        try:
            lftp(link, batch.folder, copies, WIDTH_OVERLAPPED, *whole_files_only, sync=False)
        finally:
            (copies / "done").touch()
        upload.result()
    timing = Timing(time.perf_counter() - started)
    check_tenant(tenant, batch.receipts)
    return timing


class Downloader:
    """One of the programs above, at the width that was quickest for this batch and link."""

    def __init__(self, bench, program, link, batch):
        need(program.__name__)
        self.bench, self.program, self.link, self.batch = bench, program, link, batch
        key = program, link.round_trip, batch.home
        if key not in _winners:
            widths = WIDTHS_DELAYED if link.round_trip else WIDTHS_DIRECT
            _winners[key] = min(widths, key=self._try)
        self.width = _winners[key]
        self.name = f"{program.__name__} ({self.width} at once)"

    def _try(self, width):
        seconds = self.download(width).seconds
        self.bench.say(f"trying {self.program.__name__}, {width} at once: {seconds:.2f} s")
        return seconds

    def download(self, width=None):
        self.copies = self.bench.empty("copies")
        timing = self.program(self.link, self.batch.folder, self.copies, width or self.width)
        check_copies(self.copies, self.batch.receipts)
        return timing

    def deliver(self, manner, tenant):
        """The download and then an upload script. The checks between them are not timed."""
        tenant.reset()
        download = self.download()
        upload = _upload(manner, self.copies, tenant)
        check_tenant(tenant, self.batch.receipts)
        return Timing(download.seconds + upload.seconds)
