"""Seeded inputs. Each is made once, and found again under the benchmark's folder."""

import hashlib
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from inbound.demo.samples import payslip, person_name

from .bench import emptied

FIRST_ID = 1_000_001
NIGHT_FILES = 2_000
NIGHT_MEAN_SIZE = 110_000


def worker_id(number):
    return str(FIRST_ID + number)


def slip_name(number):
    return f"HR_{worker_id(number)}_Payslip.pdf"


def slip(number, size=0):
    return payslip(worker_id(number), person_name(number), size=size)


def receipt(number, data):
    """What must arrive, and for whom."""
    return f"{hashlib.sha256(data).hexdigest()} {worker_id(number)}"


@dataclass
class Batch:
    """A folder of files, with one document for each of the first `count` workers."""

    home: Path
    count: int

    @property
    def folder(self):
        return self.home / "files"

    @property
    def receipts(self):
        return (self.home / "receipts").read_text().splitlines()


def cached(bench, name, count, write):
    """`write` fills a folder and returns the receipts."""
    batch = Batch(bench.folder / "inputs" / f"{name}-{count}", count)
    if not (batch.home / "receipts").exists():
        bench.say(f"making {batch.home.name}")
        emptied(batch.home)
        batch.folder.mkdir()
        draft = batch.home / "draft"
        draft.write_text("\n".join(write(batch.folder)))
        draft.rename(batch.home / "receipts")  # last, so that half a batch is never reused
    return batch


def _write_slip(folder, per_folder, number, size):
    if per_folder:
        folder = folder / f"unit{number // per_folder:04}"
        folder.mkdir(exist_ok=True)
    (folder / slip_name(number)).write_bytes(data := slip(number, size))
    return receipt(number, data)


def _write_slips(sizes, per_folder, folder):
    write, numbers = partial(_write_slip, folder, per_folder), range(len(sizes))
    if len(sizes) < 10_000:
        return list(map(write, numbers, sizes, strict=True))
    with ProcessPoolExecutor() as pool:
        return list(pool.map(write, numbers, sizes, chunksize=2_000))


def night(bench, files=NIGHT_FILES, per_folder=0):
    """Payslips of log-normal sizes."""
    count = bench.scaled(files, least=4)
    draw = random.Random(1)
    weights = [draw.lognormvariate(0, 0.9) for _ in range(count)]
    factor = count * NIGHT_MEAN_SIZE / sum(weights)
    sizes = [round(weight * factor) for weight in weights]
    name = f"night-by-{per_folder}" if per_folder else "night"
    return cached(bench, name, count, partial(_write_slips, sizes, per_folder))


def small(bench, count, per_folder=0):
    """Payslips with no padding, of about 4 kB."""
    name = f"small-by-{per_folder}" if per_folder else "small"
    return cached(bench, name, count, partial(_write_slips, [0] * count, per_folder))


def big(bench, megabytes):
    """One payslip, padded with a stream that is never held in memory whole."""

    def pieces():
        objects, mark, rest = slip(0).partition(b"xref\n")
        head = objects + b"99 0 obj\n<< /Length %d >>\nstream\n" % (megabytes * 10**6)
        tail = b"\nendstream\nendobj\n"
        draw = random.Random(1)
        yield head
        yield from (draw.randbytes(10**6) for _ in range(megabytes))
        yield tail + mark + rest.partition(b"startxref")[0]
        yield b"startxref\n%d\n%%%%EOF\n" % (len(head) + megabytes * 10**6 + len(tail))

    def write(folder):
        path = folder / slip_name(0)
        with path.open("wb") as file:
            file.writelines(pieces())
        return [f"{file_sha256(path)} {worker_id(0)}"]

    return cached(bench, f"big-{megabytes}MB", 1, write)


def file_sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
