"""The objects in a document."""

from collections.abc import Iterator
from typing import Any

from poolfit.api import GROUP
from poolfit.api.v1alpha1.snapshot import SNAPSHOT
from poolfit.schema import Document, text_at


def is_snapshot(content: dict[str, Any]) -> bool:
    return content.get("kind") == SNAPSHOT and str(content.get("apiVersion")).startswith(f"{GROUP}/")


def manifests_in(document: Document) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each after its source. They may still be something else, such as Helm values."""
    file, _, line = document.source.rpartition(":")
    content, lines = document.content, document.item_lines
    if isinstance(content, dict) and not _is_list(content):
        yield document.source, content
        return
    for index, item in enumerate(_items(content)):
        source = f"{file}:{lines[index] if index < len(lines) else line} items[{index}]"
        yield from ((source, manifest) for manifest in _flattened(item))


def _is_list(content: dict[str, Any]) -> bool:
    has_items = isinstance(content.get("items"), list)
    return has_items and (text_at(content, "kind").endswith("List") or is_snapshot(content))


def _items(content: object) -> list[Any]:
    if not isinstance(content, dict):
        return content if isinstance(content, list) else []
    # The API leaves both out of the items of a typed list, such as a PodList.
    implied = {"apiVersion": content.get("apiVersion"), "kind": content["kind"].removesuffix("List")}
    return [implied | item if isinstance(item, dict) else item for item in content["items"]]


def _flattened(item: object) -> Iterator[dict[str, Any]]:
    """`jq --slurp` puts lists in an array."""
    waiting = [item]
    while waiting:
        entry = waiting.pop()
        if isinstance(entry, dict) and not _is_list(entry):
            yield entry
        else:
            waiting += reversed(_items(entry))
