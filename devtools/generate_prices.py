"""Generate the bundled EC2 prices from a fixinventorydata wheel, which is never imported."""

import argparse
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

from devtools.price_estimates import base_prices, levels, median_ratio, predecessor
from poolfit.providers.aws import ec2, prices
from poolfit.providers.aws.labels import INSTANCE_PREFIX

TARGET = Path(prices.__file__).with_name(prices.DATA_FILE)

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

    as_of: str
    regions: Mapping[str, Region]
    memory: Mapping[str, Fraction]
    """In MiB, of each type that has a price."""


def read(wheel: Path) -> Listing:
    with zipfile.ZipFile(wheel) as archive:
        # The data has no date of its own. It is scraped for a release, so the wheel's is the nearest.
        year, month, day, *_ = archive.getinfo(_SOURCE).date_time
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
    return Listing(f"{year}-{month:02}-{day:02}", dict(regions), memory)


def build(listing: Listing, catalog: ec2.Bundle) -> dict[str, str]:
    """The data file's members, in the format that `prices.py` describes."""
    on_demand = {name: region.on_demand for name, region in listing.regions.items()}
    level = levels(on_demand, ec2.DEFAULT_REGION)
    base = base_prices(on_demand, level)
    spot_share = {
        name: share
        for name, region in listing.regions.items()
        if (share := median_ratio(region.spot, region.on_demand))
    }
    # For each type, the listed one that its price follows, and the ratio.
    models = {name: (name, Fraction(1)) for name in base}
    for new in catalog.instance_types:
        memory = Fraction(new.labels[INSTANCE_PREFIX + "memory"])
        if new.name not in models and (found := predecessor(new.name, memory, listing.memory)):
            models[new.name] = found
    names = sorted(models)
    sold_as_spot = {name for name, kinds in catalog.capacity_types.items() if "spot" in kinds}
    sold_as_spot.update(*(region.spot for region in listing.regions.values()))

    def table(region: Region, region_level: Fraction, share: Fraction | None) -> str:
        rows = []
        for name in names:
            if listed := region.on_demand.get(name):
                rate = region.interruption_rates.get(name, "")
                rows.append(_row(prices.LISTED, listed, region.spot.get(name), rate))
            else:
                model, ratio = models[name]
                price = region.on_demand.get(model, base[model] * region_level) * ratio
                spot = price * share if share and name in sold_as_spot else None
                rows.append(_row(prices.ESTIMATED, price, spot, ""))
        return "\n".join(rows)

    members = {prices.DATE_MEMBER: listing.as_of, prices.TYPES_MEMBER: "\n".join(names)}
    for name, region in listing.regions.items():
        members[prices.REGIONS + name] = table(region, level[name], spot_share.get(name))
    public = [name for name in listing.regions if "-gov-" not in name]
    usual_share = median(spot_share.values())
    for area in {name.partition("-")[0] for name in public} | {prices.ANY_AREA}:
        peers = [name for name in public if area in (prices.ANY_AREA, name.partition("-")[0])]
        members[prices.AREAS + area] = table(Region(), median(level[name] for name in peers), usual_share)
    return members


def _row(source: str, on_demand: Fraction, spot: Fraction | None, interruption_rate: str) -> str:
    # An estimate's further digits would mean nothing, and do not compress.
    digits = 4 if source == prices.ESTIMATED else None
    return ",".join([source, _units(on_demand, digits), _units(spot, digits), interruption_rate])


def _units(price: Fraction | None, digits: int | None) -> str:
    if price is None:
        return ""
    units = round(price * prices.UNITS_PER_DOLLAR)
    return str(round(units, digits - len(str(units))) if digits else units)


def pack(members: Mapping[str, str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(members):
            # A bare ZipInfo has a fixed date, so the same input gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), members[name], zipfile.ZIP_DEFLATED, compresslevel=9)
    return content.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    listing = read(parser.parse_args().wheel)
    TARGET.write_bytes(pack(build(listing, ec2.bundle())))
    print(f"prices of {listing.as_of} for {len(listing.memory)} types in {len(listing.regions)} regions")


if __name__ == "__main__":
    main()
