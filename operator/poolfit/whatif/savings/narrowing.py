"""Karpenter packs without a look at prices. Narrower pools can make it pack more cheaply."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from poolfit.api.output.plan import PoolRequirement
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.pools.bits import members, union
from poolfit.pools.model import PoolModel
from poolfit.pools.new_node import has_enough
from poolfit.pools.usable import UsablePool
from poolfit.quantities import CPU, MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.simulator.run import Run
from poolfit.verdicts.verdicts import Verdicts


class Recipe(NamedTuple):
    types: int | None
    """How many of its best types a pool keeps. None for all."""
    most_cpus: int | None


RECIPES = (
    *(Recipe(count, None) for count in (1, 4)),
    *(Recipe(count, cpus) for cpus in (32, 16, 8, 4) for count in (None, 1, 4)),
)
# A run tries each kind of pod on each node. Those that would take too long together are left out.
_MOST_STEPS, _STEPS_PER_POD = 1_000_000, 5

Pods = Counter[WorkloadShape]


def cost_of(run: Run, pool: str | None = None) -> int:
    return sum(node.launched.price or 0 for node in run.new_nodes.values() if pool in (None, node.pool.name))


def cheapest_run(verdicts: Verdicts) -> Run:
    """Each try is Karpenter's own loop, so what it finds is what that requirement would give."""
    usual = verdicts.run
    by_pool = _pods_by_pool(usual)
    rankings = {pool: Ranking(pool.model, pods) for pool, pods in by_pool.items()}
    best = {pool: (cost_of(usual, pool.name), pool.model.index.all) for pool in by_pool}
    cheapest, tried = usual, set()

    def run_with(allowed: Mapping[UsablePool, int]) -> None:
        nonlocal cheapest
        if (key := tuple(allowed.values())) not in tried:
            tried.add(key)
            run = verdicts.run_with({pool.name: types for pool, types in allowed.items()})
            if _is_as_good(run, usual) and cost_of(run) < cost_of(cheapest):
                cheapest = run
            for pool, pods in _pods_by_pool(run).items():
                if pool in best and pods >= by_pool[pool] and cost_of(run, pool.name) < best[pool][0]:
                    best[pool] = cost_of(run, pool.name), allowed[pool]

    steps_left = _MOST_STEPS
    for recipe in RECIPES:
        allowed = {pool: ranking.best(recipe) for pool, ranking in rankings.items()}
        nodes = sum(rankings[pool].least_nodes(types) for pool, types in allowed.items())
        if (steps := len(verdicts.pods) * nodes + _STEPS_PER_POD * len(usual.placements)) <= steps_left:
            steps_left -= steps
            run_with(allowed)
    run_with({pool: types for pool, (_, types) in best.items()})
    return cheapest


def requirement_for(model: PoolModel, types: int) -> PoolRequirement | None:
    """The shortest that leaves just these of its usable types. None if that is all of them."""
    index = model.index
    if (wanted := types & index.usable) == index.usable:
        return None
    found = [(labels.INSTANCE_TYPE, sorted(index.names(wanted)))]
    for key in sorted(model.pool.types.keys):
        carriers = {value: sold for value, sold in index.listed_values(key).items() if sold & wanted}
        if union(carriers.values()) & index.usable == wanted:
            found.append((key, sorted(carriers, key=lambda value: (len(value), value))))
    key, values = min(found, key=lambda entry: len(entry[1]))
    return PoolRequirement(pool=model.inputs.name, key=key, operator="In", values=tuple(values))


def holding(model: PoolModel, workload: WorkloadShape) -> int:
    pod, fitter = workload.requirements, model.fitter
    alternatives = pod.alternatives() if fitter.admits(pod) else ()
    selections = (fitter.selection(own + of_volumes) for own, of_volumes in alternatives)
    return union(selection.types & selection.free.holding(pod.footprint) for selection in selections)


def priced(model: PoolModel, among: int = -1) -> Iterator[tuple[int, int, ResourceList]]:
    """Each usable type's position, lowest price, and the most room that a node of it has."""
    for position in members(model.index.usable & among if model.prices.are_real else 0):
        if (price := model.prices.cheapest[model.fits[position].name]) is not None:
            yield position, price, ResourceList.largest(model.index.free.of(position))


def _is_as_good(run: Run, usual: Run) -> bool:
    unpriced = [sum(node.launched.price is None for node in each.new_nodes.values()) for each in (run, usual)]
    return unpriced[0] <= unpriced[1] and run.left <= usual.left


def _pods_by_pool(run: Run) -> dict[UsablePool, Pods]:
    found: dict[UsablePool, Pods] = defaultdict(Counter)
    for node in run.new_nodes.values():
        if node.pool.model.provisions and node.launched.price is not None:
            found[node.pool].update(node.pods)
    return found


class Ranking:
    """A pool's types by what all its pods together would cost on each."""

    def __init__(self, model: PoolModel, pods: Pods) -> None:
        self._model = model
        self._masks: Counter[int] = Counter()
        total: Counter[str] = Counter()
        for workload, count in pods.items():
            self._masks[holding(model, workload)] += count
            total.update({name: amount * count for name, amount in workload.requirements.footprint.items()})
        costs, self._nodes = [], {}
        for position, price, room in priced(model):
            if suited := sum(n for mask, n in self._masks.items() if mask >> position & 1):
                nodes = max(-(-need // room[name]) for name, need in total.items() if room.amount(name) > 0)
                self._nodes[position] = nodes
                costs.append((price * nodes * pods.total() // suited, price, position))
        self.costs = {position: cost for cost, _, position in sorted(costs)}
        """By position, the lowest first."""
        self._by_price = [position for _, position in sorted(entry[1:] for entry in costs)]

    def best(self, recipe: Recipe) -> int:
        """With as many more as it takes for each pod to have one, and the values that minValues asks for."""
        small = [n for n in self.costs if recipe.most_cpus is None or self._cpus(n) <= recipe.most_cpus]
        chosen = union(1 << position for position in small[: recipe.types])
        for mask in self._masks:
            chosen |= self._filled(chosen & mask, [n for n in (*small, *self._by_price) if mask >> n & 1])
        return chosen

    def least_cost(self, types: int) -> int | None:
        return next((cost for position, cost in self.costs.items() if types >> position & 1), None)

    def least_nodes(self, types: int) -> int:
        return min((self._nodes[position] for position in members(types)), default=0)

    def _cpus(self, position: int) -> int:
        return self._model.fits[position].node.capacity.amount(CPU) // MILLI

    def _filled(self, types: int, spare: Sequence[int]) -> int:
        types = types or union(1 << position for position in spare[:1])
        for key, least in self._model.fitter.required.items():
            values = self._model.index.listed_values(key).values()
            for position in spare:
                if has_enough(values, types, least):
                    break
                if any(carriers >> position & 1 and not carriers & types for carriers in values):
                    types |= 1 << position
        return types
