"""Whether a pod fits a Node that exists, by the scheduler's filters."""

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.scheduling.affinity import NODE_NAME, satisfies
from poolfit.scheduling.ports import first_clash
from poolfit.scheduling.taints import Taint, is_lasting, untolerated

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def obstacle(pod: PodRequirements, state: NodeUsage, *, if_emptied: bool = False) -> str | None:
    """What keeps the pod off the Node. `if_emptied` asks about it healthy and with only its daemons."""
    node = state.node
    taints = (_CORDON, *node.taints) if node.cordoned else node.taints
    if taint := untolerated(filter(is_lasting, taints) if if_emptied else taints, pod.tolerations):
        return "cordoned" if taint == _CORDON else f"untolerated taint {taint}"
    given = {**node.labels, NODE_NAME: state.name}
    if not any(satisfies(given, clause) for clause in pod.clauses):
        return "not selected"
    if not all(reach is None or any(satisfies(given, way) for way in reach) for reach in pod.volumes):
        return "cannot reach its volume"
    if pod.host_ports:
        taken = [p for shape in state.shapes if shape.daemon_pod or not if_emptied for p in shape.host_ports]
        if port := first_clash(pod.host_ports, taken):
            return f"host port {port} is taken"
    room = state.room if if_emptied else state.free
    lacking = room.short_of(pod.footprint)
    return f"not enough {' and '.join(lacking)}" if lacking else None
