"""Takes out of two scenes what would hide the change between them: Nodes and pods that it outdates."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from poolfit.analysis.pool.resolve import resolve_view
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.providers.registry import LABELS
from poolfit.scheduling.taints import tolerated


def unmasked(before: ClusterView, after: ClusterView) -> tuple[ClusterView, ClusterView, set[str]]:
    """Also the pools whose observations are discarded: on both sides, so that like is compared with like."""
    old_pools, new_pools, discarded = dict(before.pools), dict(after.pools), set()
    for name, new in after.pools.items():
        old = before.pools.get(name)
        if isinstance(old, PoolView) and isinstance(new, PoolView):
            new = replace(new, nodes=_relabelled(old, new))
            if new.nodes and _node_essence(old) != _node_essence(new):
                discarded.add(name)
                old, new = _unobserved(old), _unobserved(new)
            old_pools[name], new_pools[name] = old, new
    was, now = _templates(before), _templates(after)
    outdated = {owner for owner in was if was[owner] != now.get(owner)}
    return (
        _with_workloads(replace(before, pools=old_pools), ()),
        _with_workloads(replace(after, pools=new_pools), outdated),
        discarded,
    )


def _node_essence(view: PoolView) -> object:
    node_class = view.inputs.node_class
    return resolve_view(view).node_settings, node_class and node_class.user_data_digest


def _unobserved(view: PoolView) -> PoolView:
    return replace(view, nodes=tuple(replace(m, node=replace(m.node, settled=False)) for m in view.nodes))


def _relabelled(old: PoolView, new: PoolView) -> tuple[NodeState, ...]:
    """The Nodes without the labels that the pool no longer gives, and the daemons that it now keeps out."""
    was, now = old.inputs.launch.template, new.inputs.launch.template
    old_labels = was.metadata.labels | old.inputs.spec.node.labels
    gone = {
        key for key, _ in old_labels.items() - (now.metadata.labels | new.inputs.spec.node.labels).items()
    }
    gone |= {entry.key for entry in set(was.spec.requirements) ^ set(now.spec.requirements)}
    added_taints = set(now.spec.taints) - set(was.spec.taints)
    unsure = {
        daemon.key
        for daemon in new.daemons
        if not tolerated(added_taints, daemon.tolerations)
        or any(r.key in gone for c in daemon.clauses for r in c)
    }
    custom = gone - LABELS.keys
    return tuple(
        replace(
            member,
            node=replace(
                member.node, labels={k: v for k, v in member.node.labels.items() if k not in custom}
            ),
            daemon_pods=tuple(pod for pod in member.daemon_pods if pod.is_static or pod.key not in unsure),
        )
        for member in new.nodes
    )


def _templates(scene: ClusterView) -> dict[str, set[PodRequirements]]:
    by_owner = defaultdict(set)
    for template in scene.templates:
        by_owner[template.workload.owner].add(template.workload.requirements)
    return by_owner


def _with_workloads(scene: ClusterView, outdated: Collection[str]) -> ClusterView:
    """Pods that run must be able to start again, unless their template is replaced or removed."""
    running = {shape.workload for state in scene.nodes for shape in state.shapes if shape.workload}
    again = (
        WorkloadTemplate(workload, (), False, ()) for workload in running if workload.owner not in outdated
    )
    pools = dict(scene.pools)
    for name, view in scene.pools.items():
        if outdated and isinstance(view, PoolView):
            totals = view.totals.copy()
            shapes = totals.load.shapes.items()
            totals.load.shapes = Counter(
                {s: n for s, n in shapes if not s.workload or s.workload.owner not in outdated}
            )
            pools[name] = replace(view, totals=totals)
    return replace(
        scene,
        pools=pools,
        pending=frozenset(workload for workload in scene.pending if workload.owner not in outdated),
        templates=(*scene.templates, *again),
    )
