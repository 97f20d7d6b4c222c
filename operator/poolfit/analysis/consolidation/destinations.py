"""Where a drained Node's pods can go: the other Nodes, and the one NodeClaim that may replace it."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from poolfit.analysis.consolidation.groups import domain_of
from poolfit.analysis.fit.claim import Limit
from poolfit.analysis.fit.existing_nodes import NodeFilter
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.type_index import ResourceIndex
from poolfit.analysis.pool.bits import members
from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView

_BY_KIND_OF_NODE = (Cause.SELECTOR, Cause.TAINT, Cause.VOLUME)


def is_in_service(node: Node) -> bool:
    """Karpenter neither consolidates any other node, nor counts on one to take pods."""
    return not (node.deleting or is_starting(node))


class NodesByRoom:
    """For one view. A set of Nodes is an integer, in Karpenter's order."""

    def __init__(self, view: ClusterView) -> None:
        in_service = (usage for usage in view.usage or () if is_in_service(usage.state.node))
        self.usage = sorted(in_service, key=lambda usage: usage.state.name)
        self.positions = {usage: position for position, usage in enumerate(self.usage)}
        self.room = ResourceIndex({position: usage.free for position, usage in enumerate(self.usage)})
        self.free_attachments = view.free_attachments
        self.unsuited: dict[object, int] = defaultdict(int)
        """By what pods ask of a kind of node, the Nodes that are so far known to refuse them."""
        self._by_domain: dict[str, dict[str | None, int]] = {}

    def in_domain(self, key: str, domain: str | None) -> int:
        if key not in self._by_domain:
            self._by_domain[key] = defaultdict(int)
            for position, usage in enumerate(self.usage):
                self._by_domain[key][domain_of(usage.state, key)] |= 1 << position
        return self._by_domain[key][domain]


class OtherNodes:
    """They fill up as pods are put on them."""

    def __init__(self, nodes: NodesByRoom, drained: NodeUsage) -> None:
        self._nodes = nodes
        self._others = (1 << len(nodes.usage)) - 1 & ~(1 << nodes.positions[drained])
        self._filled: dict[int, NodeUsage] = {}
        self._attached: dict[str, Mapping[str, int]] = {}
        self._attachments = ChainMap(self._attached, nodes.free_attachments)  # type: ignore[arg-type]

    def first(self, pod: PodRequirements, attempt: Attempt, limits: Sequence[Limit]) -> int | None:
        nodes, clauses = self._nodes, (attempt.terms[0] + attempt.preferred,)
        held = pod if clauses == pod.clauses else pod.changed(clauses=clauses)
        kind, node_filter = (clauses, pod.tolerations, pod.volumes), NodeFilter(held, (), self._attachments)
        left = nodes.room.holding(pod.footprint, self._others & ~nodes.unsuited[kind])
        while left:
            position = next(members(left))
            left ^= 1 << position
            usage = self._filled.get(position) or nodes.usage[position]
            if limit := next((x for x in limits if not x.allows(domain_of(usage.state, x.key))), None):
                left &= ~nodes.in_domain(limit.key, domain_of(usage.state, limit.key))
            elif position not in self._filled or usage.free.holds(pod.footprint):
                if (obstacle := node_filter.obstacle(usage)) is None:
                    return position
                if obstacle.cause in _BY_KIND_OF_NODE:
                    nodes.unsuited[kind] |= 1 << position
        return None

    def put(self, shape: PodShape, pod: PodRequirements, position: int) -> str:
        usage = self._filled.get(position) or self._nodes.usage[position]
        name, shapes = usage.state.name, {**usage.shapes, shape: 1} if pod.host_ports else usage.shapes
        self._filled[position] = replace(usage, free=usage.free - pod.footprint, shapes=shapes)
        if pod.volumes and (free := self._attachments.get(name)):
            used = Counter(volume.driver for volume in pod.volumes)
            self._attached[name] = {driver: left - used[driver] for driver, left in free.items()}
        return name
