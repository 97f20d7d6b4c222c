"""Which of a pool's types could be launched for a pod, and whether those keep minValues."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.bits import union
from poolfit.pools.room.empty_node import EmptyNode, Rooms, rooms_of
from poolfit.pools.room.placement import Placement, Placer
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.pools.type_index import FreeSpace, IndexedOffering, TypeIndex
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, Clause, satisfies
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import tolerated

T = TypeVar("T")

NEW_NAME = "a new node's name"

# Pods come and go with ever new selectors, such as the name of a node, while the pool stays the same.
_MOST_SELECTIONS, _MOST_NARROWINGS = 512, 64


@dataclass(frozen=True, slots=True)
class Selection:
    """What one alternative of a pod's node selection leaves of the pool."""

    types: int
    offerings: tuple[IndexedOffering, ...]
    free: FreeSpace
    values: Mapping[str, Mapping[str, int]]
    """For each key with minValues, the types that carry each value."""


@dataclass(frozen=True, slots=True)
class PodFit:
    """The types that one alternative of a pod's node selection gets."""

    own: Clause
    of_volumes: Clause
    selection: Selection
    types: int
    broken: tuple[str, ...]
    """The keys that are left with too few values."""


def has_enough(carriers: Iterable[int], types: int, required: int) -> bool:
    for carrier in carriers:
        if carrier & types:
            required -= 1
            if not required:
                return True
    return False


