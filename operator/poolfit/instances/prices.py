"""What instance types cost in one region, in US dollars an hour."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

PriceSource = Literal["Listed", "Estimated", "Imported", "Karpenter"]

# A zone, or None for every zone, and a capacity type.
PriceKey = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True)
class TypePrices:
    """The prices of one type's offerings."""

    by_offering: Mapping[PriceKey, Fraction]
    source: PriceSource
    interruption_rate: str | None = None
    """The share of its spot instances that is taken back in a month, such as `<5%` or `5-10%`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PriceList:
    """Prices from one source."""

    types: Mapping[str, TypePrices]
    as_of: str | None
    """The day on which they held, as YYYY-MM-DD, if that is known."""
    unavailable: frozenset[tuple[str, str, str]] = frozenset()
    """Offerings that cannot be launched just now, as type, zone and capacity type."""
