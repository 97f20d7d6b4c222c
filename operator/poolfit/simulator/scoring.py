"""Which of the nodes that fit a pod the scheduler chooses, by its default plugins and their weights.

ImageLocality is left out, since the input does not show a node's images.
"""

import heapq
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.quantities import CPU, MEMORY, MILLI
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, satisfies
from poolfit.scheduling.topology import Constraint, Relation
from poolfit.simulator.node_filter import broken_rule
from poolfit.simulator.rules import Term, scheduler_terms, spread_nodes
from poolfit.simulator.topology import Group, Pods
from poolfit.simulator.world import World

_BEST = 100
_TAINT_TOLERATION, _NODE_AFFINITY, _POD_TOPOLOGY_SPREAD, _INTER_POD_AFFINITY = 3, 2, 2, 2
# What a pod that requests none is taken to use.
_IF_NONE = {CPU: 100, MEMORY: 200 * 2**20 * MILLI}
# The replicas of these kinds are spread even if they do not ask for it.
_SPREAD_KINDS = ("Deployment/", "ReplicaSet/", "ReplicationController/", "Rollout/", "StatefulSet/")
_DEFAULT_SKEWS = {labels.HOSTNAME: 3, labels.ZONE: 5}
_WITHOUT = WeakKeyDictionary[NodeUsage, Mapping[str, int]]()


