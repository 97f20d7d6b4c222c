"""Whatever a caller holds → a manifest. The clients' objects are recognised without importing a client."""

import re
from collections.abc import Generator, Mapping, Sequence, Set, ValuesView
from typing import Any

from poolfit.library.arguments import wrong_type
from poolfit.pods.workloads import TEMPLATE_PATHS
from poolfit.schema import FieldError, InvalidObject, descend

Manifest = dict[str, Any]

_CLASS_NAME = re.compile(r"V1(\w+)")


def to_manifest(given: object, argument: str = "") -> Manifest:
    """A deep copy in plain dicts and lists, with the API's field names."""
    try:
        manifest = _plain(given)
    except RecursionError:
        raise InvalidObject(FieldError(argument, "contains itself, or is nested too deeply")) from None
    if not isinstance(manifest, dict):
        raise wrong_type(argument, "a dict or an object of a Kubernetes client", given)
    # The clients leave `kind` empty on the items of a list.
    if "kind" in _attribute_map(given) and (match := _CLASS_NAME.fullmatch(type(given).__name__)):
        manifest.setdefault("kind", match[1])
    if "api_version" in manifest:
        raise InvalidObject(_SNAKE_CASE)
    return manifest


def to_workload_manifest(given: object, argument: str) -> tuple[str, Manifest]:
    """The kind and the manifest. A bare pod spec or pod template counts as a Pod."""
    manifest = to_manifest(given, argument)
    kind = manifest.get("kind")
    if not kind:
        kind = _kind_by_shape(manifest)
        if "containers" in manifest:
            manifest = {"spec": manifest}
    if not isinstance(kind, str) or kind not in TEMPLATE_PATHS:
        raise InvalidObject(FieldError("kind", f"must be one of {', '.join(TEMPLATE_PATHS)}"))
    if {"init_containers", "host_network"} & descend(manifest, (*TEMPLATE_PATHS[kind], "spec")).keys():
        raise InvalidObject(_SNAKE_CASE)
    return kind, manifest


_SNAKE_CASE = FieldError(
    "", "this is the output of to_dict(), whose keys are not the API's; pass the object itself"
)


def _kind_by_shape(manifest: Manifest) -> str:
    spec = manifest.get("spec")
    if isinstance(spec, dict) and ("template" in spec or "jobTemplate" in spec):
        # Which workload it is matters: a DaemonSet's pods gain tolerations.
        raise InvalidObject(FieldError("kind", "is required for a workload"))
    return "Pod"


def _attribute_map(value: object) -> Mapping[str, str]:
    """Empty unless it is an object of a client. Its class has one too."""
    names = None if isinstance(value, type) else getattr(value, "attribute_map", None)
    return names if isinstance(names, Mapping) else {}


def _plain(value: object) -> object:
    if names := _attribute_map(value):
        fields = ((key, getattr(value, attribute)) for attribute, key in names.items())
        return {key: _plain(field) for key, field in fields if field is not None}
    if isinstance(value, Mapping):
        return {key: _plain(field) for key, field in value.items()}
    if isinstance(value, Sequence | Set | ValuesView | Generator) and not isinstance(
        value, str | bytes | bytearray
    ):
        return list(map(_plain, value))
    return value
