"""What a workload's pod asks of a node. Equal values are one object, so they compare and hash by identity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from itertools import islice, product
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from poolfit.pods.spec import PodSpec
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause, node_clauses, preferred_clauses
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.scheduling.taints import Toleration
from poolfit.scheduling.topology import Constraint, Relation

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


# The nodes that can reach one volume, as alternatives.
Reach = tuple[Clause, ...]
ANYWHERE: Reach = ((),)


@dataclass(frozen=True, slots=True, kw_only=True)
class PodVolume:
    """One of a pod's claims. It has no name, so that replicas whose volumes are alike stay one shape."""

    reach: Reach = ANYWHERE
    """Of its volume, or of one that would be made for it."""
    source: str = "its bound volume"
    """What gives that reach."""
    can_be_made: bool = True
    """False where it is unbound and only an existing volume would do."""
    candidates: tuple[tuple[str, Reach], ...] = ()
    """The free volumes that it could be bound to, the smallest first."""
    size: int = 0
    """Only where there are candidates."""
    driver: str = ""
    attached_to: frozenset[str] = frozenset()
    """The nodes on which other pods use it."""
    shared_claim: str = ""
    """Its name, only if many nodes may mount it. A node attaches it once for all its pods."""
    is_for_one_node: bool = False
    """ReadWriteOnce, and not made with the pod."""
    is_exclusive: bool = False
    """A claim that its workload's pods all name, and that only one can have."""
    fault: str | None = None
    """Why no node can mount it."""
    doubt: str | None = None


@dataclass(frozen=True, slots=True)
class Priority:
    """A stored Pod has a value. Any other has at most the name of a class."""

    value: int | None = None
    class_name: str = ""
    never_preempts: bool = False


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class PodRequirements:
    """What a pod asks of a node: room, labels, ports, volumes, and the company of other pods."""

    footprint: ResourceList
    clauses: tuple[Clause, ...]
    preferred: tuple[tuple[int, Clause], ...]
    """Each after its weight, the heaviest first."""
    tolerations: tuple[Toleration, ...]
    host_ports: tuple[HostPort, ...]
    constraints: tuple[Constraint, ...]
    priority: Priority
    ignored: str | None
    """Why Karpenter launches nothing for it."""
    undecidable: str | None
    """Why the scheduler's rules may not be those that count."""
    doubts: tuple[str, ...]
    """What could turn a yes into a no, and is not evaluated."""
    volumes: tuple[PodVolume, ...]
    do_not_disrupt: bool

    def changed(self, **values: object) -> "PodRequirements":
        return shared(PodRequirements, *(values.get(name, getattr(self, name)) for name in _FIELDS))

    def alternatives(self) -> Iterator[tuple[Clause, Clause]]:
        """Each of its own terms, in order, with each way to reach all its volumes."""
        return islice(product(self.clauses, self.volume_alternatives()), _MOST_ALTERNATIVES)

    def volume_alternatives(self) -> Iterator[Clause]:
        reaches = dict.fromkeys(volume.reach for volume in self.volumes)
        for clauses in islice(product(*reaches), _MOST_ALTERNATIVES):
            yield tuple(requirement for clause in clauses for requirement in clause)

    def source_of(self, requirement: Requirement) -> str:
        """For one of its volumes' requirements, what asks for it."""
        return next(v.source for v in self.volumes if any(requirement in clause for clause in v.reach))


_FIELDS = tuple(field.name for field in fields(PodRequirements))


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class WorkloadShape:
    """The pods of one workload that ask for the same, and have the same labels."""

    owner: str
    """The workload, as `Kind/namespace/name`."""
    requirements: PodRequirements
    labels: ObjectLabels

    def with_owner(self, owner: str) -> "WorkloadShape":
        return shared(WorkloadShape, owner, self.requirements, self.labels)

    def with_requirements(self, **values: object) -> "WorkloadShape":
        return shared(WorkloadShape, self.owner, self.requirements.changed(**values), self.labels)

    def with_labels(self, given: ObjectLabels) -> "WorkloadShape":
        return shared(WorkloadShape, self.owner, self.requirements, given)

    def with_volumes(self, volumes: tuple[PodVolume, ...]) -> "WorkloadShape":
        return self if volumes == self.requirements.volumes else self.with_requirements(volumes=volumes)


