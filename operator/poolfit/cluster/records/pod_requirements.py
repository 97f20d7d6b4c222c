"""What a workload's pod asks of a node. Equal values are one object, so they compare and hash by identity."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from poolfit.pods.spec import PodSpec
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Clause, node_clauses
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.taints import Toleration

T = TypeVar("T")

_MOST_ALTERNATIVES = 256
_SHARED: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


def shared(kind: Callable[..., T], *fields: Any) -> T:
    """The one object of this kind with these fields, for as long as anything holds it."""
    key = (kind, *fields)
    value: T | None = _SHARED.get(key)
    if value is None:
        value = _SHARED[key] = kind(*fields)
    return value


# The nodes that can reach one volume, as alternatives; None while its claim is not bound.
Reach = tuple[Clause, ...] | None


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class PodRequirements:
    """What a pod asks of a node: room, labels, ports and volumes."""

    footprint: ResourceList
    clauses: tuple[Clause, ...]
    tolerations: tuple[Toleration, ...]
    host_ports: tuple[HostPort, ...]
    pins: tuple[tuple[str, str], ...]
    """Keys that take a single value before a node is launched, each with what pins it."""
    unchecked: tuple[str, ...]
    """Its constraints that poolfit does not evaluate."""
    volumes: frozenset[Reach]

    def with_volumes(self, volumes: frozenset[Reach]) -> "PodRequirements":
        fixed = (self.footprint, self.clauses, self.tolerations, self.host_ports, self.pins, self.unchecked)
        return shared(PodRequirements, *fixed, volumes)

    def alternatives(self) -> Iterator[tuple[Clause, Clause]]:
        """Each of its own terms, in order, with each way to reach all its volumes."""
        bound = sorted((reach for reach in self.volumes if reach is not None), key=repr)
        for own, *of_volumes in islice(product(self.clauses, *bound), _MOST_ALTERNATIVES):
            yield own, tuple(requirement for clause in of_volumes for requirement in clause)


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class WorkloadShape:
    """The pods of one workload that ask for the same."""

    owner: str
    """The workload, as `Kind/namespace/name`."""
    requirements: PodRequirements


def requirements_of(spec: PodSpec, size: ResourceList, node_name: str = "") -> PodRequirements:
    """A Pod's own `nodeName` says where it is, and a template's where it must go, so the caller passes it."""
    spread = [
        c.topology_key for c in spec.topology_spread_constraints if c.when_unsatisfiable != "ScheduleAnyway"
    ]
    beside = [term.topology_key for term in spec.affinity.pod_affinity.required]
    pins = {LABELS.normalized(key): "its pod affinity" for key in beside}
    pins |= {LABELS.normalized(key): "its topology spread constraint" for key in spread}
    unchecked: Sequence[tuple[object, str]] = (
        (spread, "topology spread"),
        (beside, "pod affinity"),
        (spec.affinity.pod_anti_affinity.required, "pod anti-affinity"),
        (spec.resource_claims, "resource claims"),
        (spec.scheduling_gates, "scheduling gates"),
        (spec.scheduler_name not in ("", "default-scheduler"), "the rules of its own scheduler"),
    )
    return shared(
        PodRequirements,
        size,
        node_clauses(node_name, spec.node_selector, spec.affinity, LABELS),
        spec.tolerations,
        spec.host_ports,
        tuple(sorted(pins.items())),
        tuple(name for present, name in unchecked if present),
        frozenset(),
    )
