"""How far a pool may be widened unasked: to types like its own, at up to twice the price of its dearest."""

import re
from collections import defaultdict
from collections.abc import Iterator

from poolfit.instances.types import InstanceType, OfferedType, PriceKeys, values_of
from poolfit.pools.model import PoolModel
from poolfit.providers.registry import ACCELERATORS, LABELS
from poolfit.scheduling import labels
from poolfit.wording import listed

WIDENED_KEYS = LABELS.naming_keys | LABELS.size_keys

_PRICE_FACTOR = 2


class Bounds:
    """Set by the types that match a pool before it is changed."""

    def __init__(self, model: PoolModel) -> None:
        own = [fit.offered for fit in model.fits]
        self._keys, self._burstable = PriceKeys(), model.pool.provider.burstable
        self._architectures = {offered.instance_type.labels.get(labels.ARCH) for offered in own}
        self._accelerators = {_accelerators_of(offered.instance_type) for offered in own}
        self._has_burstable = any(self._is_burstable(offered.instance_type) for offered in own)
        self._settings = model.pool.node_settings
        self._has_local_disks = bool(own) and all(self._uses_local_disks(o.instance_type) for o in own)
        self._capacity_types = {kind for offered in own for _, kind in self._keys.of(offered)}
        self._dearest = max(filter(None, map(self._price, own)), default=None)

    def objection(self, offered: OfferedType, *, is_any_architecture: bool = False) -> str | None:
        """Why a type lies outside them. Worded to follow "types that"."""
        instance_type, price = offered.instance_type, self._price(offered)
        if self._accelerators and _accelerators_of(instance_type) not in self._accelerators:
            return "differ from its own in their accelerators"
        is_stranger = self._architectures and instance_type.labels.get(labels.ARCH) not in self._architectures
        if is_stranger and not is_any_architecture:
            return "have another architecture"
        if self._has_local_disks and not self._uses_local_disks(instance_type):
            return "have no local disks for ephemeral storage"
        if self._is_burstable(instance_type) and not self._has_burstable:
            return "are burstable"
        if price is None or self._dearest is None:
            return "cannot be compared in price with its own"
        return (
            "cost more than twice its most expensive type" if price > _PRICE_FACTOR * self._dearest else None
        )

    def _price(self, offered: OfferedType) -> int | None:
        """The most that the pool could pay for it. An overlay's price may only steer Karpenter."""
        if not (prices := offered.prices and (offered.prices.before_overlays or offered.prices)):
            return None
        keys = (key for key in self._keys.of(offered) if key[1] in self._capacity_types)
        return max(filter(None, (prices.at(*key) for key in keys)), default=None)

    def _uses_local_disks(self, instance_type: InstanceType) -> bool:
        return bool(instance_type.cloud_defaults(self._settings).local_disk)

    def _is_burstable(self, instance_type: InstanceType) -> bool:
        return bool(self._burstable and re.fullmatch(self._burstable, instance_type.name))


def beyond_bounds(before: PoolModel, after: PoolModel, *, is_any_architecture: bool = False) -> Iterator[str]:
    """A sentence for each way in which the types that a pool gains differ from those that it had."""
    had = {fit.name for fit in before.fits}
    if not (gained := [fit for fit in after.fits if fit.name not in had]):
        return
    if unknown := _unknown_names(before):
        yield f"The pool names {listed(unknown)}, which the catalog lacks, so it may need no other type."
    bounds, by_objection = Bounds(before), defaultdict(list)
    for fit in gained:
        if objection := bounds.objection(fit.offered, is_any_architecture=is_any_architecture):
            by_objection[objection].append(fit.name)
    for objection, names in by_objection.items():
        yield f"The pool {after.inputs.name} gains types that {objection} ({listed(names, most=3)})."


def only_widens(before: PoolModel, after: PoolModel) -> bool:
    """Whether it keeps its types, and all that it requires beside their size and make."""

    def fixed(model: PoolModel) -> object:
        spec = model.inputs.launch.template.spec
        others = [r for r in spec.requirements if LABELS.normalized(r.key) not in WIDENED_KEYS]
        return others, model.fitter.required, spec.taints, model.inputs.launch.limits

    return fixed(before) == fixed(after) and {f.name for f in before.fits} <= {f.name for f in after.fits}


def _unknown_names(model: PoolModel) -> list[str]:
    types = (*model.pool.types.all, *model.pool.types.excluded)
    named = ((key, model.pool.requirements.named_values(key)) for key in LABELS.naming_keys)
    return sorted(value for key, values in named if values for value in values - values_of(key, types))


def _accelerators_of(instance_type: InstanceType) -> frozenset[str]:
    models = (instance_type.labels.get(key) for key in LABELS.accelerator_keys)
    resources = (name for name in ACCELERATORS if instance_type.capacity.amount(name))
    return frozenset(filter(None, (*models, *resources)))
