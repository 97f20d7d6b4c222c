"""The order in which Karpenter takes pods, and gives up what each prefers."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from operator import itemgetter

from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.pools.new_node import PodFitter
from poolfit.pools.usable import Pools, UsablePool
from poolfit.quantities import CPU, MEMORY
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.topology import Constraint, Relation


@dataclass(frozen=True, slots=True)
class Attempt:
    """What Karpenter holds a pod to in one try over all pools."""

    terms: tuple[Clause, ...]
    """The required terms that are left. Only the first is tried."""
    preferred: Clause = ()
    constraints: tuple[Constraint, ...] = ()
    tolerates_soft_taints: bool = True
    lowers_min_values: bool = False
    """Whatever the policy is. It shows whether they are all that is in the way."""

    @property
    def clause(self) -> Clause:
        return self.terms[0] + self.preferred


def size_in_queue(workload: WorkloadShape) -> tuple[int, int]:
    """The largest comes first."""
    size = workload.requirements.footprint
    return -size.amount(CPU), -size.amount(MEMORY)


def queue_order(workload: WorkloadShape) -> tuple[object, ...]:
    pod = workload.requirements
    reaches = [[[*map(str, clause)] for clause in volume.reach] for volume in pod.volumes]
    return *size_in_queue(workload), workload.owner, workload.labels.values, repr(pod.footprint), reaches


def mixed(pods: Mapping[WorkloadShape, int]) -> Iterator[WorkloadShape]:
    """Karpenter takes pods of one size and age by their random UIDs. This mixes the kinds evenly."""
    if max(pods.values()) == 1:
        return (workload for workload, count in pods.items() if count)
    scale = 2 * max(pods.values()) ** 2  # fine enough to keep any two places apart

    def places(workload: WorkloadShape, count: int) -> Iterator[tuple[int, WorkloadShape]]:
        return ((scale * (2 * index + 1) // count, workload) for index in range(count))

    return (workload for _, workload in heapq.merge(*starmap(places, pods.items()), key=itemgetter(0)))


def tries(
    pools: Pools, pod: PodRequirements
) -> Iterator[tuple[Attempt, Sequence[UsablePool], Sequence[PodFitter]]]:
    """Each attempt, with the pools that it is made in and those whose values count as domains.

    Karpenter tries every pool before it gives up a preference. After it come the node groups.
    """
    if any(volume.fault for volume in pod.volumes):
        return
    if pools.provisioning and not pod.ignored:
        for attempt in attempts_in(pools, pools.provisioning[0], pod):
            yield attempt, pools.provisioning, pools.fitters
    for pool in (pool for pool in pools.others if not pool.may_not_grow):
        yield from ((attempt, [pool], [pool.model.fitter]) for attempt in attempts_in(pools, pool, pod))


def attempts_in(pools: Pools, pool: UsablePool, pod: PodRequirements) -> list[Attempt]:
    """They are the same for all pools that Karpenter launches in for pods. No other heeds a preference."""
    with_preferences = pool.model.provisions and pools.respect_preferences
    with_soft_taints = pool.model.provisions and pools.have_soft_taints
    return list(attempts(pod, with_preferences=with_preferences, with_soft_taints=with_soft_taints))


def attempts(pod: PodRequirements, *, with_preferences: bool, with_soft_taints: bool) -> Iterator[Attempt]:
    """A required term that was dropped does not come back, so only the last is tried with less."""
    if not pod.clauses:
        return
    preferred = tuple(clause for _, clause in pod.preferred if with_preferences)
    constraints = [c for c in pod.constraints if c.is_required or with_preferences]
    attempt = Attempt(pod.clauses, next(iter(preferred), ()), tuple(constraints), not with_soft_taints)
    yield attempt
    while len(attempt.terms) > 1:
        yield (attempt := replace(attempt, terms=attempt.terms[1:]))
    for relation in (Relation.AFFINITY, Relation.ANTI_AFFINITY):
        for dropped in sorted(_soft(constraints, relation), key=lambda constraint: -constraint.weight):
            constraints.remove(dropped)
            yield (attempt := replace(attempt, constraints=tuple(constraints)))
    for next_heaviest in (*preferred[1:], ()) if preferred else ():
        yield (attempt := replace(attempt, preferred=next_heaviest))
    spread = [constraint for constraint in constraints if constraint.relation is Relation.SPREAD]
    while soft := _soft(spread, Relation.SPREAD):
        spread[spread.index(soft[0])] = spread[-1]  # as Karpenter removes it, which reorders the rest
        spread.pop()
        constraints.remove(soft[0])
        yield (attempt := replace(attempt, constraints=tuple(constraints)))
    if with_soft_taints:
        yield replace(attempt, tolerates_soft_taints=True)


def required_only(pod: PodRequirements, term: Clause) -> Attempt:
    return Attempt((term,), (), tuple(c for c in pod.constraints if c.is_required), lowers_min_values=True)


def _soft(constraints: list[Constraint], relation: Relation) -> list[Constraint]:
    return [c for c in constraints if c.relation is relation and not c.is_required]
