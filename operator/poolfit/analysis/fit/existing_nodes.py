"""Whether a pod fits a Node that exists, by the scheduler's filters."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import NODE_NAME, satisfies
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.taints import Taint, is_lasting, untolerated

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def obstacle(pod: PodRequirements, usage: NodeUsage) -> str | None:
    """What keeps the pod off the Node as it is now."""
    ports = (port for shape in usage.shapes for port in shape.host_ports)
    return _obstacle(pod, usage.state, _taints(usage.state.node), ports, usage.free)


class EmptiedNodes:
    """The existing Nodes, healthy and with only their daemons. It judges each shape of pod once."""

    def __init__(self, nodes: tuple[NodeState, ...]) -> None:
        self._nodes = nodes
        self._answers: WeakKeyDictionary[PodRequirements, bool] = WeakKeyDictionary()

    def would_hold(self, pod: PodRequirements) -> bool:
        if pod not in self._answers:
            self._answers[pod] = any(_holds_if_emptied(pod, state) for state in self._nodes)
        return self._answers[pod]


def _holds_if_emptied(pod: PodRequirements, state: NodeState) -> bool:
    ports = (port for daemon in state.daemon_pods for port in daemon.host_ports)
    return _obstacle(pod, state, filter(is_lasting, _taints(state.node)), ports, state.room) is None


def _taints(node: Node) -> tuple[Taint, ...]:
    return (_CORDON, *node.taints) if node.cordoned else node.taints


def _obstacle(
    pod: PodRequirements,
    state: NodeState,
    taints: Iterable[Taint],
    ports: Iterable[HostPort],
    room: ResourceList,
) -> str | None:
    if taint := untolerated(taints, pod.tolerations):
        return "cordoned" if taint == _CORDON else f"untolerated taint {taint}"
    given = {**state.node.labels, NODE_NAME: state.name}
    if not any(satisfies(given, clause) for clause in pod.clauses):
        return "not selected"
    if not all(reach is None or any(satisfies(given, clause) for clause in reach) for reach in pod.volumes):
        return "cannot reach its volume"
    if pod.host_ports and (port := first_clash(pod.host_ports, list(ports))):
        return f"host port {port} is taken"
    lacking = room.short_of(pod.footprint)
    return f"not enough {' and '.join(lacking)}" if lacking else None
