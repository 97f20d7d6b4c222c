"""The InstanceCatalog that a pool uses without naming it: one of its provider's own types."""

from dataclasses import replace

from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.instances.types import OfferedType
from poolfit.providers.protocol import Provider
from poolfit.scheduling import labels


def with_imported(
    inputs: PoolInputs, provider: Provider, region: str | None
) -> tuple[PoolInputs, str | None]:
    """Also what is assumed, as a sentence, if the catalog may be another region's."""
    if inputs.spec.catalog.source or not provider.listing_command(region):
        return inputs, None
    own = {
        name: catalog
        for name, catalog in inputs.catalogs.items()
        if catalog.types and all(provider.is_own_type(offered.instance_type) for offered in catalog.types)
    }
    if not own:
        return inputs, None
    name = min(own, key=lambda n: (own[n].region != region, bool(own[n].region), -len(own[n].types), n))
    catalog, doubt = own[name], None
    if region and catalog.region not in (None, region):
        doubt = (
            f"InstanceCatalog/{name} is for {catalog.region}, so all its types are taken to be sold in every "
            f"zone of {region}. Import that region's: {import_command(provider, region)}."
        )
        catalog = replace(catalog, types=tuple(map(_in_any_zone, catalog.types)), region=region)
    elif not region and len({other.region for other in own.values()}) > 1:
        doubt = (
            f"No Node or requirement settles the region, so InstanceCatalog/{name} is used. "
            "State it with --region, or set spec.catalog.region."
        )
    return replace(inputs, catalog=catalog), doubt


def import_command(provider: Provider, region: str | None) -> str | None:
    listing = provider.listing_command(region)
    return listing and f"`{listing} | poolfit catalog import - | kubectl apply --server-side -f -`"


def _in_any_zone(offered: OfferedType) -> OfferedType:
    plain = (tuple(entry for entry in o.items() if entry[0] != labels.ZONE) for o in offered.offerings)
    return OfferedType(offered.instance_type, tuple(map(dict, dict.fromkeys(plain))))
