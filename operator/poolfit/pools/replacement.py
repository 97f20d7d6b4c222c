"""Whether Karpenter would take a new node of one pool in place of a dearer one."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from poolfit.cluster.records.karpenter import SPOT_TO_SPOT, KarpenterSettings
from poolfit.cluster.records.nodes import Node
from poolfit.instances.types import OfferedType, price_key
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFitter
from poolfit.pools.prices import Prices, launched_first
from poolfit.pools.type_index import AmountIndex, IndexedOffering
from poolfit.scheduling import labels
from poolfit.wording import counted

# Karpenter replaces a spot node by a cheaper spot one only if it has this many types to choose from.
SPOT_TO_SPOT_TYPES = 15


class Shortfall(NamedTuple):
    """Why the cheaper types are not enough."""

    of: str
    """The gate, or the label of which they have too few values."""
    why: str
    """With the remedy. It is worded to follow "so many cheaper types would hold its pods"."""


class Replacer:
    def __init__(self, fitter: PodFitter, prices: Prices, settings: KarpenterSettings) -> None:
        self._settings = settings
        self._fitter = fitter
        self._prices = prices
        self._by_amount: dict[tuple[int, ...], AmountIndex] = {}

    @cached_property
    def _sold(self) -> dict[str, OfferedType]:
        return {offered.instance_type.name: offered for offered in self._fitter.pool.types.all}

    def price_of(self, node: Node) -> int | None:
        offered = self._sold.get(node.labels.get(labels.INSTANCE_TYPE, ""))
        return self._prices.of(offered, price_key(node.labels)) if offered else None

    def cheaper(
        self,
        node: Node,
        price: int,
        types: int,
        offerings: tuple[IndexedOffering, ...],
        required: Mapping[str, int],
    ) -> tuple[int, Shortfall | None]:
        """Those of a NodeClaim's types that cost less than the Node, given its offerings and minValues."""
        is_spot = node.labels.get(labels.CAPACITY_TYPE) == labels.SPOT
        spot = tuple(e for e in offerings if is_spot and e[0].get(labels.CAPACITY_TYPE) == labels.SPOT)
        cheaper = types & self._by_price(spot or offerings).below(price)
        return cheaper, self._shortfall(cheaper, required, is_spot_to_spot=bool(spot)) if cheaper else None

    def _shortfall(
        self, types: int, required: Mapping[str, int], *, is_spot_to_spot: bool
    ) -> Shortfall | None:
        if is_spot_to_spot and self._settings.is_off(SPOT_TO_SPOT):
            return Shortfall(SPOT_TO_SPOT, f"but {self._settings.why_off(SPOT_TO_SPOT)}. Turn that on")
        for key, found in self._fitter.index.lacking(required, types).items():
            why = f"with {counted(found, 'value')} of {key} where minValues is {required[key]}"
            return Shortfall(key, f"{why}. Allow more types, or lower it")
        # Karpenter keeps the larger of 15 and the prefix that meets minValues, which is there by now.
        if is_spot_to_spot and types.bit_count() < SPOT_TO_SPOT_TYPES:
            why = f"and a spot node's spot replacement needs {SPOT_TO_SPOT_TYPES}"
            return Shortfall(labels.INSTANCE_TYPE, f"{why}. Allow more types")
        return None

    def _by_price(self, allowed_offerings: tuple[IndexedOffering, ...]) -> AmountIndex:
        key, index = tuple(map(id, allowed_offerings)), self._fitter.index
        if key not in self._by_amount:
            priced, allowed = [], [offering for offering, _ in allowed_offerings]
            for sold, types in index.sold_alike:
                keys = launched_first(offering for offering in sold if offering in allowed)
                for position in members(types if keys else 0):
                    if (price := self._prices.dearest(index.fits[position].offered, keys)) is not None:
                        priced.append((position, price))
            self._by_amount[key] = AmountIndex(priced)
        return self._by_amount[key]
