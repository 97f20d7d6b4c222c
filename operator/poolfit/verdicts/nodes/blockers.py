"""What holds a Node, as a cause and as a clause with its remedy."""

from collections.abc import Iterable
from fractions import Fraction

from poolfit.api.output.nodes import StayCause
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY, SPOT_TO_SPOT
from poolfit.pools.min_values import SPOT_TO_SPOT_TYPES
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.scheduling.topology import Relation
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.schedules import EVERY_MINUTE
from poolfit.wording import counted, listed, sentence

CAUSES = {
    Rule.NOT_INITIALIZED: StayCause.NOT_INITIALIZED,
    **dict.fromkeys((Rule.NODE_ANNOTATION, Rule.POD_ANNOTATION), StayCause.DO_NOT_DISRUPT),
    **dict.fromkeys((Rule.POD_BUDGET, Rule.SEVERAL_POD_BUDGETS), StayCause.POD_DISRUPTION_BUDGET),
    **dict.fromkeys((Rule.NEVER, Rule.WHEN_EMPTY, Rule.BALANCED), StayCause.POLICY),
    **dict.fromkeys((Rule.ZERO_BUDGET, Rule.UNREADY_NODES, Rule.BAD_SCHEDULE), StayCause.BUDGET),
    **dict.fromkeys((Rule.AT_LIMIT, Rule.OVER_LIMIT, Rule.STATIC_LIMIT), StayCause.LIMITS),
    Rule.SEVERAL_REPLACEMENTS: StayCause.SEVERAL_REPLACEMENTS,
    Rule.MIN_VALUES: StayCause.MIN_VALUES,
    **dict.fromkeys((Rule.SPOT_GATE, Rule.SPOT_TYPES), StayCause.SPOT_TO_SPOT),
    Rule.PREFERENCE: StayCause.PREFERENCE,
}
_MOST_CLAUSES = 4
_OF_EVICTIONS = (StayCause.DO_NOT_DISRUPT, StayCause.POD_DISRUPTION_BUDGET)


def in_order(blockers: Iterable[Blocker]) -> list[Blocker]:
    """An annotation or a PodDisruptionBudget is the cause only where the pool would let the Node go."""

    def rank(blocker: Blocker) -> tuple[object, ...]:
        cause = CAUSES[blocker.rule]
        return (
            cause in _OF_EVICTIONS,
            list(StayCause).index(cause),
            blocker.subject,
            blocker.rule.value,
            str(blocker.part),
        )

    return sorted(blockers, key=rank)


def clauses_of(blockers: Iterable[Blocker], candidate: Candidate) -> str:
    """Of all that holds one Node. Without the first capital."""
    clauses = [clause_of(blocker, candidate) for blocker in in_order(blockers)]
    if len(clauses) == 1:
        return f"{clauses[0]}."
    numbered = (f"({number}) {sentence(clause)}." for number, clause in enumerate(clauses[:_MOST_CLAUSES], 1))
    return f"{len(clauses)} things are in the way. {' '.join(numbered)}"


def clause_of(blocker: Blocker, candidate: Candidate) -> str:
    """Without a capital or a full stop."""
    subject, part, facts = blocker.subject, blocker.part, blocker.facts
    match blocker.rule:
        case Rule.NOT_INITIALIZED:
            why = f"it is not initialized, and waits for {listed(candidate.awaited)}"
            return f"{why}. If that does not come, delete its NodeClaim"
        case Rule.NODE_ANNOTATION:
            return f"the Node has the annotation {DO_NOT_DISRUPT}. Remove it"
        case Rule.POD_ANNOTATION:
            why = f"a pod of {subject} has the annotation {DO_NOT_DISRUPT}"
            return f"{why}. Remove it, or give such pods a pool of their own"
        case Rule.POD_BUDGET:
            return f"{subject} allows no disruption. Loosen it, or run more healthy replicas"
        case Rule.SEVERAL_POD_BUDGETS:
            names = f"PodDisruptionBudgets {listed(part, most=3)}"
            return f"{names} select the same pod, which cannot then be evicted. Keep only one"
        case Rule.SPOT_GATE:
            why = candidate.pool.model.inputs.karpenter.why_off(SPOT_TO_SPOT)
            return f"{_cheaper_types(facts, blocker, candidate)}, but {why}. Turn the gate on in Karpenter"
        case Rule.SPOT_TYPES:
            why = f"Karpenter needs {SPOT_TO_SPOT_TYPES} such types to replace spot with spot"
            return f"{_cheaper_types(facts, blocker, candidate)}, and {why}. Allow more types"
        case Rule.MIN_VALUES:
            types, found, required = facts
            values = "too few values" if found is None else counted(found, "value")
            why = f"with {values} of {part} where minValues is {required}"
            return f"{_cheaper_types(types, blocker, candidate)}, {why}. Allow more types, or lower it"
        case Rule.PREFERENCE:
            title = (
                f"{part.title} of {subject} on {part.key}"
                if part
                else f"preferred node affinity of {subject}"
            )
            remedy = (
                "Raise its maxSkew or remove it" if part and part.relation is Relation.SPREAD else "Remove it"
            )
            why = f"Karpenter would launch a node rather than break the {title}"
            return f"{why}. {remedy}, or set {PREFERENCE_POLICY}=Ignore"
    return clause_of_pool(blocker)


