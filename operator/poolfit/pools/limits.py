"""What a pool's limits leave: the types that still fit under them, and the capacity that none can use."""

from dataclasses import dataclass

from poolfit.api.v1alpha1.status import LimitsStatus
from poolfit.cluster.totals import NODES
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFitter
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.type_index import TypeIndex
from poolfit.quantities import MILLI, ResourceList


@dataclass(frozen=True, slots=True)
class Headroom:
    """What a pool may still launch."""

    types: int
    """The usable ones of which one more node may be launched."""
    smallest: TypeFit | None = None
    """Of those, or else of all usable ones. None where no limit applies."""
    status: LimitsStatus | None = None


def charge(fit: TypeFit, name: str) -> int:
    """Limits are on capacity, not on allocatable."""
    return MILLI if name == NODES else fit.node.capacity.amount(name)


def under_limits(index: TypeIndex, remaining: ResourceList) -> int:
    """The types of which one more node may be launched."""
    under = index.all
    for name, left in remaining.items():
        under &= index.all * (left >= MILLI) if name == NODES else index.with_capacity_up_to(name, left)
    return under


def copies(size: ResourceList, room: ResourceList) -> int:
    return min(room.amount(name) // amount for name, amount in size.items() if amount)


def headroom(fitter: PodFitter, remaining: ResourceList) -> Headroom:
    index = fitter.index
    if not remaining or not index.usable or fitter.pool.is_static:
        return Headroom(index.usable)
    under = index.usable & under_limits(index, remaining)
    smallest = index.fits[next(members(under or index.usable))]
    charges = {name: amount for name in remaining if (amount := charge(smallest, name))}
    count = max(min(remaining[name] // amount for name, amount in charges.items()), 0) if charges else None
    stranded = {name: max(remaining[name] - (count or 0) * amount, 0) for name, amount in charges.items()}
    status = LimitsStatus(
        types_dropped=(index.usable & ~under).bit_count(),
        smallest_type=smallest.name,
        nodes_left=count if under else 0,
        stranded=ResourceList(stranded),
    )
    return Headroom(under, smallest, status)
