"""A DaemonSet that surges starts its new pod beside the old one, on every Node."""

from collections.abc import Iterator

from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.policies.strategies import ROLLING
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.simulator.quotas import Quotas
from poolfit.simulator.scheduler import priority_value
from poolfit.simulator.world import World
from poolfit.verdicts.rollouts.verdict import RolloutVerdict
from poolfit.wording import counted, listed


def surging_daemons(view: ClusterView) -> Iterator[Daemon]:
    surging = {key for key, own in view.daemon_strategies.items() if own.type == ROLLING and own.surge(1)}
    for pool in _pools(view)[:1]:  # each has them all
        yield from (daemon for daemon in pool.daemons if daemon.key in surging and not daemon.is_static)


def daemon_verdict(world: World, daemon: Daemon) -> RolloutVerdict:
    view, subject = world.view, f"DaemonSet/{daemon.key}"
    # What is free is what its new pods leave, if a change has resized them.
    second = view.restarted.get(subject, daemon.footprint)
    every: dict[str, PoolView] = {}
    full: dict[str, PoolView] = {}
    for pool in _pools(view):
        for state, free in zip(pool.nodes, pool.free, strict=True):
            if any(pod.key == daemon.key for pod in state.daemon_pods) and not state.node.deleting:
                every.setdefault(state.name, pool)
                if not free.holds(second):
                    full.setdefault(state.name, pool)
    if lack := _why_never_beside(world, daemon):
        name = (every[min(every)] if every else _pools(view)[0]).pool.name
        why = f"No new pod can start, as {lack}."
        return RolloutVerdict(subject, why, pending=len(every), pool=name, is_deadlock=True)
    if not (every or view.is_complete):
        why = "It depends on the room on its Nodes, which the input lacks."
        return RolloutVerdict(subject, why, is_unknown=True)
    if not full:
        return RolloutVerdict(subject)
    is_unknown = all(_may_preempt(world, daemon, pool) for pool in set(full.values()))
    nodes = f"{counted(len(full), 'Node')} ({listed(sorted(full), most=3)})"
    why = f"On {nodes} its new pod has no room beside the old one."
    why += " It depends on whether it can preempt enough pods there." * is_unknown
    name = full[min(full)].pool.name
    return RolloutVerdict(subject, why, is_unknown=is_unknown, pending=len(full), pool=name, is_deadlock=True)


def _pools(view: ClusterView) -> list[PoolView]:
    return [pool for pool in view.pools.values() if isinstance(pool, PoolView)]


def _why_never_beside(world: World, daemon: Daemon) -> str | None:
    if daemon.host_ports:
        return "its host port is taken by the old one"
    pod = daemon.new_pod
    if pod and any(world.topology.selects(term.selector, pod.labels) for term in pod.constraints):
        return "its anti-affinity keeps it from the old one"
    quota = Quotas(world.view).full_for(daemon.key.partition("/")[0], daemon.footprint)
    return quota and f"ResourceQuota/{quota} is used up"


def _may_preempt(world: World, daemon: Daemon, pool: PoolView) -> bool:
    own = daemon.new_pod and daemon.new_pod.priority
    if not own or own.never_preempts:
        return False
    value = priority_value(world, own)
    others = {shape.priority for shape in pool.totals.load.shapes if shape.workload}
    return any(value is None or (priority_value(world, other) or 0) < value for other in others)
