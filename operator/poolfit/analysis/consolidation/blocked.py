"""Which Nodes of a pool Karpenter would consolidate but for something that can be changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from poolfit.analysis.consolidation.destinations import is_in_service
from poolfit.analysis.consolidation.evictions import Blocker, pool_budget
from poolfit.analysis.consolidation.groups import UndecidedError
from poolfit.analysis.consolidation.simulation import Simulation, Simulator, keeps_apart_softly, pods_to_move
from poolfit.analysis.model import PoolModel
from poolfit.analysis.wording import counted
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.totals import swap
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Constraint, Relation

_MOST_EXAMPLES = 3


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
        self, simulator: Simulator, model: PoolModel, nodes: Sequence[NodeUsage], *, all_nodes: bool
    ) -> list[tuple[str, Blocker]]:
        """The blockers that keep the most Nodes, each with one of them.

        Without `all_nodes` only those examples are judged again, once they, a pool or a budget change.
        """
        current = {usage.state.name: usage for usage in nodes if is_in_service(usage.state.node)}
        kept = {} if all_nodes else {name: was for name, was in self._blocked.items() if name in current}
        self._blocked = kept
        stale = list(current) if all_nodes else []
        while True:
            for name in stale:
                found = {blocker.subject: blocker for blocker in blockers(simulator, model, current[name])}
                swap(kept, name, _Judged(current[name], simulator.rules, found) if found else None)
            examples = [(names[0], subject) for subject, names in self._widest()]
            stale = [
                name
                for name in dict(examples)
                if kept[name].usage is not current[name] or kept[name].rules != simulator.rules
            ]
            if not stale:
                return [(name, kept[name].by_subject[subject]) for name, subject in examples]

    def _widest(self) -> list[tuple[str, list[str]]]:
        by_subject = defaultdict(list)
        for name in self.names:
            for subject in self._blocked[name].by_subject:
                by_subject[subject].append(name)
        return sorted(by_subject.items(), key=lambda entry: (-len(entry[1]), entry[0]))[:_MOST_EXAMPLES]


def blockers(simulator: Simulator, model: PoolModel, usage: NodeUsage) -> list[Blocker]:
    """None where the Node is empty, or Karpenter consolidates it, or nothing would be saved."""
    if not (pods := pods_to_move(usage)):
        return []
    forbidding = [*filter(None, [pool_budget(model.inputs.launch.disruption, "Underutilized")])]
    forbidding += simulator.evictions.blockers(usage)
    terms = (term for _, workload in pods for term in workload.requirements.constraints)
    is_spot = usage.state.node.labels.get(labels.CAPACITY_TYPE) == labels.SPOT
    if not (forbidding or is_spot or simulator.has_min_values or any(map(keeps_apart_softly, terms))):
        return []
    try:
        lenient = Simulation(simulator, usage, is_lenient=True)
        gain = best = _gain(lenient, model, usage)
        if lenient.waived:
            gain = _gain(Simulation(simulator, usage, is_lenient=False), model, usage)
    except UndecidedError:
        return []
    if gain and not gain.shortfall:
        best = gain
    elif best and not best.shortfall:
        forbidding += (_soft_term(*entry) for entry in lenient.waived)
    elif best := gain:
        forbidding += filter(None, [gain.shortfall])
    if best and best.is_by_estimate:
        return [replace(blocker, is_by_estimate=True) for blocker in forbidding]
    return forbidding if best else []


def _gain(simulation: Simulation, model: PoolModel, usage: NodeUsage) -> _Gain | None:
    node, claim = usage.state.node, simulation.claim
    if not (simulation.has_placed_all and claim):
        return _Gain() if simulation.has_placed_all else None
    claim_model = simulation.model_of(claim)
    price, are_real = model.replacer.price_of(node), model.prices.are_real
    if not price or are_real != claim_model.prices.are_real:
        raise UndecidedError
    required = claim.required or {}
    cheaper, shortfall = claim_model.replacer.cheaper(node, price, claim.types, claim.offerings, required)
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
