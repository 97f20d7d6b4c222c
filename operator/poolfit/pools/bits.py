"""Sets as integers, one bit per member, so that an intersection is one AND."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def members(bits: int) -> Iterator[int]:
    """The positions of the bits that are set, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def union(sets: Iterable[int]) -> int:
    result = 0
    for bits in sets:
        result |= bits
    return result


def grouped(values: Iterable[tuple[int, T]]) -> dict[T, int]:
    """By value, the set of the positions that have it."""
    sets: dict[T, int] = defaultdict(int)
    for position, value in values:
        sets[value] |= 1 << position
    return sets
