"""A name confirms a file only where it is whole, and the worker's own."""

import io

import pytest

from inbound.content import Rules
from inbound.content.names import has_name
from inbound.content.pages import read_pages
from tests.test_labels import sheet

OWN = [
    "Dear Ann Lee,", "Name: LEE, Ann", "Ms Ann Lee", "Mrs. Ann Lée", "PAYSLIP FOR ANN LEE",
    "Sales|Ann Lee|London|160", "Lee|Ann|160", "Name: Ann Lee Unit: Sales",
    "We confirm that Ann Lee works here", "Ann Lee's payslip", "Manager: Bob Ray // Ann Lee",
    "Name|Manager // Ann Lee|Bob Ray", "Name: Ann Lee // Store Manager", "Ann Lee|Manager: Bob Ray",
]  # fmt: skip
OTHERS = [
    "Payslip for Mary Ann Lee", "Mary-Ann Lee", "Ann Lee-Smith", "Ann Lee Smith", "Joann Lee",
    "LEE, Ann Marie", "Smith, Ann Lee", "Bob Lee, Ann Ray", "Ann Lee van Dam",
    "Payslip for Bob Ray / Manager: Ann Lee", "Supervisor|Ann Lee", "Approved by Ms Ann Lee",
    "Manager name: Lee, Ann", "Name|Manager // Bob Ray|Ann Lee", "Approver: // Ann Lee",
    "Ann Lee (Manager)", "Regards // Ann Lee // HR Manager", "Ask your manager, Ann Lee.",
]  # fmt: skip


@pytest.mark.parametrize("text", OWN + OTHERS)
def test_only_the_workers_own_whole_name_confirms(text):
    [page] = read_pages(io.BytesIO(sheet(text)), Rules(keep_text=True))
    assert has_name(page.cells, "Ann Lee (On Leave)") == (text in OWN)
