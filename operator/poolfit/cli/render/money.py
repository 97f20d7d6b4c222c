"""Prices for people: by the month, and never without their age."""

from collections.abc import Iterable, Set
from datetime import UTC, date, datetime

from poolfit.api.v1alpha1.status import CapacityRow, Cost, PoolReport
from poolfit.instances.prices import ESTIMATES
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels
from poolfit.wording import HOURS_A_MONTH, counted, monthly


def monthly_prices(row: CapacityRow) -> str:
    """On demand and spot. An estimate has a tilde."""
    price = row.hourly_price
    if price is None:
        return "-"
    first, second = ("~" * (source == "Estimated") for source in (price.source, price.spot_source))
    return f"{first}{monthly(price.on_demand)} / {second}{monthly(price.spot)}"


def price_notes(pools: Iterable[PoolReport]) -> list[str]:
    """A sentence for each age that the pools' prices have."""
    by_day: dict[str, set[str]] = {}
    for cost in (pool.cost for pool in pools if pool.cost):
        by_day.setdefault(cost.prices_as_of or "", set()).update(cost.price_sources)
    return [price_note(sources, day) for day, sources in sorted(by_day.items())] or ["No prices are known."]


def price_note(sources: Set[str], day: str | None) -> str:
    note = f"Prices ({', '.join(sorted(sources))}) are {age(day or '')}. A month has {HOURS_A_MONTH} hours."
    return f"{note} {ESTIMATES}" if "Estimated" in sources else note


def unpriced(cost: Cost) -> str:
    return f" + {cost.unpriced_nodes} unpriced" if cost.unpriced_nodes else ""


def age(day: str) -> str:
    try:
        days = (datetime.now(UTC).date() - date.fromisoformat(day)).days
    except ValueError:
        return "of unknown age"
    old = counted(days * 12 // 365, "month") if days > 60 else counted(days, "day")
    return f"of {day}" + (f", {old} old" if days > 0 else "")


def pays_spot(model: PoolModel) -> bool:
    """Whether its types are compared by their spot prices, as it allows no other."""
    return model.index.values(labels.CAPACITY_TYPE, model.index.all) == [labels.SPOT]
