"""NodeOverlays on a pool's types, as Karpenter applies them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from poolfit.cluster.records.overlays import Overlay
from poolfit.instances.prices import PriceKey, TypePrices
from poolfit.instances.types import OfferedType, PriceKeys
from poolfit.pools.spec.instance_types import InstanceTypes
from poolfit.quantities import ResourceList

# By type, the offerings that an overlay selects.
_Selected = Mapping[str, frozenset[PriceKey]]


@dataclass(frozen=True, slots=True)
class Overlaid:
    """What became of the overlays that select any of a pool's types."""

    applied: tuple[Overlay, ...] = ()
    conflicting: tuple[tuple[str, str], ...] = ()
    """One that is dropped whole, and the one of equal weight that it collides with."""


def with_overlays(
    types: InstanceTypes, overlays: Iterable[Overlay], pool_labels: Mapping[str, str]
) -> tuple[InstanceTypes, Overlaid]:
    applied: list[tuple[Overlay, _Selected]] = []
    conflicting = []
    for overlay in sorted(overlays, key=lambda overlay: (overlay.weight, overlay.name), reverse=True):
        selected = _selected(overlay, types, pool_labels)
        if rival := next((o for o, theirs in applied if _collide(overlay, selected, o, theirs)), None):
            conflicting.append((overlay.name, rival.name))
        elif selected:
            applied.append((overlay, selected))
    if applied:
        types = replace(types, all=tuple(_overlaid(offered, applied) for offered in types.all))
    return types, Overlaid(tuple(overlay for overlay, _ in applied), tuple(conflicting))


def _selected(overlay: Overlay, types: InstanceTypes, pool_labels: Mapping[str, str]) -> _Selected:
    """A label that neither the type nor the pool's template gives counts as absent."""
    on_pool = overlay.requirements.restricted_to(frozenset(overlay.requirements) - types.keys)
    if not all(r.allows(pool_labels.get(key)) for key, r in on_pool.items()):
        return {}
    keys = PriceKeys()
    return {offered.instance_type.name: keys.of(offered) for offered in types.matching(overlay.requirements)}


def _collide(one: Overlay, ones: _Selected, other: Overlay, others: _Selected) -> bool:
    if one.weight != other.weight:
        return False
    both = ones.keys() & others.keys()
    if both and one.capacity.keys() & other.capacity.keys():
        return True
    return bool(one.price and other.price) and any(ones[name] & others[name] for name in both)


def _overlaid(offered: OfferedType, applied: Sequence[tuple[Overlay, _Selected]]) -> OfferedType:
    """The weightiest overlay wins each resource and each offering's price. Adjustments do not add up."""
    instance_type, old = offered.instance_type, offered.prices
    capacity, prices, first = ResourceList(), {}, None
    for overlay, selected in reversed(applied):
        if (keys := selected.get(instance_type.name)) is None:
            continue
        capacity |= overlay.capacity
        for key in keys if overlay.price else ():
            if (price := overlay.repriced(old.at(*key) if old else None)) is not None:
                prices[key], first = price, overlay.name
    if capacity:
        instance_type = replace(instance_type, capacity=instance_type.capacity | capacity)
    if not prices:
        return OfferedType(instance_type, offered.offerings, old)
    base = old or TypePrices({}, "Karpenter")
    new = replace(base, by_offering={**base.by_offering, **prices}, overlay=first, before_overlays=base)
    return OfferedType(instance_type, offered.offerings, new)
