"""The room that DaemonSets leave on each of a pool's types."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from poolfit.api.v1alpha1.status import CapacityRow, DaemonSetRow, Overhead
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import shared
from poolfit.instances.node_size import NodeSize, with_other_settings
from poolfit.instances.profiles import NO_PROFILE
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.pools.room.empty_node import ESSENTIALS, EmptyNode, empty_node
from poolfit.pools.room.karpenter_overhead import KarpenterCounter, KarpenterOverhead
from poolfit.pools.room.observed import ObservedType
from poolfit.pools.room.placement import Placement, Placer
from poolfit.pools.room.sizes import Match, Matches, MatchingTypes, Sizer, Sizes
from poolfit.quantities import CORE_RESOURCES, STORAGE, ResourceList


class TypeFit(NamedTuple):
    """A matching type with the daemons on it."""

    name: str
    match: Match
    node: EmptyNode
    seen: ObservedType | None

    @property
    def offered(self) -> OfferedType:
        return self.match.offered

    @property
    def placement(self) -> Placement:
        return self.node.placement

    @property
    def row(self) -> CapacityRow:
        return self.node.row(self.name, self.match.price)


class _EmptyNodes:
    """Under one set of settings and daemons. The pools that have those share it."""

    def __init__(
        self, sizer: Sizer, placement: Placement, theirs: KarpenterOverhead | None, device: str | None
    ) -> None:
        self._sizer = sizer  # whose identity is part of its key
        self._make = partial(empty_node, placement=placement, theirs=theirs, likely_device=device)
        self._by_sizes: WeakValueDictionary[int, EmptyNode] = WeakValueDictionary()  # each holds its sizes

    def of(self, sizes: Sizes) -> EmptyNode:
        return self._by_sizes.get(id(sizes)) or self._by_sizes.setdefault(id(sizes), self._make(sizes))


_EMPTY_NODES: WeakValueDictionary[object, _EmptyNodes] = WeakValueDictionary()


class _Fits(list[TypeFit]):
    """The pools that have the same types and daemons share one."""

    def __init__(self, matches: Matches, keys: tuple[str, ...], *nodes: _EmptyNodes) -> None:
        groups = zip(matches.alike_in(keys), nodes, strict=True)
        by_position = {position: of_group for positions, of_group in groups for position in positions}
        super().__init__(
            TypeFit(match.offered.instance_type.name, match, by_position[position].of(match.sizes), None)
            for position, match in enumerate(matches.all)
        )


class TypeFitter:
    """One set of daemons on each of a pool's matching types."""

    def __init__(
        self, matching: MatchingTypes, daemons: tuple[Daemon, ...], statics: tuple[Daemon, ...]
    ) -> None:
        self.matching = matching
        self.pool = pool = matching.pool
        self.placer = Placer(pool, daemons, statics)
        known, cni = pool.karpenter_labels, pool.provider.cni
        self._counter = None if known is None else KarpenterCounter(pool, known, daemons)
        # Whether the CNI gives nodes a trunk may not be known, and is then no reason to refuse a pod.
        self._device = cni.trunk_resource if cni and pool.network.trunking is None else None
        self._shared: dict[object, _EmptyNodes] = {}
        self._keys = tuple(
            sorted({*self.placer.type_keys, *(self._counter.type_keys if self._counter else ())})
        )
        self.alike = matching.shared.alike_in(self._keys)
        """The positions of the types that no daemon tells apart."""

    @cached_property
    def modelled(self) -> Sequence[TypeFit]:
        """Each type as if it had no Node, smallest first."""
        matches = self.matching.shared
        nodes = (self._empty_nodes(matches.all[positions[0]]) for positions in self.alike)
        return shared(_Fits, matches, self._keys, *nodes)

    def _empty_nodes(self, match: Match) -> _EmptyNodes:
        parts = self.matching.shared.sizer, self.placer.place(match.offered, None), self._overhead(match)
        if (key := (*map(id, parts), self._device)) not in self._shared:
            self._shared[key] = _EMPTY_NODES.setdefault(key, _EmptyNodes(*parts, self._device))
        return self._shared[key]

    def _overhead(self, match: Match) -> KarpenterOverhead | None:
        return self._counter.overhead(match.sold) if self._counter else None

    def fit(self, match: Match, seen: ObservedType | None) -> TypeFit:
        """For a type that runs, or whose sibling does."""
        instance_type, modelled = match.offered.instance_type, match.modelled
        size, drift, is_observed = None, None, False
        if seen and instance_type.measured and (relaunched := self._relaunched(instance_type, seen)):
            size = relaunched
        elif seen and (seen.is_current or instance_type.measured):
            is_observed, reported = True, seen.lowest
            if not instance_type.measured or self.pool.node_settings.profile is not NO_PROFILE:
                both = modelled.allocatable.keys() & reported.allocatable.keys()
                drift = (reported.allocatable - modelled.allocatable).only(both.__contains__)
            size = NodeSize(
                _core(modelled.capacity) | reported.capacity,
                _core(modelled.allocatable) | reported.allocatable,
            )
        daemons = self.placer.place(match.offered, seen), self._overhead(match)
        node = empty_node(
            match.sizes,
            *daemons,
            self._device,
            size=size,
            is_observed=is_observed,
            drift=drift,
            sibling=match.sibling,
        )
        return TypeFit(instance_type.name, match, node, seen)

    def _relaunched(self, instance_type: InstanceType, seen: ObservedType) -> NodeSize | None:
        """With no catalog, a type that runs, under a class that its Nodes were not launched with."""
        if not (self.pool.has_unknown_types and self.pool.is_belief_known):
            return None
        return with_other_settings(instance_type, self.pool.node_settings, seen.lowest, seen.is_current)


