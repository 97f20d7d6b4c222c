"""The report as CSV: a row per pool and instance type, in cores, bytes and counts."""

import csv
import sys
from collections.abc import Sequence
from decimal import Decimal

from poolfit.api.output.report import Report
from poolfit.cli.render.terminal import plain
from poolfit.quantities import CORE_RESOURCES, CPU, MEMORY, MILLI, ResourceList, is_bytes

_FIGURES = ("capacity", "allocatable", "daemon_set_overhead", "available", "karpenter_allocatable", "drift")
_PRICE_HEADERS = (
    "on_demand_hourly_dollars",
    "spot_hourly_dollars",
    "price_source",
    "prices_as_of",
    "spot_price_source",
)


def print_csv(report: Report) -> None:
    rows = [(pool, row) for pool in report.pools for row in pool.capacity]
    others = {name for _, row in rows for name, amount in row.available.items() if amount} - set(
        CORE_RESOURCES
    )
    columns = [(figure, name) for figure in _FIGURES for name in (*CORE_RESOURCES, *sorted(others))]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    headers = (
        f"{figure}_{name}{'_cores' if name == CPU else '_bytes' * is_bytes(name)}" for figure, name in columns
    )
    writer.writerow(
        [
            "pool",
            "instance_type",
            "source",
            "usable",
            *map(csv_text, headers),
            "expected_allocatable_memory_bytes",
            *_PRICE_HEADERS,
        ]
    )
    for pool, row in rows:
        numbers = (csv_number(getattr(row, figure), name) for figure, name in columns)
        price, day = row.hourly_price, pool.cost and pool.cost.prices_as_of
        prices: Sequence[object] = [""] * len(_PRICE_HEADERS)
        if price:
            prices = (
                price.on_demand,
                price.spot,
                price.source,
                day,
                price.spot and (price.spot_source or price.source),
            )
        names = csv_text(pool.name), csv_text(row.instance_type), row.source, str(row.usable).lower()
        writer.writerow([*names, *numbers, csv_number(row.expected_allocatable, MEMORY), *prices])


def csv_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = plain(value).plain
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_number(amounts: ResourceList | None, name: str) -> str:
    if amounts is None or name not in amounts:
        return ""
    millis = amounts[name]
    return f"{Decimal(millis) / MILLI:f}" if millis % MILLI else str(millis // MILLI)