def requirements_of(
    spec: PodSpec,
    size: ResourceList,
    own: ObjectLabels,
    *,
    is_stored: bool,
    node_name: str = "",
    assumed_class: str | None = None,
    do_not_disrupt: bool = False,
) -> PodRequirements:
    """A Pod's own `nodeName` says where it is, and a template's where it must go, so the caller passes it."""
    doubts = [f"its field {name}, which poolfit does not know" for name in spec.unknown_fields]
    doubts += (f"its inline {volume.disk} volume" for volume in spec.volumes if volume.disk)
    doubts += (f"its field affinity.{name}, which poolfit does not know" for name in spec.unknown_affinity)
    if spec.os.name not in ("", "linux") and not _selects_os(spec):  # the kubelet checks it, and no scheduler
        doubts.append(f"the node's system, as it has os {spec.os.name} and selects no {labels.OS}")
    doubts += ["its resourceClaims"] * bool(spec.resource_claims)
    doubts += [f"RuntimeClass {assumed_class}, which the input lacks"] * bool(assumed_class)
    return shared(
        PodRequirements,
        size,
        node_clauses(node_name, spec.node_selector, spec.affinity, LABELS),
        preferred_clauses(spec.affinity, LABELS),
        spec.tolerations,
        spec.host_ports,
        constraints_of(spec, own, is_stored=is_stored),
        priority_of(spec),
        _why_ignored(spec, node_name),
        _why_undecidable(spec),
        tuple(dict.fromkeys(doubts)),
        (),
        do_not_disrupt,
    )


def _selects_os(spec: PodSpec) -> bool:
    clauses = node_clauses("", spec.node_selector, spec.affinity, LABELS)
    return all(any(requirement.key == labels.OS for requirement in clause) for clause in clauses)


def constraints_of(spec: PodSpec, own: ObjectLabels, *, is_stored: bool) -> tuple[Constraint, ...]:
    constraints = (
        *(entry.constraint(own.namespace) for entry in spec.topology_spread_constraints),
        *spec.affinity.pod_affinity.constraints(Relation.AFFINITY, own, is_stored=is_stored),
        *spec.affinity.pod_anti_affinity.constraints(Relation.ANTI_AFFINITY, own, is_stored=is_stored),
    )
    # A snapshot that shows no label at all kept only the topology keys.
    return tuple(replace(c, selector=None) for c in constraints) if own.known == frozenset() else constraints


def priority_of(spec: PodSpec) -> Priority:
    class_name = spec.priority_class_name if spec.priority is None else ""
    return _priority(spec.priority, class_name, spec.preemption_policy == "Never")


_priority = lru_cache(maxsize=256)(Priority)


def _why_undecidable(spec: PodSpec) -> str | None:
    if spec.scheduler_name not in ("", "default-scheduler"):
        return f"the rules of its scheduler, {spec.scheduler_name}"
    if spec.scheduling_gates:
        return f"its schedulingGates ({', '.join(gate.name for gate in spec.scheduling_gates)})"
    return None


def _why_ignored(spec: PodSpec, node_name: str) -> str | None:
    """Karpenter checks every required term before it tries any."""
    required = spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    if node_name:
        return "it names its node"
    if any(term.match_fields for term in terms):
        return "its node affinity uses matchFields"
    keys = (*spec.node_selector, *(e.key for term in terms for e in term.match_expressions))
    for key in map(LABELS.normalized, keys):
        if key != labels.NODEPOOL and LABELS.is_restricted(key):
            return f"it selects nodes by {key}, a label that is restricted"
    first = terms[0].match_expressions if terms else ()
    if any((e.key, e.operator) == (labels.NODEPOOL, "DoesNotExist") for e in first):
        return f"it requires {labels.NODEPOOL} DoesNotExist"
    return "it has resourceClaims" if spec.resource_claims else None
