"""Whether a pod fits a Node that exists, by the scheduler's filters."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from poolfit.analysis.fit.peers import Leaving, nobody
from poolfit.analysis.fit.topology import Rule
from poolfit.api.verdict import Cause
from poolfit.cluster.claims import FreeAttachments
from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import PodRequirements, Reach
from poolfit.cluster.records.pods import PodShape
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, satisfies
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.taints import Taint, is_lasting, untolerated

NEW_NAME = "a new node's name"

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
# By the Ready condition. The node controller adds these within seconds, and a file may lack them.
_UNREADY = {
    "False": Taint(key="node.kubernetes.io/not-ready", effect="NoSchedule"),
    "Unknown": Taint(key="node.kubernetes.io/unreachable", effect="NoSchedule"),
}
_PLAIN_WORDS = {_CORDON: "cordoned"} | dict.fromkeys(_UNREADY.values(), "not Ready")


class Obstacle(NamedTuple):
    cause: Cause
    reason: str


class NodeFilter:
    """One pod against any Node."""

    def __init__(
        self,
        pod: PodRequirements,
        rules: Sequence[Rule],
        free_attachments: FreeAttachments,
        leaving: Leaving = nobody,
        *,
        sidecar_ports: bool = True,
    ) -> None:
        self._pod, self._rules, self._free_attachments, self._leaving = pod, rules, free_attachments, leaving
        self._volumes = sorted(pod.volumes, key=lambda volume: volume.size)
        self._sidecar_ports = sidecar_ports
        self._ports = self._seen(pod.host_ports)

    def fits(self, usage: NodeUsage) -> bool:
        """Most Nodes are simply full, which is the cheapest to see."""
        may_have_room = self._leaving is not nobody or usage.free.holds(self._pod.footprint)
        return may_have_room and self.obstacle(usage) is None

    def obstacle(self, usage: NodeUsage, taints: Iterable[Taint] | None = None) -> Obstacle | None:
        """What keeps the pod off the Node as it is now, or as it would be with only these taints."""
        state, free, gone = usage.state, usage.free, {}
        given = {**state.node.labels, NODE_NAME: state.name}
        if found := self._by_kind_of_node(given, _taints(state.node) if taints is None else taints):
            return found
        if self._leaving is not nobody:
            gone = {shape: count for shape, count in usage.shapes.items() if self._leaving(shape)}
            free += ResourceList.total(s.footprint for s, count in gone.items() for _ in range(count))
        ports = (port for shape in usage.shapes if shape not in gone for port in shape.host_ports)
        return self._by_room(ports, free) or self._by_attachments(state.name, gone) or self._by_rules(given)

    def fits_another_like(self, state: NodeState) -> bool:
        """Whether a new node would hold it that is like this one, healthy and with only its daemons."""
        given = {**state.node.labels, NODE_NAME: NEW_NAME, labels.HOSTNAME: NEW_NAME}
        ports = (port for daemon in state.daemon_pods for port in daemon.host_ports)
        return not (
            self._by_kind_of_node(given, filter(is_lasting, state.node.taints))
            or self._by_room(ports, state.room)
            or self._by_rules(given)
        )

    def _by_kind_of_node(self, given: Mapping[str, str], taints: Iterable[Taint]) -> Obstacle | None:
        pod = self._pod
        if taint := untolerated(taints, pod.tolerations):
            return Obstacle(Cause.TAINT, _PLAIN_WORDS.get(taint) or f"untolerated taint {taint}")
        if not _reaches(given, pod.clauses):
            return Obstacle(Cause.SELECTOR, "not selected")
        chosen: set[str] = set()  # the smallest claim picks first, and takes the smallest volume
        for volume in self._volumes:
            if volume.fault:
                return Obstacle(Cause.VOLUME, "its claim cannot be used")
            free = (
                name for name, reach in volume.candidates if name not in chosen and _reaches(given, reach)
            )
            if name := next(free, None):
                chosen.add(name)
            elif not volume.can_be_made:
                return Obstacle(Cause.VOLUME, "no free volume for its claim")
            elif not _reaches(given, volume.reach):
                return Obstacle(Cause.VOLUME, "cannot reach its volume")
        return None

    def _seen(self, ports: Iterable[HostPort]) -> list[HostPort]:
        return [port for port in ports if self._sidecar_ports or not port.of_sidecar]

    def _by_room(self, ports: Iterable[HostPort], room: ResourceList) -> Obstacle | None:
        pod = self._pod
        if self._ports and (port := first_clash(self._ports, self._seen(ports))):
            return Obstacle(Cause.HOST_PORT, f"host port {port} is taken")
        lacking = room.short_of(pod.footprint)
        return Obstacle(Cause.SIZE, f"not enough {' and '.join(lacking)}") if lacking else None

    def _by_attachments(self, node: str, gone: Mapping[PodShape, int]) -> Obstacle | None:
        if not self._volumes or not (free := self._free_attachments.get(node)):
            return None
        needed = Counter(v.driver for v in self._volumes if v.driver in free and node not in v.attached_to)
        for driver, count in sorted(needed.items()):
            if count > free[driver] + sum(_volumes_of(shape, driver) * pods for shape, pods in gone.items()):
                return Obstacle(Cause.VOLUME_LIMIT, f"can attach no more volumes of {driver}")
        return None

    def _by_rules(self, given: Mapping[str, str]) -> Obstacle | None:
        for rule in self._rules:
            if rule.requirement is None or not rule.requirement.allows(given.get(rule.requirement.key)):
                return Obstacle(rule.cause, f"ruled out by {rule.title}")
        return None


def _reaches(given: Mapping[str, str], reach: Reach) -> bool:
    return any(satisfies(given, clause) for clause in reach)


def _volumes_of(shape: PodShape, driver: str) -> int:
    return sum(v.driver == driver for v in shape.workload.requirements.volumes) if shape.workload else 0


def _taints(node: Node) -> Collection[Taint]:
    implied = (_CORDON if node.cordoned else None, _UNREADY.get(node.readiness))
    return (*filter(None, implied), *node.taints)
