"""Is this a whole PDF with a page in it?

pypdf repairs what it can, and opens many a half-written file as an earlier revision. So the
file's two ends are judged here, and pypdf sees only what lies between them. A file cut exactly
at the end of a revision is a whole PDF, which nothing in it can reveal.
"""

import re

from pypdf import PdfReader
from pypdf.errors import LimitReachedError

from inbound.content.blob import Blob
from inbound.model import Fate
from inbound.reasons import Reason
from inbound.text import plural

_REACH = 8192  # how far in the header may lie, and how much of what follows the end is judged

_HEADER = re.compile(rb"%PDF-\d")
_END = re.compile(rb"startxref\s*(-?\d{1,20})\s*%%EOF")
_INDEX = re.compile(rb"\s*(?:xref|\d+\s+\d+\s+obj)")
_LINEARIZED = re.compile(rb"<<(?=[^<>]*/Linearized\b)[^<>]*/L\s+(\d{1,20})")
_MORE_PDF = re.compile(rb"\d\s+obj\b|endobj|endstream|\bxref\b")
_FIRST_WORD = re.compile(rb"(?:\s|%[^\r\n]*+)*+(?:\d+(?: (?:\d+(?: (?:ob?)?)?)?)?|x|xr|xre)")

# These can hold a PDF's bytes as they are, and would pass for one with junk around it.
_CONTAINERS = {
    "a ZIP or Office file": re.compile(rb"PK\x03\x04"),
    "an Office or Outlook file": re.compile(rb"\xd0\xcf\x11\xe0"),
    "a tar archive": re.compile(rb"(?s).{257}ustar"),
}
_OTHERS = {
    "an HTML page": re.compile(rb"(?is).{0,1024}?<(?:!doctype html|html|head|body)\b"),
    "XML": re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml"),
    "a JPEG image": re.compile(rb"\xff\xd8\xff"),
    "a PNG image": re.compile(rb"\x89PNG"),
    "a TIFF image": re.compile(rb"II\*\0|MM\0\*"),
    "a PGP message": re.compile(rb"\s*-----BEGIN PGP"),
}


def check(blob: Blob) -> Fate | None:
    head = blob.read(0, _REACH)
    header = _HEADER.search(head)
    if not header and b"%PDF-".startswith(head):
        return _cut_short(blob, "within its header")
    if not header or (header.start() and _kind(head, _CONTAINERS)):
        kind = _kind(head, _CONTAINERS | _OTHERS)
        seen = f"is {kind}" if kind else "has no PDF header"
        return Fate(Reason.WRONG_CONTENT, f"it is named .pdf but {seen}")

    last = blob.rfind(b"startxref")
    tail = blob.read(last, _REACH)
    end = _END.match(tail)
    if not end and b"%%EOF" in tail:
        return Fate(Reason.DAMAGED, "the PDF does not say where its index is")
    if not end:
        return _cut_short(blob, "with no end marker")
    after = tail[end.end() :]
    if _MORE_PDF.search(after) or _FIRST_WORD.fullmatch(after):
        return _cut_short(blob, "within a part that follows its last end marker")

    # Offsets count from the header, unless the writer counted its own junk too.
    index = int(end[1])
    start = next((at for at in (header.start(), 0) if _is_index(blob, at + index)), None)
    if start is None:
        start = header.start()
        linearized = _LINEARIZED.search(head, start, start + 1024)
        if linearized and (length := int(linearized[1])) > blob.size:
            return _cut_short(blob, f"of the {length:,} that it declares")
        if _is_index(blob, blob.rfind(b"%PDF-") + index):
            return _cut_short(blob, "at the end of another PDF inside it")
    return _check_pages(blob, start, last + end.end())


def _kind(head: bytes, kinds: dict[str, re.Pattern[bytes]]) -> str | None:
    return next((kind for kind, signature in kinds.items() if signature.match(head)), None)


def _is_index(blob: Blob, offset: int) -> bool:
    return bool(_INDEX.match(blob.read(offset, 64)))


def _cut_short(blob: Blob, where: str) -> Fate:
    return Fate(Reason.CUT_SHORT, f"the PDF stops after {plural(blob.size, 'byte')}, {where}")


def _check_pages(blob: Blob, start: int, end: int) -> Fate | None:
    try:
        reader = PdfReader(blob.part(start, end))
        if reader.is_encrypted and not reader.decrypt(""):
            return None  # without the user's password, not even the pages can be counted
        pages = len(reader.pages)
    except Exception as error:
        return Fate(*explain(error, "the PDF does not open"))
    return None if pages else Fate(Reason.NO_PAGES, "the PDF opens but has no pages")


def explain(error: Exception, what: str) -> tuple[Reason, str]:
    """pypdf's messages quote the file, so none is passed on."""
    if _caused_by(error, MemoryError):
        raise MemoryError from None
    if _caused_by(error, LimitReachedError):
        return Reason.PARSER_LIMIT, "the PDF is larger or deeper than the parser allows"
    return Reason.DAMAGED, f"{what} ({type(error).__name__})"


def _caused_by(error: BaseException | None, kind: type[Exception]) -> bool:
    """pypdf wraps what goes wrong in errors of its own."""
    return error is not None and (isinstance(error, kind) or _caused_by(error.__context__, kind))
