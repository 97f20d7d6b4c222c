"""What kube-scheduler does on a Node where a daemon's new pod has no room."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.kinds import NODE, POD, PRIORITY_CLASS
from poolfit.cluster.records.pods import Pod
from poolfit.cluster.records.policies.priority_classes import resolved
from poolfit.cluster.state import ClusterState
from poolfit.findings.changes import PODS_PREEMPTED
from poolfit.findings.daemon_sets import DAEMON_POD_PENDING
from poolfit.quantities import ResourceList
from poolfit.scheduling.ports import first_clash
from poolfit.simulator.disruption.evictions import Evictions
from poolfit.whatif.rollout import DaemonChange
from poolfit.wording import counted, listed


class Fate(Enum):
    PREEMPTS = auto()
    PENDING = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True)
class Arrival:
    """A daemon's pod that finds its Node full."""

    change: DaemonChange
    fate: Fate
    victims: tuple[str, ...] = ()
    """By `namespace/name`. Empty where the input lacks the pods' priorities."""


def arrivals(
    state: ClusterState, changes: Sequence[DaemonChange], evictions: Evictions, started: Mapping[str, str]
) -> list[Arrival]:
    """`state` has the new pods on their Nodes, and `started` the time at which each older pod began."""
    crowded = {change.node for change in changes if change.short_by or _has_ports(state, change)}
    pods: dict[str, dict[str, Pod]] = defaultdict(dict)
    for key, pod in state.pods.items():
        if pod.node in crowded and not pod.shape.is_terminating:
            pods[pod.node][key] = pod
    by_node = defaultdict(list)
    for change in changes:
        if change.after and change.node in crowded:
            by_node[change.node].append(change)
    nodes = (_Node(state, name, pods[name], evictions, started) for name in sorted(crowded))
    return [arrival for node in nodes for arrival in node.receive(by_node[node.name])]


def _has_ports(state: ClusterState, change: DaemonChange) -> bool:
    return bool(change.after and state.pods[change.pod_key].shape.host_ports)


def settled(state: ClusterState, found: Sequence[Arrival]) -> ClusterState:
    """With the victims made again as Pending pods, and without the daemons' pods that got no place."""
    state = state.copy() if found else state
    for arrival in found:
        if arrival.fate is not Fate.PREEMPTS:
            state.remove(POD, arrival.change.pod_key)
        for key in arrival.victims:
            pod = state.pods[key]
            returns = pod.shape.workload and not (pod.shape.is_outdated or pod.shape.owner.startswith("Pod/"))
            state.store(POD, key, replace(pod, node="", is_pending=True) if returns else None)
    return state


def findings_of(state: ClusterState, found: Sequence[Arrival]) -> Iterator[Finding]:
    groups = defaultdict(list)
    for arrival in found:
        groups[arrival.change.daemon, arrival.fate is Fate.PREEMPTS].append(arrival)
    for (daemon, preempts), group in groups.items():
        nodes = f"{counted(len(group), 'Node')} ({listed((a.change.node for a in group), most=10)})"
        owners = Counter(state.pods[key].shape.owner for arrival in group for key in arrival.victims)
        victims = listed(f"{count} of {owner}" for owner, count in owners.most_common())
        if owners:
            message = f"{daemon} would preempt {counted(owners.total(), 'pod')} on {nodes}: {victims}."
        elif preempts:
            message = (
                f"{daemon} would preempt pods on {nodes}. Which ones cannot be told, as the snapshot has no "
                "priorities; take a new one."
            )
        elif group[0].fate is Fate.UNKNOWN:
            message = (
                f"{daemon} would have no room on {nodes}. Whether it preempts pods or stays Pending depends "
                "on a PriorityClass that the input lacks."
            )
        else:
            message = (
                f"{daemon} would stay Pending on {nodes}, which lack room or a port even with preemption. "
                "Karpenter launches nothing for it. Give it a higher priority class, or lower its requests."
            )
        code = PODS_PREEMPTED if preempts else DAEMON_POD_PENDING
        yield Finding(code=code, severity=Severity.WARNING, subject=f"DaemonSet/{daemon}", message=message)


class _Node:
    def __init__(
        self,
        state: ClusterState,
        name: str,
        pods: dict[str, Pod],
        evictions: Evictions,
        started: Mapping[str, str],
    ) -> None:
        self.name, self._pods, self._evictions, self._started = name, pods, evictions, started
        self._allocatable, self._has_priorities = (
            state.records(NODE)[name].allocatable,
            not state.has_old_snapshot,
        )
        classes = state.records(PRIORITY_CLASS)
        self._classes = {key: resolved(classes, pod.shape.priority) for key, pod in pods.items()}

    def receive(self, changes: Sequence[DaemonChange]) -> Iterator[Arrival]:
        """The highest priority first, as the scheduler's queue has them."""
        new = {change.pod_key: self._pods.pop(change.pod_key) for change in changes}
        for change in sorted(changes, key=lambda c: (-self._value(c.pod_key), bool(c.short_by), c.daemon)):
            arrival = self._arrive(change, new[change.pod_key])
            if arrival is None or arrival.fate is Fate.PREEMPTS:
                self._pods[change.pod_key] = new[change.pod_key]
            if arrival:
                for key in arrival.victims:
                    del self._pods[key]
                yield arrival

    def _arrive(self, change: DaemonChange, pod: Pod) -> Arrival | None:
        if self._fits(pod, list(self._pods)):
            return None
        own = self._classes[change.pod_key]
        if own is None or not all(map(self._classes.get, self._pods)):
            return Arrival(change, Fate.UNKNOWN)
        lower = [key for key in self._pods if self._value(key) < own.value]
        kept = [key for key in self._pods if key not in lower]
        if own.preemption_policy == "Never" or not self._fits(pod, kept):
            return Arrival(change, Fate.PENDING)
        if not self._has_priorities:
            return Arrival(change, Fate.PREEMPTS)
        # Pods are spared while the new one still fits: first those that a budget protects, then the others,
        # each by priority and then by age. One that has not started is the youngest.
        lower.sort(key=lambda key: (-self._value(key), self._started.get(key) or "~", key))
        protected = self._evictions.past_budgets([self._pods[key].shape.role.labels for key in lower])
        victims: list[str] = []
        for position in sorted(range(len(lower)), key=lambda position: not protected[position]):
            key = lower[position]
            (kept if self._fits(pod, [*kept, key]) else victims).append(key)
        return Arrival(change, Fate.PREEMPTS, tuple(sorted(victims)))

    def _value(self, key: str) -> int:
        return found.value if (found := self._classes[key]) else 0

    def _fits(self, pod: Pod, beside: Sequence[str]) -> bool:
        shapes = [self._pods[key].shape for key in beside]
        free = self._allocatable - ResourceList.total(shape.footprint for shape in shapes)
        ports = [port for shape in shapes for port in shape.host_ports]
        return not (free.short_of(pod.shape.footprint) or first_clash(pod.shape.host_ports, ports))
