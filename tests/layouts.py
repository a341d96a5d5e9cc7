"""One-page payslips that place the worker's ID in different ways, among numbers that are not it."""

import io

from pypdf import PdfWriter

from inbound.demo import samples

MANAGER_ID = "990077"
QUARTER_TURN = b"0 1 -1 0 595 0 cm\n"


def drawn(*items):
    """A content stream that draws each (x, y, text), in the order given."""
    return b"".join(samples._text(x, y, text, 10) for x, y, text in items)


def row(y, *cells, step=120):
    return [(56 + step * n, y, cell) for n, cell in enumerate(cells) if cell]


def joined(*pdfs):
    writer = PdfWriter()
    for pdf in pdfs:
        writer.append(io.BytesIO(pdf))
    return saved(writer)


def saved(writer):
    out = io.BytesIO()
    writer.write(out)
    return out.getvalue()


def _page(*items):
    return drawn(
        *row(560, samples.COMPANY, "", "Employer ID: 445566"),
        *row(546, samples.ADDRESS, "", "Phone 0113 496 0000"),
        *items,
        *row(340, "Earnings", "Hours", "Rate", "Amount"),
        *row(324, "Basic pay", "160", "18.50", "2,960.00"),
        *row(308, "Overtime", "12", "27.75", "333.00"),
        *row(280, "Net pay", "", "", "2,571.40"),
        (56, 60, "Quote your employee number when you write to payroll."),
        (56, 46, "2026 rates apply."),
    )


def beside(worker_id, name):
    return samples.payslip(worker_id, name)


def above(worker_id, name):
    lines = ["Name", name, "Personnel number", worker_id, "Cost centre", "4400"]
    return samples.pdf([_page(*((56, 500 - 14 * n, line) for n, line in enumerate(lines)))])


def _table(worker_id, name):
    header = row(500, "Name", "Cost centre", "Employee No.", "Tax year")
    return header + row(482, name, "4400", worker_id, "2026")


def table(worker_id, name):
    return samples.pdf([_page(*_table(worker_id, name))])


def rotated_page(worker_id, name):
    writer = PdfWriter(clone_from=io.BytesIO(table(worker_id, name)))
    writer.pages[0].rotate(90)
    return saved(writer)


def rotated_text(worker_id, name):
    return samples.pdf([QUARTER_TURN + _page(*_table(worker_id, name))])


def values_first(worker_id, name):
    facts = {"Name": name, "EMP #": worker_id, "Cost centre": "4400", "Tax year": "2026"}
    values = [(170, 500 - 16 * n, value) for n, value in enumerate(facts.values())]
    labels = [(56, 500 - 16 * n, label) for n, label in enumerate(facts)]
    return samples.pdf([drawn(*values) + _page(*labels)])


def with_manager(worker_id, name):
    page = _page(
        *row(500, name, "", f"Manager Employee ID: {MANAGER_ID}"),
        (56, 486, "Position: Store Manager"),
        (56, 472, f"Employee ID: {worker_id}"),
        (56, 400, f"Approved by: Morgan Hale, Employee ID {MANAGER_ID}"),
    )
    return samples.pdf([page])


LAYOUTS = [beside, above, table, rotated_page, rotated_text, values_first, with_manager]
