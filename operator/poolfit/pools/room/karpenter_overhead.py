"""What Karpenter v1.14 sets aside for DaemonSets on each instance type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_

from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import shared
from poolfit.instances.types import OfferedType, values_of
from poolfit.pools.bits import union
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.quantities import ResourceList
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import tolerated


@dataclass(frozen=True, slots=True, weakref_slot=True)
class KarpenterOverhead:
    """The daemons that Karpenter counts on one type, and their sum."""

    total: ResourceList
    lasting: Mapping[str, ResourceList]
    """By daemon, what it counts once it has seen a pod of each rollout that is under way."""
    lasting_total: ResourceList


class KarpenterCounter:
    """It counts a daemon that could land at all, so daemons that exclude each other are added together."""

    def __init__(self, pool: ResolvedPool, pool_labels: Requirements, daemons: Iterable[Daemon]) -> None:
        well_known = pool.types.keys | pool.types.well_known.unmodelled_keys
        # Each term is one bit.
        self._terms = [
            (daemon.key, seen, term)
            for daemon in daemons
            if (seen := daemon.karpenter) and tolerated(pool.taints, seen.tolerations)
            for term in seen.terms
            if pool_labels.compatible(term, well_known)
        ]
        asked = well_known & {key for *_, term in self._terms for key in term}
        self.type_keys = sorted(asked - pool.types.well_known.offering_keys)
        self._offering_keys = sorted(asked & pool.types.well_known.offering_keys)
        self._offered: dict[int, tuple[object, int]] = {}
        self._masks: dict[tuple[str, str | None], int] = {}
        self._overheads: dict[int, KarpenterOverhead] = {}

    def overhead(self, sold: OfferedType) -> KarpenterOverhead:
        """Given the type with all its offerings, and not only those that the pool allows."""
        if id(sold.offerings) not in self._offered:  # types sold alike share them
            masks = (self._mask(key, values_of(key, [sold])) for key in self._offering_keys)
            self._offered[id(sold.offerings)] = sold.offerings, reduce(and_, masks, -1)
        mask = self._offered[id(sold.offerings)][1]
        for key in self.type_keys:
            if (key, value := sold.instance_type.labels.get(key)) not in self._masks:
                self._masks[key, value] = self._mask(key, () if value is None else [value])
            mask &= self._masks[key, value]
        if mask not in self._overheads:
            counted = {key: seen for bit, (key, seen, _) in enumerate(self._terms) if mask >> bit & 1}
            sizes = ((key, seen.footprint, seen.lasting_footprint) for key, seen in counted.items())
            self._overheads[mask] = shared(_overhead, *sizes)
        return self._overheads[mask]

    def _mask(self, key: str, values: Iterable[str]) -> int:
        """The terms that a type with these values of a label does not rule out."""
        own = Requirement.of(key, "In", values)
        terms = enumerate(term for *_, term in self._terms)
        return union(1 << bit for bit, term in terms if key not in term or own.overlaps(term[key]))


def _overhead(*sizes: tuple[str, ResourceList, ResourceList]) -> KarpenterOverhead:
    lasting = {key: size for key, _, size in sizes}
    total = ResourceList.total(size for _, size, _ in sizes)
    return KarpenterOverhead(total, lasting, ResourceList.total(lasting.values()))
