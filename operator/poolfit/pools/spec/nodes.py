"""Sorting a pool's Nodes, to learn from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from poolfit.cluster.node_index import NodeState
from poolfit.scheduling import labels

UNLABELLED = "unknown"


def by_type(nodes: Iterable[NodeState]) -> dict[str, list[NodeState]]:
    """Leaves out Nodes that have not reported their size yet."""
    groups = defaultdict(list)
    for state in nodes:
        if state.node.capacity:
            groups[state.node.labels.get(labels.INSTANCE_TYPE) or UNLABELLED].append(state)
    return dict(sorted(groups.items()))


def most_settled(nodes: Sequence[NodeState]) -> Sequence[NodeState]:
    """The settled ones, or all if none is."""
    return [state for state in nodes if state.node.settled] or nodes


def common_labels(every: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {key: value for key, value in every[0].items() if all(other.get(key) == value for other in every)}
