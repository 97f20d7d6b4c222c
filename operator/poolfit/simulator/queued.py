"""What a pass of Karpenter's needs to know of a kind of pod. Consolidation makes many, so it is kept."""

from collections.abc import Sequence
from typing import NamedTuple

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import new_pod
from poolfit.pools.usable import UsablePool
from poolfit.scheduling import labels
from poolfit.simulator.launch import kept_off
from poolfit.simulator.preferences import Attempt, queue_order, size_in_queue, tries
from poolfit.simulator.rules import Term, inverse_group, karpenter_terms
from poolfit.simulator.world import World


class Way(NamedTuple):
    """One attempt at the pod, with the pools that it is made in."""

    attempt: Attempt
    pools: Sequence[UsablePool]
    terms: Sequence[Term]


class Queued:
    def __init__(self, world: World, workload: WorkloadShape) -> None:
        self._world, self.workload, self.shape = world, workload, new_pod(workload)
        self.order, self.size = queue_order(workload), size_in_queue(workload)
        self.ways: list[Way] = []
        self.is_doubtful = False
        """The input does not show which pods one of its constraints counts."""
        self._kept_off: dict[UsablePool, list[tuple[int, str]]] = {}
        self._repulsions = -1
        self._domains: list[tuple[Term, set[str]]] = []
        world.topology.expect(self.shape)
        for term in self.shape.repulsions:
            inverse_group(world, term)

    @classmethod
    def of(cls, world: World, workload: WorkloadShape) -> "Queued":
        key = world.pools, workload
        found: Queued = world.queued.get(key) or world.queued.setdefault(key, cls(world, workload))
        return found

    def update_ways(self) -> None:
        """They hold until some anti-affinity comes, or a domain comes or goes."""
        world, workload = self._world, self.workload
        is_same = all(term.group.domains.sizes.keys() == domains for term, domains in self._domains)
        if is_same and self._repulsions == len(world.topology.repulsions):
            return
        self.ways = [
            Way(attempt, pools, karpenter_terms(world, workload, attempt, fitters))
            for attempt, pools, fitters in tries(world.pools, workload.requirements)
        ]
        terms = [term for way in self.ways for term in way.terms]
        self.is_doubtful = any(term.group.is_doubtful for term in terms)
        self._repulsions = len(world.topology.repulsions)
        self._domains = [(t, {*t.group.domains.sizes}) for t in terms if t.key != labels.HOSTNAME]

    def kept_off(self, pool: UsablePool) -> list[tuple[int, str]]:
        if pool not in self._kept_off:
            self._kept_off[pool] = kept_off(self._world, self.workload, pool.model)
        return self._kept_off[pool]
