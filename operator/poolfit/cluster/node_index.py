"""The Nodes, what runs on each, and which pools each belongs to."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from poolfit.cluster.discovery import Group, group_of
from poolfit.cluster.records.nodes import Node, is_starting, is_unready
from poolfit.cluster.records.pods import DaemonPod, Pod, PodShape
from poolfit.cluster.totals import Load, PoolTotals, Sign, swap, tally, tally_label
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause, satisfies


@dataclass(frozen=True, slots=True)
class NodeState:
    """A Node and the pods that belong to it. No workload's pod changes it."""

    name: str
    node: Node
    daemon_pods: tuple[DaemonPod, ...]
    room: ResourceList
    """What those pods leave."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, weakref_slot=True)
class NodeUsage:
    """A Node with all the pods on it. It is the same object until one of them changes."""

    state: NodeState
    pools: frozenset[str]
    shapes: Mapping[PodShape, int]
    free: ResourceList
    repelling: tuple[PodShape, ...]
    """Those of its pods that have required anti-affinity."""

    def with_pods(self, shape: PodShape, count: int) -> "NodeUsage":
        """A negative count takes pods away."""
        shapes = {**self.shapes, shape: self.shapes.get(shape, 0) + count}
        if not shapes[shape]:
            del shapes[shape]
        free = self.free - shape.footprint * count
        repelling = self.repelling
        if shape.repulsions:
            repelling = tuple(each for each in dict.fromkeys((*repelling, shape)) if each in shapes)
        return NodeUsage(state=self.state, pools=self.pools, shapes=shapes, free=free, repelling=repelling)


@dataclass(frozen=True, slots=True)
class WaitingDaemon:
    """A DaemonSet's Pending pod, and what is free on the Node that it waits for."""

    node: str
    pod: DaemonPod
    free: ResourceList


def with_nominated(usages: tuple[NodeUsage, ...], pods: Mapping[str, Pod]) -> tuple[NodeUsage, ...]:
    """With those pods in the place of the terminating ones that they wait for."""
    if not pods:
        return usages
    by_name = {usage.state.name: usage for usage in usages}
    for _, pod in sorted(pods.items()):
        if usage := by_name.get(pod.nominated_node):
            victims = {} if usage.free.holds(pod.shape.footprint) else usage.shapes
            for shape, count in victims.items():
                if shape.is_terminating and shape.workload:
                    usage = usage.with_pods(shape, -count)
            by_name[pod.nominated_node] = usage.with_pods(pod.shape, 1)
    return tuple(by_name.values())


def _belongs(node: Node, selector: Clause) -> bool:
    return not node.virtual and satisfies(node.labels, selector)


