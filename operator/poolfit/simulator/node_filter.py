"""Whether a pod fits a node that exists, by the scheduler's filters."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import PodRequirements, Reach
from poolfit.pools.bits import members
from poolfit.pools.new_node import NEW_NAME
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME, satisfies
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.taints import Taint, is_lasting, untolerated
from poolfit.simulator.rules import Rule, Term
from poolfit.simulator.world import World, shared_claims_on

CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
# By the Ready condition. The node controller adds these within seconds, and a file may lack them.
UNREADY = {
    "False": Taint(key="node.kubernetes.io/not-ready", effect="NoSchedule"),
    "Unknown": Taint(key="node.kubernetes.io/unreachable", effect="NoSchedule"),
}
BY_KIND_OF_NODE = (Cause.SELECTOR, Cause.TAINT, Cause.VOLUME)


class Obstacle(NamedTuple):
    cause: Cause
    detail: Taint | HostPort | Term | str = ""
    """The taint, the port, the term, the resources, the driver, or the field of a volume."""


class NodeFilter:
    """One pod against any node."""

    def __init__(self, world: World, pod: PodRequirements) -> None:
        self._world, self._pod = world, pod
        self._volumes = sorted(pod.volumes, key=lambda volume: volume.size)
        self._ports = self._seen(pod.host_ports)
        self._kind: tuple[object, ...] = type(self), pod.clauses, pod.tolerations, pod.volumes

    def candidates(self) -> int:
        """The nodes that are worth a look."""
        return self._world.with_room(self._pod.footprint) & ~self._world.unsuited[self._kind]

    def fitting(self, rules: Sequence[Rule] = (), among: int = -1) -> Iterator[int]:
        return (position for position in members(self.candidates() & among) if self.fits(position, rules))

    def fits(self, position: int, rules: Sequence[Rule] = ()) -> bool:
        """Most nodes are simply full, which is the cheapest to see."""
        if not self._world.nodes[position].free.holds(self._pod.footprint):
            return False
        obstacle = self.obstacle(position, rules)
        if obstacle and obstacle.cause in BY_KIND_OF_NODE:
            self._world.unsuited[self._kind] |= 1 << position
        return obstacle is None

    def obstacle(self, position: int, rules: Sequence[Rule] = ()) -> Obstacle | None:
        usage = self._world.nodes[position]
        given = {**usage.state.node.labels, NODE_NAME: usage.state.name}
        return (
            self._by_taints(self.taints_of(usage))
            or self._by_labels(given)
            or self._by_room(
                (port for shape in usage.shapes for port in shape.host_ports), self.room_on(usage)
            )
            or self._by_attachments(usage)
            or broken_rule(rules, given)
        )

    def fits_another_like(self, state: NodeState, rules: Sequence[Rule]) -> bool:
        """Whether a new node would hold it that is like this one, healthy and with only its daemons."""
        given = {**state.node.labels, NODE_NAME: NEW_NAME, labels.HOSTNAME: NEW_NAME}
        return not (
            self._by_taints([*filter(is_lasting, state.node.taints)])
            or self._by_labels(given)
            or self._by_room((port for daemon in state.daemon_pods for port in daemon.host_ports), state.room)
            or broken_rule(rules, given)
        )

    def taints_of(self, usage: NodeUsage) -> Collection[Taint]:
        return _with_implied_taints(usage.state.node)

    def room_on(self, usage: NodeUsage) -> ResourceList:
        return usage.free

    def _by_taints(self, taints: Collection[Taint]) -> Obstacle | None:
        taint = untolerated(taints, self._pod.tolerations) if taints else None
        return Obstacle(Cause.TAINT, taint) if taint else None

    def _by_labels(self, given: Mapping[str, str]) -> Obstacle | None:
        if not _reaches(given, self._pod.clauses):
            return Obstacle(Cause.SELECTOR)
        chosen: set[str] = set()  # the smallest claim picks first, and takes the smallest volume
        for volume in self._volumes:
            if volume.fault:
                return Obstacle(Cause.VOLUME, "fault")
            free = (n for n, reach in volume.candidates if n not in chosen and _reaches(given, reach))
            if name := next(free, None):
                chosen.add(name)
            elif not volume.can_be_made:
                return Obstacle(Cause.VOLUME, "candidates")
            elif not _reaches(given, volume.reach):
                return Obstacle(Cause.VOLUME, "reach")
        return None

    def _seen(self, ports: Iterable[HostPort]) -> list[HostPort]:
        return [port for port in ports if self._world.view.rules.sidecar_ports or not port.of_sidecar]

    def _by_room(self, ports: Iterable[HostPort], room: ResourceList) -> Obstacle | None:
        if self._ports and (port := first_clash(self._ports, self._seen(ports))):
            return Obstacle(Cause.HOST_PORT, port)
        size = self._pod.footprint
        return None if room.holds(size) else Obstacle(Cause.SIZE, " and ".join(room.short_of(size)))

    def _by_attachments(self, usage: NodeUsage) -> Obstacle | None:
        if not self._volumes or not (free := self._world.free_attachments.get(node := usage.state.name)):
            return None
        there = shared_claims_on(usage, self._volumes)
        new = (v for v in self._volumes if node not in v.attached_to and v.shared_claim not in there)
        needed = Counter(volume.driver for volume in new if volume.driver in free)
        full = (driver for driver, count in sorted(needed.items()) if count > free[driver])
        return next((Obstacle(Cause.VOLUME_LIMIT, driver) for driver in full), None)


def broken_rule(rules: Sequence[Rule], given: Mapping[str, str]) -> Obstacle | None:
    for rule in rules:
        if not rule.allows(given.get(rule.term.key)):
            return Obstacle(rule.term.cause, rule.term)
    return None


def _reaches(given: Mapping[str, str], reach: Reach) -> bool:
    return any(satisfies(given, clause) for clause in reach)


def _with_implied_taints(node: Node) -> Collection[Taint]:
    implied = (CORDON if node.cordoned else None, UNREADY.get(node.readiness))
    return (*filter(None, implied), *node.taints)
