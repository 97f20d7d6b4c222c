"""The bundled EC2 types, in the zones and reservations that one pool can use."""

from collections.abc import Collection

from poolfit.providers.aws import ec2
from poolfit.providers.node_class import NodeClass
from poolfit.providers.protocol import ANY_REGION, BundledCatalog, RegionalTypes
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirements


class Ec2Catalog(BundledCatalog):
    source = "EC2"

    def regions(self) -> Collection[str]:
        return ec2.bundle().regions

    def regions_selling(self, types: set[str]) -> list[str]:
        stock = {
            region: sum(len(types.intersection(zone.instance_types)) for zone in zones)
            for region, zones in ec2.bundle().regions.items()
        }
        return sorted(filter(stock.__getitem__, stock), key=lambda region: (-stock[region], region))

    def offered(
        self,
        region: str | None,
        node_class: NodeClass | None,
        requirements: Requirements,
        zones: Collection[str],
    ) -> RegionalTypes:
        chosen = region or ec2.DEFAULT_REGION
        subnets = tuple(
            zone for zone in (node_class.zones if node_class else ()) if ec2.region_of(zone[0]) == chosen
        )
        usable = subnets or _known_zones(chosen, requirements, zones)
        reservations = node_class.reservations if node_class else None
        if reservations is None and labels.RESERVED not in requirements.named_values(labels.CAPACITY_TYPE):
            reservations = frozenset()
        return RegionalTypes(
            region=chosen,
            all=ec2.offered_types(chosen, usable, reservations),
            guessed_region=region is None,
            unlisted_zones=tuple(zone[0] for zone in usable if not ec2.find_zone(chosen, zone)),
            assumes_reservations=reservations is None,
        )


def _known_zones(
    region: str, requirements: Requirements, with_nodes: Collection[str]
) -> tuple[ec2.ZoneRef, ...]:
    if region == ANY_REGION:
        most = max(map(len, ec2.bundle().regions.values()))
        return tuple((f"{region}{number}", f"{region}-az{number}") for number in range(most))
    listed = ec2.zones_of(region)
    # A zone is real if a Node runs in it or it is named like a Local Zone; any other is a typing error.
    real = {zone for zone in with_nodes if ec2.region_of(zone) == region}
    prefix = f"{region}-" if listed else region
    real |= {zone for zone in requirements.named_values(labels.ZONE) if zone.startswith(prefix)}
    if not listed:
        real = real or {f"{region}{letter}" for letter in "abc"}
    return (*listed, *((name, None) for name in sorted(real - dict(listed).keys())))
