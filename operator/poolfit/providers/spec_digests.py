"""A digest of each field of a node class, by which two versions are compared without keeping their text."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from poolfit.schema import Manifest, text_at

# On a snapshot's item, whose spec is cut down.
ANNOTATION = "poolfit.dev/digests"

_MASK = "digest:"
_EMPTY: tuple[object, ...] = (None, "", [], {})


def digests_of(manifest: Manifest, defaulted: Mapping[str, Any]) -> dict[str, str]:
    """A mapping that the server fills with defaults has one for each of its own fields."""
    if kept := text_at(manifest, "metadata", "annotations", ANNOTATION):
        return digests_of({}, defaulted) | dict(entry.rpartition("=")[::2] for entry in kept.split(","))
    spec, values = manifest.get("spec"), dict[str, Any]()
    for name, value in (*defaulted.items(), *(spec.items() if isinstance(spec, dict) else ())):
        is_split = name in defaulted and isinstance(value, dict)
        values |= {f"{name}.{inner}": v for inner, v in value.items()} if is_split else {str(name): value}
    return {name: _spellings(value) for name, value in values.items() if value not in _EMPTY}


def changed_fields(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    def spellings(digests: Mapping[str, str], name: str) -> set[str]:
        return set(digests.get(name, "").split("/"))

    return sorted(name for name in {*before, *after} if not spellings(before, name) & spellings(after, name))


def keep_digests(digests: Mapping[str, str], item: dict[str, Any]) -> None:
    text = ",".join(f"{name}={digest}" for name, digest in sorted(digests.items()))
    item["metadata"].setdefault("annotations", {})[ANNOTATION] = text


def masked(annotations: Any) -> Any:
    """With a digest for each value. Masking twice changes nothing."""
    if not isinstance(annotations, Mapping):
        return {}
    return {k: v if str(v).startswith(_MASK) else _MASK + _digest(v) for k, v in annotations.items()}


def _spellings(value: object) -> str:
    """To Karpenter `rootVolume: false` is as good as absent. A snapshot may have its digest as written."""
    hashed = value
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        hashed = [entry | {"rootVolume": entry.get("rootVolume") or None} for entry in value]
    return "/".join(dict.fromkeys((_digest(value), _digest(hashed))))


def _digest(value: object) -> str:
    """Karpenter's hash also ignores order and empty fields. It is too short to give a secret away."""
    if isinstance(value, dict):
        value = sorted((str(name), _digest(inner)) for name, inner in value.items() if inner not in _EMPTY)
    elif isinstance(value, list):
        value = sorted(map(_digest, value))
    return sha256(json.dumps(value, default=str).encode()).hexdigest()[:8]
