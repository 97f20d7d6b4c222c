"""The instance types that a pool matches, and the size of a node of each."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple
from weakref import WeakValueDictionary

from poolfit.api.v1alpha1.status import HourlyPrice
from poolfit.cluster.records.pod_requirements import shared
from poolfit.instances.memory import MemoryFit
from poolfit.instances.network import PodNetwork
from poolfit.instances.node_size import NodeSize, expected_node, model_node, pods_reserved_for, size_key
from poolfit.instances.settings import NodeSettings
from poolfit.instances.types import InstanceType, OfferedType
from poolfit.pools.prices import Prices
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.providers.protocol import Provider
from poolfit.quantities import MEMORY, MILLI, ResourceList


@dataclass(slots=True, eq=False, weakref_slot=True)
class Sizes:
    """A node of one type, before any daemon. Types that are built alike share one."""

    modelled: NodeSize
    expected: NodeSize | None
    """Where real nodes' memory can be estimated better than that."""
    believed: NodeSize | None
    """By Karpenter, before it has seen a node."""
    advertised: ResourceList | None
    addresses: int | None
    """How many pods the CNI can address, where the input shows its settings."""
    pods_reserved_for: int
    room: ResourceList | None = field(default=None, init=False)
    """That of its EmptyNodes, which is the same whatever their daemons."""


class Match(NamedTuple):
    """A type that meets the pool's requirements."""

    offered: OfferedType
    """With only the offerings that the pool allows."""
    sold: OfferedType
    sizes: Sizes
    price: HourlyPrice | None
    sibling: str | None = None
    """The observed type that the estimate follows."""

    @property
    def modelled(self) -> NodeSize:
        return self.sizes.modelled

    @property
    def expected(self) -> NodeSize | None:
        return self.sizes.expected

    @property
    def believed(self) -> NodeSize | None:
        return self.sizes.believed


class Sizer:
    """The sizes of types under one set of settings. The pools that have those share it."""

    def __init__(
        self, provider: Provider, ours: NodeSettings, theirs: NodeSettings | None, network: PodNetwork
    ) -> None:
        self._provider, self._ours, self._theirs, self._network = provider, ours, theirs, network
        self._by_name: dict[str, tuple[InstanceType, Sizes]] = {}
        self._by_key: WeakValueDictionary[object, Sizes] = WeakValueDictionary()

    def sizes(self, instance_type: InstanceType) -> Sizes:
        if (known := self._by_name.get(instance_type.name)) and known[0] is instance_type:
            return known[1]
        ours, theirs, network = self._ours, self._theirs, self._network
        addresses = instance_type.pod_addresses(network) if network.shows_addresses else None
        their_key = theirs and size_key(instance_type, theirs)
        key = size_key(instance_type, ours), their_key, instance_type.is_advertised, addresses
        if (sizes := self._by_key.get(key)) is None:
            modelled = model_node(instance_type, ours)
            believed = self._provider.karpenter_node(instance_type, theirs) if theirs else None
            memory = _memory_only(instance_type.capacity.amount(MEMORY))
            sizes = self._by_key[key] = Sizes(
                modelled,
                expected_node(instance_type, ours),
                modelled if believed == modelled else believed,
                memory if instance_type.is_advertised else None,
                addresses,
                pods_reserved_for(instance_type, ours, modelled.capacity),
            )
        self._by_name[instance_type.name] = instance_type, sizes
        return sizes


@lru_cache(maxsize=1024)
def _memory_only(millis: int) -> ResourceList:
    return ResourceList({MEMORY: millis})


class Matches:
    """Types with their sizes and prices, smallest first. The pools that have the same ones share it."""

    def __init__(self, sizer: Sizer, types: Sequence[tuple[OfferedType, OfferedType]]) -> None:
        self.sizer = sizer
        self.prices = prices = Prices([offered for offered, _ in types])
        self.all = [Match(o, sold, sizer.sizes(o.instance_type), prices.hourly(o, sold)) for o, sold in types]
        self._alike: tuple[object, Sequence[Sequence[int]]] = None, []

    def alike_in(self, keys: Sequence[str]) -> Sequence[Sequence[int]]:
        """The positions of the types that have the same offerings and values of these labels."""
        asked, found = self._alike
        if asked != keys:
            groups: dict[object, array[int]] = defaultdict(partial(array, "I"))
            for position, (offered, sold, *_) in enumerate(self.all):
                values = map(offered.instance_type.labels.get, keys)
                groups[id(offered.offerings), id(sold.offerings), *values].append(position)
            self._alike = keys, (found := list(groups.values()))
        return found


_MATCHES: WeakValueDictionary[object, Matches] = WeakValueDictionary()


@dataclass(frozen=True, slots=True, eq=False)
class MatchingTypes:
    """A pool and the types that meet its requirements."""

    pool: ResolvedPool
    shared: Matches

    @property
    def matches(self) -> Sequence[Match]:
        return self.shared.all

    @property
    def prices(self) -> Prices:
        return self.shared.prices


def match_types(pool: ResolvedPool) -> MatchingTypes:
    sold = {offered.instance_type.name: offered for offered in pool.types.all}
    matching = sorted(pool.types.matching(pool.requirements), key=lambda m: m.instance_type.size_order)
    types = [(offered, sold[offered.instance_type.name]) for offered in matching]
    sizer = shared(Sizer, pool.provider, pool.node_settings, pool.karpenter_settings, pool.network)
    key = id(sizer), _identities(types)
    return MatchingTypes(pool, _MATCHES.get(key) or _MATCHES.setdefault(key, Matches(sizer, types)))


def _identities(types: Sequence[tuple[OfferedType, OfferedType]]) -> object:
    """Of the parts, which come from the catalog and which the Matches keep in use."""
    sets = {id(each.offerings): each.offerings for pair in types for each in pair}
    places = {identity: place for place, identity in enumerate(sets)}
    parts = (
        (id(o.instance_type), id(o.prices), places[id(o.offerings)], places[id(sold.offerings)])
        for o, sold in types
    )
    offerings = tuple(array("Q", map(id, each)).tobytes() for each in sets.values())
    return array("Q", chain.from_iterable(parts)).tobytes(), offerings


def refitted(
    matching: MatchingTypes, observed: Iterable[tuple[InstanceType, ResourceList]]
) -> dict[int, Match]:
    """By position, the types with an observed sibling, by what the nearest in size shows of their memory."""
    found = {}
    settings = matching.pool.node_settings
    siblings: dict[object, dict[MemoryFit | None, list[tuple[InstanceType, int]]]] = {}
    for instance_type, capacity in observed:
        if instance_type.family and capacity.amount(MEMORY):
            by_line = siblings.setdefault(instance_type.family, {})
            line = instance_type.cloud_defaults(settings).memory_fit
            by_line.setdefault(line, []).append((instance_type, capacity[MEMORY] // MILLI))
    for position, match in enumerate(matching.matches) if siblings else ():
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
            sizes = replace(match.sizes, modelled=modelled, expected=expected)
            found[position] = match._replace(sizes=sizes, sibling=sibling.name)
    return found
