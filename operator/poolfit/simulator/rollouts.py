"""A workload's controller replaces its pods, and the scheduler and Karpenter place the new ones."""

from collections import Counter
from dataclasses import dataclass

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.policies.strategies import Strategy
from poolfit.simulator.launching import Launchers
from poolfit.simulator.quotas import Exceeded, Quotas
from poolfit.simulator.run import Run
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World


@dataclass(frozen=True, slots=True)
class Hang:
    """Where a rollout stops."""

    pod: WorkloadShape
    waiting: int
    updated: int
    old: int
    """How many old pods still run."""
    quota: Exceeded | None = None
    """If that keeps its pods from being made."""


class Rollout:
    """It changes the world, so it belongs in a trial."""

    def __init__(self, world: World, new: WorkloadShape, quotas: Quotas) -> None:
        self._world, self._new, self._quotas = world, new, quotas
        self._launchers = Launchers(world, is_trial=True)
        self._old = old_pods(world, new.owner)

    def of_deployment(self, replicas: int, strategy: Strategy) -> Hang | None:
        """New pods are made up to the surge, and old ones go while enough are available."""
        surge, least = strategy.surge(replicas), replicas - strategy.unavailable(replicas)
        made = running = 0
        while running < replicas:
            before = made, running, len(self._old)
            wanted = max(min(replicas, replicas + surge - len(self._old)) - made, 0)
            exceeded = self._quotas.exceeded(self._new, wanted)
            admitted = exceeded.admitted if exceeded else wanted
            self._quotas.take(self._new, admitted)
            made += admitted
            running += self._place(self._new, made - running) if self._may_start() else 0
            available = running + sum(not shape.is_unready for _, shape in self._old)
            # An unready one goes first, and counts against the pods that must stay like any other.
            while (
                self._old
                and len(self._old) + running > least
                and (self._old[-1][1].is_unready or available > least)
            ):
                available -= not self._remove_one().is_unready
            if before == (made, running, len(self._old)):
                return Hang(
                    self._new,
                    made - running or wanted,
                    running,
                    len(self._old),
                    exceeded if made == running else None,
                )
        return None

    def scale_stateful_set(self, replicas: int) -> Hang | None:
        """It does this first, and replaces no pod until all of them run."""
        while len(self._old) > replicas:
            self._remove_one()
        missing = replicas - len(self._old)
        placed = self._place(self._new, missing)
        self._quotas.take(self._new, placed)
        return Hang(self._new, 1, placed, len(self._old)) if placed < missing else None

    def of_stateful_set(self, count: int) -> Hang | None:
        """So many pods, one by one. Each is deleted first, and its successor has its volumes."""
        for updated in range(min(count, len(self._old))):
            earlier = self._remove_one().workload
            pod = self._new.with_volumes(earlier.requirements.volumes) if earlier else self._new
            exceeded = self._quotas.exceeded(pod, 1)
            if exceeded or not self._place(pod, 1):
                return Hang(pod, 1, updated, len(self._old), exceeded)
            self._quotas.take(pod, 1)
        return None

    def _may_start(self) -> bool:
        return not (self._old and any(volume.is_exclusive for volume in self._new.requirements.volumes))

    def _place(self, pod: WorkloadShape, count: int) -> int:
        return count - Run(self._world, {pod: count}, self._launchers).left[pod] if count else 0

    def _remove_one(self) -> PodShape:
        position, shape = self._old.pop()
        self._world.bind(position, shape, -1)
        assert shape.workload is not None
        self._quotas.take(shape.workload, -1)
        return shape


def old_pods(world: World, owner: str) -> list[tuple[int, PodShape]]:
    """With their nodes. The last goes first: the unready, the cheap, and those that share a node."""
    found, on_node = [], Counter[int]()
    for shape in world.topology.placed(Pods(owner=owner))[0]:
        for position, count in sorted(world.topology.nodes_of(shape).items()):
            for _ in range(count):
                on_node[position] += 1
                found.append(((shape.is_unready, -shape.deletion_cost, on_node[position], position), shape))
    return [(rank[-1], shape) for rank, shape in sorted(found, key=lambda entry: entry[0])]
