"""Which labels a snapshot keeps: only those that some selector in it reads."""

from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.api.v1alpha1.snapshot import LABEL_KEYS, split_keys
from poolfit.cluster.kind import Kind
from poolfit.cluster.records.snapshot_fields import REVISION_KEYS
from poolfit.schema import Manifest

_SELECTORS = ("labelSelector", "namespaceSelector", "selector")
_KEY_LISTS = ("matchLabelKeys", "mismatchLabelKeys")


def metadata_of(kind: Kind[Any], manifest: Manifest) -> dict[str, Any] | None:
    """The part that holds the labels that selectors read, made if it is missing. None if it is malformed."""
    if kind.labelled_at is None:
        return None
    part: Any = manifest
    for step in kind.labelled_at:
        part = part.get(step) if isinstance(part, dict) else None
    return _mapping(part, "metadata") if isinstance(part, dict) else None


def _mapping(parent: dict[str, Any], name: str) -> dict[str, Any] | None:
    if parent.get(name) is None:
        parent[name] = {}
    return inner if isinstance(inner := parent[name], dict) else None


def mark(metadata: dict[str, Any], keys: frozenset[str]) -> None:
    """Say that it shows these keys at most, so that no other is taken to be absent."""
    if (annotations := _mapping(metadata, "annotations")) is not None:
        shown = shown_keys(metadata)
        annotations[LABEL_KEYS] = ",".join(sorted(keys if shown is None else keys & shown))


def shown_keys(metadata: Mapping[str, Any]) -> frozenset[str] | None:
    annotations = metadata.get("annotations")
    marked = annotations.get(LABEL_KEYS) if isinstance(annotations, dict) else None
    return None if marked is None else split_keys(str(marked))


def keys_in_use(items: list[dict[str, Any]]) -> frozenset[str]:
    return frozenset({*REVISION_KEYS, *(key for key in _keys(items) if isinstance(key, str))})


def _keys(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for entry in value:
            yield from _keys(entry)
    elif isinstance(value, dict):
        for name, inner in value.items():
            if name in _SELECTORS and isinstance(inner, dict):
                yield from _entries(inner.get("matchLabels"))
                yield from (
                    e.get("key") for e in _entries(inner.get("matchExpressions")) if isinstance(e, dict)
                )
            elif name in _KEY_LISTS:
                yield from _entries(inner)
            elif name not in ("metadata", "status", "containers", "initContainers"):
                yield from _keys(inner)


def _entries(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | dict) else []
