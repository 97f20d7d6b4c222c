"""How much of its advertised memory a real node has."""

from fractions import Fraction
from typing import NamedTuple

from poolfit.instances.profiles import MIB


class MemoryFit(NamedTuple):
    """A line through real nodes: the hypervisor and the kernel keep a share, and a fixed amount."""

    share: Fraction
    fixed_mib: int

    def left_of(self, advertised: int) -> int:
        """In bytes, down to a whole Mi."""
        kept = advertised * (self.share.denominator - self.share.numerator) // self.share.denominator
        return max(kept // MIB - self.fixed_mib, 0) * MIB

    def through(self, advertised: int, real: int) -> "MemoryFit":
        """With the share that explains one real node. A share below zero would invent memory."""
        return MemoryFit(
            max(1 - Fraction(real + self.fixed_mib * MIB, advertised), Fraction(0)), self.fixed_mib
        )
