"""What a document's name, manifest row or page says about it. No I/O."""

from collections.abc import Callable, Iterable
from typing import Any

from inbound import join
from inbound.content import plain_name
from inbound.model import Document, Fate, path_text
from inbound.naming import Fields, NameReader
from inbound.reasons import Reason
from inbound.secrecy import Secrecy
from inbound.settings.feed import FeedSettings
from inbound.templates import Expression, Template, TemplateError, failure_fate
from inbound.text import hidden
from inbound.values import ValueMaker


class Identifier:
    def __init__(self, settings: FeedSettings, values: ValueMaker, secrecy: Secrecy | None) -> None:
        self.secrecy = secrecy
        self._settings = settings
        self._values = values
        self._secret_fields = settings.secret_fields()
        self._names = NameReader(settings.patterns(), settings.id_format, settings.key_fields())
        self._has_pattern = bool(settings.pattern or settings.regex)
        texts = list(settings.lookup.keys.values())
        self._key_templates = None if texts == ["{{ id }}"] else [*map(Template, texts)]
        self._filter = Expression(settings.filter) if settings.filter else None
        self._sort = [*map(Expression, settings.sort)]

    def is_archive(self, document: Document) -> bool:
        return self._settings.content.unzip and plain_name(document.name).lower().endswith(".zip")

    def is_container(self, document: Document) -> bool:
        return self.is_archive(document) or (self._settings.split and document.given is None)

    def identify(self, document: Document) -> Fate | None:
        """Fill in its fields and its key, or say why its name rules it out."""
        document.fields, document.key, document.name_id, document.worker_id = {}, "", "", None
        if self.is_archive(document):
            return None
        path = plain_name(self._revealed(path_text(document.raw_path)))
        given = document.given and {k: self._revealed(v) for k, v in document.given.items()}
        fields = self._read(path, given)
        if isinstance(fields, Fate):
            document.fields = given or self._names.fields_in(path)
            return fields
        document.fields = fields
        try:
            if not self.is_container(document):
                self._set_key(document)
                if self._filter and not self._filter.value(self._values.for_choosing(document)):
                    document.key = ""
                    return Fate(Reason.FILTERED, f"`{self._filter.text.strip()}` is false for it")
        except TemplateError as error:
            return failure_fate(error)
        return None

    def keys_of(self, documents: Iterable[Document]) -> Iterable[str]:
        return (each.key for each in documents if not self.identify(each) and each.key)

    def in_order[T](self, items: list[T], document_of: Callable[[T], Document]) -> list[T]:
        """By `sort`. What it cannot be worked out for comes last."""
        if not self._sort:
            return items
        last: list[T] = []
        keyed: list[tuple[list[tuple[bool, Any]], T]] = []
        for item in items:
            self.identify(document := document_of(item))
            try:
                values = self._values.for_choosing(document)
                keyed.append(([_comparable(each.value(values)) for each in self._sort], item))
            except TemplateError:
                last.append(item)
        keyed.sort(key=lambda pair: pair[0], reverse=self._settings.sort_descending)
        return [item for _, item in keyed] + last

    def seal_path(self, raw_path: bytes) -> bytes:
        if not self.secrecy:
            return raw_path
        fields = self._read(plain_name(path_text(raw_path)), None)
        known = (
            None if isinstance(fields, Fate) else [fields.get(f, "") for f in self._secret_fields]
        )
        text = self.secrecy.seal_within(raw_path.decode(errors="surrogateescape"), known)
        return text.encode(errors="surrogateescape")

    def reveal_path(self, raw_path: bytes) -> bytes:
        return self._revealed(raw_path.decode(errors="surrogateescape")).encode(
            errors="surrogateescape"
        )

    def seal_fields(self, fields: Fields) -> Fields:
        secret = self._secret_fields
        return {
            k: self.secrecy.seal(v) if self.secrecy and k in secret else v
            for k, v in fields.items()
        }

    def _revealed(self, text: str) -> str:
        return self.secrecy.reveal(text) if self.secrecy else text

    def _read(self, path: str, given: Fields | None) -> Fields | Fate:
        if given is None and self._has_pattern:
            return self._names.read(path)
        if not given:
            return Fate(Reason.NOT_IN_MANIFEST, "no manifest lists it")
        worker_id, id_format = given.get("id"), self._names.id_format
        is_unclear_page = self._settings.split and not worker_id
        if worker_id is not None and not is_unclear_page and not id_format.fullmatch(worker_id):
            return Fate(
                Reason.INVALID_ID, f"its ID is given as '{worker_id}', not `{id_format.pattern}`"
            )
        return dict(given)

    def _set_key(self, document: Document) -> None:
        if self._key_templates is None:
            parts = [document.fields.get("id", "")]
        else:
            values = self._values.of(document, whole=True)
            parts = [template.render(values) for template in self._key_templates]
        document.key = join.make_key(parts, self._settings.lookup)
        document.name_id = document.fields.get("id") or "+".join(parts)
        if self.secrecy and ("id" in self._secret_fields or "id" not in document.fields):
            document.name_id = self.secrecy.seal(document.name_id)
        document.worker_id = hidden(document.name_id) or None


def _comparable(value: object) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value))
