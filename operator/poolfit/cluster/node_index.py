"""The Nodes, what runs on each, and which pools each belongs to."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from poolfit.cluster.discovery import Group, group_of
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pods import DaemonPod, Pod, PodShape
from poolfit.cluster.totals import Load, PoolTotals, Sign, swap, tally, tally_label
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause, satisfies


@dataclass(frozen=True, slots=True)
class NodeState:
    name: str
    node: Node
    daemon_pods: tuple[DaemonPod, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeUsage:
    name: str
    node: Node
    pools: frozenset[str]
    shapes: Mapping[PodShape, int]
    room: ResourceList
    """What its daemons leave."""
    free: ResourceList


@dataclass(frozen=True, slots=True)
class WaitingDaemon:
    node: str
    pod: DaemonPod
    free: ResourceList


class NodeIndex:
    """Pods are counted by node name, because one can arrive before its Node or outlive it."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.regions: Counter[str] = Counter()
        self.zones: Counter[str] = Counter()
        self.groups: Counter[Group] = Counter()
        self.version = 0
        """Moves when a Node or its residents change."""
        self._loads: dict[str, Load] = {}
        self._waiting: Counter[tuple[str, DaemonPod]] = Counter()
        self._selectors: dict[str, Clause] = {}
        self._totals: dict[str, PoolTotals] = {}
        self._pools_of_node: dict[str, set[str]] = {}
        # Gathered when first needed, and again after a Node or a resident of the pool changes.
        self._members: dict[str, tuple[NodeState, ...]] = {}
        self._member_of_node: dict[str, NodeState] = {}
        self._states: dict[str, NodeUsage] = {}

    def count_pod(self, pod: Pod, sign: Sign) -> Collection[str]:
        """Returns the pools that it matters to."""
        daemon_pod, pools = pod.shape.daemon_pod, self._pools_of_node.get(pod.node or pod.target, ())
        if daemon_pod and pod.target:
            tally(self._waiting, {(pod.target, daemon_pod): 1}, sign)
        if not pod.node:
            return pools
        load = self._loads.get(pod.node) or Load()
        load.count_pod(pod.shape, sign)
        swap(self._loads, pod.node, load or None)
        for pool in pools:
            self._totals[pool].load.count_pod(pod.shape, sign)
        self._states.pop(pod.node, None)
        if daemon_pod:
            self._outdate(pod.node, pools)
        return pools

    def set_node(self, name: str, node: Node | None) -> bool:
        """Returns whether that changes anything."""
        previous = swap(self.nodes, name, node)
        if previous == node:
            return False
        if previous:
            self._count_node(name, previous, self._pools_of_node.pop(name), -1)
        if node:
            pools = {pool for pool, selector in self._selectors.items() if satisfies(node.labels, selector)}
            self._pools_of_node[name] = pools
            self._count_node(name, node, pools, 1)
        return True

    def set_selector(self, pool: str, selector: Clause | None) -> None:
        if swap(self._selectors, pool, selector) == selector:
            return
        self._members.pop(pool, None)
        self._states.clear()
        swap(self._totals, pool, None if selector is None else PoolTotals())
        for name, node in self.nodes.items():
            self._pools_of_node[name].discard(pool)
            if selector is not None and satisfies(node.labels, selector):
                self._pools_of_node[name].add(pool)
                self._totals[pool].count_node(node, self._loads.get(name), 1)

    def totals(self, pool: str) -> PoolTotals:
        return self._totals[pool].copy()

    def members(self, pool: str) -> tuple[NodeState, ...]:
        if pool not in self._members:
            names = (name for name, pools in self._pools_of_node.items() if pool in pools)
            self._members[pool] = tuple(map(self._member, names))
        return self._members[pool]

    def waiting_daemons(self, pool: str) -> Iterator[WaitingDaemon]:
        for name, pod in self._waiting:
            if pool in self._pools_of_node.get(name, ()) and not self.nodes[name].deleting:
                yield WaitingDaemon(name, pod, self.state(name).free)

    def state(self, name: str) -> NodeUsage:
        if name not in self._states:
            node, load = self.nodes[name], self._loads.get(name) or Load()
            room = node.allocatable - ResourceList(load.daemons)
            self._states[name] = NodeUsage(
                name=name,
                node=node,
                pools=frozenset(self._pools_of_node[name]),
                shapes=dict(load.shapes),
                room=room,
                free=room - ResourceList(load.workloads),
            )
        return self._states[name]

    def _member(self, name: str) -> NodeState:
        if name not in self._member_of_node:
            shapes = self._loads[name].shapes if name in self._loads else ()
            daemon_pods = tuple(shape.daemon_pod for shape in shapes if shape.daemon_pod)
            self._member_of_node[name] = NodeState(name, self.nodes[name], daemon_pods)
        return self._member_of_node[name]

    def _outdate(self, name: str, pools: Collection[str]) -> None:
        self.version += 1
        self._states.pop(name, None)
        self._member_of_node.pop(name, None)
        for pool in pools:
            self._members.pop(pool, None)

    def _count_node(self, name: str, node: Node, pools: set[str], sign: Sign) -> None:
        tally_label(self.regions, node, labels.REGION, sign)
        tally_label(self.zones, node, labels.ZONE, sign)
        if group := group_of(node):
            tally(self.groups, {group: 1}, sign)
        for pool in pools:
            self._totals[pool].count_node(node, self._loads.get(name), sign)
        self._outdate(name, pools)
