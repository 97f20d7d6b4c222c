"""What a cluster as a whole says of its region."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from poolfit.api.v1alpha1.node_pool import Template
from poolfit.cluster.records.pools import KarpenterPool, Pool
from poolfit.providers.node_class import NodeClass
from poolfit.providers.registry import CATALOGS, LABELS, PROVIDERS
from poolfit.scheduling import labels
from poolfit.schema import suggestion

PLACE_KEYS = LABELS.zone_keys | {labels.REGION}


@dataclass(frozen=True, slots=True)
class RegionHints:
    stated: str | None
    of_nodes: Counter[str]
    named: Counter[str]
    """The zones and regions that pools and node classes name."""


def checked_region(name: str) -> str:
    """Raises ValueError unless some provider has such a region."""
    known = sorted(region for catalog in CATALOGS.values() for region in catalog.regions())
    if not any(provider.has_region(name) for provider in PROVIDERS):
        hint = suggestion(name, known) or f"; there are {', '.join(known)}"
        raise ValueError(f"the catalog has no region {name!r}{hint}")
    return name


def places_named(record: object) -> Counter[str]:
    """By a pool or a node class. Any other record names none."""
    if isinstance(record, NodeClass):
        return Counter(name for name, _ in record.zones)
    if isinstance(record, KarpenterPool):
        return Counter(_in_template(record.spec.template))
    # The zones of a user's own catalog may be named in any way.
    if isinstance(record, Pool) and (spec := record.spec) and not record.errors and not spec.catalog.name:
        if spec.catalog.region:
            return Counter([spec.catalog.region])
        return Counter(_in_template(spec.template or Template()))
    return Counter()


def _in_template(template: Template) -> Iterator[str]:
    for key, value in template.metadata.labels.items():
        if LABELS.normalized(key) in PLACE_KEYS:
            yield value
    for entry in template.spec.requirements:
        if entry.operator == "In" and LABELS.normalized(entry.key) in PLACE_KEYS:
            yield from entry.values
