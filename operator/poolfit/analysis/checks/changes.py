"""The codes of the findings that only a change can have. `poolfit diff` raises them."""

NODES_DRIFTED = "NodesDrifted"
PODS_PREEMPTED = "PodsPreempted"

OF_CHANGES = (NODES_DRIFTED, PODS_PREEMPTED)
