"""Each config in `config/`, with only its addresses and folders changed."""

import io
import tomllib
from pathlib import Path

from PIL import Image

from inbound.demo.samples import offer_letter, payslip
from tests.office import slip
from tests.servers.tenant import Worker


def adopt(office, name, folders=""):
    config = tomllib.loads((Path(__file__).parent.parent / "config" / name).read_text())
    (feed,) = config["feeds"].values()
    feed["source"] |= office.source | {"folders": f"{office.inbox}{folders}"}
    office.config = config | {"workday": office.workday}
    return feed


def test_payslips_by_company_and_payroll_number(sftp_office, tenant):
    for worker_id, company in (("1", "UK"), ("2", "DE")):
        fields = {"companyCode": company, "payrollNumber": "417"}
        tenant.add_worker(Worker(worker_id, "Kim Lee", fields=fields))
    adopt(sftp_office, "payslips-by-company.toml", "/*")
    sftp_office.drop("de/000417_2026-12.pdf", payslip("000417"))

    assert sftp_office.run().status == 0
    assert [(d.worker_id, d.filename) for d in tenant.documents] == [("2", "Payslip 2026-12.pdf")]


def test_offer_letters_with_a_category_map(sftp_office, tenant):
    adopt(sftp_office, "offer-letters.toml")
    sftp_office.drop("HR_21001_offerletter.pdf", offer_letter("21001"))
    sftp_office.drop("HR_21002_Memo.pdf", offer_letter("21002"))

    (warning,) = sftp_office.run().warnings

    assert [stored.category for stored in tenant.documents] == ["OFFER_LETTER"]
    assert "the map `category` has no entry for 'Memo'" in warning


def test_photos(office, tenant):
    adopt(office, "photos.toml")
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "JPEG")
    office.drop("21001.JPG", picture.getvalue())

    assert office.run().counts["delivered"] == len(tenant.photos) == 1


def test_a_folder_for_each_person(office, tenant):
    adopt(office, "folder-per-person.toml")
    office.drop("21002/Contract.pdf", offer_letter("21002"))

    assert office.run().status == 0
    assert [(d.worker_id, d.filename) for d in tenant.documents] == [("21002", "Contract.pdf")]


def test_a_receipt_to_the_sender(sftp_office):
    (receipts := sftp_office.folder / "receipts").mkdir()
    adopt(sftp_office, "receipt-to-sender.toml")["outputs"][0]["receipt_to"] = str(receipts)
    sftp_office.drop("HR_21001_Pay.pdf", slip(21001))
    sftp_office.drop("=cmd.pdf", slip(21002))

    sftp_office.run()

    (receipt,) = receipts.iterdir()
    assert receipt.read_text(encoding="utf-8-sig").splitlines() == [
        "File,Result,Why",
        "'=cmd.pdf,rejected,name_mismatch",
        "HR_21001_Pay.pdf,delivered,",
        "1 of 2 delivered",
    ]
