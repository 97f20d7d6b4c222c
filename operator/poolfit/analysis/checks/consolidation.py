"""The finding on nodes that Karpenter cannot replace with cheaper ones."""

from collections.abc import Iterator

from poolfit.analysis.checks.base import NodesScope, check
from poolfit.analysis.pool.prices import ESTIMATE_NOTE
from poolfit.analysis.wording import counted, listed
from poolfit.api.v1alpha1.status import Finding, Severity

CONSOLIDATION_BLOCKED = "ConsolidationBlocked"


@check(NodesScope, CONSOLIDATION_BLOCKED, order=160)
def consolidation_blocked(scope: NodesScope) -> Iterator[Finding]:
    model = scope.model
    if not (model.pool.karpenter_labels and model.inputs.launch.consolidates):
        return
    current = (usage for usage in scope.nodes if not usage.state.node.deleting)
    blocked = {usage.state.name: reason for usage in current if (reason := model.replacer.obstacle(usage))}
    if blocked:
        names = sorted(blocked)
        message = (
            f"Karpenter cannot replace {counted(len(names), 'node')} ({listed(names, most=3)}) though "
            f"cheaper types would do: for {names[0]}, {blocked[names[0]]}."
            f"{'' if model.prices.are_real else ESTIMATE_NOTE}"
        )
        yield Finding(
            code=CONSOLIDATION_BLOCKED, severity=Severity.INFO, subject=model.subject, message=message
        )
