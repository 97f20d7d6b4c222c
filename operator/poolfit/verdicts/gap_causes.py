"""Why Karpenter expects more room than a node has, and how to tell it."""

from collections.abc import Iterator, Sequence

from poolfit.cluster.records.karpenter import MEMORY_OVERHEAD
from poolfit.pools.karpenter_gap import KarpenterGap
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.pools.spec.settings import USER_DATA
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, STORAGE, ResourceList
from poolfit.wording import listed, readable

_MEBIBYTE = 2**20 * MILLI
# By resource, the settings that can move its allocatable.
_SETTINGS = {
    CPU: ("kube_reserved.cpu", "system_reserved.cpu", "reserved_cpus"),
    MEMORY: (
        *("kube_reserved.memory", "system_reserved.memory", "eviction_hard.memory.available"),
        *("max_pods", "pods_formula"),
    ),
    STORAGE: (f"kube_reserved.{STORAGE}", f"system_reserved.{STORAGE}", "eviction_hard.nodefs.available"),
    PODS: ("max_pods", "pods_per_core", "pods_formula"),
}


def why_too_small(gap: KarpenterGap, size: ResourceList, pool: ResolvedPool) -> str:
    """For a pod that the type is launched for."""
    lacking = gap.short_by(size)
    short = " and ".join(f"{readable(name, n, round_up=True)} of {name}" for name, n in lacking.items())
    believed = gap.believed if gap.believed.holds(size) else gap.first_believed
    lead = f"Karpenter would launch {gap.fit.name} again and again"
    causes = causes_of(gap, list(lacking), believed, pool)
    return f"{lead}, and the node is short by {short}. {causes}".strip()


def causes_of(gap: KarpenterGap, names: Sequence[str], believed: ResourceList, pool: ResolvedPool) -> str:
    return " ".join(dict.fromkeys(_causes(gap, names, believed, pool)))


def _causes(
    gap: KarpenterGap, names: Sequence[str], believed: ResourceList, pool: ResolvedPool
) -> Iterator[str]:
    fit = gap.fit
    assert fit.node.karpenter_overhead is not None
    for name in names:
        assumed = believed.amount(name) + fit.node.karpenter_overhead.lasting_total.amount(name)
        if (actual := fit.node.room.amount(name)) < assumed:
            is_estimate = name == MEMORY and believed != gap.believed
            claim = f"{readable(name, assumed)} of allocatable {name}, not {readable(name, actual)}"
            if name in (MEMORY, STORAGE) and assumed - actual < _MEBIBYTE:  # rounded, the two would mislead
                claim = f"{readable(name, assumed - actual)} more allocatable {name} than there is"
            yield f"It assumes {claim}."
            yield from list(_remedies(name, gap, pool, is_estimate=is_estimate)) or [
                f"State the node's real reservations and disk in the {_class_kind(pool)}."
            ]
    missed = []
    on_new_nodes = {id(d): d for v in fit.placement.variants if not v.is_stray for d in v.daemons}
    for daemon in on_new_nodes.values():
        theirs = None if daemon.is_static else fit.node.karpenter_overhead.lasting.get(daemon.key)
        excess = (daemon.footprint - (theirs or ResourceList())).only(names.__contains__)
        if amounts := [readable(name, amount) for name, amount in sorted(excess.items()) if amount > 0]:
            missed.append((-excess.amount(names[0]), f"{' and '.join(amounts)} for {daemon.key}"))
    if missed:
        yield (
            f"It misses {listed((text for _, text in sorted(missed)), most=3)}. Write a daemon's requests "
            "into its template and the labels that it selects into the pool, or keep pods out of that range."
        )


def _remedies(name: str, gap: KarpenterGap, pool: ResolvedPool, *, is_estimate: bool) -> Iterator[str]:
    cni, fit = pool.provider.cni, gap.fit
    if cni and name == cni.trunk_resource:
        yield f"Set {cni.trunking_variable} on {cni.name}."
    if overlay := next((overlay for overlay in pool.overlaid.applied if name in overlay.capacity), None):
        yield f"NodeOverlay/{overlay.name} promises that; lower it, or give the nodes what it says."
    if name == STORAGE and pool.node_settings.profile.filesystem and (kind := pool.provider.node_class):
        yield f"It takes the whole disk for the node's; request less, or raise {kind.disk_field}."
    if is_estimate:
        yield "A registered node should teach it; if it goes on, raise --vm-memory-overhead-percent."
    believed, expected = fit.match.believed, None if fit.node.source == "Observed" else fit.match.expected
    if name == MEMORY and believed and expected and believed.capacity[name] > expected.capacity[name]:
        yield f"Its {MEMORY_OVERHEAD} is too low for this type; raise it."
    from_user_data = [path for path, source in pool.setting_sources.items() if source == USER_DATA]
    if name == MEMORY and any(path.startswith("capacity.hugepages") for path in from_user_data):
        yield "It does not read user data; tell it of those hugepages with a NodeOverlay."
    if set(from_user_data) & set(_SETTINGS.get(name, ())):
        yield f"It does not read user data; state those settings in the {_class_kind(pool)}'s kubelet too."


def _class_kind(pool: ResolvedPool) -> str:
    return pool.provider.node_class.kind if pool.provider.node_class else "node class"
