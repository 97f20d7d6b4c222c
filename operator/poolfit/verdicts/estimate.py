"""Pods that a real node would hold, and that Karpenter launches none for."""

from bisect import bisect_left
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from poolfit.cluster.records.karpenter import MEMORY_OVERHEAD
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.instances.node_size import NodeSize
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFit, PodFitter
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.quantities import CORE_RESOURCES, MEMORY, STORAGE, ResourceList
from poolfit.wording import listed, readable

_STEPS = 1000


def underestimate(fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit) -> str | None:
    """For a pod that gets no type: what Karpenter has wrong, and how to tell it. None if it is right."""
    if fitter.pool.karpenter_labels is None:
        return None
    size, free, fits = pod.footprint, pod_fit.selection.free, fitter.index.fits
    but_memory = size.only(lambda name: name != MEMORY)
    refused = pod_fit.selection.types & ~fitter.index.believed_to_hold(size)
    holding = [
        fits[position]
        for position in members(refused & free.holding(but_memory, pod.host_ports))
        if any((room + _surplus(fits[position])).holds(size) for room in free.of(position))
    ]
    mended = (
        (share, fit) for fit in holding if (share := _overhead_that_works(fitter, fit, size)) is not None
    )
    if best := max(mended, key=lambda entry: entry[0], default=None):
        return (
            f"{_lead(best[1], size)} Set its {MEMORY_OVERHEAD} to {Decimal(best[0]) / _STEPS}. That holds "
            "for all types, so check the smallest for a LaunchLoopRisk with --karpenter-setting first"
        )
    return f"{_lead(holding[0], size)} {_remedy(holding[0], size, fitter.pool)}" if holding else None


def _surplus(fit: TypeFit) -> ResourceList:
    """What a real node should have beyond the cautious figure."""
    expected = fit.node.expected_allocatable or fit.node.allocatable
    return ResourceList({MEMORY: expected.amount(MEMORY) - fit.node.room.amount(MEMORY)})


def _overhead_that_works(fitter: PodFitter, fit: TypeFit, size: ResourceList) -> int | None:
    """The largest in thousandths, unless Karpenter would then believe in more memory than there is."""
    pool, expected, room, first = fitter.pool, fit.match.expected, fit.node.karpenter_room, fit.match.believed
    if (
        not (expected and room and first and (theirs := pool.karpenter_settings))
        or fit.node.source == "Observed"
    ):
        return None

    def believed(share: int) -> NodeSize:
        settings = replace(theirs, vm_memory_overhead=Fraction(share, _STEPS))
        return pool.provider.karpenter_node(fit.offered.instance_type, settings) or first

    def is_too_high(share: int) -> bool:
        return bool(_lacking(room + believed(share).allocatable - first.allocatable, size))

    if _lacking(room, size).keys() != {MEMORY}:
        return None
    share = bisect_left(range(_STEPS), True, key=is_too_high) - 1
    return share if share >= 0 and believed(share).capacity[MEMORY] <= expected.capacity[MEMORY] else None


def _lacking(room: ResourceList, size: ResourceList) -> ResourceList:
    """Karpenter also refuses a type whose daemons overdraw what the pod does not ask for."""
    return room.short_of({**dict.fromkeys(room, 0), **size})


def _lead(fit: TypeFit, size: ResourceList) -> str:
    assert fit.node.karpenter_room is not None
    room = " and ".join(
        f"{readable(name, max(fit.node.karpenter_room.amount(name), 0))} of {name}"
        for name in _lacking(fit.node.karpenter_room, size)
    )
    return f"A real {fit.name} would hold it, but Karpenter believes that it leaves {room}."


def _remedy(fit: TypeFit, size: ResourceList, pool: ResolvedPool) -> str:
    assert fit.node.karpenter_room is not None
    assert fit.node.karpenter_overhead is not None
    lacking = _lacking(fit.node.karpenter_room, size)
    if lacking.keys() - set(CORE_RESOURCES):
        return "Tell it of devices and hugepages with a NodeOverlay"
    if (fit.node.karpenter_overhead.total - fit.placement.overhead).holds(lacking):
        return "It counts DaemonSets that would not land together; split the pool by what they select"
    everywhere = set.intersection(*({d.key for d in variant.daemons} for variant in fit.placement.variants))
    avoidable = {
        key: size for key, size in fit.node.karpenter_overhead.lasting.items() if key not in everywhere
    }
    if ResourceList.total(avoidable.values()).holds(lacking):
        names = listed(sorted(avoidable), most=3)
        return (
            f"It counts {names}, which would not land on this pod's node; split the pool by what they select"
        )
    if (kind := pool.provider.node_class) and not kind.has_instance_store_policy:
        larger = f"raise {kind.disk_field}" if STORAGE in lacking else "allow larger types"
        return f"No setting corrects that; request less, or {larger}"
    fields = "instanceStorePolicy or blockDeviceMappings" if STORAGE in lacking else "kubelet"
    return f"It reads only the node class, so state what the node really has in its {fields}"
