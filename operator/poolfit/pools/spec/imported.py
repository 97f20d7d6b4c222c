"""Which InstanceCatalog a pool uses: the one that it names, or one of its provider's own types."""

from dataclasses import replace

from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.instances.types import Catalog
from poolfit.providers.protocol import Provider
from poolfit.scheduling import labels
from poolfit.wording import listed

FROM_NODES = "Nodes"


def with_imported(
    inputs: PoolInputs, provider: Provider, region: str | None
) -> tuple[PoolInputs, str | None]:
    """Also what is wrong with the choice, worded to follow "because"."""
    name, catalog, doubt = inputs.spec.catalog.name, inputs.catalog, None
    if not inputs.spec.catalog.source and provider.listing_command(region):
        own = {name: each for name, each in inputs.catalogs.items() if _has_own_types(each, provider)}
        if own:
            name = min(
                own, key=lambda n: (own[n].region != region, bool(own[n].region), -len(own[n].types), n)
            )
            catalog = own[name]
        if not region and len({other.region for other in own.values()}) > 1:
            doubt = f"no Node or requirement shows the region, and InstanceCatalog/{name} is one of several"
    regions = _regions_of(catalog, provider) if catalog and region else set()
    if not regions or region in regions:
        return replace(inputs, catalog=catalog), doubt
    # Another region sells other types at other prices, so only the pool's Nodes are left to go by.
    from_nodes = inputs.spec.catalog.model_copy(update={"source": FROM_NODES, "name": None})
    inputs = replace(inputs, catalog=None, spec=inputs.spec.model_copy(update={"catalog": from_nodes}))
    return inputs, f"InstanceCatalog/{name} is for {listed(sorted(regions))}, and the pool is in {region}"


def import_command(provider: Provider, region: str | None) -> str | None:
    listing = provider.listing_command(region)
    return listing and f"`{listing} | poolfit catalog import - | kubectl apply --server-side -f -`"


def _has_own_types(catalog: Catalog, provider: Provider) -> bool:
    return bool(catalog.types) and all(provider.is_own_type(each.instance_type) for each in catalog.types)


def _regions_of(catalog: Catalog, provider: Provider) -> set[str]:
    """Empty if it is for any. The zones of a user's own types may be named in any way."""
    if catalog.region:
        return {catalog.region}
    if not _has_own_types(catalog, provider):
        return set()
    zones = {offering.get(labels.ZONE, "") for offered in catalog.types for offering in offered.offerings}
    return set(filter(None, map(provider.region_of, zones)))
