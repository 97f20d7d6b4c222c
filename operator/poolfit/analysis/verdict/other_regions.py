"""Whether a pod that gets no node in a guessed region would get one in another."""

from typing import NamedTuple

from poolfit.analysis.regions import regions_named, regions_selling
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.providers.protocol import ANY_REGION


class OtherRegion(NamedTuple):
    region: str
    pool: str


def other_region(prospects: Prospects) -> OtherRegion | None:
    pools = prospects.pools.by_name.values()
    model = next((pool.model for pool in pools if pool.model.pool.types.guessed_region), None)
    if model is None:
        return None
    if found := _first(prospects, regions_named(model, [prospects.pod])):
        return found
    if not (widest := prospects.in_region(ANY_REGION).served):
        return None
    return _first(prospects, regions_selling(model, widest.pool.model.index.names(widest.launch.holding)))


def _first(prospects: Prospects, regions: list[str]) -> OtherRegion | None:
    tried = ((region, prospects.in_region(region).served) for region in regions)
    return next((OtherRegion(region, served.pool.name) for region, served in tried if served), None)
