"""Where a pool's prices come from, and the offerings that current prices take away.

The layers are the provider's bundled list, an InstanceCatalog's own prices, then Karpenter's metrics.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.instances.prices import PriceKey, PriceList, PriceSource, TypePrices
from poolfit.instances.types import InstanceType, OfferedType, Offering, PriceKeys, price_key, values_of
from poolfit.pools.spec.instance_types import InstanceTypes
from poolfit.providers.protocol import Provider
from poolfit.scheduling import labels


@dataclass(frozen=True, slots=True, kw_only=True)
class PriceBasis:
    """What is to be said of a pool's prices."""

    as_of: Mapping[PriceSource, str | None] = field(default_factory=dict)
    bundled: PriceList | None = None
    """For a Node whose type the pool cannot launch."""
    fallback: str | None = None
    """Why Karpenter's metrics are not used, though they were asked for."""
    withdrawn: tuple[OfferedType, ...] = ()
    """The types that have lost offerings, as they were."""


def with_prices(
    types: InstanceTypes, inputs: PoolInputs, provider: Provider
) -> tuple[InstanceTypes, PriceBasis]:
    listed, as_of = types.all, dict[PriceSource, str | None]()
    bundled = current = None
    if inputs.catalog and any(offered.prices for offered in listed):
        current, as_of["Imported"] = _own_prices(listed), inputs.catalog.prices_as_of
    elif types.region and (bundled := provider.price_list(types.region)):
        listed = tuple(_repriced(o, bundled) if provider.is_own_type(o.instance_type) else o for o in listed)
        as_of |= {"Listed": bundled.as_of, "Estimated": bundled.as_of}
    live, fallback = inputs.live_prices, None
    if isinstance(live, str):
        fallback = live
    elif live and listed and _zones(live.types.values()).isdisjoint(values_of(labels.ZONE, listed)):
        fallback = "they hold no price for any of the pool's zones"
    elif live:
        listed = tuple(_repriced(offered, live) for offered in listed)
        # Karpenter's shortages are nothing to a node group.
        current = live if inputs.is_karpenters else replace(live, unavailable=frozenset())
        as_of["Karpenter"] = live.as_of
    left = tuple(map(_withdrawing(current), listed)) if current and not types.are_learnt else listed
    withdrawn = tuple(was for now, was in zip(left, listed, strict=True) if now is not was)
    basis = PriceBasis(as_of=as_of, bundled=bundled, fallback=fallback, withdrawn=withdrawn)
    return replace(types, all=left), basis


def _own_prices(listed: Iterable[OfferedType]) -> PriceList:
    """Of the offerings in the pool's zones, so that another region's prices take none away."""
    types = {}
    for offered in listed:
        if prices := offered.prices:
            zones = {None, *(offering.get(labels.ZONE) for offering in offered.offerings)}
            own = {key: price for key, price in prices.by_offering.items() if key[0] in zones}
            types[offered.instance_type.name] = replace(prices, by_offering=own)
    return PriceList(types=types, as_of=None)


def _repriced(offered: OfferedType, prices: PriceList) -> OfferedType:
    name = offered.instance_type.name
    if (known := prices.applied.get(name)) and known[0] is offered:
        return cast(OfferedType, known[1])
    new, old = prices.types.get(name), offered.prices
    if new and old and old.interruption_rate:
        new = replace(new, interruption_rate=old.interruption_rate)
    prices.applied[name] = (
        offered,
        (result := OfferedType(offered.instance_type, offered.offerings, new or old)),
    )
    return result


def _zones(every: Iterable[TypePrices], capacity_type: str | None = None) -> set[str | None]:
    return {zone for prices in every for zone, kind in prices.by_offering if capacity_type in (None, kind)}


def _withdrawing(current: PriceList) -> Callable[[OfferedType], OfferedType]:
    spot_zones = _zones(current.types.values(), labels.SPOT)
    keys = PriceKeys()
    left: dict[tuple[int, frozenset[PriceKey]], tuple[Offering, ...]] = {}

    def is_gone(instance_type: InstanceType, key: PriceKey) -> bool:
        name, (zone, kind) = instance_type.name, key
        if (name, zone, kind) in current.unavailable:
            return True
        if kind != labels.SPOT or not (spot_zones and instance_type.needs_spot_price):
            return False
        prices = current.types.get(name)
        if prices and zone not in spot_zones:  # nothing was asked about that zone
            return not _zones([prices], labels.SPOT)
        return not prices or prices.stated(zone, kind) is None

    def withdraw(offered: OfferedType) -> OfferedType:
        sold = offered.offerings
        if not (gone := frozenset(filter(partial(is_gone, offered.instance_type), keys.of(offered)))):
            return offered
        if (id(sold), gone) not in left:
            left[id(sold), gone] = tuple(offering for offering in sold if price_key(offering) not in gone)
        return replace(offered, offerings=left[id(sold), gone])

    return withdraw
