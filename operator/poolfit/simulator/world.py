"""The cluster as a simulation changes it: its nodes, the pods on them, and what the pools' limits leave."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from typing import Any

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.nodes import is_starting
from poolfit.cluster.records.pod_requirements import PodVolume, Priority, WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.totals import NODES
from poolfit.cluster.view import ClusterView
from poolfit.pools.bits import members, union
from poolfit.pools.limits import under_limits
from poolfit.pools.type_index import ResourceIndex
from poolfit.pools.usable import Pools, UsablePool
from poolfit.quantities import MILLI, ResourceList
from poolfit.simulator.topology import Pods, Topology


class World:
    """A node is known by its position, and a set of nodes is an integer with one bit for each."""

    def __init__(self, view: ClusterView, pools: Pools) -> None:
        self.view, self.pools = view, pools
        self.nodes = sorted(view.usage or (), key=_karpenters_order)
        self.first_new = len(self.nodes)
        """The position of the first node that a simulation launches."""
        self.present = (1 << len(self.nodes)) - 1
        self.free_attachments: dict[str, Mapping[str, int]] = dict(view.free_attachments)
        self.remaining = {name: _remaining(pool) for name, pool in pools.by_name.items()}
        """By pool, what its limits leave. A static pool's limit is its replicas."""
        self.unsuited: dict[object, int] = defaultdict(int)
        """By what pods ask of a kind of node, the nodes that are so far known to refuse them."""
        self.queued: dict[object, Any] = {}
        """What Karpenter's passes have worked out for each kind of pod."""
        self.index_room()
        self._undo: list[Callable[[], object]] | None = None

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.view, {position: self.nodes[position] for position in members(self.present)})

    @cached_property
    def deleting(self) -> int:
        return self.where(lambda usage: usage.state.node.deleting)

    @cached_property
    def starting(self) -> int:
        return self.where(lambda usage: is_starting(usage.state.node))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the Nodes that exist, by name."""
        return {usage.state.name: position for position, usage in enumerate(self.nodes[: self.first_new])}

    @cached_property
    def priorities(self) -> set[Priority]:
        return {shape.priority for usage in self.view.usage or () for shape in usage.shapes}

    @cached_property
    def attachment_limits(self) -> dict[str, Mapping[str, int]]:
        """By pool, for a new node: by driver the most that one of its Nodes can attach, or else any Node."""
        limits = self.view.attachment_limits
        of_any, of_pools = _highest(limits.values()), defaultdict(list)
        for usage in self.nodes[: self.first_new] if limits else ():
            for name in usage.pools:
                of_pools[name].append(limits.get(usage.state.name, {}))
        return {name: of_any | _highest(of_pools[name]) for name in self.remaining}

    def can_attach(self, pool: str, pods: Counter[WorkloadShape], workload: WorkloadShape) -> bool:
        """Whether a new node with those pods takes this one too. The limit is a guess, so one always fits."""
        volumes = workload.requirements.volumes
        if not (pods and volumes and (limits := self.attachment_limits[pool])):
            return True
        used = _attachments(pods + Counter([workload]))
        return all(used[v.driver] <= limits[v.driver] for v in volumes if v.driver in limits)

    @property
    def open(self) -> int:
        """The nodes that pods are put on."""
        return self.present & ~self.deleting

    @property
    def existing(self) -> int:
        """The Nodes of the input."""
        return (1 << self.first_new) - 1

    def with_pools(self, pools: Pools) -> "World":
        """The same nodes and pods, to be read and not changed."""
        twin = copy(self)
        twin.pools, twin.topology = pools, self.topology
        return twin

    def where(self, holds: Callable[[NodeUsage], object]) -> int:
        return union(1 << position for position, usage in enumerate(self.nodes) if holds(usage))

    def index_room(self) -> None:
        """Anew, which pays once many pods have moved. Not within a trial."""
        self._room = ResourceIndex(
            {position: self.nodes[position].free for position in members(self.present)}
        )
        self._grown = 0
        """The nodes that may have more room than `_room` says."""

    def with_room(self, size: ResourceList) -> int:
        """Those that have it, and some that no longer do."""
        return self.open & (self._room.holding(size.without_zeros(), self.present) | self._grown)

    def lift_limits(self, subjects: Collection[str]) -> None:
        for name, pool in self.pools.by_name.items():
            if pool.model.subject in subjects:
                self._log(partial(self.remaining.__setitem__, name, self.remaining[name]))
                self.remaining[name] = ResourceList()

    def launchable(self, pool: UsablePool) -> int:
        """The types of which it may launch one more node."""
        model = pool.model
        types = under_limits(model.index, self.remaining[pool.name])
        return model.price_order.cheapest(types, 1) if model.pool.is_static else types

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Whatever is changed within it is changed back."""
        outer, grown, undo = self._undo, self._grown, list[Callable[[], object]]()
        self._undo = undo
        try:
            yield
        finally:
            self._undo = None
            for step in reversed(undo):
                step()
            self._undo, self._grown = outer, grown

    def bind(self, position: int, shape: PodShape, count: int = 1) -> None:
        """A negative count takes pods away."""
        usage = self.nodes[position]
        self._put(position, usage.with_pods(shape, count), shape, count)
        if shape.workload and (free := self.free_attachments.get(name := usage.state.name)):
            # A pod that leaves frees its volumes' attachments. One that comes shares those that are there.
            volumes, used = shape.workload.requirements.volumes, Counter[str]()
            others = shared_claims_on(usage if count > 0 else self.nodes[position], volumes)
            for volume in volumes:
                if volume.shared_claim:
                    used[volume.driver] += (volume.shared_claim not in others) * (1 if count > 0 else -1)
                elif count < 0 or name not in volume.attached_to:
                    used[volume.driver] += count
            self._set(self.free_attachments, name, {d: left - used[d] for d, left in free.items()})

    def evict(self, position: int, leaves: Callable[[PodShape], object]) -> dict[PodShape, int]:
        gone = {shape: count for shape, count in self.nodes[position].shapes.items() if leaves(shape)}
        for shape, count in gone.items():
            self.bind(position, shape, -count)
        return gone

    def evict_workload(self, owner: str) -> None:
        for shape in self.topology.placed(Pods(owner=owner, with_terminating=True))[0]:
            for position, count in list(self.topology.nodes_of(shape).items()):
                self.bind(position, shape, -count)

    def add_node(self, usage: NodeUsage) -> int:
        """It has no pods yet."""
        self.nodes.append(usage)
        self._log(self.nodes.pop)
        self._log(self.unsuited.clear)
        self._set_present(position := len(self.nodes) - 1, 1)
        self._grown |= 1 << position
        return position

    def initialize(self, position: int, usage: NodeUsage) -> None:
        """A node that was starting, with the same pods. Not within a trial."""
        self.nodes[position] = usage
        self.starting &= ~(1 << position)
        self._grown |= 1 << position
        self.unsuited.clear()

    def remove_node(self, position: int) -> None:
        """With its pods."""
        self._count_pods(position, -1)
        self._set_present(position, -1)

    def _count_pods(self, position: int, sign: int) -> None:
        self._log(partial(self._count_pods, position, -sign))
        if "topology" in vars(self):
            self.topology.count_pods(position, self.nodes[position].shapes, sign)

    def _put(self, position: int, usage: NodeUsage, shape: PodShape, count: int) -> None:
        self._log(partial(self._put, position, self.nodes[position], shape, -count))
        self.nodes[position] = usage
        self._grown |= (count < 0) << position
        if "topology" in vars(self):
            self.topology.count_pods(position, {shape: count}, 1)

    def _set_present(self, position: int, sign: int) -> None:
        self._log(partial(self._set_present, position, -sign))
        usage = self.nodes[position]
        self.present ^= 1 << position
        if "topology" in vars(self):
            self.topology.count_node(position, usage.state, sign)
        charge = usage.state.node.capacity | {NODES: MILLI}
        for name in () if usage.state.node.deleting else usage.pools & self.remaining.keys():
            left = {key: amount - sign * charge.amount(key) for key, amount in self.remaining[name].items()}
            self.remaining[name] = ResourceList(left)

    def _set(self, values: dict[str, Mapping[str, int]], key: str, value: Mapping[str, int]) -> None:
        self._log(partial(values.__setitem__, key, values[key]))
        values[key] = value

    def _log(self, undo: Callable[[], object]) -> None:
        if self._undo is not None:
            self._undo.append(undo)


def _karpenters_order(usage: NodeUsage) -> tuple[bool, str]:
    return is_starting(usage.state.node), usage.state.name


def _attachments(pods: Mapping[WorkloadShape, int]) -> Counter[str]:
    """By driver, for those pods on one node."""
    used, shared = Counter[str](), {}
    for workload, count in pods.items():
        for volume in workload.requirements.volumes if count else ():
            if volume.shared_claim:
                shared[volume.shared_claim] = volume.driver
            else:
                used[volume.driver] += count
    return used + Counter(shared.values())


def shared_claims_on(usage: NodeUsage, of_volumes: Iterable[PodVolume]) -> set[str]:
    """Empty unless one of those volumes is shared, which spares most pods the look."""
    if not any(volume.shared_claim for volume in of_volumes):
        return set()
    workloads = filter(None, (shape.workload for shape in usage.shapes))
    return {v.shared_claim for workload in workloads for v in workload.requirements.volumes if v.shared_claim}


def _highest(limits: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return dict(sorted(entry for drivers in limits for entry in drivers.items()))


def _remaining(pool: UsablePool) -> ResourceList:
    if pool.model.pool.is_static:
        return ResourceList({NODES: pool.replicas_to_add * MILLI})
    return pool.view.remaining_limits
