"""What is kept of an InstanceCatalog."""

from dataclasses import replace

from poolfit.api.v1alpha1.instance_catalog import InstanceCatalogSpec, InstanceTypeSpec, OfferingSpec
from poolfit.instances.prices import PriceKey, TypePrices, price_of
from poolfit.instances.types import Catalog, InstanceType, OfferedType, Offering
from poolfit.providers.registry import LABELS, PROVIDERS
from poolfit.scheduling import labels
from poolfit.schema import Manifest, OwnKind, parse


class _CatalogManifest(OwnKind):
    spec: InstanceCatalogSpec


def read_catalog(manifest: Manifest) -> Catalog:
    shared: dict[object, tuple[Offering, ...]] = {}  # types sold alike share their offerings
    spec = parse(_CatalogManifest, manifest).spec
    types = tuple(_offered_type(entry, shared) for entry in spec.instance_types)
    return Catalog(types, spec.prices_as_of, spec.region)


def _offered_type(entry: InstanceTypeSpec, shared: dict[object, tuple[Offering, ...]]) -> OfferedType:
    given = {LABELS.normalized(key): value for key, value in entry.labels.items()}
    everywhere = {key: given.pop(key) for key in sorted(given.keys() & LABELS.offering_keys)}
    sold = (OfferingSpec(),) if entry.offerings is None else entry.offerings
    fixed = {labels.OS: "linux", labels.ARCH: "amd64"} | given | {labels.INSTANCE_TYPE: entry.name}
    prices: dict[PriceKey, int] = {
        (o.zone or everywhere.get(labels.ZONE), o.capacity_type): price_of(o.price) for o in sold if o.price
    }
    offered = OfferedType(
        InstanceType(entry.name, fixed, entry.capacity),
        tuple(
            everywhere | {labels.CAPACITY_TYPE: o.capacity_type} | ({labels.ZONE: o.zone} if o.zone else {})
            for o in sold
        ),
        TypePrices(prices, "Imported") if prices else None,
    )
    for provider in PROVIDERS:
        offered = provider.from_catalog_entry(offered, entry)
    content = tuple(tuple(offering.items()) for offering in offered.offerings)
    return replace(offered, offerings=shared.setdefault(content, offered.offerings))
