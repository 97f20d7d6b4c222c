"""Why Karpenter leaves a Node as it is, and whether it would go without those causes."""

from collections.abc import Set
from dataclasses import replace

from poolfit.cluster.records.buffers import is_buffer
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.loop import Disruption
from poolfit.simulator.disruption.moves import Move, Pods, preferences_of
from poolfit.simulator.launch import could_host

_MOST_REPLACEMENTS = 10


def forbidding(disruption: Disruption, candidate: Candidate) -> list[Blocker]:
    """What keeps Karpenter from even trying it."""
    reason = Reason.DRIFTED if candidate.drift else candidate.reason
    allowed = disruption.allowed(candidate.pool, reason)
    return [
        *disruption.candidates.blockers(candidate, reason),
        *([allowed] if isinstance(allowed, Blocker) else []),
    ]


def best_move(disruption: Disruption, candidate: Candidate) -> Move:
    """Of this Node alone, with all that is in its way."""
    if candidate.node.deleting:
        return Move([candidate], Pods(), blockers=list(candidate.of_pods))
    if candidate.doubt:
        move = Move([candidate], candidate.pods, doubt=candidate.doubt)
    elif candidate.drift:
        move = disruption.replacement(candidate)
    elif candidate.is_empty:
        move = Move([candidate], Pods(), is_dearer=any(map(is_buffer, candidate.pods)))
    else:
        move = _best_consolidation(disruption, candidate)
    if move.unplaced and not (move.doubt or candidate.is_static):
        move = _without_limits(disruption, candidate) or move
    blockers = [*forbidding(disruption, candidate), *move.blockers]
    if (
        move.is_possible
        and disruption.stalled_by
        and not (candidate.is_empty or disruption.stalled_by in blockers)
    ):
        blockers.append(disruption.stalled_by)
    return replace(move, blockers=blockers)


def _without_limits(disruption: Disruption, candidate: Candidate) -> Move | None:
    """A replacement is launched while the old Node still counts."""
    pools = sorted(disruption.world.pools.provisioning, key=lambda pool: pool is not candidate.pool)
    for pool in (pool for pool in pools if pool.model.inputs.launch.limits):
        if not any(could_host(pool.model, workload.requirements) for workload in candidate.pods):
            continue
        limit = Blocker(Rule.AT_LIMIT, pool.model.subject, facts=sorted(pool.model.inputs.launch.limits))
        if candidate.drift:
            move = disruption.replacement(candidate, {limit})
        else:
            move = disruption.consolidation([candidate], {limit})
        if move.is_possible:
            return replace(
                move, blockers=[limit, *(b for b in move.blockers if b.rule is not Rule.OVER_LIMIT)]
            )
    return None


def _best_consolidation(disruption: Disruption, candidate: Candidate) -> Move:
    def without(lifted: Set[Blocker]) -> Move:
        return disruption.consolidation([candidate], lifted, _MOST_REPLACEMENTS)

    def is_better(move: Move) -> bool:
        return move.is_possible and (not usual.is_possible or len(move.blockers) < len(usual.blockers))

    pools, last = disruption.world.pools, disruption.refused.get(Reason.UNDERUTILIZED, [candidate])
    usual = last if last and len(last.claims) < 2 else without(frozenset())
    if usual.doubt or (usual.is_possible and not usual.blockers):
        return usual
    soft = dict.fromkeys(blocker for workload in candidate.pods for blocker in preferences_of(workload))
    if soft and pools.respect_preferences and is_better(lenient := without(soft.keys())):
        for blocker in list(soft) if len(soft) > 1 else ():
            if is_better(move := without(soft.keys() - {blocker})):
                lenient = move
                del soft[blocker]
        return replace(lenient, blockers=[*lenient.blockers, *soft])
    lowered = {
        Blocker(Rule.MIN_VALUES, p.model.subject) for p in pools.provisioning if p.model.fitter.required
    }
    if lowered and (usual.unplaced or len(usual.claims) > 1):
        move = without(lowered)
        if move.is_possible and any(blocker.rule is Rule.MIN_VALUES for blocker in move.blockers):
            return move
    return usual
