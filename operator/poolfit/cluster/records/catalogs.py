"""What is kept of an InstanceCatalog."""

from dataclasses import replace
from fractions import Fraction

from poolfit.api.v1alpha1.instance_catalog import InstanceCatalogSpec, InstanceTypeSpec, OfferingSpec
from poolfit.instances.types import InstanceType, OfferedType, Offering
from poolfit.providers.registry import LABELS, PROVIDERS
from poolfit.scheduling import labels
from poolfit.schema import Manifest, OwnKind, parse


class _CatalogManifest(OwnKind):
    spec: InstanceCatalogSpec


def read_catalog(manifest: Manifest) -> tuple[OfferedType, ...]:
    shared: dict[object, tuple[Offering, ...]] = {}  # types sold alike share their offerings
    return tuple(
        _offered_type(entry, shared) for entry in parse(_CatalogManifest, manifest).spec.instance_types
    )


def _offered_type(entry: InstanceTypeSpec, shared: dict[object, tuple[Offering, ...]]) -> OfferedType:
    given = {LABELS.normalized(key): value for key, value in entry.labels.items()}
    everywhere = {key: given.pop(key) for key in sorted(given.keys() & LABELS.offering_keys)}
    sold = (OfferingSpec(),) if entry.offerings is None else entry.offerings
    fixed = {labels.OS: "linux", labels.ARCH: "amd64"} | given | {labels.INSTANCE_TYPE: entry.name}
    offered = OfferedType(
        InstanceType(entry.name, fixed, entry.capacity),
        tuple(
            everywhere | {labels.CAPACITY_TYPE: o.capacity_type} | ({labels.ZONE: o.zone} if o.zone else {})
            for o in sold
        ),
        {
            (o.zone or everywhere.get(labels.ZONE), o.capacity_type): Fraction(o.price)
            for o in sold
            if o.price
        },
    )
    for provider in PROVIDERS:
        offered = provider.from_catalog_entry(offered, entry)
    content = tuple(tuple(offering.items()) for offering in offered.offerings)
    return replace(offered, offerings=shared.setdefault(content, offered.offerings))
