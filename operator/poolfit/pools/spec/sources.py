"""What is set about a pool's nodes, each value with where it came from."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from pydantic.alias_generators import to_camel

from poolfit.api.v1alpha1.status import Setting
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.quantities import MILLI, STORAGE, ResourceList, format_amount

# The others follow from the variables of Karpenter and of the CNI, which are listed as they are.
_NAMES = {
    **{
        field: to_camel(field)
        for field in (
            *("profile", "capacity", "disk", "max_pods", "pods_per_core", "vm_memory_overhead"),
            *("kube_reserved", "system_reserved", "eviction_hard", "reserved_cpus", "reserved_interfaces"),
            *("interfaces_without_pods", "fabric_interfaces"),
        )
    },
    "raid0": "instanceStorePolicy",
    "pods_formula": "maxPodsExpression",
    "reserves_for_interfaces": "reserveMemoryFor",
}


def settings_in_force(inputs: PoolInputs, pool: ResolvedPool) -> Iterator[Setting]:
    """What is not listed is left to the image, or has its default."""
    for path, source in pool.setting_sources.items():
        field, dot, key = path.partition(".")
        if field in _NAMES and source not in inputs.karpenter.sources.values():
            value = _text(field, key, getattr(pool.node_settings, field))
            yield Setting(name=_NAMES[field] + dot + key, value=value, source=source)
    for name, given in inputs.karpenter.variables.items():
        if given is not None:
            yield Setting(name=name, value=given, source=inputs.karpenter.sources[name])
    for name, given in pool.network.variables.items():
        yield Setting(name=name, value=given, source=f"DaemonSet/{pool.network.daemon}")
    for overlay in pool.overlaid.applied:
        stated = {f"capacity.{name}": amount for name, amount in overlay.capacity.to_strings().items()}
        for name, given in (stated | ({"price": overlay.price_text} if overlay.price else {})).items():
            yield Setting(name=name, value=given, source=f"NodeOverlay/{overlay.name}")


def _text(field: str, key: str, value: object) -> str:
    if isinstance(value, ResourceList):
        return format_amount(key, value[key])
    if isinstance(value, dict):
        return str(value[key])
    if isinstance(value, Fraction):
        return f"{Decimal(value.numerator * 100) / value.denominator:f}%"
    if field == "disk" and isinstance(value, int):
        return format_amount(STORAGE, value * MILLI)
    choices = {"raid0": ("none", "RAID0"), "reserves_for_interfaces": ("MaxPods", "ENILimit")}
    return choices[field][bool(value)] if field in choices else str(getattr(value, "name", value))