def fit_observed(fitter: TypeFitter, seen: ObservedType) -> TypeFit | None:
    """None for a type that runs but does not match the pool."""
    match = next((fit.match for fit in fitter.modelled if fit.name == seen.name), None)
    return match and fitter.fit(match, seen)


def _core(amounts: ResourceList) -> ResourceList:
    return amounts.only(CORE_RESOURCES.__contains__)


def tolerance(name: str, capacity: ResourceList) -> int:
    """How far a figure may be off unremarked. A filesystem takes more of a disk than a kernel of memory."""
    return capacity.amount(name) // (10 if name == STORAGE else 100)


def summarize_daemons(fits: Sequence[TypeFit]) -> tuple[list[Daemon], Overhead]:
    """Each daemon or static pod that lands on any type, and what they take."""
    groups: dict[tuple[str, bool], list[Daemon]] = defaultdict(list)
    types: Counter[tuple[str, bool]] = Counter()
    nodes = {id(fit.node.placement): fit.node for fit in fits}
    for identity, count in Counter([id(fit.node.placement) for fit in fits]).items():
        for daemon in nodes[identity].placement.daemons:
            groups[daemon.key, daemon.is_static].append(daemon)
            types[daemon.key, daemon.is_static] += count
    per_type = [node.daemon_set_overhead for node in nodes.values()]
    overhead = Overhead(
        min=ESSENTIALS + ResourceList.min_or_zero(per_type),
        max=ESSENTIALS + ResourceList.largest(per_type),
        exact=all(node.placement.exact for node in nodes.values()),
        daemon_sets=tuple(_daemon_row(groups[key], types[key]) for key in sorted(groups)),
    )
    return [groups[key][0] for key in sorted(groups)], overhead


def _daemon_row(on_types: list[Daemon], types: int) -> DaemonSetRow:
    namespace, _, name = on_types[0].key.partition("/")
    return DaemonSetRow(
        namespace=namespace,
        name=name,
        requests=ResourceList.largest({id(d): d.footprint for d in on_types}.values()),
        source="Pod" if on_types[0].from_pod else "Template",
        static=on_types[0].is_static or None,
        instance_types=types,
    )
