"""The demo's folder: what a vendor would send, a roster and a config."""

from collections.abc import Iterator
from pathlib import Path

from inbound.demo.samples import offer_letter, payslip, person_name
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
    yield "scan0042.pdf", offer_letter(*people[5])
    yield "Thumbs.db", b"\0"


def write_demo(folder: Path) -> Path:
    """Returns the config. An earlier demo is left as it is, so that a second one is a rerun."""
    config = folder / "inbound.toml"
    try:
        if config.is_file() and config.read_bytes().startswith(_FIRST_LINE.encode()):
            return config
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty. Name a new folder: inbound demo DIR")
        (folder / "incoming").mkdir(parents=True)
        for name, data in sample_files():
            (folder / "incoming" / name).write_bytes(data)
        roster = "".join(f"{worker_id},{name}\n" for worker_id, name in PEOPLE.items())
        (folder / "roster.csv").write_text(f"employeeID,fullName\n{roster}", encoding="utf-8")
        config.write_text(_FIRST_LINE + _CONFIG, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write the demo to {folder}: {error.strerror}") from None
    return config
