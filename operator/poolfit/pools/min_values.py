"""minValues for the bare pool: our count and Karpenter's, the largest pod, and the cut at launch."""

from collections.abc import Iterable, Iterator, Mapping

from poolfit.api.v1alpha1.status import MinValuesRow
from poolfit.instances.types import values_of
from poolfit.pools.new_node import has_enough
from poolfit.pools.prices import Prices
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.type_index import TypeIndex
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling.requirements import Requirements

# How many types a launch keeps.
LAUNCH_CUT = 60
# Karpenter replaces a spot node by a cheaper spot one only if it has this many types to choose from.
SPOT_TO_SPOT_TYPES = 15


def required_values(requirements: Requirements) -> dict[str, int]:
    return {key: entry.min_values for key, entry in sorted(requirements.items()) if entry.min_values}


def count_min_values(
    required: Mapping[str, int], index: TypeIndex, prices: Prices, policy: str
) -> Iterator[MinValuesRow]:
    if not required:
        return
    survivors = [fit.match.sold for fit in index.fits if fit.node.survives_in_karpenter]
    by_price = cheapest_first((fit for fit in index.fits if fit.node.usable), prices)
    for key, number in required.items():
        values = tuple(index.values(key, index.usable))
        satisfied = len(values) >= number
        yield MinValuesRow(
            key=key,
            required=number,
            available=len(values),
            satisfied=satisfied,
            karpenter_available=len(values_of(key, survivors)),
            policy=policy,
            values=values,
            largest_pods=_largest_pods(index, key, number) if satisfied else None,
            cheapest_needed=prefix_needed(by_price, key, number) if satisfied else None,
        )


def cheapest_first(fits: Iterable[TypeFit], prices: Prices) -> list[TypeFit]:
    """Types with no price come last."""
    cheapest, every = prices.cheapest, list(fits)
    priced = sorted((f for f in every if cheapest[f.name] is not None), key=lambda f: cheapest[f.name] or 0)
    return priced + [fit for fit in every if cheapest[fit.name] is None]


def prefix_needed(ordered: Iterable[TypeFit], key: str, required: int) -> int | None:
    """By Karpenter's count, which takes all the values that a type lists."""
    seen: set[str] = set()
    for length, fit in enumerate(ordered, start=1):
        seen |= values_of(key, [fit.match.sold])
        if len(seen) >= required:
            return length
    return None


def _largest_pods(index: TypeIndex, key: str, required: int) -> tuple[ResourceList, ...]:
    carriers = index.by_value(key, index.offerings).values()

    def most(name: str, beside: Mapping[str, int]) -> dict[str, int]:
        return {**beside, name: index.free.most(name, lambda t: has_enough(carriers, t, required), beside)}

    corners = (most(MEMORY, most(CPU, {})), most(CPU, most(MEMORY, {})))
    return tuple(dict.fromkeys(map(ResourceList, corners)))
