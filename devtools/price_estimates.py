"""Prices for the types and regions that the price data does not list.

A type in another region costs its price in us-east-1, times the ratio that it had between the two in 2024, or
else the region's median ratio. Spot is the on-demand price less the type's average saving, or else the
region's median one. A type with no listed price costs as its predecessor, scaled by memory, and 7% more for
each generation. How well the ratios still hold has not been measured.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from statistics import median

GENERATION_STEP = Fraction(107, 100)

_FAMILY = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)([agi]?)([a-z]*)(-flex)?")
# Any other series has accelerators, whose prices follow no rule from one generation to the next.
_PLAIN_SERIES = frozenset({"c", "m", "r", "t", "i", "im", "is", "d", "h", "x", "z", "u", "hpc"})
# These series skipped numbers. Each is given that of the c, m and r families with the same processors.
_GENERATIONS = {"t2": 4, "t3": 5, "t4": 6, "i3": 5, "i4": 6, "x1": 4, "x2": 6, "u1": 5}

# Dollars an hour, by instance type.
Prices = Mapping[str, Fraction]


@dataclass(frozen=True)
class Family:
    """What a name such as `m6idn` says."""

    series: str
    generation: int
    processor: str
    options: frozenset[str]


@cache
def _plain_family(name: str) -> Family | None:
    match = _FAMILY.match(name)
    if match is None or match[1] not in _PLAIN_SERIES:
        return None
    series, number, processor, letters, flex = match.groups()
    # Faster EBS costs what a faster network does: r5b and r5n have one price.
    options = {*letters.replace("b", "n"), *([flex] if flex else [])}
    generation = _GENERATIONS.get(series + number, int(number))
    return Family(series, generation, processor or "i", frozenset(options))


def predecessor(name: str, memory: Fraction, listed: Mapping[str, Fraction]) -> tuple[str, Fraction] | None:
    """The listed type that is most like this one, and the ratio of their prices. `listed` gives memory."""
    family_name, _, size = name.partition(".")
    family = _plain_family(family_name)
    ranked = []
    for other, other_memory in listed.items():
        other_name, _, other_size = other.partition(".")
        older = _plain_family(other_name)
        if other_name == family_name:
            age, likeness = 0, (0, False, 0, 0)
        elif family and older and family.series == older.series:
            age = family.generation - older.generation
            lacks, adds = family.options - older.options, older.options - family.options
            likeness = (len(lacks), family.processor != older.processor, age, len(adds))
        else:
            continue
        if age >= 0:
            # Memory is the measure of size, because the small t types all have two cores.
            scale = memory / other_memory
            rank = (likeness, max(scale, 1 / scale), other_size != size)
            ranked.append((rank, other, scale * GENERATION_STEP**age))
    return min(ranked)[1:] if ranked else None


def median_ratio(prices: Prices, to: Prices) -> Fraction | None:
    """Over the types that both have."""
    ratios = [price / to[name] for name, price in prices.items() if name in to]
    return median(ratios) if ratios else None


def levels(regions: Mapping[str, Prices], reference: str) -> dict[str, Fraction]:
    """How dear each region is beside the reference."""
    found = {region: median_ratio(prices, regions[reference]) for region, prices in regions.items()}
    return {region: level for region, level in found.items() if level}


def base_prices(regions: Mapping[str, Prices], level: Mapping[str, Fraction]) -> dict[str, Fraction]:
    """Each listed type's price at a level of one, which is the median over the regions that list it."""
    return {
        name: median(prices[name] / level[region] for region, prices in regions.items() if name in prices)
        for name in set().union(*regions.values())
    }
