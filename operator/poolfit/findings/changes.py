"""The codes of the findings that only a change can have. `poolfit diff` raises them."""

from poolfit.findings.codes import Code

NODES_DRIFTED = Code(
    "NodesDrifted",
    "Info, in `diff` only.",
    "After this change Karpenter would replace Nodes of the pool.",
    "Use the pool's disruption.budgets to choose when and how fast.",
)
PODS_PREEMPTED = Code(
    "PodsPreempted",
    "Warning, in `diff` only.",
    "A new or larger DaemonSet has no room on some Nodes, so the scheduler would preempt pods there.",
    "Lower its requests, or roll it out when those pods can restart.",
)
