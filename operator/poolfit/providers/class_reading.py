"""What the readers of all node classes share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from poolfit.api.v1alpha1.kubelet import kubelet_errors
from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.api.v1alpha1.snapshot import FieldRule, kept_fields
from poolfit.schema import FieldError, InvalidObject, Model, parse

LEFT_OUT = "(left out)"

_KUBELET_NUMBERS = ("maxPods", "podsPerCore")
_KUBELET_MAPS = ("kubeReserved", "systemReserved", "evictionHard")
# Beyond those, the kubelet settings that move allocatable.
_UNMODELLED_SETTINGS = ("reservedSystemCPUs", "mergeDefaultEvictionSettings")


def read_kubelet(given: Mapping[str, Any], at: str) -> tuple[KubeletSpec, list[FieldError]]:
    """Value by value, so that an expression costs only itself."""
    kept: dict[str, Any] = {}
    unread: list[FieldError] = []

    def is_plain(path: str, value: object, alone: dict[str, Any]) -> bool:
        try:
            if not any(kubelet_errors(parse(KubeletSpec, alone))):
                return True
        except InvalidObject:
            pass
        unread.append(FieldError(f"{at}.{path}", f"{value!r} is an expression, or not valid"))
        return False

    for name, value in given.items():
        if name in _KUBELET_MAPS and isinstance(value, dict):
            kept[name] = {k: v for k, v in value.items() if is_plain(f"{name}.{k}", v, {name: {k: v}})}
        elif name in (*_KUBELET_NUMBERS, *_KUBELET_MAPS) and is_plain(name, value, {name: value}):
            kept[name] = value
        elif name in _UNMODELLED_SETTINGS:
            unread.append(FieldError(f"{at}.{name}", "is not modelled"))
    return parse(KubeletSpec, kept), unread


class KnownFields:
    """Those of a class's spec that are read, and those that change neither a node's size nor the types."""

    def __init__(self, read: type[Model], irrelevant: Collection[str]) -> None:
        self._names = {*irrelevant, *(field.alias for field in read.model_fields.values())}

    def unknown(self, spec: Any) -> Iterator[FieldError]:
        return (FieldError(f"spec.{name}", "is no field that poolfit knows") for name in self._others(spec))

    def kept(self, rule: FieldRule) -> Callable[[Any], Any]:
        """For a snapshot. A field that we do not know keeps its name, for a report to mention."""

        def of(spec: Any) -> Any:
            fields = kept_fields(spec, rule)
            return dict.fromkeys(self._others(spec), LEFT_OUT) | fields if isinstance(spec, dict) else fields

        return of

    def _others(self, spec: Any) -> list[str]:
        given = spec.items() if isinstance(spec, dict) else ()
        return sorted(str(name) for name, value in given if name not in self._names and value is not None)
