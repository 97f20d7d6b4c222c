"""Where one resource of an instance type goes."""

from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

from poolfit.api.v1alpha1.status import CapacityRow

TITLES = ("VM loss", "reserved", "daemons", "available")


class Shares(NamedTuple):
    """None is negative, and together they are the type's advertised size."""

    vm_loss: int
    reserved: int
    daemons: int
    available: int

    @property
    def available_share(self) -> Fraction:
        return Fraction(self.available, sum(self) or 1)

    def scaled(self, width: int) -> list[int]:
        """Whole parts that add up to the width."""
        edges = (round(Fraction(edge * width, sum(self) or 1)) for edge in accumulate(self, initial=0))
        return [end - start for start, end in pairwise(edges)]


def shares(row: CapacityRow, name: str) -> Shares:
    capacity = row.capacity.amount(name)
    allocatable = min(row.allocatable.amount(name), capacity)
    daemons = min(row.daemon_set_overhead.amount(name), allocatable)
    advertised = row.advertised.amount(name) if row.advertised else 0
    return Shares(max(advertised - capacity, 0), capacity - allocatable, daemons, allocatable - daemons)
