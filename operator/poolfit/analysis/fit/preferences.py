"""The order in which Karpenter gives up what a pod prefers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from poolfit.cluster.records.pod_requirements import PodRequirements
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


def attempts(pod: PodRequirements, *, with_preferences: bool, with_soft_taints: bool) -> Iterator[Attempt]:
    """A required term that was dropped does not come back, so only the last is tried with less."""
    if not pod.clauses:
        return
    preferred = pod.preferred if with_preferences else ()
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
    return Attempt((term,), (), tuple(constraint for constraint in pod.constraints if constraint.is_required))


def _soft(constraints: list[Constraint], relation: Relation) -> list[Constraint]:
    return [c for c in constraints if c.relation is relation and not c.is_required]
