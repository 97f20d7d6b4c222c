"""Where a drained Node's pods can go: the other Nodes, and the one NodeClaim that may replace it."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

from poolfit.analysis.consolidation.groups import NEW_NODE, Limit, domain_of
from poolfit.analysis.fit.existing_nodes import NodeFilter
from poolfit.analysis.fit.new_node import has_enough
from poolfit.analysis.fit.preferences import Attempt
from poolfit.analysis.fit.type_index import IndexedOffering, ResourceIndex
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.bits import members
from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.requirements import Requirement

_BY_KIND_OF_NODE = (Cause.SELECTOR, Cause.TAINT, Cause.VOLUME)
_MOST_DOMAIN_SETS = 32


def is_in_service(node: Node) -> bool:
    """Karpenter neither consolidates any other node, nor counts on one to take pods."""
    is_starting = labels.NODEPOOL in node.labels and node.labels.get(labels.INITIALIZED) != "true"
    return not (node.deleting or is_starting)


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


@dataclass(frozen=True, slots=True)
class Claim:
    """A planned node: the types of one pool that hold all the pods put on it so far."""

    model: PoolModel
    types: int
    required: Mapping[str, int] | None = None
    """Its minValues, which the first pod settles."""
    offerings: tuple[IndexedOffering, ...] = ()
    clause: Clause = ()
    size: ResourceList = field(default_factory=ResourceList)
    ports: tuple[HostPort, ...] = ()
    domains: Mapping[str, str] = field(default_factory=lambda: {labels.HOSTNAME: NEW_NODE})

    def with_pod(
        self, pod: PodRequirements, attempt: Attempt, limits: Sequence[Limit], near: Node
    ) -> "Claim | None":
        """Of equally good domains it takes those of `near`."""
        fitter = self.model.fitter
        soft = () if attempt.tolerates_soft_taints else self.model.launcher.soft_taints
        if not fitter.admits(pod) or first_clash(pod.host_ports, self.ports):
            return None
        if not all(any(toleration.tolerates(taint) for toleration in pod.tolerations) for taint in soft):
            return None
        size, ports = self.size + pod.footprint, self.ports + pod.host_ports
        believed = self.types & fitter.believed_to_hold(size)
        for of_volumes in pod.volume_alternatives() if believed else ():
            asked = (*self.clause, *attempt.terms[0], *attempt.preferred, *of_volumes)
            for domains in islice(self._domain_sets(limits, near), _MOST_DOMAIN_SETS):
                pins = (
                    Requirement.of(key, "In", [domains[key]]) for key in domains if key not in self.domains
                )
                clause = tuple(dict.fromkeys((*asked, *pins)))
                selection = fitter.selection(clause)
                types = believed & selection.types & selection.free.holding(size, ports)
                if types and (required := self._min_values(types)) is not None:
                    pinned = {**self.domains, **domains}
                    return Claim(
                        self.model, types, required, selection.offerings, clause, size, ports, pinned
                    )
        return None

    def _domain_sets(self, limits: Sequence[Limit], near: Node) -> Iterator[dict[str, str]]:
        by_key = defaultdict(list)
        for limit in limits:
            by_key[limit.key].append(limit)
        choices = []
        for key, on_key in by_key.items():
            offered = [self.domains[key]] if key in self.domains else self.model.fitter.domains(key)
            allowed = (domain for domain in offered if all(limit.allows(domain) for limit in on_key))
            ranked = sorted((on_key[0].counts[d], d != near.labels.get(key), d) for d in allowed)
            choices.append([domain for *_, domain in ranked])
        return (dict(zip(by_key, chosen, strict=True)) for chosen in product(*choices))

    def _min_values(self, types: int) -> Mapping[str, int] | None:
        """None where these types break them."""
        model, is_first = self.model, self.required is None
        required = model.fitter.required if self.required is None else self.required
        as_sold = model.index.as_sold
        if all(has_enough(as_sold(key).values(), types, least) for key, least in required.items()):
            return required
        if model.is_strict or not is_first:
            return None
        return {key: min(least, model.replacer.values(key, types)) for key, least in required.items()}
