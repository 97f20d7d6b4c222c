"""What no packing of a set of pods can cost less than."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.pools.usable import UsablePool
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.simulator.preferences import tries
from poolfit.simulator.run import Run
from poolfit.simulator.world import World
from poolfit.whatif.savings.narrowing import holding, priced
from poolfit.whatif.size import why_alone

# What a GiB counts for beside a vCPU, in each try at a bound.
_WEIGHTS = (*(Fraction(1, n) for n in (2, 4, 6, 8, 10, 12, 16, 32)), Fraction(1))

# A pool, and those of its types that hold a pod.
_Option = tuple[UsablePool, int]
_Measure = Callable[[ResourceList], Fraction]


def lower_bound(run: Run) -> int:
    """For the pods that it gives new nodes. Those that can share no pool add up."""
    pods: Counter[WorkloadShape] = Counter()
    for node in run.new_nodes.values():
        pods.update(node.pods if node.launched.price is not None else {})
    options = {}
    for workload in pods:
        tried = {
            pool: None for _, pools, _ in tries(run.world.pools, workload.requirements) for pool in pools
        }
        options[workload] = [(pool, types) for pool in tried if (types := holding(pool.model, workload))]
    return sum(
        max(_bounds(run.world, {w: pods[w] for w in group}, options)) for group in _sharing_pools(options)
    )


def _sharing_pools(options: Mapping[WorkloadShape, Sequence[_Option]]) -> list[list[WorkloadShape]]:
    groups: list[tuple[set[UsablePool], list[WorkloadShape]]] = []
    for workload, usable in options.items():
        pools, members = {pool for pool, _ in usable}, [workload]
        for group in [group for group in groups if not pools.isdisjoint(group[0])]:
            groups.remove(group)
            pools, members = pools | group[0], group[1] + members
        groups.append((pools, members))
    return [members for _, members in groups]


def _bounds(
    world: World, pods: Mapping[WorkloadShape, int], options: Mapping[WorkloadShape, Sequence[_Option]]
) -> Iterator[int]:
    """By each measure of size, a pod pays for its share of the type on which that costs least."""
    every = {option for workload in pods for option in options[workload]}
    types = {pool: list(priced(pool.model)) for pool, _ in every}

    def rates(measure: _Measure) -> dict[WorkloadShape, Fraction]:
        ranked = {
            pool: sorted((price / size, n) for n, price, room in entries if (size := measure(room)) > 0)
            for pool, entries in types.items()
        }
        least = {
            (p, mask): next((r for r, n in ranked[p] if mask >> n & 1), Fraction(0)) for p, mask in every
        }
        return {w: min(map(least.__getitem__, options[w]), default=Fraction(0)) for w in pods}

    names = {name for workload in pods for name in workload.requirements.footprint}
    for measure in (*(partial(_weighed, w) for w in _WEIGHTS), *(partial(_amount, name) for name in names)):
        yield sum(int(pods[w] * measure(w.requirements.footprint) * r) for w, r in rates(measure).items())
    for workload, price in rates(lambda _: Fraction(1)).items():  # of whole nodes
        yield int(price) * (pods[workload] if why_alone(world, workload) else 1)


def _weighed(weight: Fraction, amounts: ResourceList) -> Fraction:
    return amounts.amount(CPU) + Fraction(amounts.amount(MEMORY), 2**30) * weight


def _amount(name: str, amounts: ResourceList) -> Fraction:
    return Fraction(amounts.amount(name))
