"""Kubelet settings that fit the schema and that the kubelet would still refuse."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.instances.eviction import withheld_bytes
from poolfit.quantities import CPU, MEMORY, STORAGE
from poolfit.schema import FieldError

_RESERVED_KEYS = (CPU, MEMORY, STORAGE, "pid")


_EVICTION_SIGNALS = (
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "containerfs.available",
    "containerfs.inodesFree",
    "pid.available",
)


def kubelet_errors(kubelet: KubeletSpec) -> Iterator[FieldError]:
    yield from _known_keys("spec.node.kubelet.kubeReserved", kubelet.kube_reserved, _RESERVED_KEYS)
    yield from _known_keys("spec.node.kubelet.systemReserved", kubelet.system_reserved, _RESERVED_KEYS)
    yield from _known_keys("spec.node.kubelet.evictionHard", kubelet.eviction_hard, _EVICTION_SIGNALS)
    for signal, threshold in kubelet.eviction_hard.items():
        yield from refusal(f"spec.node.kubelet.evictionHard.{signal}", partial(withheld_bytes, threshold, 0))


def _known_keys(field: str, given: Iterable[str], known: Collection[str]) -> Iterator[FieldError]:
    for key in given:
        if key not in known:
            yield FieldError(f"{field}.{key}", f"the kubelet knows only {', '.join(known)}")


def refusal(field: str, read: Callable[[], object]) -> Iterator[FieldError]:
    try:
        read()
    except ValueError as error:
        yield FieldError(field, str(error))
