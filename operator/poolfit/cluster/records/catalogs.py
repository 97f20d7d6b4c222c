"""What is kept of an InstanceCatalog."""

from fractions import Fraction

from poolfit.api.v1alpha1.instance_catalog import InstanceCatalogSpec, InstanceTypeSpec, OfferingSpec
from poolfit.instances.types import Ec2Traits, InstanceType, OfferedType, Offering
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
    given = {labels.normalized(key): value for key, value in entry.labels.items()}
    everywhere = {key: given.pop(key) for key in sorted(given.keys() & labels.OFFERING_KEYS)}
    sold = (OfferingSpec(),) if entry.offerings is None else entry.offerings
    tenancies = (
        [{labels.TENANCY: name} for name in labels.KNOWN_VALUES[labels.TENANCY]] if entry.ec2 else [{}]
    )
    offerings = tuple(
        tenancy
        | everywhere
        | {labels.CAPACITY_TYPE: o.capacity_type}
        | ({labels.ZONE: o.zone} if o.zone else {})
        for o in sold
        for tenancy in tenancies
    )
    instance_type = InstanceType(
        name=entry.name,
        labels={labels.OS: "linux", labels.ARCH: "amd64"} | given | {labels.INSTANCE_TYPE: entry.name},
        capacity=entry.capacity,
        ec2=Ec2Traits(**entry.ec2.model_dump()) if entry.ec2 else None,
    )
    return OfferedType(
        instance_type,
        shared.setdefault(tuple(tuple(offering.items()) for offering in offerings), offerings),
        {
            (o.zone or everywhere.get(labels.ZONE), o.capacity_type): Fraction(o.price)
            for o in sold
            if o.price
        },
    )
