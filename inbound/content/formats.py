"""Is an image, a ZIP or an office file whole, and what its name says?"""

import zipfile

from inbound.content import Findings, containers, images, media
from inbound.content.blob import Blob
from inbound.model import Fate
from inbound.reasons import Reason
from inbound.text import plural

_IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")
_OFFICE_PARTS = {"docx": "word/", "xlsx": "xl/", "pptx": "ppt/"}
_ZIP_PARTS = _OFFICE_PARTS | dict.fromkeys(("odt", "ods", "odp"), "meta-inf/") | {"zip": ""}
_OLE = ("doc", "xls", "ppt", "msg")


def check(blob: Blob, name: str) -> Findings:
    extension, content_type = media.extension(name), media.content_type(name)
    if content_type.startswith("image/"):
        return _image(blob, extension, content_type)
    head, fate = blob.read(0, 8), None
    if extension in _OLE or (extension in _OFFICE_PARTS and head[:1] == containers.OLE_START[:1]):
        fate = _ole(blob, head, extension)
    elif extension in _ZIP_PARTS:
        fate = _zip(blob, head, extension)
    return Findings(fate, content_type)


def _image(blob: Blob, extension: str, named_type: str) -> Findings:
    head = blob.read(0, 32)
    for content_type, start, is_whole in images.FORMATS:
        if start.match(head):
            whole = not is_whole or is_whole(blob)
            return Findings(None if whole else _cut_short(blob), content_type)
    if any(start.startswith(head) for start in _IMAGE_STARTS):
        return Findings(_cut_short(blob), named_type)
    return Findings(_wrong(extension, "is not an image"), named_type)


def _zip(blob: Blob, head: bytes, extension: str) -> Fate | None:
    if not any(start.startswith(head[:4]) for start in containers.ZIP_STARTS):
        return _wrong(extension, "does not start as such a file does")
    try:
        names = containers.zip_names(blob)
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return Fate(Reason.DAMAGED, "its list of contents cannot be read")
    if names is None:
        return _cut_short(blob)
    part = _ZIP_PARTS[extension]
    if part and not any(name.lower().replace("\\", "/").startswith(part) for name in names):
        return _wrong(extension, "is another kind of ZIP or office file")
    return None


def _ole(blob: Blob, head: bytes, extension: str) -> Fate | None:
    """Office also uses this shell for a newer file that has a password."""
    if containers.OLE_START.startswith(head):
        return None if containers.ole_is_whole(blob) else _cut_short(blob)
    if extension in ("doc", "xls"):
        # Many systems export RTF, HTML or text under these names, and Office opens them.
        if head.startswith(containers.ZIP_STARTS):
            return _zip(blob, head, f"{extension}x")
        if not head.startswith((b"%PDF-", *_IMAGE_STARTS)):
            return None
    return _wrong(extension, "does not start as such a file does")


def _cut_short(blob: Blob) -> Fate:
    return Fate(Reason.CUT_SHORT, f"it stops after {plural(blob.size, 'byte')}, before its end")


def _wrong(extension: str, seen: str) -> Fate:
    return Fate(Reason.WRONG_CONTENT, f"it is named .{extension} but {seen}")