class PodFitter:
    """Finds the types of one pool that could be launched for a pod."""

    def __init__(
        self, pool: ResolvedPool, placer: Placer, index: TypeIndex, required: Mapping[str, int]
    ) -> None:
        self.pool = pool
        self.index = index
        self.required = required
        self._placer = placer
        # Karpenter launches only for labels that it knows of, and not for those gained after boot.
        self._known = dict(pool.karpenter_labels or {**pool.requirements, **pool.other_labels})
        self._known |= {key: Requirement.of(key, "In", [NEW_NAME]) for key in (labels.HOSTNAME, NODE_NAME)}
        of_daemons = {r.key for daemon in placer.daemons for clause in daemon.clauses for r in clause}
        self.has_repelling_daemons = any(d.new_pod and d.new_pod.constraints for d in placer.daemons)
        self._custom_keys = (of_daemons & pool.requirements.keys()) - pool.types.keys
        self._offering_keys = sorted(of_daemons & pool.types.well_known.offering_keys)
        self.has_daemons_by_offering = bool(self._offering_keys)
        self._domains: dict[str, frozenset[str]] = {}
        self._selections: dict[Clause, Selection] = {}
        self._free: dict[frozenset[Requirement], FreeSpace] = {}
        self._by_shape: dict[object, WeakKeyDictionary[PodRequirements, Any]] = defaultdict(WeakKeyDictionary)

    @cached_property
    def satisfiable_keys(self) -> frozenset[str]:
        """The keys whose minValues the usable types meet."""
        index = self.index
        return frozenset(
            key for key, least in self.required.items() if len(index.values(key, index.usable)) >= least
        )

    def admits(self, pod: PodRequirements) -> bool:
        return tolerated(self.pool.taints, pod.tolerations)

    def may_have_other_types(self, pod: PodRequirements) -> bool:
        """Whether a type that we do not know of could be launched for it."""
        return self.pool.has_unknown_types and self.may_suit(pod)

    def may_suit(self, pod: PodRequirements) -> bool:
        """By the pool's own taints and labels, whatever its types."""
        return self.admits(pod) and any(
            all(known.overlaps(r) for r in c for known in self.label_requirements(r.key)) for c in pod.clauses
        )

    def label_requirements(self, key: str) -> Clause:
        """What the pool itself says of a label."""
        return (self._known[key],) if key in self._known else ()

    def domains(self, key: str) -> frozenset[str]:
        """The values of a label that Karpenter counts as topology domains, launchable or not."""
        if (found := self._domains.get(key)) is None:
            stated = (r for r in self.label_requirements(key) if not r.complement and key != labels.HOSTNAME)
            sold = frozenset(self.index.by_value(key, self.index.offerings))
            found = _keep(self._domains, key, sold.union(*(r.values for r in stated)), _MOST_NARROWINGS)
        return found

    def believed_to_hold(self, size: ResourceList) -> int:
        """The types that Karpenter would consider. All, where the input does not show what it goes by."""
        return self.index.believed_to_hold(size) if self.pool.is_belief_known else self.index.all

    def doubt(self, pod: PodRequirements) -> str | None:
        """What a new node needs in order to hold the pod, and the input does not show."""
        cni, pool = self.pool.provider.cni, self.pool
        if not cni or cni.trunk_resource not in pod.footprint or pool.network.trunking is not None:
            return None
        is_stated = cni.trunk_resource in pool.node_settings.capacity
        return None if is_stated else f"{cni.name} has {cni.trunking_variable} on for {cni.trunk_resource}"

    def fit(self, pod: PodRequirements) -> PodFit | None:
        """None where no type could be launched for it."""
        return self.once(_launchable, pod)

    def once(self, function: Callable[["PodFitter", PodRequirements], T], pod: PodRequirements) -> T:
        """`function(self, pod)`, kept for as long as there is such a pod."""
        results = self._by_shape[function]
        try:
            result: T = results[pod]
        except KeyError:
            result = results[pod] = function(self, pod)
        return result

    def best(self, pod: PodRequirements, among: int) -> PodFit | None:
        """Like Karpenter, the first alternative that works; else the one that gets furthest."""
        size, tried = pod.footprint, []
        among &= self.believed_to_hold(size)
        for own, of_volumes in pod.alternatives():
            selection = self.selection(own + of_volumes)
            types = among & selection.types & selection.free.holding(size, pod.host_ports)
            pod_fit = PodFit(own, of_volumes, selection, types, self._broken(selection, types))
            if types and not pod_fit.broken:
                return pod_fit
            tried.append(pod_fit)
        return min(tried, key=lambda f: (not f.types, not f.selection.types, len(f.broken)), default=None)

    def selection(self, clause: Clause) -> Selection:
        if (found := self._selections.get(clause)) is None:
            index, type_keys = self.index, self.pool.types.type_keys
            on_offering = tuple(r for r in clause if r.key in self.pool.types.offering_keys)
            offerings = tuple(entry for entry in index.offerings if satisfies(entry[0], on_offering))
            types = 0 if self.refuses(clause) else union(types for _, types in offerings)
            types = reduce(and_, (index.allowed_by(r) for r in clause if r.key in type_keys), types)
            narrowing = frozenset(r for r in clause if types and r.key in self._custom_keys)
            narrowing |= self._telling(on_offering, offerings) if types else frozenset()
            values = {key: index.by_value(key, offerings) for key in self.required}
            found = Selection(types, offerings, self._free_under(narrowing), values)
            _keep(self._selections, clause, found, _MOST_SELECTIONS)
        return found

    def _broken(self, selection: Selection, types: int) -> tuple[str, ...]:
        broken: tuple[str, ...] = ()
        for key, required in self.required.items():
            if key == labels.INSTANCE_TYPE:  # each type is its own value
                is_enough = types.bit_count() >= required
            else:
                is_enough = has_enough(selection.values[key].values(), types, required)
            if not is_enough:
                broken += (key,)
        return broken

    def refuses(self, clause: Clause) -> bool:
        """Whether it asks for a label, other than the catalog's, that no node of the pool would have."""
        for key in (
            {r.key for r in clause} - self.pool.types.keys - self.pool.types.well_known.unmodelled_keys
        ):
            asked = [r for r in clause if r.key == key]
            known = self._known.get(key, Requirement.of(key, "DoesNotExist"))
            left = reduce(and_, asked, known)
            if not (left.complement or left.values or all(r.is_negative for r in (known, *asked))):
                return True
        return False

    def _telling(self, on_offering: Clause, offerings: tuple[IndexedOffering, ...]) -> frozenset[Requirement]:
        """Those of the requirements that can change which daemons a type has. Often a zone does not."""
        if not self._offering_keys or len(offerings) == len(self.index.offerings):
            return frozenset()
        direct = tuple(r for r in on_offering if r.key in self._offering_keys)
        if direct == on_offering:
            return frozenset(direct)
        sold = union(types for _, types in offerings)

        def choices(among: Iterable[IndexedOffering]) -> dict[tuple[str | None, ...], int]:
            found: dict[tuple[str | None, ...], int] = defaultdict(int)
            for offering, types in among:
                found[tuple(map(offering.get, self._offering_keys))] |= types & sold
            return found

        wider = (entry for entry in self.index.offerings if satisfies(entry[0], direct))
        return frozenset(direct if choices(offerings) == choices(wider) else on_offering)

    def _free_under(self, narrowing: frozenset[Requirement]) -> FreeSpace:
        """A pod that picks a zone, say, meets only the daemons of that zone."""
        if not narrowing:
            return self.index.free
        if (found := self._free.get(narrowing)) is None:
            pool = replace(
                self.pool, requirements=Requirements([*self.pool.requirements.values(), *narrowing])
            )
            placer = Placer(pool, self._placer.daemons, self._placer.statics)
            fits = {fit.name: (position, fit) for position, fit in enumerate(self.index.fits)}
            offered_types = pool.types.matching(
                Requirements(narrowing), (fit.offered for fit in self.index.fits)
            )
            located = ((offered, *fits[offered.instance_type.name]) for offered in offered_types)
            found = FreeSpace(
                (position, _rooms(fit.node, placer.place(offered, fit.seen)))
                for offered, position, fit in located
            )
            _keep(self._free, narrowing, found, _MOST_NARROWINGS)
        return found


def _rooms(node: EmptyNode, placement: Placement) -> Rooms:
    return node.rooms if placement is node.placement else rooms_of(node.room, placement)


def _launchable(fitter: PodFitter, pod: PodRequirements) -> PodFit | None:
    best = fitter.best(pod, fitter.index.all) if fitter.admits(pod) else None
    return best if best and best.types else None


def _keep(kept: dict[Any, T], key: object, value: T, most: int) -> T:
    """The operator's search for held Nodes may do this at the same time, in its own thread."""
    if len(kept) >= most:
        oldest, *_ = kept
        kept.pop(oldest, None)
    kept[key] = value
    return value
