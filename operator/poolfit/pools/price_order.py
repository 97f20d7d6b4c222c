"""A pool's types by price."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from poolfit.instances.prices import PriceKey
from poolfit.pools.min_values import cheapest_first
from poolfit.pools.prices import Prices
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.type_index import AmountIndex

UNPRICED = 2**200  # after any price


class PriceOrder:
    def __init__(self, fits: Sequence[TypeFit], prices: Prices) -> None:
        self._fits, self._prices = fits, prices
        self._by_key: dict[PriceKey, tuple[list[tuple[int, int]], AmountIndex]] = {}

    def cheapest(self, types: int, most: int) -> int:
        """By each type's lowest price."""
        if types.bit_count() <= most:
            return types
        return types & self._ranks.below(self._ranks.nth(types, most) + 1)

    def nth(self, key: PriceKey, types: int, number: int) -> tuple[int, int]:
        """The price and position of that one, counted from 1, or of the last."""
        ranked, ranks = self._of(key)
        return ranked[ranks.nth(types, min(number, types.bit_count()))]

    def cheaper(self, key: PriceKey, price: int) -> int:
        ranked, ranks = self._of(key)
        return ranks.below(bisect_left(ranked, (price, 0)))

    def _of(self, key: PriceKey) -> tuple[list[tuple[int, int]], AmountIndex]:
        if key not in self._by_key:
            prices = (self._prices.of(fit.offered, key) for fit in self._fits)
            ranked = sorted((UNPRICED if price is None else price, n) for n, price in enumerate(prices))
            self._by_key[key] = ranked, AmountIndex((n, rank) for rank, (_, n) in enumerate(ranked))
        return self._by_key[key]

    @cached_property
    def _ranks(self) -> AmountIndex:
        positions = {id(fit): position for position, fit in enumerate(self._fits)}
        return AmountIndex(
            (positions[id(f)], n) for n, f in enumerate(cheapest_first(self._fits, self._prices))
        )
