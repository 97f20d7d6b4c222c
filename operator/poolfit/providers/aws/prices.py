"""The bundled EC2 prices. `make catalog` generates their data; NOTICE credits the source.

The data is a zip archive with a table for each region, so that one is read without the others. A table has
a line for each name in the list of types: the source, the on-demand and spot prices, the interruption rate.
"""

import re
import zipfile
from functools import cache, lru_cache
from importlib.resources import files
from sys import intern

from poolfit.instances.prices import PER_DOLLAR, PriceKey, PriceList, PriceSource, TypePrices

DATA_FILE = "prices.zip"
DATE_MEMBER, TYPES_MEMBER = "as-of", "types"
# A region that is newer than the data gets the table of its area, such as `ap`.
REGIONS, AREAS, ANY_AREA = "regions/", "areas/", "any"
LISTED, ESTIMATED = "L", "E"
UNITS_PER_DOLLAR = 10**6

_SOURCES: dict[str, PriceSource] = {LISTED: "Listed", ESTIMATED: "Estimated"}
_ON_DEMAND: PriceKey = (None, "on-demand")
_SPOT: PriceKey = (None, "spot")
# China, GovCloud and the sovereign clouds have price lists, and even currencies, of their own.
_PUBLIC_REGION = re.compile(r"(?!cn)([a-z]{2})-(?:central|(?:north|south)(?:east|west)?|east|west)-[0-9]+")


@lru_cache(maxsize=8)
def price_list(region: str) -> PriceList | None:
    """Linux prices, alike in all zones. None where there is nothing to estimate them from."""
    with files(__package__).joinpath(DATA_FILE).open("rb") as stream, zipfile.ZipFile(stream) as archive:
        table = next((name for name in _tables_for(region) if name in archive.namelist()), None)
        if table is None:
            return None
        as_of, names, rows = (archive.read(name).decode() for name in (DATE_MEMBER, TYPES_MEMBER, table))
    read_row = cache(_read_row)  # types that cost the same share one object
    types = {intern(name): read_row(row) for name, row in zip(names.split(), rows.split(), strict=True)}
    return PriceList(types=types, as_of=as_of)


def _tables_for(region: str) -> list[str]:
    public = _PUBLIC_REGION.fullmatch(region)
    return [REGIONS + region, *([AREAS + public[1], AREAS + ANY_AREA] if public else [])]


def _read_row(row: str) -> TypePrices:
    source, on_demand, spot, interruption_rate = row.split(",")
    by_offering = {_ON_DEMAND: int(on_demand) * PER_DOLLAR // UNITS_PER_DOLLAR}
    if spot:
        by_offering[_SPOT] = int(spot) * PER_DOLLAR // UNITS_PER_DOLLAR
    return TypePrices(by_offering, _SOURCES[source], intern(interruption_rate) or None)
