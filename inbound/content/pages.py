"""Each page's text and labelled IDs, read by PDFium. It is not thread-safe."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from inbound.content import labels, layout, names
from inbound.content.layout import Word

if TYPE_CHECKING:
    from inbound.content import Rules

_PAGES_PER_OPENING = 200  # PDFium keeps all that it has parsed until the file is closed
_WORD = re.compile(r"[^\s\x00-\x1f\ufffe]+")


class Locked(Exception):
    """The PDF needs a password that we do not have."""


class Unreadable(Exception):
    """PDFium cannot open the PDF, or one of its pages."""


@dataclass(frozen=True, slots=True)
class Page:
    number: int  # from 1
    text: str
    ids: tuple[str, ...]  # as printed, and distinct with leading zeros aside
    unfit: tuple[str, ...] = ()  # labelled as a worker's ID, but outside `id_format`
    cells: str = ""  # with `keep_text`: the text as it is laid out


def fingerprint(text: str) -> bytes:
    """What stays the same when the same page is exported again."""
    return " ".join(text.split()).encode(errors="replace")


def read_pages(file: BinaryIO, rules: Rules) -> Iterator[Page]:
    id_format = re.compile(rules.id_format, re.IGNORECASE | re.ASCII)
    id_regex = re.compile(rules.id_regex) if rules.id_regex else None
    done, count = 0, 1
    while done < count:
        with _open(file, rules.password) as document:
            count = len(document)
            for index in range(done, min(count, done + _PAGES_PER_OPENING)):
                yield _read(document, index, id_format, id_regex, rules.keep_text)
        done += _PAGES_PER_OPENING


def _open(file: BinaryIO, password: str | None) -> Any:
    # A file that needs no password refuses a wrong one.
    for attempt in dict.fromkeys([password, None]):
        try:
            return pdfium.PdfDocument(file, attempt)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_SECURITY:
                raise Unreadable("the PDF's kind of encryption is not supported") from None
            if error.err_code != raw.FPDF_ERR_PASSWORD:
                raise Unreadable("the PDF does not open") from None
    raise Locked


@contextmanager
def _loaded(document: Any, index: int) -> Iterator[Any]:
    # Not `document[index]`: once forms are in use, that redraws fields from others of their name.
    if not (page := raw.FPDF_LoadPage(document, index)):
        raise Unreadable(f"page {index + 1} does not open")
    try:
        yield page
    finally:
        raw.FPDF_ClosePage(page)


@contextmanager
def _glyphs_and_fields(document: Any, index: int) -> Iterator[tuple[Any, list[Word]]]:
    with ExitStack() as stack:
        page = stack.enter_context(_loaded(document, index))
        filled = []
        if raw.FPDFPage_GetAnnotCount(page):
            filled = _take_fields(document, page)
            # What the other annotations show becomes text when the page is next loaded.
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
            stack.close()
            page = stack.enter_context(_loaded(document, index))
        glyphs = raw.FPDFText_LoadPage(page)
        stack.callback(raw.FPDFText_ClosePage, glyphs)
        yield glyphs, filled


def _read(
    document: Any,
    index: int,
    id_format: re.Pattern[str],
    id_regex: re.Pattern[str] | None,
    keep_text: bool,
) -> Page:
    with _glyphs_and_fields(document, index) as (glyphs, filled):
        printed = _text(glyphs)
        text = "\n".join([*printed.splitlines(), *(word.text for word in filled)])
        placed = keep_text or (not id_regex and labels.may_have_label(text))
        grids = layout.grids([*_words(glyphs, printed), *filled] if placed else [])
    if id_regex:
        ids, unfit = labels.by_regex(text, id_regex, id_format)
    else:
        ids, unfit = labels.by_label(grids, id_format)
    return Page(index + 1, text, ids, unfit, names.laid_out(grids) if keep_text else "")


def _text(glyphs: Any) -> str:
    """One character for each of PDFium's, so that an index into the text finds its place."""
    count = raw.FPDFText_CountChars(glyphs)
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    length = raw.FPDFText_GetText(glyphs, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * max(length, 0)].decode("utf-16-le", "replace")
    if len(text) == count:
        return text
    codes = (raw.FPDFText_GetUnicode(glyphs, index) for index in range(count))
    return "".join(chr(c) if c < 0xD800 or 0xDFFF < c < 0x110000 else "\ufffd" for c in codes)


