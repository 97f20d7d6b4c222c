"""Karpenter's /metrics page → the prices and the availability of its offerings."""

import asyncio
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cache
from sys import intern

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from poolfit.instances.prices import PriceKey, PriceList, TypePrices
from poolfit.sources.metrics_page import MAX_LINE, UnreadablePage, read_page, without_secrets

PRICE = "karpenter_cloudprovider_instance_type_offering_price_estimate"
AVAILABLE = "karpenter_cloudprovider_instance_type_offering_available"
# Karpenter prices a reservation at a ten-millionth of on-demand, which needs this many.
PLACES = 12

_NAMES = (PRICE, AVAILABLE)
_LABELS = ("instance_type", "zone", "capacity_type")


class PricesUnavailable(Exception):
    """Its message is one line, and is safe to publish."""


async def read_metrics(location: str) -> PriceList:
    """From a file, or an http or https URL."""
    try:
        lines, as_of = await read_page(location, _NAMES)
        # In a thread, because a whole region takes the parser a second or two.
        return await asyncio.to_thread(_price_list, lines, as_of)
    except (UnreadablePage, PricesUnavailable) as error:
        raise PricesUnavailable(f"no prices from {without_secrets(location)}: {error}") from None


def parse_metrics(text: str, as_of: str | None) -> PriceList:
    """Raises PricesUnavailable if a line of the two metrics is broken, or none holds a price."""
    lines = io.StringIO(text.removeprefix("\ufeff"))
    return _price_list((line for line in lines if line.lstrip().startswith(_NAMES)), as_of)


def _price_list(lines: Iterable[str], as_of: str | None) -> PriceList:
    exact = cache(_exact)  # equal prices share one object, as equal keys do
    keys: dict[PriceKey, PriceKey] = {}
    prices: defaultdict[str, dict[PriceKey, Fraction]] = defaultdict(dict)
    available: dict[tuple[str, str, str], bool] = {}
    for sample in _samples(lines):
        name, zone, capacity_type = (intern(sample.labels.get(label, "")) for label in _LABELS)
        if not name or not capacity_type:
            continue
        # A page that was gathered from several replicas repeats series. The better figure counts.
        if sample.name == AVAILABLE:
            offering = (name, zone, capacity_type)
            available[offering] = available.get(offering, False) or sample.value != 0
        elif sample.name == PRICE and (price := exact(repr(sample.value))):
            key = (zone or None, capacity_type)
            prices[name][keys.setdefault(key, key)] = min(price, prices[name].get(key, price))
    if not prices:
        raise PricesUnavailable(f"it has no price in {PRICE}, which only Karpenter's leader publishes")
    return PriceList(
        types={name: TypePrices(by_offering, "Karpenter") for name, by_offering in prices.items()},
        as_of=as_of,
        unavailable=frozenset(offering for offering, is_available in available.items() if not is_available),
    )


def _samples(lines: Iterable[str]) -> Iterator[Sample]:
    for line in lines:
        if len(line) > MAX_LINE:  # the parser's time grows with the square of the length
            raise PricesUnavailable(f"a series in it is longer than the limit of {MAX_LINE:,} characters")
        try:
            for family in text_string_to_metric_families(line):
                yield from family.samples
        except (ValueError, IndexError, OverflowError):
            raise PricesUnavailable("a series in it is not in Prometheus's text format") from None


def _exact(printed: str) -> Fraction | None:
    """Go and Python both print the shortest decimal that gives the float back. Zero means no price."""
    number = Decimal(printed)
    return round(Fraction(number), PLACES) if number.is_finite() and number > 0 else None
