"""Does a ZIP or an OLE file, the two shells of office documents, reach its end?"""

import struct
import zipfile

from inbound.content.blob import Blob

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")
OLE_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_FREE = b"\xff" * 4
_LAST_SECTOR = 0xFFFFFFFA  # numbers above it are markers


def zip_names(blob: Blob) -> list[str] | None:
    """The members' names, or None if the file stops before its own index ends."""
    end = blob.rfind(b"PK\x05\x06")
    comment = int.from_bytes(blob.read(end + 20, 2), "little")
    if end < 0 or end + 22 + comment > blob.size:
        return None
    with zipfile.ZipFile(blob.part(0, end + 22 + comment)) as archive:
        members = archive.infolist()
    # An index that leaves out the start of the file is that of another ZIP inside this one.
    first = min((member.header_offset for member in members), default=end)
    return [member.filename for member in members] if first <= 4 else None


def ole_is_whole(blob: Blob) -> bool:
    """Every sector that the allocation table uses must be there. The format is [MS-CFB]."""
    header = blob.read(0, 512)
    if len(header) < 512:
        return False
    size = 4096 if header[30] == 12 else 512
    count, more = struct.unpack_from("<I20xI", header, 44)
    if count * size > blob.size:
        return False
    tables = list(struct.unpack_from("<109I", header, 76))
    while len(tables) < count and more <= _LAST_SECTOR:
        if len(sector := blob.read((more + 1) * size, size)) < size:
            return False
        *listed, more = struct.unpack(f"<{size // 4}I", sector)
        tables += listed
    present = -(-blob.size // size) - 1  # some writers do not pad the last sector
    for n, table in enumerate(tables[:count]):
        if len(sector := blob.read((table + 1) * size, size)) < size:
            return False
        beyond = sector[max(0, present * 4 - n * size) :]
        if beyond.replace(_FREE, b"").strip(b"\0"):
            return False
    return True
