"""What a pool's Nodes and the pods on them show: sizes, labels, daemons and static pods."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from poolfit.cluster.daemons import Daemon, commonest
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pods import DaemonPod
from poolfit.instances.node_size import NodeSize
from poolfit.pools.spec.nodes import by_type, most_settled
from poolfit.pools.spec.settings import stated_profile
from poolfit.providers.registry import is_told_by_image
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME


@dataclass(frozen=True, slots=True)
class ObservedLabels:
    """Nodes that no daemon can tell apart."""

    labels: tuple[tuple[str, str], ...]
    daemons: frozenset[str]
    """Those that run there, and whose template still chooses the same nodes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ObservedType:
    """What a pool's Nodes of one instance type show."""

    name: str
    labels_seen: frozenset[ObservedLabels]
    sizes: Mapping[str, ResourceList]
    """By daemon, the largest of its pods."""
    statics: tuple[Daemon, ...]
    lowest: NodeSize
    is_current: bool
    """Whether the figures are of settled Nodes that were launched with the current settings."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ObservedNodes:
    """What a pool's Nodes show."""

    daemons: tuple[Daemon, ...]
    """With the size that is commonest in the pool, where they run in it."""
    statics: tuple[Daemon, ...]
    """Those that a type with no Node is expected to get."""
    types: Mapping[str, ObservedType]


def observe_nodes(
    inputs: PoolInputs, nodes: tuple[NodeState, ...], daemons: tuple[Daemon, ...]
) -> ObservedNodes:
    by_key = {daemon.key: daemon for daemon in daemons}
    mentioned = [r for daemon in daemons for clause in daemon.clauses for r in clause]
    keys = sorted({r.key for r in mentioned} - {labels.HOSTNAME, NODE_NAME})
    named = {name for r in mentioned if r.key in (labels.HOSTNAME, NODE_NAME) for name in r.values}
    in_pool = Counter(pod for state in nodes for pod in state.daemon_pods)
    of_daemons = {pod for pod in in_pool if not pod.is_static and pod.key in by_key}
    landed = {pod for pod in of_daemons if by_key[pod.key].is_placed_like(pod)}

    def sizing(pods: set[DaemonPod]) -> dict[str, list[DaemonPod]]:
        return {key: shown for key, own in _by_key(pods).items() if (shown := by_key[key].sizing(own))}

    sizes: dict[str, Counter[ResourceList]] = defaultdict(Counter)
    for pod in chain.from_iterable(sizing(of_daemons).values()):
        sizes[pod.key][pod.footprint] += in_pool[pod]
    hosts = Counter(pod.key for pod in in_pool.elements() if pod.is_static)

    def labels_of(state: NodeState) -> tuple[tuple[str, str], ...]:
        given = state.node.labels
        names = ((labels.HOSTNAME, given.get(labels.HOSTNAME, "")), (NODE_NAME, state.name))
        return (*((key, given[key]) for key in keys if key in given), *(n for n in names if n[1] in named))

    def of_type(name: str, same_type: list[NodeState]) -> ObservedType:
        observed = [state for state in same_type if _is_current(state.node, inputs)]
        best = observed or most_settled(same_type)
        pods = {pod for state in same_type for pod in state.daemon_pods}
        return ObservedType(
            name=name,
            labels_seen=frozenset(
                ObservedLabels(
                    labels_of(state),
                    frozenset(pod.key for pod in state.daemon_pods if pod in landed),
                )
                for state in best
            ),
            sizes={key: _largest(same) for key, same in sizing(pods & of_daemons).items()},
            statics=_statics(pod for pod in pods if pod.is_static),
            lowest=NodeSize(
                _lowest([state.node.capacity for state in best]),
                _lowest([state.node.allocatable for state in best]),
            ),
            is_current=bool(observed),
        )

    return ObservedNodes(
        daemons=tuple(daemon.sized(commonest(sizes[daemon.key])).as_placed() for daemon in daemons),
        # Most and not all, because a new Node's mirror pods come a little after it.
        statics=_statics(pod for pod in in_pool if pod.is_static and 2 * hosts[pod.key] > len(nodes)),
        types={name: of_type(name, same_type) for name, same_type in by_type(nodes).items()},
    )


def _lowest(reported: Sequence[ResourceList]) -> ResourceList:
    """A device shows as zero while its plugin restarts, so zero stands only where no Node has more."""
    distinct = set(reported)
    working = ResourceList.min_present(amounts.without_zeros() for amounts in distinct)
    return ResourceList.min_present(distinct) | working.only(lambda name: "/" in name)


def _is_current(node: Node, inputs: PoolInputs) -> bool:
    reference, node_class = inputs.class_ref, inputs.node_class
    if not node.settled or (reference and node.labels.get(reference.label, reference.name) != reference.name):
        return False
    ours, theirs = node_class and node_class.settings_hash, node.settings_hash
    # Hashes of different versions cannot be compared.
    if ours and theirs and ours[0] == theirs[0] and ours != theirs:
        return False
    profile = stated_profile(inputs)
    return not is_told_by_image(profile) or node.image in (None, profile)


def _by_key(pods: Iterable[DaemonPod]) -> dict[str, list[DaemonPod]]:
    groups = defaultdict(list)
    for pod in pods:
        groups[pod.key].append(pod)
    return dict(sorted(groups.items()))


def _largest(pods: Sequence[DaemonPod]) -> ResourceList:
    return ResourceList.largest(pod.footprint for pod in pods)


def _statics(pods: Iterable[DaemonPod]) -> tuple[Daemon, ...]:
    return tuple(
        Daemon(
            key=key,
            footprint=_largest(same),
            from_pod=True,
            is_static=True,
            host_ports=tuple(sorted({port for pod in same for port in pod.host_ports})),
        ).as_placed()
        for key, same in _by_key(pods).items()
    )
