"""The instance types that a pool matches, and the size of a node of each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from poolfit.analysis.pool.prices import Prices
from poolfit.analysis.pool.resolve import ResolvedPool
from poolfit.api.v1alpha1.status import HourlyPrice
from poolfit.instances.memory import MemoryFit
from poolfit.instances.node_size import NodeSize, expected_node, model_node, size_key
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.quantities import MEMORY, MILLI, ResourceList


@dataclass(frozen=True, slots=True)
class Match:
    """A type that meets the pool's requirements."""

    offered: OfferedType
    """With only the offerings that the pool allows."""
    sold: OfferedType
    modelled: NodeSize
    expected: NodeSize | None
    """Where real nodes' memory can be estimated better than that."""
    believed: NodeSize | None
    """By Karpenter, before it has seen a node."""
    price: HourlyPrice | None
    sibling: str | None = None
    """The observed type that the estimate follows."""


@dataclass(frozen=True, slots=True, eq=False)
class MatchingTypes:
    """A pool and the types that meet its requirements."""

    pool: ResolvedPool
    matches: Sequence[Match]
    """Smallest first."""
    prices: Prices


def match_types(pool: ResolvedPool) -> MatchingTypes:
    sold = {offered.instance_type.name: offered for offered in pool.types.all}
    matching = sorted(pool.types.matching(pool.requirements), key=lambda m: m.instance_type.size_order)
    ours, theirs, prices = pool.node_settings, pool.karpenter_settings, Prices(matching)
    # Types that are built alike share their sizes.
    real: dict[object, tuple[NodeSize, NodeSize | None]] = {}
    believed: dict[object, NodeSize | None] = {None: None}
    shared: dict[NodeSize, NodeSize] = {}
    matches = []
    for offered in matching:
        instance_type, whole = offered.instance_type, sold[offered.instance_type.name]
        our_key, their_key = size_key(instance_type, ours), theirs and size_key(instance_type, theirs)
        if our_key not in real:
            modelled = model_node(instance_type, ours)
            real[our_key] = shared.setdefault(modelled, modelled), expected_node(instance_type, ours)
        if theirs and their_key not in believed:
            size = pool.provider.karpenter_node(instance_type, theirs)
            believed[their_key] = size and shared.setdefault(size, size)
        matches.append(
            Match(offered, whole, *real[our_key], believed[their_key], prices.hourly(offered, whole))
        )
    return MatchingTypes(pool, matches, prices)


def refitted(
    matching: MatchingTypes, observed: Iterable[tuple[InstanceType, ResourceList]]
) -> Iterator[Match]:
    """The types that have an observed sibling, by what the nearest in size shows of their memory."""
    settings = matching.pool.node_settings
    siblings: dict[object, dict[MemoryFit | None, list[tuple[InstanceType, int]]]] = {}
    for instance_type, capacity in observed:
        if instance_type.family and capacity.amount(MEMORY):
            by_line = siblings.setdefault(instance_type.family, {})
            line = instance_type.cloud_defaults(settings).memory_fit
            by_line.setdefault(line, []).append((instance_type, capacity[MEMORY] // MILLI))
    for match in matching.matches if siblings else ():
        instance_type = match.offered.instance_type
        if not (match.expected and instance_type.family in siblings):
            continue
        line = instance_type.cloud_defaults(settings).memory_fit
        alike = siblings[instance_type.family].get(line)
        if not (line and alike):
            continue
        # A small sibling's own error is a large share, which would grow with the type.
        size = instance_type.capacity[MEMORY]
        sibling, real = min(
            alike,
            key=lambda entry: (entry[0].capacity[MEMORY] < size, abs(entry[0].capacity[MEMORY] - size)),
        )
        if sibling is not instance_type:
            own = replace(settings, memory_fit=line.through(sibling.capacity[MEMORY] // MILLI, real))
            modelled, expected = model_node(instance_type, own), expected_node(instance_type, own)
            yield replace(match, modelled=modelled, expected=expected, sibling=sibling.name)
