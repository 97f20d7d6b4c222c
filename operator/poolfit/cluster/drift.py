"""Nodes that were launched before their pool changed, which Karpenter calls drifted."""

from dataclasses import dataclass, replace

from poolfit.cluster.node_index import NodeState


@dataclass(frozen=True, slots=True, kw_only=True)
class Drift:
    """How a pool's Nodes differ from those that it would launch now."""

    settings: bool = False
    """They were launched with other node settings, so their size says nothing of a new node's."""
    labels: frozenset[str] = frozenset()
    """Keys that a new node would lack, or have another value for."""
    daemons: frozenset[str] = frozenset()
    """DaemonSets that might not land on a new node."""
    causes: tuple[str, ...] = ()
    """The changed fields for which Karpenter replaces every Node of the pool."""
    possible_causes: tuple[str, ...] = ()
    """Whether it does for these cannot be told from the input."""
    had_grace_period: bool | None = None
    """When they were launched. None where the pool's template still shows that."""

    def still_true(self, state: NodeState) -> NodeState:
        """What the Node still shows of the pool's next one."""
        node = replace(
            state.node,
            labels={key: value for key, value in state.node.labels.items() if key not in self.labels},
            settled=state.node.settled and not self.settings,
        )
        pods = tuple(pod for pod in state.daemon_pods if pod.is_static or pod.key not in self.daemons)
        return replace(state, node=node, daemon_pods=pods)
