"""What a pool's types cost. Where most have no price, they are ordered by an estimate from their size."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from poolfit.api.v1alpha1.status import HourlyPrice
from poolfit.instances.prices import PriceKey, PriceSource, as_dollars
from poolfit.instances.types import OfferedType, Offering, PriceKeys, price_key
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.scheduling import labels

ESTIMATE_NOTE = " The catalog has no prices, so types are ordered by an estimate from their size."

# In thousandths of a dollar an hour, close to the on-demand prices of the usual families.
_PER_CORE, _PER_GIB, _PER_ACCELERATOR = 33, 4, 500
_LAUNCH_ORDER = (labels.RESERVED, labels.SPOT, labels.ON_DEMAND)


def worth(amounts: ResourceList) -> int:
    """One figure for cores, memory and accelerators together. It means something only beside another."""
    accelerators = sum(max(amounts.amount(name), 0) for name in ACCELERATORS)
    whole = max(amounts.amount(CPU), 0) * _PER_CORE + accelerators * _PER_ACCELERATOR
    return whole * 2**30 + max(amounts.amount(MEMORY), 0) * _PER_GIB


class Prices:
    """For the types that match one pool, with the offerings that it allows."""

    def __init__(self, matching: Collection[OfferedType]) -> None:
        self.are_real = 2 * sum(bool(offered.prices) for offered in matching) > len(matching)
        self._keys = PriceKeys()
        self.cheapest: Mapping[str, int | None] = {
            offered.instance_type.name: min(self._known(offered, self._keys.of(offered)), default=None)
            for offered in matching
        }

    def of(self, offered: OfferedType, key: PriceKey) -> int | None:
        return next(iter(self._known(offered, [key])), None)

    def hourly(self, offered: OfferedType, sold: OfferedType) -> HourlyPrice | None:
        """The lowest in the pool's zones, also for a capacity type that the pool does not allow."""
        if not (prices := offered.prices):
            return None
        zones, keys = {zone for zone, _ in self._keys.of(offered)}, self._keys.of(sold)

        def lowest(kind: str) -> int | None:
            # A type that is learnt from Nodes is sold in more ways than they show.
            is_sold = (zone for zone in zones if (zone, kind) in keys or offered.instance_type.measured)
            return min((p for zone in is_sold if (p := prices.stated(zone, kind)) is not None), default=None)

        on_demand, spot = lowest(labels.ON_DEMAND), lowest(labels.SPOT)
        if on_demand is None and spot is None:
            return None
        rate = None if spot is None else prices.interruption_rate
        return _hourly(on_demand, spot, (prices.source, prices.source_of("spot")), rate, prices.overlay)

    def _known(self, offered: OfferedType, keys: Iterable[PriceKey]) -> list[int]:
        if not self.are_real:
            return [worth(offered.instance_type.capacity)]
        prices = offered.prices
        return [price for key in keys if (price := prices.at(*key)) is not None] if prices else []


def launched_first(offerings: Iterable[Offering]) -> set[PriceKey]:
    """Those of the capacity type that a launch would prefer."""
    keys = set(map(price_key, offerings))
    first = next((kind for kind in _LAUNCH_ORDER if any(kind == key[1] for key in keys)), None)
    return {key for key in keys if first in (None, key[1])}


@lru_cache(maxsize=8192)  # so that pools share them
def _hourly(
    on_demand: int | None,
    spot: int | None,
    sources: tuple[PriceSource, PriceSource],
    rate: str | None,
    overlay: str | None,
) -> HourlyPrice:
    return HourlyPrice(
        on_demand=None if on_demand is None else as_dollars(on_demand),
        spot=None if spot is None else as_dollars(spot),
        source=sources[0],
        spot_source=sources[1] if spot is not None and sources[1] != sources[0] else None,
        interruption_rate=rate,
        overlay=overlay,
    )
