"""Running totals. Adding and then removing the same thing leaves no trace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import Pod, PodShape
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels

Sign = Literal[1, -1]
Key = TypeVar("Key")
Record = TypeVar("Record")

NODES = "nodes"
_ONE_NODE = ResourceList.of_units({NODES: 1})


def swap(records: dict[Key, Record], key: Key, record: Record | None) -> Record | None:
    """Store a record, or with None remove it, and return the one that was there."""
    if record is None:
        return records.pop(key, None)
    previous = records.get(key)
    records[key] = record
    return previous


def tally(totals: Counter[Key], amounts: Mapping[Key, int], sign: Sign) -> None:
    for key, amount in amounts.items():
        totals[key] += sign * amount
        if not totals[key]:
            del totals[key]


@dataclass(slots=True)
class Load:
    """The requests of the pods on a node, or on all nodes of a pool."""

    daemons: Counter[str] = field(default_factory=Counter)
    workloads: Counter[str] = field(default_factory=Counter)
    shapes: Counter[PodShape] = field(default_factory=Counter)

    def count_pod(self, shape: PodShape, sign: Sign) -> None:
        tally(self.daemons if shape.daemon_pod else self.workloads, shape.footprint, sign)
        tally(self.shapes, {shape: 1}, sign)

    def count_load(self, other: Load, sign: Sign) -> None:
        tally(self.daemons, other.daemons, sign)
        tally(self.workloads, other.workloads, sign)
        tally(self.shapes, other.shapes, sign)

    def __bool__(self) -> bool:
        return bool(self.shapes)

    def copy(self) -> Load:
        return Load(self.daemons.copy(), self.workloads.copy(), self.shapes.copy())


@dataclass(slots=True)
class PoolTotals:
    """A pool's Nodes and the pods on them, summed."""

    nodes: int = 0
    capacity: Counter[str] = field(default_factory=Counter)
    allocatable: Counter[str] = field(default_factory=Counter)
    against_limits: Counter[str] = field(default_factory=Counter)
    instance_types: Counter[str] = field(default_factory=Counter)
    load: Load = field(default_factory=Load)

    def copy(self) -> PoolTotals:
        parts = (self.capacity, self.allocatable, self.against_limits, self.instance_types)
        capacity, allocatable, against_limits, instance_types = (part.copy() for part in parts)
        return PoolTotals(self.nodes, capacity, allocatable, against_limits, instance_types, self.load.copy())

    def count_node(self, node: Node, load: Load | None, sign: Sign) -> None:
        self.nodes += sign
        tally(self.capacity, node.capacity, sign)
        tally(self.allocatable, node.allocatable, sign)
        if not node.deleting:
            tally(self.against_limits, node.capacity + _ONE_NODE, sign)
        tally_label(self.instance_types, node, labels.INSTANCE_TYPE, sign)
        if load:
            self.load.count_load(load, sign)


@dataclass(slots=True)
class PodTotals:
    """The pods that have no node, and what each namespace requests."""

    pending: Counter[WorkloadShape] = field(default_factory=Counter)
    with_claims: dict[str, Pod] = field(default_factory=dict)
    """Further Pending pods. What these ask for depends on many objects, so each view works it out."""
    held: Counter[WorkloadShape] = field(default_factory=Counter)
    nominated: dict[str, Pod] = field(default_factory=dict)
    namespaces: dict[str, Counter[str]] = field(default_factory=dict)

    @property
    def has_pending(self) -> bool:
        return bool(self.pending or self.with_claims or self.nominated)

    def copy(self) -> PodTotals:
        namespaces = {name: totals.copy() for name, totals in self.namespaces.items()}
        waiting = self.pending.copy(), self.with_claims.copy(), self.held.copy(), self.nominated.copy()
        return PodTotals(*waiting, namespaces)

    def count_pod(self, key: str, pod: Pod, sign: Sign) -> None:
        in_namespace = self.namespaces.get(pod.namespace) or Counter()
        tally(in_namespace, pod.shape.requests, sign)
        swap(self.namespaces, pod.namespace, in_namespace or None)
        if not (workload := pod.shape.workload) or pod.node:
            return
        if pod.nominated_node:
            swap(self.nominated, key, pod if sign > 0 else None)
        elif pod.is_pending and pod.claims:
            swap(self.with_claims, key, pod if sign > 0 else None)
        else:
            tally(self.pending if pod.is_pending else self.held, {workload: 1}, sign)


def tally_label(totals: Counter[str], node: Node, key: str, sign: Sign) -> None:
    if value := node.labels.get(key):
        tally(totals, {value: 1}, sign)