def clause_of_pool(blocker: Blocker) -> str:
    """For one that is the same on all the pool's Nodes."""
    subject, part, facts = blocker.subject, blocker.part, blocker.facts
    match blocker.rule:
        case Rule.NEVER:
            return f"{subject} has consolidateAfter: Never. Give it a duration"
        case Rule.WHEN_EMPTY:
            why = f"{subject} has consolidationPolicy: WhenEmpty, and the Node has pods"
            return f"{why}. Set WhenEmptyOrUnderutilized, or Balanced"
        case Rule.BALANCED:
            saved, needed = (_percent(share) for share in facts)
            why = f"{subject} has consolidationPolicy: Balanced, and the move saves {saved} of its bill"
            return f"{why}. To evict that many pods it must save {needed}. Set WhenEmptyOrUnderutilized"
        case Rule.ZERO_BUDGET:
            when = "at all times" if facts.active == EVERY_MINUTE else "whenever its other budgets allow any"
            why = f"spec.disruption.budgets[{part}] of {subject} allows 0 nodes {when}"
            return f"{why}. Raise it, or limit its schedule or reasons"
        case Rule.UNREADY_NODES:
            most, unready, undrained = facts
            why = f"the budgets of {subject} allow {counted(most, 'node')} at a time"
            if undrained:
                state = f"{'not Ready or ' * bool(unready)}stuck in deletion"
                return (
                    f"{why}, and its Nodes that are {state} ({unready + undrained}) use that up. Let those go"
                )
            state = "is not Ready and uses" if unready == 1 else "are not Ready and use"
            why += f", and {unready} of its Nodes {state} that up"
            return f"{why}. Repair or delete those, or raise the budget"
        case Rule.BAD_SCHEDULE:
            why = f"Karpenter cannot parse the schedule {facts[0]!r} in spec.disruption.budgets[{part}]"
            return f"{why} of {subject}, because {facts[1]}. Correct it"
        case Rule.AT_LIMIT:
            return f"the limit of {subject} on {listed(facts)} leaves no room for a replacement. Raise it"
        case Rule.OVER_LIMIT:
            why = f"{subject} is over its limit on {part}, so Karpenter fails to create a replacement there"
            return f"{why}, and tries no later move. Raise the limit"
        case Rule.STATIC_LIMIT:
            return f"limits.nodes of {subject} leaves no room for a replacement. Raise it above the replicas"
    why = f"cheaper nodes would hold its pods, but Karpenter splits them over {len(facts)} NodeClaims"
    pools = listed(dict.fromkeys(facts))
    return (
        f"{why} ({pools}), and consolidates to at most one. Let {subject} launch a node that holds them all"
    )


def _cheaper_types(count: int, blocker: Blocker, candidate: Candidate) -> str:
    where = f" of {blocker.subject}" * (blocker.subject != candidate.pool.model.subject)
    return f"{counted(count, 'cheaper type')}{where} would hold its pods"


def _percent(share: Fraction) -> str:
    tenths = int(1000 * share)
    return f"{tenths // 10}.{tenths % 10}%"
