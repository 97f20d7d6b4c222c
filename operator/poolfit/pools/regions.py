"""What a pool whose region is only guessed would be in another one.

A model of each region would be slow. So ANY_REGION, which sells every type, is asked first: what fails there
fails in every region that nothing names, and what works there shows which regions are worth a model.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.regions import PLACE_KEYS
from poolfit.pools.model import PoolModel, model_pool
from poolfit.pools.room.capacity import TypeFitter, fit_observed
from poolfit.pools.room.sizes import match_types
from poolfit.pools.spec.resolve import moved_to
from poolfit.providers.protocol import ANY_REGION
from poolfit.providers.registry import CATALOGS


def in_region(model: PoolModel, region: str) -> PoolModel:
    """A pool whose region is known stays where it is."""
    types = model.pool.types
    if not types.guessed_region or region == types.region:
        return model
    if region not in model.elsewhere:
        pool = moved_to(model.pool, model.inputs, region)
        fitter = TypeFitter(match_types(pool), tuple(model.placer.daemons), model.placer.statics)
        running = (fit_observed(fitter, fit.seen) for fit in model.fits if fit.seen)
        model.elsewhere[region] = model_pool(model.inputs, fitter, tuple(filter(None, running)))
    return model.elsewhere[region]


def regions_selling(model: PoolModel, types: Iterable[str]) -> list[str]:
    """Other than the guessed one. Those that sell the most of them come first."""
    own = model.pool.types
    return [region for region in CATALOGS[own.source].regions_selling(set(types)) if region != own.region]


def regions_named(model: PoolModel, pods: Iterable[PodRequirements]) -> list[str]:
    """By the pods' selectors and volumes, other than the guessed one."""
    asked = (r for pod in pods for own, of_volumes in pod.alternatives() for r in own + of_volumes)
    places = {value for r in asked if r.key in PLACE_KEYS and not r.complement for value in r.values}
    named = filter(None, map(model.pool.provider.region_of, places))
    return sorted(region for region in set(named) if region != model.pool.types.region)


def regions_where(
    model: PoolModel, holds: Callable[[PoolModel], bool], pods: Iterable[PodRequirements] = ()
) -> Iterator[str]:
    """The other regions in which something would hold of the pool. None unless its own is guessed."""
    if not model.pool.types.guessed_region:
        return
    there = partial(in_region, model)
    yield from (region for region in regions_named(model, pods) if holds(there(region)))
    if holds(widest := there(ANY_REGION)):
        sellers = regions_selling(model, widest.index.names(widest.index.usable))
        yield from (region for region in sellers if holds(there(region)))


def guess_note(model: PoolModel, elsewhere: str) -> str:
    return f"The region {model.pool.types.region} is only a guess, and {elsewhere}. State it with --region."