def _words(glyphs: Any, text: str) -> Iterator[Word]:
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    spans = [match.span() for match in _WORD.finditer(text)]
    while spans:
        start, end = spans.pop()
        raw.FPDFText_GetMatrix(glyphs, start, matrix)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        raw.FPDFText_GetCharOrigin(glyphs, start, x, y)
        left, baseline = x.value * cos + y.value * sin, y.value * cos - x.value * sin
        raw.FPDFText_GetCharOrigin(glyphs, end - 1, x, y)
        last, last_baseline = x.value * cos + y.value * sin, y.value * cos - x.value * sin
        raw.FPDFText_GetLooseCharBox(glyphs, end - 1, box)
        height = abs((box.top - box.bottom) * cos) + abs((box.right - box.left) * sin)
        if abs(sin * cos) > 0.01:  # the box of a slanting letter is larger than the letter
            height = raw.FPDFText_GetFontSize(glyphs, start) * math.hypot(matrix.c, matrix.d)
        if not (height > 0 and math.isfinite(height + left + baseline)):
            continue
        in_one_piece = abs(last_baseline - baseline) < height / 2 and (
            0 <= last - left <= (end - start - 1) * height
        )
        if end - start > 1 and not in_one_piece:  # PDFium ran two pieces of text together
            spans += [(index, index + 1) for index in range(start, end)]
            continue
        right = (box.left + box.right) * cos + (box.top + box.bottom) * sin - last
        yield Word(text[start:end], round(math.degrees(angle)) % 360, left, right, baseline, height)


def _take_fields(document: Any, page: Any) -> list[Word]:
    """The values of the page's form fields, which are taken off the page in memory."""
    words = []
    for index in reversed(range(raw.FPDFPage_GetAnnotCount(page))):
        field = raw.FPDFPage_GetAnnot(page, index)
        is_field = raw.FPDFAnnot_GetSubtype(field) == raw.FPDF_ANNOT_WIDGET
        shown = is_field and not raw.FPDFAnnot_GetFlags(field) & raw.FPDF_ANNOT_FLAG_HIDDEN
        value = " ".join(_field_value(document, field).split()) if shown else ""
        box = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(field, box)
        raw.FPDFPage_CloseAnnot(field)
        if value:
            words.append(_placed(value, box, 90 * raw.FPDFPage_GetRotation(page)))
            raw.FPDFPage_RemoveAnnot(page, index)
    return words[::-1]


def _field_value(document: Any, field: Any) -> str:
    if raw.FPDFAnnot_GetValueType(field, b"V") == raw.FPDF_OBJECT_STRING:
        return _string(raw.FPDFAnnot_GetStringValue, field, b"V")
    if raw.FPDFAnnot_HasKey(field, b"AP") or not raw.FPDFAnnot_HasKey(field, b"Parent"):
        return ""
    # PDFium finds an inherited value by the field's name, which other workers' fields may share.
    document.init_forms()
    form = document.formenv
    if not form or raw.FPDFAnnot_GetFormControlCount(form, field) != 1:
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _string(getter: Any, *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _placed(value: str, box: Any, angle: int) -> Word:
    """Where a viewer would draw the value: upright on the turned page, at the start of its box."""
    corners = [complex(box.left, box.bottom), complex(box.right, box.top)]
    a, b = (corner * (-1j) ** (angle // 90) for corner in corners)
    left, height = min(a.real, b.real) + 2, min(max(abs(a.imag - b.imag), 1), 12)
    right = min(max(a.real, b.real), left + len(value) * height / 2)
    return Word(value, angle, left, right, (a.imag + b.imag) / 2 - height / 4, height)
