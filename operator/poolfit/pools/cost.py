"""What a pool's Nodes cost, and how much of their free room is of no use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from poolfit.api.v1alpha1.status import Cost
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.instances.prices import PER_DOLLAR, as_dollars
from poolfit.pools.model import PoolModel
from poolfit.pools.prices import worth
from poolfit.pools.room.sizes import MatchingTypes
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.scheduling import labels

_MILLIONTH = PER_DOLLAR // 10**6


@dataclass(frozen=True, slots=True)
class PricedNodes:
    """All of a pool's cost that no workload's pod changes."""

    cost: Cost
    """With nothing free."""
    nodes: tuple[tuple[int, int], ...]
    """Each one's price, and the worth of its allocatable."""


def price_nodes(matching: MatchingTypes, nodes: tuple[NodeState, ...]) -> PricedNodes | None:
    """None where no price is known."""
    pool, basis = matching.pool, matching.pool.price_basis
    known = {o.instance_type.name: o.prices for o in pool.types.all if o.prices}
    layers = (known, basis.bundled.types if basis.bundled else {})
    priced, sources, daemons, unpriced = [], set(), 0, 0
    for state in nodes:
        given, whole = state.node.labels, worth(state.node.allocatable) or 1
        key = given.get(labels.ZONE), pool.provider.capacity_type(given)
        of_type = filter(None, (layer.get(given.get(labels.INSTANCE_TYPE, "")) for layer in layers))
        prices = next((entry for entry in of_type if entry.at(*key) is not None), None)
        price = prices.at(*key) if prices else None
        if prices and price is not None:
            sources.add(prices.source_of(key[1]))
            daemons += price * min(worth(state.node.allocatable - state.room), whole) // whole
        unpriced += price is None
        priced.append((price or 0, whole))
    # The date must hold for the prices in the rows too.
    of_rows = (match.offered.prices for match in matching.matches if match.offered.prices)
    sources |= {prices.source_of(kind) for prices in of_rows for _, kind in prices.by_offering}
    if not sources:
        return None
    days = [basis.as_of[source] for source in sources if source in basis.as_of]  # an overlay's has none
    cost = Cost(
        hourly=as_dollars(sum(price for price, _ in priced)),
        daemon_sets=_rounded(daemons),
        free="0",
        unpriced_nodes=unpriced or None,
        price_sources=tuple(sorted(sources)),
        prices_as_of=min(filter(None, days), default=None) if all(days) else None,
    )
    return PricedNodes(cost, tuple(priced))


def node_prices(view: ClusterView, models: Mapping[str, PoolModel]) -> dict[str, int]:
    """By name, so that a Node in two pools counts once."""
    prices: dict[str, int] = {}
    for name, model in models.items():
        pool = view.pools[name]
        if isinstance(pool, PoolView) and (priced := price_nodes(model.matching, pool.nodes)):
            prices |= {s.name: price for s, (price, _) in zip(pool.nodes, priced.nodes, strict=True) if price}
    return prices


def cost_of(
    priced: PricedNodes | None, free: tuple[ResourceList, ...], unready: frozenset[int]
) -> Cost | None:
    """A node's price is split by the worth of what is requested and of what is free."""
    if priced is None:
        return None
    shares = [price * worth(room) // whole for (price, whole), room in zip(priced.nodes, free, strict=True)]
    lost = sum(shares[position] for position in unready)
    parts = {"free": _rounded(sum(shares) - lost), "not_ready": _rounded(lost) if unready else None}
    return priced.cost.model_copy(update=parts)


def _rounded(price: int) -> str:
    """Down, so that the parts never add up to more than the whole."""
    return as_dollars(price - price % _MILLIONTH)


def stranded(view: PoolView) -> ResourceList:
    """What is free on the Nodes that have room for none of the pool's workload pods."""
    smallest = _smallest({shape.footprint for shape in view.totals.load.shapes if shape.workload})
    free = (room for position, room in enumerate(view.free) if position not in view.unready)
    full = [room for room in free if not any(map(room.holds, smallest))] if smallest else []
    names = {CPU, MEMORY, PODS}.union(*full)
    return ResourceList({name: sum(max(room.amount(name), 0) for room in full) for name in names})


def _smallest(sizes: Iterable[ResourceList]) -> list[ResourceList]:
    """Those within which no other lies. One pod may have the least cpu, and another the least memory."""
    found: list[ResourceList] = []
    for size in sorted(sizes, key=lambda size: (size.amount(CPU), size.amount(MEMORY), len(size))):
        if not any(map(size.holds, found)):
            found.append(size)
    return found
