"""Some pages of a PDF as a PDF of their own, with nothing of the other pages.

A page can reach the whole file through its references, so a part is built from a list of what
may be kept, and of its resources only those that it draws.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from pypdf import PdfReader
from pypdf.generic import (
    ArrayObject,
    ContentStream,
    DecodedStreamObject,
    DictionaryObject,
    IndirectObject,
    NameObject,
    NullObject,
    NumberObject,
    PdfObject,
    StreamObject,
    TextStringObject,
)

from inbound.content.pages import Locked

_PAGE = (
    "/MediaBox", "/CropBox", "/BleedBox", "/TrimBox", "/ArtBox", "/Rotate", "/UserUnit",
    "/Group", "/Contents",
)  # fmt: skip
_ANNOTATION = (
    "/Subtype", "/Rect", "/F", "/AP", "/AS", "/Border", "/BS", "/BE", "/C", "/IC", "/CA", "/MK",
    "/Contents", "/DA", "/Q", "/QuadPoints", "/InkList", "/L", "/LE", "/Vertices", "/RD", "/Name",
    "/OC",
)  # fmt: skip
_FIELD = ("/FT", "/Ff", "/V", "/DA", "/Q", "/MaxLen")
_UNPRINTED = ("/FileAttachment", "/Popup", "/Sound", "/Movie", "/Screen", "/RichMedia", "/3D")
_NEVER_KEYS = {"/Metadata", "/PieceInfo", "/AF", "/StructParent", "/StructParents", "/Ref"}
_NEVER_TYPES = (
    "/Catalog", "/Pages", "/Page", "/Annot", "/StructTreeRoot", "/StructElem", "/Outlines",
    "/Filespec", "/EmbeddedFile", "/Sig",
)  # fmt: skip
_NAMES_RESOURCE = {
    b"Do": "/XObject", b"Tf": "/Font", b"gs": "/ExtGState", b"sh": "/Shading",
    b"cs": "/ColorSpace", b"CS": "/ColorSpace", b"scn": "/Pattern", b"SCN": "/Pattern",
    b"BDC": "/Properties", b"DP": "/Properties",
}  # fmt: skip
_DEFAULT_COLOURS = {("/ColorSpace", f"/Default{space}") for space in ("Gray", "RGB", "CMYK")}
_HIDDEN = 2
_MAX_FIELD_DEPTH = 32


class Cutter:
    """Parts are not encrypted, and the same pages always give the same bytes."""

    def __init__(self, file: BinaryIO, password: str | None) -> None:
        self._reader = reader = PdfReader(file)
        if reader.is_encrypted and not (reader.decrypt(password or "") or reader.decrypt("")):
            raise Locked

    def write(self, pages: Sequence[int], out: BinaryIO) -> None:
        """Pages count from 1."""
        part = _Part(self._reader)
        part.build([self._reader.pages[number - 1] for number in pages])
        part.write(out)
        # Streams are the bulk of a file. Dictionaries stay, as every page may share a large one.
        for reference in part.streams:
            self._reader.resolved_objects.pop((reference.generation, reference.idnum), None)


def _get(owner: Any, key: str) -> Any:
    value = owner[key] if isinstance(owner, DictionaryObject) and key in owner else None
    return None if isinstance(value, NullObject) else value


def _items(value: Any) -> list[Any]:
    return [
        item.get_object()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def _dictionary(**entries: PdfObject) -> DictionaryObject:
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def _inherited(field: Any, key: str) -> Any:
    for _ in range(_MAX_FIELD_DEPTH):
        if (value := _get(field, key)) is not None:
            return value
        field = _get(field, "/Parent")
    return None


class _Part:
    def __init__(self, reader: PdfReader) -> None:
        self.streams: list[IndirectObject] = []
        self._reader = reader
        self._form = _get(reader.root_object, "/AcroForm")
        self._objects: list[PdfObject] = []
        self._copies: dict[tuple[int, int], IndirectObject] = {}
        self._layers: dict[int, IndirectObject] = {}
        self._fields = ArrayObject()
        self._field_styles: list[str] = []

    def build(self, pages: Iterable[DictionaryObject]) -> None:
        catalog = _dictionary(Type=NameObject("/Catalog"))
        tree = _dictionary(Type=NameObject("/Pages"))
        self._add(catalog)
        parent = self._add(tree)
        kids = ArrayObject(self._page(page, parent) for page in pages)
        tree.update(_dictionary(Kids=kids, Count=NumberObject(len(kids))))
        catalog.update(_dictionary(Pages=parent))
        if self._fields:
            form = self._pick(self._form, ("/NeedAppearances", "/DA", "/Q"), None)
            styles = "\n".join([*self._field_styles, str(form.get("/DA", ""))]).encode()
            fonts = self._resources(styles, _get(self._form, "/DR"), None)
            form.update(_dictionary(Fields=self._fields, DR=fonts))
            catalog.update(_dictionary(AcroForm=form))
        if self._layers:
            catalog.update(_dictionary(OCProperties=self._layer_settings()))

    def write(self, out: BinaryIO) -> None:
        # PdfWriter would follow references by its own rules, and has no public way to add objects.
        start = out.tell()
        out.write(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
        table = [b"xref\n0 %d\n0000000000 65535 f \n" % (len(self._objects) + 1)]
        for number, value in enumerate(self._objects, 1):
            table.append(b"%010d 00000 n \n" % (out.tell() - start))
            out.write(b"%d 0 obj\n" % number)
            value.write_to_stream(out)
            out.write(b"\nendobj\n")
        trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n"
        out.write(b"".join(table) + trailer % (len(table), out.tell() - start))

    def _add(self, value: PdfObject) -> IndirectObject:
        self._objects.append(value)
        return IndirectObject(len(self._objects), 0, None)

    def _page(self, page: DictionaryObject, parent: IndirectObject) -> IndirectObject:
        scope = _get(page, "/Resources")
        copy = self._pick(page, _PAGE, scope)
        resources = self._resources(_drawing(_items(_get(page, "/Contents"))), scope, None)
        copy.update(_dictionary(Type=NameObject("/Page"), Parent=parent, Resources=resources))
        if annotations := ArrayObject(self._annotations(page, scope)):
            copy.update(_dictionary(Annots=annotations))
        return self._add(copy)

    def _annotations(self, page: DictionaryObject, scope: Any) -> Iterator[IndirectObject]:
        for annotation in _items(_get(page, "/Annots")):
            kind = _get(annotation, "/Subtype")
            address = _get(_get(annotation, "/A"), "/URI")
            hidden = int(_get(annotation, "/F") or 0) & _HIDDEN
            if not kind or kind in _UNPRINTED or hidden or (kind == "/Link" and not address):
                continue
            is_field = kind == "/Widget"
            defaults = _get(self._form, "/DR") if is_field else None
            copy = self._pick(annotation, _ANNOTATION, defaults or scope)
            copy.update(_dictionary(Type=NameObject("/Annot")))
            if address:
                action = _dictionary(S=NameObject("/URI"), URI=self._copy(address, None))
                copy.update(_dictionary(A=action))
            reference = self._add(copy)
            if is_field:
                self._fields.append(reference)
                copy.update(self._field(annotation))
            yield reference

    def _field(self, widget: DictionaryObject) -> DictionaryObject:
        """What the widget inherits, without the parents that lead to other workers' widgets."""
        field = _dictionary(T=TextStringObject(f"field{len(self._fields)}"))
        for key in _FIELD:
            value = _inherited(widget, key)
            if value is not None and not isinstance(value, dict):  # a signature of the whole file
                field[NameObject(key)] = self._copy(value, None)
        if options := _inherited(widget, "/Opt"):  # a list to choose from may name everyone
            chosen = _items(field.get("/V"))
            own = (o for o in _items(options) if any(text in chosen for text in _items(o)))
            field.update(_dictionary(Opt=self._copy(ArrayObject(own), None)))
        self._field_styles.append(str(field.get("/DA", "")))
        return field

    def _layer_settings(self) -> DictionaryObject:
        """Without these, a hidden layer would show."""
        source = _get(_get(self._reader.root_object, "/OCProperties"), "/D")
        settings = self._pick(source, ("/BaseState",), None)
        for state in ("/ON", "/OFF"):
            numbers = (getattr(layer, "idnum", 0) for layer in _get(source, state) or ())
            own = (self._layers[number] for number in numbers if number in self._layers)
            settings[NameObject(state)] = ArrayObject(own)
        return _dictionary(OCGs=ArrayObject(self._layers.values()), D=settings)

    def _pick(self, source: Any, keys: Iterable[str], scope: Any) -> DictionaryObject:
        present = (key for key in keys if _get(source, key) is not None)
        return DictionaryObject(
            {NameObject(key): self._copy(source.raw_get(key), scope) for key in present}
        )

    def _copy(self, value: Any, scope: Any) -> PdfObject:
        """`scope` holds the resources of whatever draws `value`."""
        if isinstance(value, IndirectObject):
            return self._copy_indirect(value, scope)
        if isinstance(value, ArrayObject):
            return ArrayObject(self._copy(item, scope) for item in value)
        if not isinstance(value, DictionaryObject):
            return value if isinstance(value, PdfObject) else NullObject()
        if _get(value, "/Type") in _NEVER_TYPES:
            return NullObject()
        keys = (key for key in value if key not in _NEVER_KEYS and key != "/Resources")
        copy = self._pick(value, keys, scope)
        if (drawing := _own_drawing(value)) is not None:
            resources = self._resources(drawing, _get(value, "/Resources"), scope)
            copy.update(_dictionary(Resources=resources))
        if not isinstance(value, StreamObject):
            return copy
        stream = StreamObject()
        stream.update(copy)
        stream.set_data(value._data)  # still compressed
        return stream

    def _copy_indirect(self, reference: IndirectObject, scope: Any) -> IndirectObject:
        value = reference.get_object()
        borrows = _get(value, "/Subtype") == "/Form" and _get(value, "/Resources") is None
        key = reference.idnum, id(scope) if borrows else 0
        if key not in self._copies:
            # Numbered before it is copied, as it may refer to itself.
            self._copies[key] = copy = self._add(NullObject())
            self._objects[copy.idnum - 1] = self._copy(value, scope)
            if isinstance(value, StreamObject):
                self.streams.append(reference)
            elif _get(value, "/Type") == "/OCG":
                self._layers[reference.idnum] = copy
        return self._copies[key]

    def _resources(self, drawing: bytes, own: Any, outer: Any) -> DictionaryObject:
        kept = DictionaryObject()
        for kind, name in sorted(_names_used(drawing) | _DEFAULT_COLOURS):
            entries = _get(own, kind)
            if entries is None:  # viewers then look in the resources of what draws this
                entries = _get(outer, kind)
            if picked := self._pick(entries, [name], own or outer):
                kept.setdefault(NameObject(kind), DictionaryObject()).update(picked)
        return kept


def _drawing(streams: Iterable[Any]) -> bytes:
    return b"\n".join(stream.get_data() for stream in streams if isinstance(stream, StreamObject))


def _own_drawing(value: DictionaryObject) -> bytes | None:
    """The operators of a form, a pattern or a font whose letters are drawings."""
    if _get(value, "/Subtype") == "/Type3":
        return _drawing(_items(list((_get(value, "/CharProcs") or {}).values())))
    draws = _get(value, "/Subtype") == "/Form" or "/BBox" in value or "/Resources" in value
    return _drawing([value]) if draws and isinstance(value, StreamObject) else None


def _names_used(drawing: bytes) -> set[tuple[str, str]]:
    stream = DecodedStreamObject()
    stream.set_data(drawing)
    used = set()
    for operands, operator in ContentStream(stream, None).operations:
        if operator == b"INLINE IMAGE":
            operands, operator = (
                _items(operands["settings"].get("/CS", operands["settings"].get("/ColorSpace"))),
                b"cs",
            )
        if kind := _NAMES_RESOURCE.get(operator):
            used |= {(kind, str(name)) for name in operands if isinstance(name, NameObject)}
    return used
