"""Pods that a service runs on no machine of the cluster, and that therefore need no pool."""

from poolfit.cluster.node_index import NodeUsage
from poolfit.providers.registry import VIRTUAL_NODES
from poolfit.quantities import CORE_RESOURCES
from poolfit.scheduling.affinity import satisfies
from poolfit.verdicts.trace import PodTrace


def virtual_service(trace: PodTrace) -> str | None:
    """The one that may take the pod. It would already have taken one that is Pending."""
    pod, owner = trace.pod, trace.workload.owner
    if any(w.requirements is pod and w.owner == owner for w in trace.cluster.pending):
        return None
    for kind in VIRTUAL_NODES:
        if any(
            r.key == kind.key and not r.complement and kind.value in r.values for c in pod.clauses for r in c
        ):
            return kind.service
    for usage in trace.nodes:
        node = usage.state.node
        if node.virtual and any(satisfies(node.labels, c) for c in pod.clauses) and _may_pick(usage, trace):
            return node.virtual.service
    return None


def _may_pick(usage: NodeUsage, trace: PodTrace) -> bool:
    """A service that picks pods does so by namespace, which only those that it runs can show."""
    pod, running = trace.pod, [shape.workload for shape in usage.shapes if shape.workload]
    if any(workload.requirements is pod for workload in running):
        return True
    largest = usage.state.node.virtual and usage.state.node.virtual.largest_pod
    if not largest or pod.host_ports or pod.footprint.keys() - set(CORE_RESOURCES):
        return False
    namespaces = {workload.labels.namespace for workload in running}
    is_in_reach = not namespaces or trace.workload.labels.namespace in namespaces
    return is_in_reach and largest.holds(pod.footprint.only(largest.__contains__))
