"""What controllers would do to the existing pods once their templates have changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from poolfit.cluster.daemons import Daemon
from poolfit.cluster.kinds import DAEMON_SET, NODE, POD, TEMPLATES
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pods import Pod, pod_shape
from poolfit.cluster.records.policies.strategies import TemplateMarks
from poolfit.cluster.state import ClusterState
from poolfit.quantities import ResourceList
from poolfit.scheduling.taints import is_lasting

_NOTHING = ResourceList()


@dataclass(frozen=True, slots=True)
class DaemonChange:
    """One daemon on one Node. A size is empty where it has no pod there."""

    daemon: str
    node: str
    before: ResourceList
    after: ResourceList
    short_by: ResourceList

    @property
    def pod_key(self) -> str:
        return _pod_key(self.daemon, self.node)


def roll_out_daemons(old_state: ClusterState, new_state: ClusterState) -> list[DaemonChange]:
    """Replaces the pods of each daemon that differs between the two, in the new state."""
    earlier, current = (
        {daemon.key: daemon for daemon in state.daemons()} for state in (old_state, new_state)
    )
    changed = {
        key
        for key in earlier.keys() | current.keys()
        if _size_and_placement(earlier.get(key)) != _size_and_placement(current.get(key))
    }
    live = {}
    for key, pod in list(new_state.pods.items()):
        if (daemon_pod := pod.shape.daemon_pod) and not daemon_pod.is_static and daemon_pod.key in changed:
            live[daemon_pod.key, pod.node] = daemon_pod.footprint
            new_state.remove(POD, key)
    sizes = []
    for key in sorted(changed):
        if key in earlier and key in current:  # for where it lands on no Node that could show its size
            record = new_state.records(DAEMON_SET)[key]
            injected = current[key].injected_after(earlier[key], earlier[key].footprint)
            new_state.store(DAEMON_SET, key, replace(record, injected=injected))
        for name, before, after in _sizes(new_state, earlier.get(key), current.get(key), live):
            if after:
                _start(new_state, current[key], name, after)
            sizes.append((key, name, before, after))
    return [DaemonChange(*entry, _shortfall(new_state, *entry[1:])) for entry in sizes]


def outdate_pods(old_state: ClusterState, new_state: ClusterState) -> None:
    """Of a template that is replaced or removed, Pending pods go, and the others run on as outdated."""
    was, now = ({t.workload.owner: t.workload for t in state.templates()} for state in (old_state, new_state))
    owners = {owner for owner in was if was[owner] != now.get(owner)}
    for key, pod in list(new_state.pods.items()):
        if (workload := pod.shape.workload) and workload.owner in owners:
            outdated = replace(pod, shape=pod.shape.outdated())
            new_state.store(POD, key, None if pod.is_pending else outdated)


def restarted(old_state: ClusterState, new_state: ClusterState) -> dict[str, ResourceList]:
    """The workloads and DaemonSets whose rollout the change starts, each with the size of its old pods."""
    was, now = (dict(_templates(state)) for state in (old_state, new_state))
    pairs = ((subject, was[subject], now[subject]) for subject in was.keys() & now.keys())
    return {
        subject: old.size
        for subject, old, new in pairs
        if not new.marks.is_paused and (old.asks != new.asks or new.marks.differ_from(old.marks))
    }


def maybe_restarted(old_state: ClusterState, new_state: ClusterState) -> set[str]:
    """The templates that the change gives whole, and that a snapshot has kept only in part."""
    was = dict(_templates(old_state))
    return {
        subject
        for subject, new in _templates(new_state)
        if subject in was
        and was[subject].marks.others is None
        and new.marks.others
        and not new.marks.is_paused
    }


class _Template(NamedTuple):
    asks: object
    size: ResourceList
    marks: TemplateMarks


def _templates(state: ClusterState) -> Iterator[tuple[str, _Template]]:
    for kind in TEMPLATES:
        for key, stored in state.records(kind).items():
            pod = stored.admitted(key, state.policies, state.rules)[0].workload.requirements
            yield f"{kind.title}/{key}", _Template(pod, pod.footprint, stored.marks)
    for daemon in (each for each in state.daemons() if each.key in state.records(DAEMON_SET)):
        marks = state.records(DAEMON_SET)[daemon.key].marks
        yield (
            f"{DAEMON_SET.title}/{daemon.key}",
            _Template(_size_and_placement(daemon), daemon.footprint, marks),
        )


def _size_and_placement(daemon: Daemon | None) -> object:
    return daemon and (daemon.admitted, daemon.placement, daemon.host_ports)


def _lands(daemon: Daemon | None, name: str, node: Node) -> bool:
    return bool(
        daemon and not node.virtual and daemon.lands_on(name, node.labels, filter(is_lasting, node.taints))
    )


def _sizes(
    new_state: ClusterState,
    old: Daemon | None,
    new: Daemon | None,
    live: Mapping[tuple[str, str], ResourceList],
) -> Iterator[tuple[str, ResourceList, ResourceList]]:
    for name, node in sorted(new_state.records(NODE).items()):
        before = after = _NOTHING
        if old:
            before = live.get((old.key, name)) or (old.footprint if _lands(old, name, node) else _NOTHING)
        if new and _lands(new, name, node):
            after = _new_size(old, new, before)
        if before or after:
            yield name, before, after


def _new_size(old: Daemon | None, new: Daemon, before: ResourceList) -> ResourceList:
    """What webhooks added to the old pod, they add to the new one."""
    if old is None:
        return new.admitted
    was = before or old.footprint
    return was if old.admitted == new.admitted else new.admitted + new.injected_after(old, was)


def _start(new_state: ClusterState, daemon: Daemon, node: str, size: ResourceList) -> None:
    assert daemon.new_pod is not None
    daemon_pod = daemon.new_pod.with_labels(daemon.new_pod.labels, size)
    pod = Pod(
        namespace=daemon.key.partition("/")[0],
        node=node,
        shape=pod_shape(size, daemon_pod),
        is_pending=False,
    )
    new_state.store(POD, _pod_key(daemon.key, node), pod)


def _pod_key(daemon: str, node: str) -> str:
    return f"{daemon} on {node}"


def _shortfall(new_state: ClusterState, node: str, before: ResourceList, after: ResourceList) -> ResourceList:
    usage = new_state.nodes.usage(node)
    grown = () if usage.state.node.deleting else before.short_of(after)
    return usage.free.short_of(dict.fromkeys(grown, 0))
