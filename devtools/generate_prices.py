"""Generate the bundled EC2 prices.

Karpenter's provider gives those of us-east-1. A fixinventorydata wheel gives how regions and spot compare.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from statistics import median

from devtools import karpenter
from devtools.binaries import wheel
from devtools.price_estimates import Prices, base_prices, levels, median_ratio, predecessor
from poolfit.providers.aws import ec2, prices
from poolfit.providers.aws.labels import INSTANCE_PREFIX

TARGET = Path(prices.__file__).with_name(prices.DATA_FILE)

_VERSION = "0.2.6"
_SOURCE = "fixinventorydata/data/instances.json"
# Not Local Zones and Wavelength Zones, which the data lists beside the regions.
_REGION = re.compile(r"[a-z]{2}(-gov)?-[a-z]+-[0-9]+")


@dataclass
class Region:
    """What the data lists for one region, by instance type."""

    on_demand: dict[str, Fraction] = field(default_factory=dict)
    spot: dict[str, Fraction] = field(default_factory=dict)
    interruption_rates: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Listing:
    """The price data."""

    regions: Mapping[str, Region]
    memory: Mapping[str, Fraction]
    """In MiB, of each type that has a price."""


def read(path: Path) -> Listing:
    with zipfile.ZipFile(path) as archive:
        records = json.loads(archive.read(_SOURCE), parse_float=str)["aws"]
    regions: defaultdict[str, Region] = defaultdict(Region)
    memory = {}
    for name, record in records.items():
        for region_name, systems in record["pricing"].items():
            linux = systems.get("linux", {})
            if not _REGION.fullmatch(region_name) or not (price := Fraction(linux.get("ondemand", 0))):
                continue
            memory[name] = Fraction(record["memory"]) * 1024
            region = regions[region_name]
            region.on_demand[name] = price
            if spot := Fraction(linux.get("spot_avg", 0)):
                region.spot[name] = spot
            if rate := linux.get("pct_interrupt"):
                region.interruption_rates[name] = rate
    return Listing(dict(regions), memory)


def build(as_of: str, current: Prices, listing: Listing, catalog: ec2.Bundle) -> dict[str, str]:
    """The data file's members, in the format that `prices.py` describes. `current` is of us-east-1."""
    on_demand = {name: region.on_demand for name, region in listing.regions.items()}
    level = levels(on_demand, ec2.DEFAULT_REGION)
    earlier = base_prices(on_demand, level) | on_demand[ec2.DEFAULT_REGION]
    spot_share = {
        name: share
        for name, region in listing.regions.items()
        if (share := median_ratio(region.spot, region.on_demand))
    }
    memory = {each.name: Fraction(each.labels[INSTANCE_PREFIX + "memory"]) for each in catalog.instance_types}
    base = earlier | {name: price for name, price in current.items() if price and name in memory}
    priced = {name: size for name, size in {**listing.memory, **memory}.items() if name in base}
    for name in memory.keys() - priced.keys():
        if found := predecessor(name, memory[name], priced):
            base[name] = base[found[0]] * found[1]
    names = sorted(base)
    sold_as_spot = {name for name, kinds in catalog.capacity_types.items() if "spot" in kinds}

    def table(region: Region, region_level: Fraction, usual_share: Fraction | None) -> str:
        rows = []
        for name in names:
            own, is_listed = region.on_demand.get(name), False
            if region is listing.regions[ec2.DEFAULT_REGION]:
                price, is_listed = base[name], bool(current.get(name))
            else:
                price = own * base[name] / earlier[name] if own else _rounded(base[name] * region_level)
            spot: Fraction | None
            if own and name in region.spot:
                spot = price * region.spot[name] / own
            else:
                spot = _rounded(price * usual_share) if usual_share and name in sold_as_spot else None
            source, rate = (
                prices.LISTED if is_listed else prices.ESTIMATED,
                region.interruption_rates.get(name, ""),
            )
            rows.append(",".join([source, _units(price), _units(spot), rate]))
        return "\n".join(rows)

    members = {prices.DATE_MEMBER: as_of, prices.TYPES_MEMBER: "\n".join(names)}
    for name, region in listing.regions.items():
        members[prices.REGIONS + name] = table(region, level[name], spot_share.get(name))
    public = [name for name in listing.regions if "-gov-" not in name]
    usual_share = median(spot_share.values())
    for area in {name.partition("-")[0] for name in public} | {prices.ANY_AREA}:
        peers = [name for name in public if area in (prices.ANY_AREA, name.partition("-")[0])]
        members[prices.AREAS + area] = table(Region(), median(level[name] for name in peers), usual_share)
    return members


def _rounded(price: Fraction) -> Fraction:
    """To four digits. The further ones of a rough estimate would mean nothing, and do not compress."""
    units = round(price * prices.UNITS_PER_DOLLAR)
    return Fraction(round(units, 4 - len(str(units))), prices.UNITS_PER_DOLLAR)


def _units(price: Fraction | None) -> str:
    return "" if price is None else str(round(price * prices.UNITS_PER_DOLLAR))


def pack(members: Mapping[str, str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(members):
            # A bare ZipInfo has a fixed date, so the same input gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), members[name], zipfile.ZIP_DEFLATED, compresslevel=9)
    return content.getvalue()


def main() -> None:
    listing, (as_of, current) = read(wheel("fixinventorydata", _VERSION)), karpenter.built_in_prices()
    TARGET.write_bytes(pack(build(as_of, current, listing, ec2.bundle())))
    print(f"prices of {as_of} for {len(current)} types, scaled to {len(listing.regions)} regions")


if __name__ == "__main__":
    main()
