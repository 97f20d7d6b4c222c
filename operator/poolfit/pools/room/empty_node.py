"""The figures of a node that has only its daemons. Types and pools that are alike in them share one."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from poolfit.api.v1alpha1.status import CapacityRow, HourlyPrice
from poolfit.instances.node_size import NodeSize
from poolfit.pools.room.karpenter_overhead import KarpenterOverhead
from poolfit.pools.room.placement import Placement
from poolfit.pools.room.sizes import Sizes
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.scheduling.ports import HostPort

# Every workload needs some of these, so they are always reported, even at zero.
ESSENTIALS = ResourceList({CPU: 0, MEMORY: 0, PODS: 0})

# What is left on each usable variant, with the host ports that are taken there.
Rooms = tuple[tuple[ResourceList, tuple[HostPort, ...]], ...]


@dataclass(slots=True, kw_only=True, eq=False, weakref_slot=True)
class EmptyNode:
    """CapacityRow explains the fields that it has too."""

    sizes: Sizes
    placement: Placement
    karpenter_overhead: KarpenterOverhead | None
    source: str
    capacity: ResourceList
    allocatable: ResourceList
    expected_allocatable: ResourceList
    expected_from: str
    daemon_set_overhead: ResourceList
    usable: bool
    drift: ResourceList | None
    room: ResourceList
    """What pods are held to: allocatable, but no more memory than is expected, and any likely device."""
    rooms: Rooms
    karpenter_room: ResourceList | None
    """What Karpenter believes that the daemons leave."""
    survives_in_karpenter: bool
    """Whether it would count the type for an empty pod."""
    gap: tuple[object, Any] | None = field(default=None, init=False)
    """For KarpenterGaps, which keeps its last question and answer here."""
    _row: CapacityRow | None = field(default=None, init=False)

    @property
    def available(self) -> ResourceList:
        return self.allocatable - self.daemon_set_overhead

    def row(self, instance_type: str, price: HourlyPrice | None) -> CapacityRow:
        """A row is several times the size of all this, so one is made only to be shown."""
        sizes, theirs = self.sizes, self.karpenter_overhead
        self._row = self._row or CapacityRow(
            instance_type=instance_type,
            source=self.source,
            advertised=sizes.advertised,
            capacity=self.capacity,
            allocatable=self.allocatable,
            expected_allocatable=self.expected_allocatable,
            expected_from=self.expected_from,
            daemon_set_overhead=self.daemon_set_overhead,
            available=self.available,
            usable=self.usable,
            drift=self.drift,
            karpenter_allocatable=sizes.believed.allocatable if sizes.believed else None,
            karpenter_daemon_set_overhead=_with_essentials(theirs.total) if theirs else None,
            pod_addresses=sizes.addresses,
            daemon_sets=self.placement.keys,
        )
        return self._row.of_type(instance_type, price)


def empty_node(
    sizes: Sizes,
    placement: Placement,
    theirs: KarpenterOverhead | None,
    likely_device: str | None,
    *,
    size: NodeSize | None = None,
    is_observed: bool = False,
    drift: ResourceList | None = None,
    sibling: str | None = None,
) -> EmptyNode:
    """`size` takes the place of the modelled one."""
    believed = sizes.believed
    expected, source = (None, "Observed") if is_observed else (sizes.expected, "Modelled")
    if size is None:
        size = sizes.modelled
        room = sizes.room = sizes.room or _room(size, sizes, likely_device)
    else:
        room = size.allocatable if is_observed else _room(size, sizes, likely_device)
    overhead, rooms = _with_essentials(placement.overhead), rooms_of(room, placement)
    counted = _with_essentials(theirs.total) if theirs else overhead
    return EmptyNode(
        sizes=sizes,
        placement=placement,
        karpenter_overhead=theirs,
        source=source,
        capacity=size.capacity,
        allocatable=size.allocatable,
        expected_allocatable=(expected or size).allocatable,
        expected_from=(sibling or "Fit") if expected else source,
        daemon_set_overhead=overhead,
        usable=bool(rooms or (room is not size.allocatable and rooms_of(size.allocatable, placement))),
        drift=drift,
        room=room,
        rooms=rooms,
        karpenter_room=_believed(believed, theirs, size if is_observed else None),
        survives_in_karpenter=(believed or size).allocatable.holds(counted),
    )


def _room(size: NodeSize, sizes: Sizes, likely_device: str | None) -> ResourceList:
    room, expected, believed = size.allocatable, sizes.expected, sizes.believed
    if expected and (memory := expected.allocatable.amount(MEMORY)) < room.amount(MEMORY):
        room |= {MEMORY: memory}
    if believed and likely_device in believed.allocatable:
        room = believed.allocatable.only(lambda name: name == likely_device) | room
    return room


def rooms_of(room: ResourceList, placement: Placement) -> Rooms:
    free = ((room - load, ports) for load, ports in placement.burdens)
    return tuple(entry for entry in free if not exhausted(entry[0]))


def _believed(
    believed: NodeSize | None, overhead: KarpenterOverhead | None, observed: NodeSize | None
) -> ResourceList | None:
    """Karpenter learns a type's memory from its first node, and a daemon's size from its newest pod."""
    if believed is None or overhead is None:
        return None
    room = believed.allocatable - overhead.lasting_total
    if observed is None:
        return room
    return room + ResourceList({MEMORY: observed.capacity.amount(MEMORY) - believed.capacity[MEMORY]})


@lru_cache(maxsize=1024)
def _with_essentials(amounts: ResourceList) -> ResourceList:
    return ESSENTIALS + amounts


def exhausted(left: ResourceList) -> list[str]:
    """The resources that make a node useless: overdrawn ones, and essential ones with nothing left."""
    return sorted(name for name, amount in left.items() if amount < 0 or (not amount and name in ESSENTIALS))
