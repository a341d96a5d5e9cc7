"""Made-up payslips and offer letters as PDFs. The same arguments give the same bytes.

A page is its content stream, on A4. Text is set in the standard Helvetica, which needs no font
file and covers Western European letters; any other letter is drawn as "?".
"""

import calendar
import hashlib
import textwrap
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

COMPANY = "Larkfield Instruments Ltd"
ADDRESS = "14 Foundry Lane, Leeds LS1 4AB"

_GIVEN = (
    "Amara", "Björn", "Chloé", "Daniel", "Elena", "Farid", "Grace", "Hiro", "Inès", "José",
    "Kavya", "Liam", "Mei", "Noah", "Olivia", "Priya", "Quentin", "Rosa", "Samuel", "Tomás",
    "Uma", "Wei", "Zoë",
)  # fmt: skip
_FAMILY = (
    "Adeyemi", "Bauer", "Chen", "Dubois", "Evans", "Fernández", "García", "Haddad", "Ivanov",
    "Jensen", "Kim", "Lindström", "Müller", "Nguyen", "O'Brien", "Patel", "Quinn", "Rossi",
    "Sato", "Taylor", "Usman", "Varga", "Walker", "Xu", "Yilmaz", "Zhang", "Okafor", "Novak",
    "Smith-Jones",
)  # fmt: skip
_ROLES = (
    ("Test Engineer", "Engineering"),
    ("Account Executive", "Sales"),
    ("Financial Analyst", "Finance"),
    ("Production Planner", "Operations"),
    ("Support Specialist", "Customer Care"),
)

_LEFT, _RIGHT = 56, 539
_INK, _GREY, _WHITE, _NAVY, _PALE = ".1 .1 .1", ".4 .4 .4", "1 1 1", ".1 .22 .4", ".92 .94 .97"
_IMAGE_WIDTH = 256
_FONT = b"<< /Type /Font /Subtype /Type1 /BaseFont /%b /Encoding /WinAnsiEncoding >>"


def person_name(n: int) -> str:
    """A name for any number. The lists' lengths are prime, so 667 in a row all differ."""
    return f"{_GIVEN[n % len(_GIVEN)]} {_FAMILY[n * 7 % len(_FAMILY)]}"


def payslip(
    worker_id: str, name: str = "Alex Doe", *, period: str = "2026-12", size: int = 0
) -> bytes:
    return pdf([payslip_page(worker_id, name, period=period)], size)


def offer_letter(worker_id: str, name: str = "Alex Doe", *, size: int = 0) -> bytes:
    return pdf([offer_letter_page(worker_id, name)], size)


