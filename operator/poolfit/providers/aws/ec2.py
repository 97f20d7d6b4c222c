"""The bundled EC2 catalog. `make catalog` generates its data; NOTICE credits the source."""

from __future__ import annotations

import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files

from pydantic import BaseModel

from poolfit.instances.types import OfferedType, Offering
from poolfit.providers.aws.instance_type import Ec2InstanceType
from poolfit.providers.aws.labels import TENANCIES, TENANCY, ZONE_ID
from poolfit.providers.node_class import Reservation
from poolfit.scheduling import labels

DATA_FILE = "ec2.json.gz"
DEFAULT_REGION = "us-east-1"

_REGION_OF_ZONE = re.compile(r"[a-z]{2,4}(-[a-z]+)+?-[0-9]+")

# A zone's name, and its ID where that is known.
ZoneRef = tuple[str, str | None]
# A zone, a capacity type, and the labels of a reservation.
_Sale = tuple[ZoneRef, str, tuple[tuple[str, str], ...]]


class Zone(BaseModel):
    """An availability zone, and the types that it sells."""

    name: str
    id: str
    instance_types: tuple[str, ...]


class Bundle(BaseModel):
    """The content of the data file."""

    instance_types: tuple[Ec2InstanceType, ...]
    capacity_types: dict[str, tuple[str, ...]]
    """By instance type."""
    regions: dict[str, tuple[Zone, ...]]


@cache
def bundle() -> Bundle:
    return Bundle.model_validate_json(gzip.decompress(files(__package__).joinpath(DATA_FILE).read_bytes()))


@cache
def types_by_name() -> dict[str, Ec2InstanceType]:
    return {instance_type.name: instance_type for instance_type in bundle().instance_types}


def zones_of(region: str) -> tuple[ZoneRef, ...]:
    return tuple((zone.name, zone.id) for zone in bundle().regions.get(region, ()))


def find_zone(region: str, zone: ZoneRef) -> Zone | None:
    """By ID where there is one, because each account gives the zones its own names."""
    name, zone_id = zone
    listed = bundle().regions.get(region, ())
    return next((z for z in listed if (z.id == zone_id if zone_id else z.name == name)), None)


def region_of(zone: str) -> str | None:
    """The region of a zone name or a zone ID."""
    if match := _REGION_OF_ZONE.match(zone):
        return match.group()
    return next((name for name, zones in bundle().regions.items() if any(z.id == zone for z in zones)), None)


@lru_cache(maxsize=16)
def offered_types(
    region: str, zones: tuple[ZoneRef, ...], reservations: frozenset[Reservation] | None
) -> tuple[OfferedType, ...]:
    """Every type with its offerings in these zones. One that the data does not list sells every type.

    With None for the reservations, every type is reserved wherever it is sold.
    """
    found = [(zone, find_zone(region, zone)) for zone in zones]
    shops = [
        ((name, listed.id), set(listed.instance_types)) if listed else ((name, zone_id), None)
        for (name, zone_id), listed in found
    ]
    reserved = defaultdict(list)
    for reservation in sorted(reservations or ()):
        reserved[reservation.instance_type, reservation.zone].append(reservation.labels)

    def sales(name: str) -> Iterator[_Sale]:
        for zone, sold in shops:
            if sold is None or name in sold:
                yield from ((zone, capacity_type, ()) for capacity_type in bundle().capacity_types[name])
                for given in [()] if reservations is None else reserved.get((name, zone[0]), ()):
                    yield zone, labels.RESERVED, given

    return tuple(
        OfferedType(instance_type, _offerings(region, tuple(sales(instance_type.name))))
        for instance_type in bundle().instance_types
    )


@lru_cache(maxsize=1024)
def _offerings(region: str, sold_as: tuple[_Sale, ...]) -> tuple[Offering, ...]:
    # Cached so that types sold alike share one tuple, which callers then filter only once.
    return tuple(
        {
            labels.REGION: region,
            labels.ZONE: zone,
            labels.CAPACITY_TYPE: capacity_type,
            TENANCY: tenancy,
        }
        | ({ZONE_ID: zone_id} if zone_id else {})
        | dict(of_reservation)
        for (zone, zone_id), capacity_type, of_reservation in sold_as
        for tenancy in TENANCIES
    )
