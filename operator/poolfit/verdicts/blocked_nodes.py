"""Which Nodes of a pool Karpenter would consolidate but for something that can be changed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import ref

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY
from poolfit.cluster.records.nodes import is_starting
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.totals import swap
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Constraint, Relation
from poolfit.simulator.disruption.consolidation import move_off, pods_to_move
from poolfit.simulator.disruption.evictions import Blocker, Evictions, pool_budget
from poolfit.simulator.world import World
from poolfit.wording import counted

_MOST_EXAMPLES = 3


class _UndecidedError(Exception):
    """The input does not show what Karpenter would do."""


class _Gain(NamedTuple):
    """A Node would be deleted, or replaced by a cheaper one."""

    shortfall: Blocker | None = None
    """Unless the cheaper types are too few."""
    is_by_estimate: bool = False


class _Judged(NamedTuple):
    usage: NodeUsage
    rules: object
    by_subject: dict[str, Blocker]


class BlockedNodes:
    """Of one pool, from pass to pass. A simulation is too dear to repeat for each of them at every event."""

    def __init__(self) -> None:
        self._blocked: dict[str, _Judged] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._blocked)

    def update(
        self, world: World, model: PoolModel, nodes: Sequence[NodeUsage], *, all_nodes: bool
    ) -> list[tuple[str, Blocker]]:
        """The blockers that keep the most Nodes, each with one of them.

        Without `all_nodes` only those examples are judged again, once they, a pool or a budget change.
        """
        # It keeps no old model in memory.
        rules = [ref(pool.model) for pool in world.pools.by_name.values()], world.view.budgets
        evictions = Evictions(world)
        current = {u.state.name: u for u in nodes if not (u.state.node.deleting or is_starting(u.state.node))}
        kept = {} if all_nodes else {name: was for name, was in self._blocked.items() if name in current}
        self._blocked = kept
        stale = list(current) if all_nodes else []
        while True:
            for name in stale:
                found = {
                    blocker.subject: blocker for blocker in blockers(world, evictions, model, current[name])
                }
                swap(kept, name, _Judged(current[name], rules, found) if found else None)
            examples = [(names[0], subject) for subject, names in self._widest()]
            stale = [
                name
                for name in dict(examples)
                if kept[name].usage is not current[name] or kept[name].rules != rules
            ]
            if not stale:
                return [(name, kept[name].by_subject[subject]) for name, subject in examples]

    def _widest(self) -> list[tuple[str, list[str]]]:
        by_subject = defaultdict(list)
        for name in self.names:
            for subject in self._blocked[name].by_subject:
                by_subject[subject].append(name)
        return sorted(by_subject.items(), key=lambda entry: (-len(entry[1]), entry[0]))[:_MOST_EXAMPLES]


def blockers(world: World, evictions: Evictions, model: PoolModel, usage: NodeUsage) -> list[Blocker]:
    """None where the Node is empty, or Karpenter consolidates it, or nothing would be saved."""
    if not (pods := pods_to_move(usage)):
        return []
    forbidding = [*filter(None, [pool_budget(model.inputs.launch.disruption, "Underutilized")])]
    forbidding += evictions.blockers(usage)
    soft = {
        term: workload
        for workload in pods
        for term in workload.requirements.constraints
        if _keeps_apart(term)
    }
    is_spot = usage.state.node.labels.get(labels.CAPACITY_TYPE) == labels.SPOT
    if not (forbidding or is_spot or soft or any(fitter.required for fitter in world.pools.fitters)):
        return []
    try:
        gain = _gain(world, model, usage)
        if not _is_whole(gain) and soft and _is_whole(lenient := _gain(world, model, usage, soft)):
            gain, needed = lenient, list(soft)
            for term in soft if len(soft) > 1 else ():
                if _is_whole(_gain(world, model, usage, fewer := [t for t in needed if t is not term])):
                    needed = fewer
            forbidding += (_soft_term(soft[term], term) for term in needed)
    except _UndecidedError:
        return []
    if not gain:
        return []
    forbidding += filter(None, [gain.shortfall])
    return [replace(blocker, is_by_estimate=gain.is_by_estimate) for blocker in forbidding]


def _keeps_apart(term: Constraint) -> bool:
    return not term.is_required and term.relation is not Relation.AFFINITY


def _is_whole(gain: _Gain | None) -> bool:
    return gain is not None and not gain.shortfall


def _gain(
    world: World, model: PoolModel, usage: NodeUsage, waived: Collection[Constraint] = ()
) -> _Gain | None:
    node, pods = usage.state.node, [workload.requirements for workload in pods_to_move(usage)]
    is_possible, claim, has_doubts = move_off(world, world.positions[usage.state.name], waived)
    if has_doubts or any(pod.doubts or pod.ignored or pod.undecidable for pod in pods):
        raise _UndecidedError
    if is_possible and not claim:
        return _Gain()
    unseen_types = (f.may_have_other_types(pod) or f.doubt(pod) for f in world.pools.fitters for pod in pods)
    if any(unseen_types) or any(view.pool.follows for view in world.pools.unanalysed):
        raise _UndecidedError
    if not (is_possible and claim):
        return None
    claim_model, price, are_real = claim.pool, model.replacer.price_of(node), model.prices.are_real
    if not price or are_real != claim_model.prices.are_real:
        raise _UndecidedError
    offerings, required = claim.selection.offerings, claim.min_values or {}
    cheaper, shortfall = claim_model.replacer.cheaper(node, price, claim.holding, offerings, required)
    if not shortfall:
        return _Gain(None, not are_real) if cheaper else None
    where = "" if claim_model is model else f" of {claim_model.subject}"
    why = f"{counted(cheaper.bit_count(), 'cheaper type')}{where} would hold its pods, {shortfall.why}"
    return _Gain(Blocker(f"{shortfall.of}{where}", why), not are_real)


def _soft_term(workload: WorkloadShape, term: Constraint) -> Blocker:
    remedy = "Raise its maxSkew or remove it" if term.relation is Relation.SPREAD else "Remove it"
    title = f"the {term.title} of {workload.owner} on {term.key}"
    why = f"Karpenter would launch a node rather than break {title}"
    # Replicas without a controller would each repeat it.
    owner = workload.labels.namespace if workload.owner.startswith("Pod/") else workload.owner
    return Blocker(f"{term.title} {owner} {term.key}", f"{why}. {remedy}, or set {PREFERENCE_POLICY}=Ignore")
