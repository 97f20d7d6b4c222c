"""The room that DaemonSets leave on each of a pool's types."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from poolfit.analysis.pool.karpenter_overhead import KarpenterCounter, KarpenterOverhead
from poolfit.analysis.pool.observed import ObservedType
from poolfit.analysis.pool.placement import Placement, Placer
from poolfit.analysis.pool.sizes import Match, MatchingTypes
from poolfit.api.v1alpha1.status import CapacityRow, DaemonSetRow, Overhead
from poolfit.cluster.daemons import Daemon
from poolfit.instances.node_size import NodeSize, with_other_settings
from poolfit.instances.profiles import NO_PROFILE
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.quantities import CORE_RESOURCES, CPU, MEMORY, PODS, STORAGE, ResourceList

# Every workload needs some of these, so they are always reported, even at zero.
ESSENTIALS = ResourceList({CPU: 0, MEMORY: 0, PODS: 0})


@dataclass(frozen=True, slots=True)
class TypeFit:
    """A matching type with the daemons on it."""

    match: Match
    placement: Placement
    karpenter_overhead: KarpenterOverhead | None
    seen: ObservedType | None
    row: CapacityRow
    room: ResourceList
    """What pods are held to: allocatable, but no more memory than is expected, and any likely device."""
    karpenter_room: ResourceList | None
    """What Karpenter believes that the daemons leave."""

    @property
    def offered(self) -> OfferedType:
        return self.match.offered


class TypeFitter:
    """One set of daemons on each of a pool's matching types."""

    def __init__(
        self, matching: MatchingTypes, daemons: tuple[Daemon, ...], statics: tuple[Daemon, ...]
    ) -> None:
        self.matching = matching
        self.pool = pool = matching.pool
        self.placer = Placer(pool, daemons, statics)
        known = pool.karpenter_labels
        self._counter = None if known is None else KarpenterCounter(pool, known, daemons)
        # Many types are built alike and get the same daemons. Their rows share all figures.
        self._alike: dict[tuple[object, ...], TypeFit] = {}
        self.modelled = {
            match.offered.instance_type.name: self.fit(match, None) for match in matching.matches
        }
        """Each type as if it had no Node, smallest first."""

    def fit(self, match: Match, seen: ObservedType | None) -> TypeFit:
        placement = self.placer.place(match.offered, seen)
        theirs = self._counter.overhead(match.sold) if self._counter else None
        instance_type, network = match.offered.instance_type, self.pool.network
        addresses = instance_type.pod_addresses(network) if network.shows_addresses else None
        key = id(match.modelled), id(match.expected), id(match.believed), id(placement), id(theirs), addresses
        is_own = seen or match.sibling  # and then short-lived, so that its identities are no key
        if not is_own and (alike := self._alike.get(key)):
            row = alike.row.of_type(instance_type.name, match.price)
            return TypeFit(match, placement, theirs, None, row, alike.room, alike.karpenter_room)
        row = self._row(match, seen, placement, theirs, addresses)
        fit = TypeFit(
            match, placement, theirs, seen, row, self._room(match, row), _believed(match, row, theirs)
        )
        if not is_own:
            self._alike[key] = fit
        return fit

    def _room(self, match: Match, row: CapacityRow) -> ResourceList:
        room, cni, believed = row.allocatable, self.pool.provider.cni, match.believed
        if row.source == "Observed":
            return room
        if match.expected and (memory := match.expected.allocatable.amount(MEMORY)) < room.amount(MEMORY):
            room |= {MEMORY: memory}
        # Whether the CNI gives nodes a trunk may not be known, and is then no reason to refuse a pod.
        if cni and believed and self.pool.network.trunking is None:
            room = believed.allocatable.only(lambda name: name == cni.trunk_resource) | room
        return room

    def _relaunched(self, instance_type: InstanceType, seen: ObservedType) -> NodeSize | None:
        """With no catalog, a type that runs, under a class that its Nodes were not launched with."""
        if not (self.pool.has_unknown_types and self.pool.is_belief_known):
            return None
        return with_other_settings(instance_type, self.pool.node_settings, seen.lowest, seen.is_current)

    def _row(
        self,
        match: Match,
        seen: ObservedType | None,
        placement: Placement,
        karpenter_overhead: KarpenterOverhead | None,
        addresses: int | None,
    ) -> CapacityRow:
        instance_type, size, drift = match.offered.instance_type, match.modelled, None
        is_observed = False
        if seen and instance_type.measured and (relaunched := self._relaunched(instance_type, seen)):
            size = relaunched
        elif seen and (seen.is_current or instance_type.measured):
            is_observed, reported = True, seen.lowest
            if not instance_type.measured or self.pool.node_settings.profile is not NO_PROFILE:
                both = size.allocatable.keys() & reported.allocatable.keys()
                drift = (reported.allocatable - size.allocatable).only(both.__contains__)
            size = NodeSize(
                _core(size.capacity) | reported.capacity, _core(size.allocatable) | reported.allocatable
            )
        source = "Observed" if is_observed else "Modelled"
        expected = None if is_observed else match.expected
        return CapacityRow(
            instance_type=instance_type.name,
            source=source,
            advertised=_memory_only(instance_type.capacity.amount(MEMORY))
            if instance_type.is_advertised
            else None,
            capacity=size.capacity,
            allocatable=size.allocatable,
            expected_allocatable=(expected or size).allocatable,
            expected_from=(match.sibling or "Fit") if expected else source,
            daemon_set_overhead=_with_essentials(placement.overhead),
            available=ESSENTIALS + size.allocatable - placement.overhead,
            usable=any(not exhausted(size.allocatable - variant.load) for variant in placement.variants),
            drift=drift,
            karpenter_allocatable=match.believed.allocatable if match.believed else None,
            karpenter_daemon_set_overhead=_with_essentials(karpenter_overhead.total)
            if karpenter_overhead
            else None,
            pod_addresses=addresses,
            hourly_price=match.price,
            daemon_sets=tuple(daemon.key for daemon in placement.daemons),
        )


