"""What Karpenter v1.14 sets aside for DaemonSets on each instance type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from poolfit.analysis.pool.resolve import ResolvedPool
from poolfit.cluster.daemons import Daemon
from poolfit.instances.types import OfferedType, values_of
from poolfit.quantities import ResourceList
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import tolerated


@dataclass(frozen=True, slots=True)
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
        self._candidates = [
            (daemon.key, seen, [t for t in seen.terms if pool_labels.compatible(t, well_known)])
            for daemon in daemons
            if (seen := daemon.karpenter) and tolerated(pool.taints, seen.tolerations)
        ]
        asked = well_known & {key for *_, terms in self._candidates for term in terms for key in term}
        self._type_keys = sorted(asked - pool.types.well_known.offering_keys)
        self._offering_keys = sorted(asked & pool.types.well_known.offering_keys)
        self._offered: dict[int, tuple[object, tuple[frozenset[str], ...]]] = {}
        self._overheads: dict[object, KarpenterOverhead] = {}

    def overhead(self, sold: OfferedType) -> KarpenterOverhead:
        """Given the type with all its offerings, and not only those that the pool allows."""
        if id(sold.offerings) not in self._offered:  # types sold alike share them
            offered = tuple(frozenset(values_of(key, [sold])) for key in self._offering_keys)
            self._offered[id(sold.offerings)] = sold.offerings, offered
        fixed, offered = (
            tuple(map(sold.instance_type.labels.get, self._type_keys)),
            self._offered[id(sold.offerings)][1],
        )
        if (fixed, offered) not in self._overheads:
            values = (*(() if value is None else [value] for value in fixed), *offered)
            keys = self._type_keys + self._offering_keys
            traits = Requirements(Requirement.of(key, "In", v) for key, v in zip(keys, values, strict=True))
            counted = {
                key: seen for key, seen, terms in self._candidates if any(map(traits.intersect, terms))
            }
            self._overheads[fixed, offered] = KarpenterOverhead(
                ResourceList.total(seen.footprint for seen in counted.values()),
                {key: seen.lasting_footprint for key, seen in counted.items()},
                ResourceList.total(seen.lasting_footprint for seen in counted.values()),
            )
        return self._overheads[fixed, offered]
