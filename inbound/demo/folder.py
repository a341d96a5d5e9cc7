"""The demo's folder: what a vendor would send, a roster and a config."""

from collections.abc import Iterator
from pathlib import Path

from inbound.demo.samples import offer_letter, payslip, payslip_page, pdf, person_name, text_page
from inbound.errors import UsageError

PEOPLE = {str(21001 + number): person_name(number) for number in range(24)}

_FIRST_LINE = "# Written by `inbound demo`.\n"
_CONFIG = """
[feeds.hr]
pattern = "{unit}_{id}_{type}.pdf"
tags = ["Demo"]

[feeds.hr.source]
kind = "local"
folders = ["incoming"]
settle = "0s"

[feeds.hr.lookup]
kind = "roster"
path = "roster.csv"

[feeds.hr.deliver]
kind = "folder"
path = "delivered"
category = "{{ type }}"

[feeds.combined]
pattern = "Payslips_{period}.pdf"
split = true
skip_pages = "Payroll run summary"

[feeds.combined.source]
kind = "local"
folders = ["incoming/combined"]
settle = "0s"

[feeds.combined.lookup]
kind = "roster"
path = "roster.csv"

[feeds.combined.deliver]
kind = "folder"
path = "delivered"
category = "Payslip"
"""


def sample_files() -> Iterator[tuple[str, bytes]]:
    """Payslips and offer letters for `PEOPLE`, with the mistakes that senders make."""
    people = list(PEOPLE.items())
    for worker_id, name in people[:20]:
        yield f"HR_{worker_id}_Payslip.pdf", payslip(worker_id, name)
    for worker_id, name in people[:4]:
        yield f"HR_{worker_id}_OfferLetter.pdf", offer_letter(worker_id, name)
    yield "Resent_21002_Payslip.pdf", payslip(*people[1])
    yield "HR_21021a_Payslip.pdf", payslip(*people[20])
    yield "HR_21022_Payslip.pdf", payslip(*people[21])[:1500]
    yield "HR_29999_Payslip.pdf", payslip("29999", person_name(99))
    yield "HR_21023_Payslip.pdf", payslip(*people[23])  # one digit off: a colleague's pay
    yield "scan0042.pdf", offer_letter(*people[5])
    yield "Thumbs.db", b"\0"


def _combined() -> bytes:
    pages = [payslip_page(*person, period="2026-11") for person in list(PEOPLE.items())[:8]]
    return pdf([text_page(["Payroll run summary", "November 2026"]), *pages])


def write_demo(folder: Path) -> Path:
    """Returns the config. An earlier demo is left as it is, so that a second one is a rerun."""
    config = folder / "inbound.toml"
    try:
        if config.is_file() and config.read_bytes().startswith(_FIRST_LINE.encode()):
            return config
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty. Name a new folder: inbound demo DIR")
        (folder / "incoming/combined").mkdir(parents=True)
        (folder / "incoming/combined/Payslips_2026-11.pdf").write_bytes(_combined())
        for name, data in sample_files():
            (folder / "incoming" / name).write_bytes(data)
        roster = "".join(f"{worker_id},{name}\n" for worker_id, name in PEOPLE.items())
        (folder / "roster.csv").write_text(f"employeeID,fullName\n{roster}", encoding="utf-8")
        config.write_text(_FIRST_LINE + _CONFIG, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write the demo to {folder}: {error.strerror}") from None
    return config