class Ranking:
    """The nodes that fit one kind of pod. Those that only their room tells apart share a heap."""

    def __init__(self, world: World, workload: WorkloadShape) -> None:
        self._world, self._pod = world, workload.requirements
        self._required = scheduler_terms(world, workload)
        preferred = scheduler_terms(world, workload, required=False)
        spread = [term for term in preferred if term.constraint.relation is Relation.SPREAD]
        self._spread = spread or _default_spread(world, workload)
        self._needs_all_keys = bool(spread)
        self._affinity = [(t.group, _weight(t.constraint)) for t in preferred if t not in spread]
        self._affinity += _of_other_pods(world, workload)
        self._groups = [*(t.group for t in (*self._required, *self._spread)), *(g for g, _ in self._affinity)]
        self._heaps: dict[tuple[Any, ...], list[tuple[int, int]]] = {}

    def add(self, position: int) -> None:
        usage = self._world.nodes[position]
        given = usage.state.node.labels
        kind = self._soft_taints(usage), self._preference(usage), *(_place(g, given) for g in self._groups)
        heapq.heappush(self._heaps.setdefault(kind, []), (-self._by_room(usage), position))

    def pop(self) -> int | None:
        """The best that the pod's required terms allow. The scheduler breaks a tie at random."""
        rules = [term.now() for term in self._required]
        nodes = self._world.nodes
        allowed = [
            (kind, heap)
            for kind, heap in self._heaps.items()
            if heap and not broken_rule(rules, nodes[heap[0][1]].state.node.labels)
        ]
        if len(allowed) < 2:
            return heapq.heappop(allowed[0][1])[1] if allowed else None
        heaps = [heap for _, heap in allowed]
        given = [nodes[heap[0][1]].state.node.labels for heap in heaps]
        taints, preferences = (_shares([kind[n] for kind, _ in allowed]) for n in (0, 1))
        spread, affinity = self._by_spread(given, [*map(len, heaps)]), self._by_affinity(given)

        def rank(n: int) -> tuple[int, int]:
            score = _TAINT_TOLERATION * (_BEST - taints[n]) + _NODE_AFFINITY * preferences[n]
            score += _POD_TOPOLOGY_SPREAD * spread[n] + _INTER_POD_AFFINITY * affinity[n]
            return heaps[n][0][0] - score, heaps[n][0][1]

        return heapq.heappop(heaps[min(range(len(heaps)), key=rank)])[1]

    def _soft_taints(self, usage: NodeUsage) -> int:
        soft = (taint for taint in usage.state.node.taints if taint.effect == "PreferNoSchedule")
        return sum(not any(each.tolerates(taint) for each in self._pod.tolerations) for taint in soft)

    def _preference(self, usage: NodeUsage) -> int:
        if not self._pod.preferred:
            return 0
        given = {**usage.state.node.labels, NODE_NAME: usage.state.name}
        return sum(weight for weight, clause in self._pod.preferred if satisfies(given, clause))

    def _by_room(self, usage: NodeUsage) -> int:
        """NodeResourcesFit prefers the least allocated, and BalancedAllocation cpu and memory used alike."""
        allocatable, size = usage.state.node.allocatable, self._pod.footprint
        whole = {name: allocatable.amount(name) for name in _IF_NONE}
        if not all(whole.values()):
            return 0
        free = {name: max(usage.free.amount(name) - size.amount(name), 0) for name in whole}
        least_allocated = 0
        for name, without in _pods_without(usage).items():
            assumed = _IF_NONE[name] * (without + (name not in size))
            least_allocated += max(free[name] - assumed, 0) * _BEST // whole[name]
        if not any(map(size.amount, whole)):
            return least_allocated // 2
        imbalance = abs(free[CPU] * whole[MEMORY] - free[MEMORY] * whole[CPU])
        return least_allocated // 2 + _BEST + -_BEST * imbalance // (2 * whole[CPU] * whole[MEMORY])

    def _by_spread(self, given: Sequence[Mapping[str, str]], sizes: Sequence[int]) -> list[int]:
        """A pod in a domain weighs more, the more domains there are."""
        scored = [
            n
            for n, g in enumerate(given)
            if not self._needs_all_keys or all(t.key in g for t in self._spread)
        ]
        raw = dict.fromkeys(scored, 0)
        for term in self._spread:
            is_host = term.key == labels.HOSTNAME
            domains = (
                sum(sizes[n] for n in scored) if is_host else len({given[n].get(term.key) for n in scored})
            )
            for n in (n for n in scored if term.key in given[n]):
                pods = term.group.counts.get(given[n][term.key], 0)
                raw[n] += pods * _millionths_of_log(domains + 2) + (term.constraint.max_skew - 1) * 10**6
        rounded = {n: (millionths + 500_000) // 10**6 for n, millionths in raw.items()}
        least, most = min(rounded.values(), default=0), max(rounded.values(), default=0)
        scores = {
            n: _BEST * (most + least - value) // most if most else _BEST for n, value in rounded.items()
        }
        return [scores.get(n, 0) for n in range(len(given))]

    def _by_affinity(self, given: Sequence[Mapping[str, str]]) -> list[int]:
        raw = [
            sum(w * g.counts.get(each.get(g.domains.key, ""), 0) for g, w in self._affinity) for each in given
        ]
        return _shares([value - min(raw) for value in raw])


def _pods_without(usage: NodeUsage) -> Mapping[str, int]:
    """By resource, the pods that request none. Each kind of pod that is scored asks again."""
    if (found := _WITHOUT.get(usage)) is None:
        pods = usage.shapes.items()
        found = _WITHOUT[usage] = {
            name: sum(n for s, n in pods if name not in s.footprint) for name in _IF_NONE
        }
    return found


def _place(group: Group, given: Mapping[str, str]) -> object:
    """Hosts with as many of the group's pods are alike."""
    domain = given.get(group.domains.key)
    return group.counts.get(domain, 0) if group.domains.key == labels.HOSTNAME and domain else domain


def _shares(values: Sequence[int]) -> list[int]:
    most = max(values)
    return [_BEST * value // most if most else 0 for value in values]


def _weight(term: Constraint) -> int:
    weight = 1 if term.is_required else term.weight
    return weight if term.relation is Relation.AFFINITY else -weight


def _of_other_pods(world: World, workload: WorkloadShape) -> list[tuple[Group, int]]:
    """The terms of other pods that select this one draw it to them, or push it away."""
    topology = world.topology
    own = (c for c in workload.requirements.constraints if c.relation is not Relation.SPREAD)
    return [
        (topology.group(Pods(term=term, with_terminating=True), term.key), _weight(term))
        for term in dict.fromkeys((*topology.terms, *own))
        if not (term.is_required and term.relation is Relation.ANTI_AFFINITY)
        and topology.selects(term.selector, workload.labels)
    ]


def _default_spread(world: World, workload: WorkloadShape) -> list[Term]:
    pod = workload.requirements
    if not workload.owner.startswith(_SPREAD_KINDS) or any(
        c.relation is Relation.SPREAD for c in pod.constraints
    ):
        return []
    constraints = (
        Constraint(relation=Relation.SPREAD, key=key, selector=None, is_required=False, max_skew=skew)
        for key, skew in _DEFAULT_SKEWS.items()
    )
    own = Pods(owner=workload.owner)
    return [
        Term(c, c.key, world.topology.group(own, c.key, spread_nodes(c, workload, pod.clauses)))
        for c in constraints
    ]


@cache
def _millionths_of_log(number: int) -> int:
    return int(Decimal(number).ln() * 10**6)
