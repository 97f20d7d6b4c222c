"""Whether a pod that gets no node in a guessed region would get one in another."""

from typing import NamedTuple

from poolfit.pools.regions import regions_named, regions_selling
from poolfit.providers.protocol import ANY_REGION
from poolfit.verdicts.trace import PodTrace


class OtherRegion(NamedTuple):
    region: str
    pool: str


def other_region(trace: PodTrace) -> OtherRegion | None:
    pools = trace.pools.by_name.values()
    model = next((pool.model for pool in pools if pool.model.pool.types.guessed_region), None)
    if model is None:
        return None
    if found := _first(trace, regions_named(model, [trace.pod])):
        return found
    if not (widest := trace.in_region(ANY_REGION).served):
        return None
    return _first(trace, regions_selling(model, widest.pool.model.index.names(widest.launch.holding)))


def _first(trace: PodTrace, regions: list[str]) -> OtherRegion | None:
    tried = ((region, trace.in_region(region).served) for region in regions)
    return next((OtherRegion(region, served.pool.name) for region, served in tried if served), None)
