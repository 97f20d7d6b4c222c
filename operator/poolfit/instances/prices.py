"""What instance types cost in one region. A price is a whole number of trillionths of a US dollar an hour."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

PLACES = 12
PER_DOLLAR: int = 10**PLACES

PriceSource = Literal["Listed", "Estimated", "Imported", "Karpenter"]
ESTIMATES = "Spot prices and those outside us-east-1 are estimated."

# A zone, or None for every zone, and a capacity type.
PriceKey = tuple[str | None, str | None]


def price_of(dollars: str | Decimal | Fraction) -> int:
    return round(Fraction(dollars) * PER_DOLLAR)


def as_dollars(price: int) -> str:
    """A decimal string that loses nothing."""
    whole, part = divmod(price, PER_DOLLAR)
    return f"{whole}.{part:0{PLACES}}".rstrip("0").removesuffix(".")


@dataclass(frozen=True, slots=True)
class TypePrices:
    """The prices of one type's offerings."""

    by_offering: Mapping[PriceKey, int]
    source: PriceSource
    interruption_rate: str | None = None
    """The share of its spot instances that is taken back in a month, such as `<5%` or `5-10%`."""
    overlay: str | None = None
    """The weightiest NodeOverlay that has changed them."""
    before_overlays: "TypePrices | None" = None

    def source_of(self, capacity_type: str | None) -> PriceSource:
        """Only on-demand prices are listed."""
        return "Estimated" if (self.source, capacity_type) == ("Listed", "spot") else self.source

    def stated(self, zone: str | None, capacity_type: str | None) -> int | None:
        price = self.by_offering.get((zone, capacity_type))
        return self.by_offering.get((None, capacity_type)) if price is None else price

    def at(self, zone: str | None, capacity_type: str | None) -> int | None:
        """Like Karpenter, take spot to cost as much as on-demand until there is a price for it."""
        price = self.stated(zone, capacity_type)
        return self.stated(zone, "on-demand") if price is None else price


@dataclass(frozen=True, slots=True, kw_only=True)
class PriceList:
    """Prices from one source."""

    types: Mapping[str, TypePrices]
    as_of: str | None
    """The day on which they held, as YYYY-MM-DD, if that is known."""
    unavailable: frozenset[tuple[str, str, str]] = frozenset()
    """Offerings that cannot be launched just now, as type, zone and capacity type."""
    applied: dict[str, tuple[Any, Any]] = field(default_factory=dict, init=False, compare=False, repr=False)
    """By name, the type that was last given these prices, and the result. So pools share that."""
