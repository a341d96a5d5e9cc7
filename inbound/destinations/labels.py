"""The templates that every destination has."""

from collections.abc import Mapping
from typing import Any

from inbound.model import Label
from inbound.settings.deliver import DeliverSettings
from inbound.templates import Template


class Labeller:
    def __init__(self, settings: DeliverSettings, *, for_paths: bool = False) -> None:
        self._category = Template(settings.category)
        self._filename = Template(settings.filename, for_paths=for_paths)
        self._comment = Template(settings.comment)

    def __call__(self, values: Mapping[str, Any]) -> Label:
        category = self._category.render(values).strip()
        values = {"category": category, **values}
        return Label(category, self._filename.render(values), self._comment.render(values))
