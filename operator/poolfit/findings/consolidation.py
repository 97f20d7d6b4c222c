"""The finding on nodes that Karpenter could delete or make cheaper, and leaves as they are."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import NodesScope, check
from poolfit.findings.codes import Code
from poolfit.pools.prices import ESTIMATE_NOTE
from poolfit.wording import counted, listed

CONSOLIDATION_BLOCKED = Code(
    "ConsolidationBlocked",
    "Karpenter could remove a Node or replace it with a cheaper one, but something forbids that.",
    "Lift the cause that the message names, such as a budget or do-not-disrupt.",
)


@check(NodesScope, CONSOLIDATION_BLOCKED, order=160)
def consolidation_blocked(scope: NodesScope) -> Iterator[Finding]:
    model = scope.model
    if not (model.pool.karpenter_labels and model.inputs.launch.consolidates):
        return
    blocked = scope.blocked_nodes
    if examples := blocked.update(scope.world, model, scope.nodes, all_nodes=scope.is_due):
        names = blocked.names
        causes = "".join(f" For {name}, {blocker.why}." for name, blocker in examples)
        note = ESTIMATE_NOTE * any(blocker.is_by_estimate for _, blocker in examples)
        nodes = f"{counted(len(names), 'node')} ({listed(names, most=3)})"
        yield Finding(
            code=CONSOLIDATION_BLOCKED,
            severity=Severity.INFO,
            subject=model.subject,
            message=f"Karpenter cannot consolidate {nodes}.{causes}{note}",
        )
