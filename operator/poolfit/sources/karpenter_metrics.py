"""Karpenter's /metrics page → the prices and the availability of its offerings."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache
from sys import intern

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from poolfit.instances.prices import PriceKey, PriceList, TypePrices, price_of
from poolfit.scheduling.labels import RESERVED
from poolfit.sources.metrics_page import MAX_LINE, UnreadablePage, is_url, read_page, without_secrets

PRICE = "karpenter_cloudprovider_instance_type_offering_price_estimate"
AVAILABLE = "karpenter_cloudprovider_instance_type_offering_available"

# A Service in front of two replicas reaches the leader only half of the time.
_ATTEMPTS = 10
_NAMES = (PRICE, AVAILABLE)
_LABELS = ("instance_type", "zone", "capacity_type")


class PricesUnavailable(Exception):
    """Its message is one line, and is safe to publish."""


class _NotTheLeader(PricesUnavailable):
    pass


async def read_metrics(location: str) -> PriceList:
    """From a file, or an http or https URL."""
    try:
        for _ in range(_ATTEMPTS - 1 if is_url(location) else 0):
            with suppress(_NotTheLeader):
                return await _read_once(location)
        return await _read_once(location)
    except (UnreadablePage, PricesUnavailable) as error:
        raise PricesUnavailable(f"no prices from {without_secrets(location)}: {error}") from None


async def live_prices(location: str) -> PriceList | str:
    """The prices, or why there are none."""
    try:
        return await read_metrics(location)
    except PricesUnavailable as error:
        return str(error)


async def _read_once(location: str) -> PriceList:
    lines, as_of = await read_page(location, _NAMES)
    # In a thread, because a whole region takes the parser a second or two.
    return await asyncio.to_thread(parse_series, lines, as_of)


def parse_series(lines: Iterable[str], as_of: str | None) -> PriceList:
    exact = cache(_exact)  # equal prices share one object, as equal keys do
    keys: dict[PriceKey, PriceKey] = {}
    prices: defaultdict[str, dict[PriceKey, int]] = defaultdict(dict)
    available: dict[tuple[str, str, str], bool] = {}
    for sample in _samples(lines):
        name, zone, capacity_type = (intern(sample.labels.get(label, "")) for label in _LABELS)
        if not name or not capacity_type:
            continue
        # A page that was gathered from several replicas repeats series. The better figure counts.
        if sample.name == AVAILABLE:
            offering = (name, zone, capacity_type)
            available[offering] = available.get(offering, False) or sample.value != 0
        # Karpenter gives a reservation next to no price, only so as to use it first.
        elif sample.name == PRICE and capacity_type != RESERVED and (price := exact(repr(sample.value))):
            key = (zone or None, capacity_type)
            prices[name][keys.setdefault(key, key)] = min(price, prices[name].get(key, price))
    if not prices:
        raise _NotTheLeader(f"it has no price in {PRICE}, which only Karpenter's leader publishes")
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


def _exact(printed: str) -> int | None:
    """Go and Python both print the shortest decimal that gives the float back. Zero means no price."""
    number = Decimal(printed)
    return price_of(number) if number.is_finite() and number > 0 else None
