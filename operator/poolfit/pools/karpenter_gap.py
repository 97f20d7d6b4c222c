"""Requests that Karpenter would launch a node for, and that the node could not hold."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.new_node import PodFitter
from poolfit.pools.room.capacity import TypeFit, tolerance
from poolfit.pools.room.empty_node import EmptyNode, exhausted
from poolfit.pools.type_index import ResourceIndex
from poolfit.quantities import CORE_RESOURCES, MILLI, PODS, ResourceList


@dataclass(frozen=True, slots=True)
class KarpenterGap:
    """The room for workloads on an empty node of one type: as it is, and as Karpenter believes."""

    fit: TypeFit
    real: ResourceList
    believed: ResourceList
    first_believed: ResourceList
    """Before Karpenter learnt the memory from a node. It forgets that when the image changes."""
    wrong_in: tuple[str, ...]
    """The resources in which it is wrong by more than the tolerance."""

    def short_by(self, size: ResourceList) -> ResourceList:
        """The daemons too must fit, in what the pod does not ask for."""
        return self.real.short_of({**dict.fromkeys(self.real, 0), **size})


class _Rooms(NamedTuple):
    """A gap without its type, for the types and pools that share a node."""

    real: ResourceList
    believed: ResourceList
    first_believed: ResourceList
    wrong_in: tuple[str, ...]


class KarpenterGaps:
    """The types of a pool where Karpenter believes, or at first believed, in too much."""

    def __init__(self, fitter: PodFitter) -> None:
        fits = fitter.index.fits
        cni, network = fitter.pool.provider.cni, fitter.pool.network
        known = {name for overlay in fitter.pool.overlaid.applied for name in overlay.capacity}
        known |= {cni.trunk_resource} if cni and network.trunking is False else set()
        self._fits, question = fits, frozenset(known)
        self._gaps: list[_Rooms | None] = []
        for _, _, node, _ in fits:
            if not (kept := node.gap) or kept[0] != question:
                kept = node.gap = question, _gap(node, question)
            self._gaps.append(kept[1])
        self._has_any = any(self._gaps)
        self._indexes: tuple[ResourceIndex, ResourceIndex, ResourceIndex] | None = None

    @cached_property
    def wide(self) -> list[KarpenterGap]:
        """Those beyond the tolerance. The types that run come first."""
        found = (self.of(position) for position, rooms in enumerate(self._gaps) if rooms and rooms.wrong_in)
        return sorted(found, key=lambda gap: gap.fit.seen is None)

    def of(self, position: int) -> KarpenterGap:
        rooms = self._gaps[position]
        assert rooms is not None
        return KarpenterGap(self._fits[position], *rooms)

    def too_small(self, pod: PodRequirements, among: int, *, if_unlearnt: bool) -> int:
        """The types that Karpenter believes to hold the pod, and that do not."""
        if not (among and self._has_any):
            return 0
        real, believed, at_first = self._indexes = self._indexes or self._index()
        size = pod.footprint
        types = believed.holding(size, among) | (at_first.holding(size, among) if if_unlearnt else 0)
        return types & ~real.holding(size, types)

    def _index(self) -> tuple[ResourceIndex, ResourceIndex, ResourceIndex]:
        gaps = [(position, rooms) for position, rooms in enumerate(self._gaps) if rooms]
        return (
            ResourceIndex({position: w.real for position, w in gaps if min(w.real.values()) >= 0}),
            ResourceIndex({position: w.believed for position, w in gaps if not exhausted(w.believed)}),
            # A Pending pod that fits only the first belief shows that Karpenter may not have learnt.
            ResourceIndex(
                {position: w.first_believed for position, w in gaps if w.first_believed is not w.believed}
            ),
        )


def _gap(node: EmptyNode, known: Collection[str]) -> _Rooms | None:
    """Devices are taken on trust, but for those of which the row knows better."""
    estimate, believed = node.sizes.believed, node.karpenter_room
    if estimate is None or believed is None or node.karpenter_overhead is None:
        return None
    # An upper bound on the overhead proves nothing, so this is of the variants, not `available`.
    loads = (variant.load for variant in node.placement.variants if not variant.is_stray)
    devices = estimate.allocatable.only(lambda name: name not in (*CORE_RESOURCES, *known))
    real = (node.room | devices) - ResourceList.largest(loads)
    real = next((room for room, _ in node.rooms if room == real), real)  # one object less to keep
    first = estimate.allocatable - node.karpenter_overhead.lasting_total
    first = believed if first == believed else first
    if real.holds(first) and real.holds(believed):
        return None

    def is_gap(name: str) -> bool:
        if name == PODS:  # a miscounted slot moves a pod to the next node, unless there is none at all
            return real.amount(PODS) < MILLI
        # The smallest types have a little less than any flat share says, which every broad pool would show.
        estimated = node.allocatable.amount(name) - node.room.amount(name)
        return believed.amount(name) - real.amount(name) - estimated > tolerance(name, node.capacity)

    wrong_in = () if exhausted(believed) else tuple(filter(is_gap, CORE_RESOURCES))
    return _Rooms(real, believed, first, wrong_in)
