"""Each further feature through its command, at one size and at ten times that.

A feature sets itself up for a size, and yields a function that makes one checked, timed run.
"""

import re
import shutil
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pypdfium2

from inbound.demo.samples import payslip_page, pdf, person_name
from tests.pgp import Keys

from . import inputs, reporting_tenant
from .arrivals import check_same, check_store, check_tenant, files_in
from .cluster import with_feeds
from .failure import need
from .inputs import receipt, slip, slip_name, worker_id
from .product import Inbound, records
from .servers import stand_in
from .table import Table, at_most, seconds

GROWTH = 10
FILES_FOR_A_LOOKUP = 20


@contextmanager
def pgp(bench, count):
    def write(folder):
        with Keys(folder.parent) as keys:
            for number in range(count):
                data = slip(number, 50_000)
                (folder / f"{slip_name(number)}.pgp").write_bytes(keys.encrypt(data))
                yield receipt(number, data)

    need("gpg")
    batch = inputs.cached(bench, "pgp", count, write)
    settings = {"keys": [str(Keys(batch.home).secret_file)]}
    with stand_in(bench, count) as tenant:
        yield partial(Inbound(bench, tenant, batch.folder, pgp=settings).deliver, batch)


@contextmanager
def zipped(bench, count):
    def write(folder):
        with ZipFile(folder / "payslips.zip", "w", ZIP_DEFLATED) as archive:
            for number in range(count):
                archive.writestr(slip_name(number), data := slip(number, 20_000))
                yield receipt(number, data)

    batch = inputs.cached(bench, "zip", count, write)
    with stand_in(bench, count) as tenant:
        yield partial(Inbound(bench, tenant, batch.folder).deliver, batch)


def _owner_and_ids(path):
    """The worker whose folder a piece is in, then the ID on each of its pages."""
    with pypdfium2.PdfDocument(path) as piece:
        text = " ".join(page.get_textpage().get_text_bounded() for page in piece)
    return path.parent.name, *re.findall(r"Employee ID: (\d+)", text)


@contextmanager
def split(bench, count):
    """To a folder, where we can read the pieces: their bytes are not known beforehand."""

    def write(folder):
        pages = [payslip_page(worker_id(n), person_name(n)) for n in range(count)]
        (folder / "Payslips.pdf").write_bytes(pdf(pages))
        return []

    def run():
        pieces = bench.empty("pieces")
        timing = inbound.first_run(count)
        expected = [(worker_id(n), worker_id(n)) for n in range(count)]
        check_same(pieces, expected, map(_owner_and_ids, files_in(pieces)))
        return timing

    batch = inputs.cached(bench, "combined", count, write)
    deliver = {"kind": "folder", "path": str(bench.work / "pieces")}
    with stand_in(bench, count) as tenant:
        inbound = Inbound(
            bench, tenant, batch.folder, pattern="{type}.pdf", split=True, deliver=deliver
        )
        yield run


@contextmanager
def xlsx(bench, count):
    def write(folder):
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(["employeeID", "fullName"])
        for number in reversed(range(count)):  # those who have a file come last
            sheet.append([worker_id(number), person_name(number)])
        book.save(folder / "roster.xlsx")
        return []

    roster = inputs.cached(bench, "roster", count, write).folder / "roster.xlsx"
    batch = inputs.small(bench, min(count, FILES_FOR_A_LOOKUP))
    with stand_in(bench, batch.count) as tenant:
        lookup = {"kind": "roster", "path": str(roster)}
        yield partial(Inbound(bench, tenant, batch.folder, lookup=lookup).deliver, batch)


@contextmanager
def raas(bench, count):
    batch = inputs.small(bench, min(count, FILES_FOR_A_LOOKUP))
    with stand_in(bench, count, module=reporting_tenant.__name__) as tenant:
        lookup = {"kind": "raas", "report": reporting_tenant.REPORT}
        yield partial(Inbound(bench, tenant, batch.folder, lookup=lookup).deliver, batch)