class NodeIndex:
    """The Nodes by pool. Pods are counted by node name, as one can arrive before its Node or outlive it."""

    def __init__(self) -> None:
        self.regions: Counter[str] = Counter()
        self.zones: Counter[str] = Counter()
        self._ready_in: Counter[str] = Counter()
        self._unready_in: Counter[str] = Counter()
        self.groups: Counter[Group] = Counter()
        self._nodes: dict[str, Node] = {}
        self._loads: dict[str, Load] = {}
        self._waiting: Counter[tuple[str, DaemonPod]] = Counter()
        self._selectors: dict[str, Clause] = {}
        self._totals: dict[str, PoolTotals] = {}
        self._pools_of_node: dict[str, set[str]] = {}
        # Gathered when first needed, and again after what they hold has changed. The pool None is all Nodes.
        self._states: dict[str, NodeState] = {}
        self._states_by_pool: dict[str | None, tuple[NodeState, ...]] = {}
        self._usages: dict[str, NodeUsage] = {}
        self._free: dict[str, ResourceList] = {}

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
        self._usages.pop(pod.node, None)
        self._free.pop(pod.node, None)
        if daemon_pod:
            self._outdate(pod.node, pools)
        return pools

    def adopt_pods(self, other: "NodeIndex") -> None:
        """Before any Node is set."""
        self._loads = {name: load.copy() for name, load in other._loads.items()}
        self._waiting = other._waiting.copy()

    def set_node(self, name: str, node: Node | None) -> None:
        if previous := swap(self._nodes, name, node):
            self._count_node(name, previous, self._pools_of_node.pop(name), -1)
        if node:
            pools = {pool for pool, selector in self._selectors.items() if _belongs(node, selector)}
            self._pools_of_node[name] = pools
            self._count_node(name, node, pools, 1)

    def set_selector(self, pool: str, selector: Clause | None) -> None:
        if swap(self._selectors, pool, selector) == selector:
            return
        self._states_by_pool.pop(pool, None)
        self._usages.clear()
        swap(self._totals, pool, None if selector is None else PoolTotals())
        for name, node in self._nodes.items():
            self._pools_of_node[name].discard(pool)
            if selector is not None and _belongs(node, selector):
                self._pools_of_node[name].add(pool)
                self._totals[pool].count_node(node, self._loads.get(name), 1)

    def unready_zones(self) -> dict[str, int]:
        return {zone: nodes for zone, nodes in sorted(self._unready_in.items()) if not self._ready_in[zone]}

    def totals(self, pool: str) -> PoolTotals:
        return self._totals[pool].copy()

    def states(self, pool: str | None = None) -> tuple[NodeState, ...]:
        """Of one pool's Nodes, or of all."""
        if pool not in self._states_by_pool:
            names = (name for name, pools in self._pools_of_node.items() if pool is None or pool in pools)
            self._states_by_pool[pool] = tuple(map(self._state, names))
        return self._states_by_pool[pool]

    def waiting_daemons(self, pool: str) -> Iterator[WaitingDaemon]:
        for name, pod in self._waiting:
            if pool in self._pools_of_node.get(name, ()) and not self._nodes[name].deleting:
                yield WaitingDaemon(name, pod, self.free(name))

    def usages(self) -> tuple[NodeUsage, ...]:
        return tuple(map(self.usage, self._nodes))

    def usage(self, name: str) -> NodeUsage:
        if name not in self._usages:
            state, load = self._state(name), self._loads.get(name) or Load()
            self._usages[name] = NodeUsage(
                state=state,
                pools=frozenset(self._pools_of_node[name]),
                shapes=dict(load.shapes),
                free=self.free(name),
                repelling=tuple(shape for shape in load.shapes if shape.repulsions),
            )
        return self._usages[name]

    def free(self, name: str) -> ResourceList:
        if name not in self._free:
            load = self._loads.get(name) or Load()
            self._free[name] = self._state(name).room - ResourceList(load.workloads)
        return self._free[name]

    def _state(self, name: str) -> NodeState:
        if name not in self._states:
            node, load = self._nodes[name], self._loads.get(name) or Load()
            daemon_pods = tuple(shape.daemon_pod for shape in load.shapes if shape.daemon_pod)
            self._states[name] = NodeState(
                name, node, daemon_pods, node.allocatable - ResourceList(load.daemons)
            )
        return self._states[name]

    def _outdate(self, name: str, pools: Collection[str]) -> None:
        self._usages.pop(name, None)
        self._free.pop(name, None)
        self._states.pop(name, None)
        for pool in (*pools, None):
            self._states_by_pool.pop(pool, None)

    def _count_node(self, name: str, node: Node, pools: set[str], sign: Sign) -> None:
        tally_label(self.regions, node, labels.REGION, sign)
        tally_label(self.zones, node, labels.ZONE, sign)
        if not node.virtual and (node.readiness == "True" or not (is_starting(node) or node.deleting)):
            tally_label(self._unready_in if is_unready(node) else self._ready_in, node, labels.ZONE, sign)
        if group := group_of(node):
            tally(self.groups, {group: 1}, sign)
        for pool in pools:
            self._totals[pool].count_node(node, self._loads.get(name), sign)
        self._outdate(name, pools)
