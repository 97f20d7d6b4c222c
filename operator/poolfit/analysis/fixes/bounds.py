"""How far a pool may be widened unasked: to types like its own, at up to twice the price of its dearest."""

import re
from collections import defaultdict
from collections.abc import Iterator

from poolfit.analysis.model import PoolModel
from poolfit.analysis.wording import listed
from poolfit.instances.types import InstanceType, OfferedType, PriceKeys
from poolfit.providers.registry import ACCELERATORS, LABELS
from poolfit.scheduling import labels

_PRICE_FACTOR = 2


class Bounds:
    """Set by the types that match a pool before it is changed."""

    def __init__(self, model: PoolModel) -> None:
        own = [fit.offered for fit in model.fits]
        self._keys, self._burstable = PriceKeys(), model.pool.provider.burstable
        self._architectures = {offered.instance_type.labels.get(labels.ARCH) for offered in own}
        self._accelerators = {_accelerators_of(offered.instance_type) for offered in own}
        self._has_burstable = any(self._is_burstable(offered.instance_type) for offered in own)
        self._capacity_types = {kind for offered in own for _, kind in self._keys.of(offered)}
        self._dearest = max(filter(None, map(self._price, own)), default=None)

    def objection(self, offered: OfferedType) -> str | None:
        """Why a type lies outside them. Worded to follow "types that"."""
        instance_type, price = offered.instance_type, self._price(offered)
        if self._architectures and instance_type.labels.get(labels.ARCH) not in self._architectures:
            return "have another architecture"
        if self._accelerators and _accelerators_of(instance_type) not in self._accelerators:
            return "differ from its own in their accelerators"
        if self._is_burstable(instance_type) and not self._has_burstable:
            return "are burstable"
        if price is None or self._dearest is None:
            return "cannot be compared in price with its own"
        return "cost more than twice its dearest" if price > _PRICE_FACTOR * self._dearest else None

    def _price(self, offered: OfferedType) -> int | None:
        """The most that the pool could pay for it."""
        if not (prices := offered.prices):
            return None
        keys = (key for key in self._keys.of(offered) if key[1] in self._capacity_types)
        return max(filter(None, (prices.at(*key) for key in keys)), default=None)

    def _is_burstable(self, instance_type: InstanceType) -> bool:
        return bool(self._burstable and re.fullmatch(self._burstable, instance_type.name))


def beyond_bounds(before: PoolModel, after: PoolModel) -> Iterator[str]:
    """A sentence for each way in which the types that a pool gains differ from those that it had."""
    had = {fit.name for fit in before.fits}
    if not (gained := [fit for fit in after.fits if fit.name not in had]):
        return
    bounds, by_objection = Bounds(before), defaultdict(list)
    for fit in gained:
        if objection := bounds.objection(fit.offered):
            by_objection[objection].append(fit.name)
    for objection, names in by_objection.items():
        yield f"The pool {after.inputs.name} gains types that {objection} ({listed(names, most=3)})."


def _accelerators_of(instance_type: InstanceType) -> frozenset[str]:
    models = (instance_type.labels.get(key) for key in LABELS.accelerator_keys)
    resources = (name for name in ACCELERATORS if instance_type.capacity.amount(name))
    return frozenset(filter(None, (*models, *resources)))