def payslip_page(worker_id: str, name: str = "Alex Doe", *, period: str = "2026-12") -> bytes:
    """`period` is a year and a month, such as 2026-12."""
    year, month = map(int, period.split("-"))
    role, department, salary = _job(worker_id)
    basic = salary * 100 // 12
    overtime = zlib.crc32(f"{worker_id} {period}".encode()) % 12 * 2_850
    gross = basic + overtime + 12_000
    earnings = {"Basic salary": basic, "Overtime": overtime, "Travel allowance": 12_000}
    deductions = {"Income tax": gross // 6, "Social security": gross // 16, "Pension": basic // 20}
    return b"".join(
        [
            _letterhead("Payslip"),
            _text(_LEFT, 716, name, points=14, bold=True),
            _text(_LEFT, 696, f"Employee ID: {worker_id}"),
            _text(_LEFT, 680, f"{role}, {department}"),
            _text(380, 712, f"Pay period: {period}"),
            _text(380, 696, f"Pay date: {period}-{calendar.monthrange(year, month)[1]}"),
            _text(380, 680, "Paid by bank transfer"),
            _table(630, "Earnings", earnings, "Gross pay"),
            _table(500, "Deductions", deductions, "Total deductions"),
            _box(356, 32, _PALE),
            _row(368, "Net pay", gross - sum(deductions.values()), bold=True),
            _text(_LEFT, 60, "Private and confidential. Keep for your records.", 8, colour=_GREY),
        ]
    )


def offer_letter_page(worker_id: str, name: str = "Alex Doe") -> bytes:
    role, department, salary = _job(worker_id)
    paragraphs = (
        f"Dear {name},",
        f"We are pleased to offer you the position of {role} in our {department} team at "
        f"{COMPANY}, starting on 1 February 2027.",
        f"Your salary will be £{salary:,} a year, paid monthly. You will have 25 days of paid "
        "leave as well as public holidays, and may join the company's pension plan on your "
        "first day.",
        "This offer depends on satisfactory references and on proof of your right to work. To "
        "accept it, please sign and return a copy of this letter within two weeks.",
        "Yours sincerely,",
    )
    body = [line for paragraph in paragraphs for line in (*textwrap.wrap(paragraph, 92), "")]
    return b"".join(
        [
            _letterhead("Offer letter"),
            _lines(716, ["14 December 2026", "", name, f"Employee ID: {worker_id}"]),
            _text(_LEFT, 626, f"Offer of employment: {role}", points=12, bold=True),
            _lines(596, body),
            _box(330, 0.5, _INK, width=200),
            _lines(314, ["Morgan Hale", f"Manager, {department}"]),
        ]
    )


def text_page(lines: Iterable[str]) -> bytes:
    """A plain page. About 45 lines fit."""
    return _lines(780, lines)


def pdf(pages: Sequence[bytes], size: int = 0) -> bytes:
    """A file of these pages, padded to about `size` bytes by an image on the first."""
    plain = _file(_objects(pages))
    rows = (size - len(plain) - 250) // _IMAGE_WIDTH
    if rows < 1 or not pages:
        return plain
    noise = hashlib.shake_128(plain).digest(rows * _IMAGE_WIDTH)
    return _file(_objects(pages, noise))


def _job(worker_id: str) -> tuple[str, str, int]:
    number = zlib.crc32(worker_id.encode())
    return *_ROLES[number % len(_ROLES)], 32_000 + number % 97 * 500


def _text(
    x: float, y: float, text: str, points: int = 11, *, bold: bool = False, colour: str = _INK
) -> bytes:
    raw = unicodedata.normalize("NFC", text).encode("cp1252", "replace")
    raw = raw.replace(b"\\", b"\\\\").replace(b"(", b"\\(").replace(b")", b"\\)")
    font = b"Bold" if bold else b"Plain"
    return b"BT %b rg /%b %d Tf %g %g Td (%b) Tj ET\n" % (colour.encode(), font, points, x, y, raw)


def _lines(top: int, lines: Iterable[str]) -> bytes:
    return b"".join(_text(_LEFT, top - 16 * n, line) for n, line in enumerate(lines) if line)


def _box(y: float, height: float, colour: str, x: int = _LEFT, width: int = 483) -> bytes:
    return b"%b rg %d %g %d %g re f\n" % (colour.encode(), x, y, width, height)


def _letterhead(title: str) -> bytes:
    return (
        _box(762, 80, _NAVY, 0, 595)
        + _text(_LEFT, 802, COMPANY, 18, bold=True, colour=_WHITE)
        + _text(_LEFT, 784, ADDRESS, 9, colour=_WHITE)
        + _text(440, 802, title, 18, colour=_WHITE)
    )


def _row(y: int, label: str, pence: int, *, bold: bool = False) -> bytes:
    amount = f"£{pence // 100:,}.{pence % 100:02}"
    width = 11 * sum(0.278 if c in ",." else 0.556 for c in amount)  # Helvetica's metrics
    return _text(_LEFT + 8, y, label, bold=bold) + _text(_RIGHT - 8 - width, y, amount, bold=bold)


def _table(top: int, title: str, amounts: dict[str, int], total: str) -> bytes:
    bottom = top - 24 - 20 * len(amounts)
    return b"".join(
        [
            _box(top - 7, 22, _PALE),
            _text(_LEFT + 8, top, title, bold=True, colour=_NAVY),
            *(_row(top - 24 - 20 * n, *item) for n, item in enumerate(amounts.items())),
            _box(bottom + 12, 0.5, _GREY),
            _row(bottom - 3, total, sum(amounts.values()), bold=True),
        ]
    )


def _stream(data: bytes, entries: bytes = b"") -> bytes:
    return b"<< %b/Length %d >>\nstream\n%b\nendstream" % (entries, len(data), data)


def _objects(pages: Sequence[bytes], image: bytes = b"") -> list[bytes]:
    """Numbered from 1: catalog, page tree, two fonts, each page and its content, the image."""
    numbers = range(5, 5 + 2 * len(pages), 2)
    kids = b" ".join(b"%d 0 R" % number for number in numbers)
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Count %d /Kids [%b] >>" % (len(pages), kids),
        _FONT % b"Helvetica",
        _FONT % b"Helvetica-Bold",
    ]
    for number, content in zip(numbers, pages, strict=True):
        resources = b"/Font << /Plain 3 0 R /Bold 4 0 R >>"
        if image and number == numbers.start:
            resources += b" /XObject << /Stamp %d 0 R >>" % numbers.stop
            content += b"q 48 0 0 48 491 56 cm /Stamp Do Q\n"
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << %b >> "
            b"/Contents %d 0 R >>" % (resources, number + 1)
        )
        objects.append(_stream(content))
    if image:
        entries = b"/Subtype /Image /ColorSpace /DeviceGray /BitsPerComponent 8 "
        shape = b"/Width %d /Height %d " % (_IMAGE_WIDTH, len(image) // _IMAGE_WIDTH)
        objects.append(_stream(image, entries + shape))
    return objects


def _file(objects: Sequence[bytes]) -> bytes:
    parts = [b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"]
    table = [b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)]
    offset = len(parts[0])
    for number, body in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % offset)
        parts.append(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        offset += len(parts[-1])
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n"
    return b"".join([*parts, *table, trailer % (len(objects) + 1, offset)])
