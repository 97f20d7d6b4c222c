"""The findings on Nodes that Karpenter could take away, and leaves as they are."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import PoolScope, check
from poolfit.findings.codes import Code
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Budgets, Reason
from poolfit.verdicts.nodes.blockers import clause_of_pool
from poolfit.wording import listed, sentence

CONSOLIDATION_BLOCKED = Code(
    "ConsolidationBlocked",
    "Info.",
    "Karpenter could remove a Node or replace it with a cheaper one, but something forbids that.",
    "Lift the cause that the message names, such as a budget or do-not-disrupt.",
)
DISRUPTION_BLOCKED = Code(
    "DisruptionBlocked",
    "Warning.",
    "The pool's budgets allow nothing, because unready Nodes use them up or a schedule cannot be parsed.",
    "Repair or delete the unready Nodes, raise the budget, or correct the schedule.",
)


@check(PoolScope, CONSOLIDATION_BLOCKED, order=160)
def consolidation_blocked(scope: PoolScope) -> Iterator[Finding]:
    if message := scope.held.message:
        yield Finding(
            code=CONSOLIDATION_BLOCKED, severity=Severity.INFO, subject=scope.model.subject, message=message
        )


@check(PoolScope, DISRUPTION_BLOCKED, order=150)
def disruption_blocked(scope: PoolScope) -> Iterator[Finding]:
    model, nodes = scope.model, [state.node for state in scope.view.nodes]
    if not (model.inputs.is_karpenters and model.inputs.has_template):
        return
    budgets = Budgets(model.subject, model.inputs.launch.disruption)
    reasons = [Reason.DRIFTED] if model.pool.is_static else list(Reason)
    allowed = {reason: budgets.allowed(reason, nodes) for reason in reasons}
    blocked = {r: b for r, b in allowed.items() if isinstance(b, Blocker) and b.rule is not Rule.ZERO_BUDGET}
    if blocked:
        why = sentence(clause_of_pool(next(iter(blocked.values()))))
        which = f" as {listed(blocked)}" * (len(blocked) < len(reasons))
        message = f"Karpenter replaces and consolidates no Node of this pool{which}. {why}."
        yield Finding(
            code=DISRUPTION_BLOCKED, severity=Severity.WARNING, subject=model.subject, message=message
        )
