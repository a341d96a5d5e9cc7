"""Workday's XML as JSON values. An element that repeats becomes a list."""

from collections.abc import Iterable
from typing import Any

from lxml import etree

from inbound.errors import LookupFailed

MAX_DEPTH = 100


def simplified(element: etree._Element, depth: int = 0) -> Any:
    """No namespaces, attributes beside children, and a reference's IDs as a map by type."""
    parts: list[tuple[str, Any]] = [(_local(name), value) for name, value in element.items()]
    ids: list[tuple[str, Any]] = []
    for child in _children(element, depth):
        name = _local(child.tag)
        if name == "ID" and (kinds := [v for k, v in child.items() if _local(k) == "type"]):
            ids.append((kinds[0], child.text or ""))
        else:
            parts.append((name, simplified(child, depth + 1)))
    if ids:
        parts.append(("ID", _gathered(ids)))
    return _with_text(element, parts, "value")


def raw(element: etree._Element, depth: int = 0) -> Any:
    """All that was sent: names keep their prefixes, and attributes start with `@`."""
    parts = [(f"@{_prefixed(element, name)}", value) for name, value in element.items()]
    for child in _children(element, depth):
        parts.append((_prefixed(child, child.tag), raw(child, depth + 1)))
    return _with_text(element, parts, "#text")


def _children(element: etree._Element, depth: int) -> Iterable[etree._Element]:
    if depth > MAX_DEPTH:
        raise LookupFailed(f"Workday's reply is nested more than {MAX_DEPTH} levels deep")
    return element.iterchildren("*")


def _with_text(element: etree._Element, parts: list[tuple[str, Any]], name: str) -> Any:
    text = element.text or ""
    if not parts:
        return text
    return _gathered([*parts, (name, text)] if text.strip() else parts)


def _gathered(parts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    lists: dict[str, list[Any]] = {}
    for name, value in parts:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _local(name: object) -> str:
    return str(name).rpartition("}")[2]


def _prefixed(element: etree._Element, name: object) -> str:
    space, _, local = str(name).removeprefix("{").rpartition("}")
    prefix = next((prefix for prefix, uri in element.nsmap.items() if uri == space), None)
    return f"{prefix}:{local}" if prefix else local