def _believed(match: Match, row: CapacityRow, overhead: KarpenterOverhead | None) -> ResourceList | None:
    """Karpenter learns a type's memory from its first node, and a daemon's size from its newest pod."""
    if match.believed is None or overhead is None:
        return None
    room = match.believed.allocatable - overhead.lasting_total
    if row.source != "Observed":
        return room
    return room + ResourceList({MEMORY: row.capacity.amount(MEMORY) - match.believed.capacity[MEMORY]})


def fit_observed(fitter: TypeFitter, seen: ObservedType) -> TypeFit | None:
    """None for a type that runs but does not match the pool."""
    modelled = fitter.modelled.get(seen.name)
    return modelled and fitter.fit(modelled.match, seen)


@lru_cache(maxsize=1024)
def _with_essentials(amounts: ResourceList) -> ResourceList:
    return ESSENTIALS + amounts


@lru_cache(maxsize=1024)
def _memory_only(millis: int) -> ResourceList:
    return ResourceList({MEMORY: millis})


def _core(amounts: ResourceList) -> ResourceList:
    return amounts.only(CORE_RESOURCES.__contains__)


def exhausted(left: ResourceList) -> list[str]:
    """The resources that make a node useless: overdrawn ones, and essential ones with nothing left."""
    return sorted(name for name, amount in left.items() if amount < 0 or (not amount and name in ESSENTIALS))


def tolerance(name: str, capacity: ResourceList) -> int:
    """How far a figure may be off unremarked. A filesystem takes more of a disk than a kernel of memory."""
    return capacity.amount(name) // (10 if name == STORAGE else 100)


def counted_daemons(fits: Sequence[TypeFit]) -> list[list[Daemon]]:
    """Each daemon or static pod, as it is on each type that it reaches."""
    groups: dict[tuple[str, bool], list[Daemon]] = defaultdict(list)
    placements = {id(fit.placement): fit.placement for fit in fits}
    for identity, count in Counter(id(fit.placement) for fit in fits).items():
        for daemon in placements[identity].daemons:
            groups[daemon.key, daemon.is_static] += [daemon] * count
    return [groups[key] for key in sorted(groups)]


def summarize_overhead(fits: Sequence[TypeFit], counted: Sequence[list[Daemon]]) -> Overhead:
    per_type = {id(fit.placement): fit.row.daemon_set_overhead for fit in fits}.values()
    return Overhead(
        min=ESSENTIALS + ResourceList.min_or_zero(per_type),
        max=ESSENTIALS + ResourceList.largest(per_type),
        exact=all(fit.placement.exact for fit in fits),
        daemon_sets=tuple(map(_daemon_row, counted)),
    )


def _daemon_row(on_types: list[Daemon]) -> DaemonSetRow:
    namespace, _, name = on_types[0].key.partition("/")
    return DaemonSetRow(
        namespace=namespace,
        name=name,
        requests=ResourceList.largest({id(d): d.footprint for d in on_types}.values()),
        source="Pod" if on_types[0].from_pod else "Template",
        static=on_types[0].is_static or None,
        instance_types=len(on_types),
    )
