"""How many of a workload's pods an empty node of each type holds, and what each then costs."""

from collections.abc import Iterator

from poolfit.analysis.fit.limits import copies
from poolfit.analysis.fit.topology import selector_of
from poolfit.analysis.pool.bits import members
from poolfit.analysis.pool.prices import launched_first
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.analysis.verdict.unknowns import unknown_types
from poolfit.api.output.plan import Size
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.instances.prices import PER_DOLLAR, as_dollars
from poolfit.instances.profiles import MIB
from poolfit.quantities import CPU, MEMORY, MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Relation

_MILLIONTH = PER_DOLLAR // 10**6


def sizes(engine: Engine, workload: WorkloadShape, per_node: int | None) -> list[Size]:
    """Of the types that it selects, in the pools that it tolerates. The cheapest by the pod comes first."""
    alone = why_alone(engine, workload)
    most = (1, alone) if alone else _by_host_spread(engine, workload)
    pools = (
        pool for pool in engine.pools.by_name.values() if pool.model.fitter.admits(workload.requirements)
    )
    found = [entry for pool in pools for entry in _of_pool(pool, workload, most, per_node)]
    return [size for _, size in sorted(found, key=lambda e: (e[0] is None, e[0], -e[1].pods_per_node))]


def unknown_sizes(engine: Engine, workload: WorkloadShape) -> Iterator[str]:
    """For each pool that may have other types than those of the list."""
    for pool in engine.pools.by_name.values():
        if about := unknown_types(pool.model, workload.requirements):
            yield f"Unknown: {about}."


def why_alone(engine: Engine, workload: WorkloadShape) -> str | None:
    """What keeps two of its pods off one node."""
    pod, own = workload.requirements, workload.labels
    apart = (c for c in pod.constraints if c.is_required and c.relation is Relation.ANTI_AFFINITY)
    if any(engine.peers.selects(selector_of(term, own), own) is not False for term in apart):
        return "podAntiAffinity"
    return "hostPort" if pod.host_ports else None


def _by_host_spread(engine: Engine, workload: WorkloadShape) -> tuple[int, str] | None:
    """To Karpenter there is always an empty host, so it plans no more than the skew on one."""
    own = workload.labels
    spreads = (
        c for c in workload.requirements.constraints if c.relation is Relation.SPREAD and c.is_required
    )
    skews = [
        c.max_skew
        for c in spreads
        if c.key == labels.HOSTNAME and engine.peers.selects(selector_of(c, own), own) is not False
    ]
    return (min(skews), "topologySpread") if skews else None


def _of_pool(
    pool: UsablePool, workload: WorkloadShape, most: tuple[int, str] | None, per_node: int | None
) -> Iterator[tuple[int | None, Size]]:
    model, pod, seen = pool.model, workload.requirements, 0
    size = pod.footprint.without_zeros()
    for own, of_volumes in pod.alternatives():
        selection = model.fitter.selection(own + of_volumes)
        without_clash = selection.free.holding({}, pod.host_ports)
        for position in members(selection.types & model.index.usable & ~seen):
            fit, room = model.fits[position], ResourceList.min_present(selection.free.of(position))
            count = copies(size, room)
            limit = min(size, key=lambda name: (room.amount(name) // size[name], name))
            if not without_clash >> position & 1:
                count, limit = 0, "hostPort"
            elif most and count > most[0]:
                count, limit = most
            keys = launched_first(
                offering for offering, types in selection.offerings if types >> position & 1
            )
            prices = [price for key in keys if (price := model.prices.of(fit.offered, key)) is not None]
            each = min(prices) // count if prices and count and model.prices.are_real else None
            yield (
                each,
                Size.model_construct(
                    pool=pool.name,
                    instance_type=fit.name,
                    pods_per_node=count,
                    limited_by=limit,
                    hourly_cost_per_pod=None if each is None else as_dollars(each - each % _MILLIONTH),
                    largest_requests=_largest(size, room, per_node)
                    if per_node and not (most and per_node > most[0])
                    else None,
                ),
            )
        seen |= selection.types


def _largest(size: ResourceList, room: ResourceList, pods: int) -> ResourceList | None:
    """In whole millicores and Mi. What else the pod requests stays as it is."""
    if copies(size.only(lambda name: name not in (CPU, MEMORY)), room) < pods:
        return None
    mebibytes = room.amount(MEMORY) // pods // (MIB * MILLI)
    return ResourceList({CPU: room.amount(CPU) // pods, MEMORY: mebibytes * MIB * MILLI})
