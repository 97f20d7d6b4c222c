"""How much must be freed on a pool's types for enough of them to do."""

from collections.abc import Callable, Iterator

from poolfit.findings.fixes.base import FixScope
from poolfit.pools.bits import members
from poolfit.pools.new_node import has_enough
from poolfit.pools.prices import worth
from poolfit.pools.room.capacity import TypeFit
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, STORAGE, ResourceList, is_bytes
from poolfit.verdicts.spot import workloads_of

_MEBIBYTE = 2**20 * MILLI
_LEAST_POD = ResourceList({CPU: 1, MEMORY: _MEBIBYTE, PODS: MILLI, STORAGE: 0})


def unit_of(name: str) -> int:
    """The step in which people write it."""
    return 1 if name == CPU else _MEBIBYTE if is_bytes(name) else MILLI


def cuts(scope: FixScope, can_free: Callable[[TypeFit, ResourceList], bool]) -> Iterator[ResourceList]:
    """The least that would do. For a finding on the pool, then the least that leaves room for its pods."""
    own = [workload.requirements.footprint for workload in scope.workloads]
    others = [w.requirements.footprint for w in workloads_of(scope.view, scope.model, scope.verdicts)]
    unserved = (need.trace.pod for need in scope.verdicts.of_workloads if not need.trace.served)
    others += (pod.footprint for pod in unserved if scope.model.fitter.fit(pod))
    sizes = [own] if own else [[], others]
    found = (_cut(scope, ResourceList.largest([_LEAST_POD, *each]), can_free) for each in sizes)
    yield from dict.fromkeys(filter(None, found))


def _cut(
    scope: FixScope, size: ResourceList, can_free: Callable[[TypeFit, ResourceList], bool]
) -> ResourceList | None:
    model, index = scope.model, scope.model.index
    pod_fit = model.fitter.best(scope.workloads[0].requirements, index.all) if scope.workloads else None
    lacks = {
        n: _left(index.fits[n]).short_of(size)
        for n in members(pod_fit.selection.types if pod_fit else index.all)
    }
    ranked = sorted(lacks, key=lambda n: (worth(lacks[n]), lacks[n].amount(STORAGE), n))
    # Where a type runs that the daemons fill, it is that one that must have room.
    in_use = sum(
        1 << n
        for n in lacks
        if index.fits[n].seen and not index.fits[n].node.usable and not scope.finding.key
    )
    key, chosen, cut = scope.finding.key, 0, ResourceList()
    required = {k: least for k, least in model.fitter.required.items() if pod_fit or k == key}
    for position in (n for n in ranked if not lacks[n] or can_free(index.fits[n], lacks[n])):
        chosen, cut = chosen | 1 << position, ResourceList.largest([cut, lacks[position]])
        enough = (
            has_enough(index.by_value(k, index.offerings).values(), chosen, n) for k, n in required.items()
        )
        if all(enough) and (pod_fit or not in_use & ~chosen):
            return ResourceList({name: -(-n // unit_of(name)) * unit_of(name) for name, n in cut.items()})
    return None


def _left(fit: TypeFit) -> ResourceList:
    """By the real node or by Karpenter's, whichever has less."""
    real = fit.node.room - fit.node.daemon_set_overhead
    return ResourceList.min_present([real, fit.node.karpenter_room or real])
