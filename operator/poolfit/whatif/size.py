"""How many of a workload's pods an empty node of each type holds, and what each then costs."""

from collections import Counter
from collections.abc import Iterator

from poolfit.api.output.plan import Size
from poolfit.api.verdict import Verdict
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.instances.prices import PER_DOLLAR, as_dollars
from poolfit.instances.profiles import MIB
from poolfit.pools.bits import members
from poolfit.pools.limits import copies
from poolfit.pools.prices import launched_first
from poolfit.pools.usable import UsablePool
from poolfit.quantities import CPU, MEMORY, MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Constraint, Relation
from poolfit.simulator.launch import could_host
from poolfit.simulator.rules import selector_of
from poolfit.simulator.world import World
from poolfit.verdicts.unknowns import unknown_types
from poolfit.verdicts.verdicts import Verdicts

_MILLIONTH = PER_DOLLAR // 10**6


def sizes(verdicts: Verdicts, workload: WorkloadShape, per_node: int | None) -> list[Size]:
    """Of the types that it selects, in the pools that it tolerates. The cheapest by the pod comes first.

    A type that would hold it is left out where the pool would not launch one for it.
    """
    pod, alone = workload.requirements, why_alone(verdicts.world, workload)
    most = (1, alone) if alone else _by_host_spread(verdicts.world, workload)
    is_blocked = verdicts.alone(verdicts.in_place_of_its_own(workload)).verdict is Verdict.BLOCKED
    found: list[tuple[int | None, Size]] = []
    for pool in (pool for pool in verdicts.pools.by_name.values() if pool.model.fitter.admits(pod)):
        is_refused = is_blocked or not could_host(pool.model, pod)
        lowest = min(filter(None, (most, _by_attachments(verdicts.world, pool, workload))), default=None)
        found += (
            e for e in _of_pool(pool, workload, lowest, per_node) if not (is_refused and e[1].pods_per_node)
        )
    return [size for _, size in sorted(found, key=lambda e: (e[0] is None, e[0], -e[1].pods_per_node))]


def unknown_sizes(verdicts: Verdicts, workload: WorkloadShape) -> Iterator[str]:
    """For each pool that may have other types than those of the list."""
    for pool in verdicts.pools.by_name.values():
        if about := unknown_types(pool.model, workload.requirements):
            yield f"Unknown: {about}."


def why_alone(world: World, workload: WorkloadShape) -> str | None:
    """What keeps two of its pods off one node."""
    if any(_on_itself(world, workload, Relation.ANTI_AFFINITY)):
        return "podAntiAffinity"
    return "hostPort" if workload.requirements.host_ports else None


def _by_host_spread(world: World, workload: WorkloadShape) -> tuple[int, str] | None:
    """To Karpenter there is always an empty host, so it plans no more than the skew on one."""
    skews = [c.max_skew for c in _on_itself(world, workload, Relation.SPREAD) if c.key == labels.HOSTNAME]
    return (min(skews), "topologySpread") if skews else None


def _by_attachments(world: World, pool: UsablePool, workload: WorkloadShape) -> tuple[int, str] | None:
    own = Counter(volume.driver for volume in workload.requirements.volumes if not volume.shared_claim)
    counts = [
        most // own[driver] for driver, most in world.attachment_limits[pool.name].items() if own[driver]
    ]
    return (max(min(counts), 1), "volumes") if counts else None


def _on_itself(world: World, workload: WorkloadShape, relation: Relation) -> Iterator[Constraint]:
    required = (c for c in workload.requirements.constraints if c.is_required and c.relation is relation)
    return (
        c for c in required if world.topology.selects(selector_of(c, workload), workload.labels) is not False
    )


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
            known = fit.offered.prices if each is not None else None
            yield (
                each,
                Size.model_construct(
                    pool=pool.name,
                    instance_type=fit.name,
                    pods_per_node=count,
                    limited_by=limit,
                    hourly_cost_per_pod=None if each is None else as_dollars(each - each % _MILLIONTH),
                    price_source=known.source_of(next(iter(keys))[1]) if known else None,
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
