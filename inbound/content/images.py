"""Does an image reach its end? Only its structure is walked, and no pixel is decoded."""

import re
import struct
from collections.abc import Callable

from inbound.content.blob import Blob

_PIECE = 64 * 1024
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # JPEG's end, or a segment with a length
_TIFF_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}  # any other type takes 1


def jpeg(blob: Blob) -> bool:
    """Segments are skipped by their lengths, as a thumbnail within one has an end of its own."""
    at = 2
    while len(piece := blob.read(at, _PIECE)) > 1:
        if not (marker := _MARKER.search(piece)):
            at += len(piece) - 1
        elif marker[0] == b"\xff\xd9":
            return True
        else:
            at += marker.end()
            at += int.from_bytes(blob.read(at, 2))
    return False


def png(blob: Blob) -> bool:
    at = 8
    while len(chunk := blob.read(at, 12)) == 12 and any(chunk):
        if chunk[4:8] == b"IEND":
            return True
        at += 12 + int.from_bytes(chunk[:4])
    return False


def gif(blob: Blob) -> bool:
    def palette(flags_at: int) -> int:
        flags = int.from_bytes(blob.read(flags_at, 1))
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    at = 13 + palette(10)
    while (block := blob.read(at, 1)) in (b"!", b","):
        at += 2 if block == b"!" else 11 + palette(at + 9)
        while length := int.from_bytes(blob.read(at, 1)):
            at += 1 + length
        at += 1
    return block == b";"


def tiff(blob: Blob) -> bool:
    """Every page's directory, values and strips must lie within the file."""
    order = "<" if blob.read(0, 1) == b"I" else ">"

    def numbers(at: int, count: int, size: int) -> tuple[int, ...]:
        shape = f"{order}{count}{'H' if size == 2 else 'I'}"
        return struct.unpack(shape, blob.read(at, count * size))

    seen = set()
    try:
        if numbers(2, 1, 2) != (42,):
            return True  # BigTIFF is not judged
        [page] = numbers(4, 1, 4)
        while page and page not in seen:
            seen.add(page)
            end = page + 2 + 12 * numbers(page, 1, 2)[0]
            tags = {}
            for at in range(page + 2, end, 12):
                (tag, kind), (count, offset) = numbers(at, 2, 2), numbers(at + 4, 2, 4)
                size = _TIFF_SIZES.get(kind, 1)
                start = offset if count * size > 4 else at + 8
                if start + count * size > blob.size:
                    return False
                if tag in (273, 279, 324, 325):  # the offsets and lengths of strips, and of tiles
                    tags[tag] = numbers(start, count, size)
            for offsets, lengths in (273, 279), (324, 325):
                parts = zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
                if any(sum(part) > blob.size for part in parts):
                    return False
            [page] = numbers(end, 1, 4)
    except struct.error:
        return False
    return bool(seen)


def webp(blob: Blob) -> bool:
    return 8 + int.from_bytes(blob.read(4, 4), "little") <= blob.size


# A content type, how such a file starts, and how to tell that it is whole.
FORMATS: list[tuple[str, re.Pattern[bytes], Callable[[Blob], bool] | None]] = [
    ("image/jpeg", re.compile(rb"\xff\xd8\xff"), jpeg),
    ("image/png", re.compile(rb"\x89PNG\r\n\x1a\n"), png),
    ("image/gif", re.compile(rb"GIF8[79]a"), gif),
    ("image/tiff", re.compile(rb"II[*+]\0|MM\0[*+]"), tiff),
    ("image/webp", re.compile(rb"(?s)RIFF.{4}WEBP"), webp),
    ("image/bmp", re.compile(rb"(?s)BM.{13}\0\0\0"), None),
    ("image/avif", re.compile(rb"(?s).{4}ftypavi[fs]"), None),
    ("image/heic", re.compile(rb"(?s).{4}ftyp(?:he[iv][cmsx]|mif1|msf1)"), None),
]
