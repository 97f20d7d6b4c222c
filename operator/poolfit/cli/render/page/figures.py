"""Amounts for the page: one unit for each resource. templates/figures.js does the same in the browser."""

from collections.abc import Callable, Iterable
from fractions import Fraction

from poolfit.cli.render.terminal import compact
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, ResourceList, is_bytes

_MOST_PLACES = 3


def column(name: str, lists: Iterable[ResourceList | None]) -> Callable[[ResourceList], str]:
    """Writes one resource of these, rounded down, with as many decimals as it takes to tell them apart."""
    size, suffix = (2**20 * MILLI, "Mi") if is_bytes(name) else (1, "m") if name == CPU else (MILLI, "")
    amounts = {0, *(entry.amount(name) for entry in lists if entry)}
    enough = (n for n in range(_MOST_PLACES) if len({a * 10**n // size for a in amounts}) == len(amounts))
    places = next(enough, _MOST_PLACES)
    return lambda entry: _decimal(entry.amount(name) * 10**places // size, places) + suffix


def amounts_of(amounts: ResourceList) -> str:
    """For a sentence, as in `90 cpu, 800Gi memory`."""
    return ", ".join(f"{compact(name, millis)} {name}" for name, millis in amounts.items())


def others(amounts: ResourceList) -> ResourceList:
    """Those that have no column."""
    return amounts.only(lambda name: name not in (CPU, MEMORY, PODS)).without_zeros()


def shortfall(available: ResourceList) -> str:
    """Rounded up. Empty if nothing is short."""
    short = available.only(lambda name: available.amount(name) < 0)
    parts = (f"{column(name, ())(short).removeprefix('-')} {name}" for name in short)
    return ", ".join("1 pod" if part == "1 pods" else part for part in parts)


def percent(share: Fraction | None) -> str:
    if share is None:
        return "-"
    tenths = round(share * 1000)
    return "<0.1%" if share and not tenths else f"{_decimal(tenths, 1)}%"


def _decimal(scaled: int, places: int) -> str:
    whole, part = divmod(abs(scaled), 10**places)
    # Up to four digits stay as a manifest has them.
    digits = f"{whole:,}" if whole >= 10_000 else str(whole)
    return "-" * (scaled < 0) + digits + (f".{part:0{places}}" if places else "")