@contextmanager
def feeds(bench, count):
    def run():
        inbound.forget()
        timing = inbound("run")
        check_tenant(tenant, batch.receipts)
        return timing

    batch = inputs.small(bench, 3 * count, per_folder=3)
    with stand_in(bench, batch.count) as tenant:
        inbound = Inbound(bench, tenant, batch.folder, source={"settle": "5s"})
        with_feeds(inbound, batch)
        yield run


@contextmanager
def query(bench, count):
    def run():
        timing = inbound("query", "wql", "SELECT employeeID, fullName FROM allWorkers", "--json")
        found = ((row["employeeID"], row["fullName"]) for row in records(timing))
        check_same("The rows", ((worker_id(n), person_name(n)) for n in range(count)), found)
        return timing

    with stand_in(bench, count) as tenant:
        inbound = Inbound(bench, tenant, bench.empty("nothing"))
        yield run


@contextmanager
def _delivered(bench, count):
    batch = inputs.small(bench, count)
    with stand_in(bench, count, keep_bytes=True) as tenant:
        inbound = Inbound(bench, tenant, batch.folder)
        inbound.deliver(batch)
        yield inbound, batch


@contextmanager
def verify(bench, count):
    def run():
        timing = inbound("verify", "--json")
        check_same("The read-backs", ["ok"] * count, (each["result"] for each in records(timing)))
        return timing

    with _delivered(bench, count) as (inbound, _):
        yield run


@contextmanager
def report(bench, count):
    def run():
        page = bench.empty("report") / "report.html"
        timing = inbound("report", "--output", page)
        named = set(re.findall(r"HR_\d+_Payslip\.pdf", page.read_text()))
        check_same(page, map(slip_name, range(count)), named)
        return timing

    with _delivered(bench, count) as (inbound, _):
        yield run


@contextmanager
def prune(bench, count):
    def run():
        shutil.rmtree(inbound.state)
        shutil.copytree(full, inbound.state)
        check_store(inbound.state / "store", batch.receipts)
        timing = inbound("prune", "--set", "retention=0s")
        check_store(inbound.state / "store", [])
        return timing

    with _delivered(bench, count) as (inbound, batch):
        full = shutil.copytree(inbound.state, inbound.home / "before-prune")
        yield run


@dataclass
class Feature:
    prepared: Callable
    what: str
    small: int


FEATURES = {
    "pgp": Feature(pgp, "run: PGP files", 40),
    "zip": Feature(zipped, "run: members of one ZIP", 200),
    "split": Feature(split, "run: pages of one combined PDF, to a folder", 200),
    "xlsx": Feature(xlsx, "run: rows of an XLSX roster", 10_000),
    "raas": Feature(raas, "run: rows of a RaaS lookup", 10_000),
    "feeds": Feature(feeds, "run: feeds of 3 files, with the default `settle`", 10),
    "query": Feature(query, "query wql: rows", 10_000),
    "verify": Feature(verify, "verify: documents", 200),
    "report": Feature(report, "report: documents", 300),
    "prune": Feature(prune, "prune: documents", 300),
}


def features(bench, names=FEATURES):
    """Each of the features below, at one size and at ten times that."""
    table = Table("Local files, no delays. Times include start-up.")
    for name in names:
        feature = FEATURES[name]
        small, times = bench.scaled(feature.small), []
        for count in (small, small * GROWTH):
            with feature.prepared(bench, count) as run:
                times.append(bench.median(f"{name}, {count:,}", run).seconds)
        growth = times[1] / times[0]
        what = f"{feature.what}, {small:,} then {count:,}"
        measured = ", then ".join(map(seconds, times))
        table.add(what, measured, f"grows {growth:.2f}x", at_most(growth, GROWTH, "x"))
    return table


def alone(name):
    """The case of one feature."""
    case = partial(features, names=[name])
    case.__doc__ = f"{FEATURES[name].what}."
    return case
