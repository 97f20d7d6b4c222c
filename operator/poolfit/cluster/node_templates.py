"""A node group's Nodes as its status records them, so that it can still be judged when it has none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from poolfit.api.v1alpha1.status import NodeTemplate
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.nodes import Node
from poolfit.providers.registry import LABELS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.taints import is_lasting

_MOST_TEMPLATES = 8


def node_templates(nodes: Sequence[NodeState]) -> dict[str, NodeTemplate]:
    by_type = defaultdict(list)
    for node in (state.node for state in nodes if state.node.settled and state.node.capacity):
        by_type[node.labels.get(labels.INSTANCE_TYPE, "")].append(node)
    return {name: _template(by_type[name]) for name in sorted(by_type)}


def with_earlier(
    current: Mapping[str, NodeTemplate], earlier: Sequence[NodeTemplate]
) -> tuple[NodeTemplate, ...]:
    """A group shrinks Node by Node, so it keeps the types and zones that it has been seen with."""
    merged = dict(current)
    for old in earlier:
        new = merged.get(name := old.labels.get(labels.INSTANCE_TYPE, ""), old)
        merged[name] = new.model_copy(update={"zones": tuple(sorted({*new.zones, *old.zones}))})
    return tuple(merged.values())[:_MOST_TEMPLATES]


def _template(nodes: Sequence[Node]) -> NodeTemplate:
    own = LABELS.zone_keys | {labels.HOSTNAME}
    shared = (entry for entry in nodes[0].labels.items() if all(entry in n.labels.items() for n in nodes))
    zones = set(filter(None, (node.labels.get(labels.ZONE) for node in nodes)))
    taints = (
        taint for taint in nodes[0].taints if is_lasting(taint) and all(taint in n.taints for n in nodes)
    )
    return NodeTemplate.model_construct(
        labels={key: value for key, value in sorted(shared) if LABELS.normalized(key) not in own},
        zones=tuple(sorted(zones)),
        taints=tuple(sorted(taints, key=repr)),
        capacity=ResourceList.min_present(node.capacity for node in nodes),
        allocatable=ResourceList.min_present(node.allocatable for node in nodes),
    )


def as_nodes(templates: Sequence[NodeTemplate]) -> Iterator[NodeState]:
    for template in templates:
        for place in [{labels.ZONE: zone} for zone in template.zones] or [{}]:
            node = Node.ready(
                template.labels | place, template.taints, template.capacity, template.allocatable
            )
            yield NodeState("", node, (), template.allocatable)
