"""What a type costs: from the catalog, or else estimated from its size."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from poolfit.analysis.pool.capacity import TypeFit
from poolfit.instances.types import OfferedType, Offering
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import CPU, MEMORY, MILLI
from poolfit.scheduling import labels

ESTIMATE_NOTE = " The catalog has no prices, so types are ordered by an estimate from their size."

# In millionths of a dollar an hour, close to the on-demand prices of the usual families.
_PER_CORE, _PER_GIB, _PER_ACCELERATOR = 33_000, 4_000, 500_000
_LAUNCH_ORDER = (labels.RESERVED, labels.SPOT, labels.ON_DEMAND)

Price = Fraction | int


class Prices:
    """A pool's prices: its catalog's if most of its types have one, else estimates."""

    def __init__(self, fits: Sequence[TypeFit]) -> None:
        self.are_real = 2 * sum(bool(fit.offered.prices) for fit in fits) > len(fits)

    def of(self, offered: OfferedType, offering: Offering) -> Price | None:
        if not self.are_real:
            return _estimate(offered)
        zone = offering.get(labels.ZONE)
        # Like Karpenter, take spot to cost as much as on-demand until there is a price for it.
        keys = (
            (place, kind)
            for kind in (offering.get(labels.CAPACITY_TYPE), labels.ON_DEMAND)
            for place in (zone, None)
        )
        return next((offered.prices[key] for key in keys if key in offered.prices), None)

    def cheapest(self, offered: OfferedType, offerings: Iterable[Offering]) -> Price | None:
        return min(self._known(offered, offerings), default=None) if self.are_real else _estimate(offered)

    def worst_launch(self, offered: OfferedType, offerings: Sequence[Offering]) -> Price | None:
        """The dearest offering of the capacity type that a launch would prefer."""
        if not self.are_real:
            return _estimate(offered)
        kinds = {offering.get(labels.CAPACITY_TYPE) for offering in offerings}
        first = next((kind for kind in _LAUNCH_ORDER if kind in kinds), None)
        preferred = (o for o in offerings if first in (None, o.get(labels.CAPACITY_TYPE)))
        return max(self._known(offered, preferred), default=None)

    def _known(self, offered: OfferedType, offerings: Iterable[Offering]) -> list[Price]:
        return [price for offering in offerings if (price := self.of(offered, offering)) is not None]


def _estimate(offered: OfferedType) -> int:
    size = offered.instance_type.capacity
    accelerators = sum(map(size.amount, ACCELERATORS))
    return (
        size.amount(CPU) * _PER_CORE
        + size.amount(MEMORY) * _PER_GIB // 2**30
        + accelerators * _PER_ACCELERATOR
    ) // MILLI
