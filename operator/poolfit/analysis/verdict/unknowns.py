"""What could still give a node to a pod that fits none and gets no launch."""

from collections.abc import Iterator
from typing import NamedTuple

from poolfit.analysis.fit.topology import Topology
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.analysis.verdict.unfilled import of_class, of_labels_and_taints, unfilled_in
from poolfit.analysis.wording import listed
from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements, Priority
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.priority_classes import priority_class
from poolfit.cluster.view import ClusterView
from poolfit.providers.registry import LABELS, NODE_GROUP_LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME
from poolfit.scheduling.requirements import Requirement

_NOT_KARPENTERS = Requirement.of(labels.NODEPOOL, "DoesNotExist")
# With these the pod is plainly meant for Karpenter's pool, and a group that may never grow is no comfort.
_PAST_THE_FIT = (
    Cause.KARPENTER_ESTIMATE,
    Cause.POOL_NOT_READY,
    Cause.LIMITS,
    Cause.MIN_VALUES,
    Cause.LAUNCH_LOOP,
)


class Unknown(NamedTuple):
    about: str
    """Worded to follow "it depends on"."""
    pool: str | None = None


def unknowns(prospects: Prospects) -> Iterator[Unknown]:
    pod, pools, nearest = prospects.pod, prospects.pools, prospects.nearest
    if not pod.ignored:
        for pool in pools.provisioning:
            if pool.model.fitter.may_have_other_types(pod) and not prospects.launch_in(pool):
                yield Unknown(f"the types of {pool.name}, of which only those that run are known", pool.name)
        # Karpenter may well use such a pool. An invalid one that follows none describes nothing.
        if invalid := [view.pool.name for view in pools.unanalysed if view.pool.follows]:
            yield Unknown(f"the pools that cannot be analysed ({listed(invalid)})")
    if nearest and nearest.refusal.cause is Cause.TOPOLOGY_SPREAD:
        for pool in pools.provisioning:
            if pool is not nearest.pool and _has_assumed_zones(pool) and _spreads_over_zones(pod):
                yield Unknown(f"the zones of {pool.name}, whose subnets the input lacks")
    if not (nearest and nearest.pool.model.launcher.provisions and nearest.refusal.cause in _PAST_THE_FIT):
        if group := prospects.growing_group:
            yield Unknown(f"whether an autoscaler or a person grows {group.pool.name}", group.pool.name)
        for usage in prospects.nodes:
            if not usage.pools and prospects.node_filter.fits_another_like(usage.state):
                yield Unknown(f"whether there can be more nodes like {usage.state.name}, which is in no pool")
    if (awaited := prospects.topology.awaited) and not pools.provisioning:
        yield Unknown(awaited.about)
    yield from _unfilled(prospects)
    yield from _starting_nodes(prospects)
    yield from _preemption(prospects)


def wants_node_group(pod: PodRequirements) -> bool:
    """As Karpenter's own controller does."""
    return bool(pod.clauses) and all(_NOT_KARPENTERS in clause for clause in pod.clauses)


def may_lack_its_pool(prospects: Prospects) -> bool:
    """Whether it matches no pool, and its own could be missing from the input or be a group at zero."""
    pod, nearest = prospects.pod, prospects.nearest
    if nearest and not wants_node_group(pod):
        refusal = nearest.refusal
        if refusal.cause is not Cause.TAINT and refusal.is_selected and not _needs_unseen_label(prospects):
            return False
    pools = prospects.pools.by_name.values()
    seen = {
        (r.key, v) for pool in pools for r in pool.model.inputs.selector if not r.complement for v in r.values
    }
    for clause in pod.clauses:
        named = [r for r in clause if r.key in (labels.NODEPOOL, *NODE_GROUP_LABELS) and not r.is_negative]
        if any(not r.complement and {(r.key, value) for value in r.values} <= seen for r in named):
            continue  # it names its pools, and they are here
        if not prospects.cluster.is_complete or any(r.key != labels.NODEPOOL for r in named):
            return True
    return False


def _needs_unseen_label(prospects: Prospects) -> bool:
    """Whether it needs a Node by name, or domains of a label, that the input does not show."""
    pod, nodes = prospects.pod, prospects.peers.nodes
    names = {name for state in nodes for name in (state.name, state.node.labels.get(labels.HOSTNAME))}
    asked = (r for own, of_volumes in pod.alternatives() for r in (*own, *of_volumes) if not r.complement)
    keys = {LABELS.normalized(c.key) for c in pod.constraints if c.is_required} - {labels.HOSTNAME}
    keys -= {key for state in nodes for key in state.node.labels}
    fitters = [pool.model.fitter for pool in prospects.pools.by_name.values()]
    return any(r.key in (labels.HOSTNAME, NODE_NAME) and r.values - names for r in asked) or any(
        not any(fitter.domains(key) for fitter in fitters) for key in keys
    )


def _has_assumed_zones(pool: UsablePool) -> bool:
    node_class, requirements = pool.model.inputs.node_class, pool.model.pool.requirements
    return not (node_class and node_class.zones) and not any(map(requirements.named_values, LABELS.zone_keys))


def _spreads_over_zones(pod: PodRequirements) -> bool:
    return any(c.is_required and LABELS.normalized(c.key) in LABELS.zone_keys for c in pod.constraints)


def _unfilled(prospects: Prospects) -> Iterator[Unknown]:
    cluster, nearest = prospects.cluster, prospects.nearest
    if not (nearest and nearest.refusal.cause is Cause.SIZE):
        yield from map(Unknown, unfilled_in(cluster, prospects.workload.owner))
    for pool in prospects.pools.by_name.values() if cluster.unfilled else ():
        if _names_other_pools(prospects.pod, pool):
            continue
        refusal = prospects.refusal_in(pool, prospects.launch_in(pool))
        is_by_room = not refusal or refusal.cause in (
            Cause.SIZE,
            Cause.KARPENTER_ESTIMATE,
            Cause.MIN_VALUES,
            Cause.LAUNCH_LOOP,
        )
        for about in (of_class if is_by_room else of_labels_and_taints)(cluster, pool.model):
            yield Unknown(about, pool.name)


def _names_other_pools(pod: PodRequirements, pool: UsablePool) -> bool:
    own = pool.model.fitter.label_requirements(labels.NODEPOOL)
    return bool(own and pod.clauses) and all(
        any(r.key == labels.NODEPOOL and not any(map(r.overlaps, own)) for r in clause)
        for clause in pod.clauses
    )


def _starting_nodes(prospects: Prospects) -> Iterator[Unknown]:
    """Karpenter counts on these, and passes over their startup taints."""
    for usage in prospects.nodes:
        node = usage.state.node
        if node.readiness and labels.NODEPOOL in node.labels and labels.INITIALIZED not in node.labels:
            pools = filter(None, map(prospects.pools.by_name.get, usage.pools))
            lasting = [taint for pool in pools for taint in pool.model.pool.taints]
            if usage.pools and not node.cordoned and not prospects.node_filter.obstacle(usage, lasting):
                yield Unknown(f"whether {usage.state.name}, which is still starting, becomes ready")


def _preemption(prospects: Prospects) -> Iterator[Unknown]:
    cluster, priority = prospects.cluster, prospects.pod.priority
    of_class = (
        priority_class(cluster.priority_classes, priority.class_name) if priority.value is None else None
    )
    if priority.never_preempts or (of_class and of_class.preemption_policy == "Never"):
        return
    own = _value(cluster, priority)
    others = {shape.priority for usage in prospects.nodes for shape in usage.shapes} - {priority}
    lower = {
        p for p in others if own is None or ((theirs := _value(cluster, p)) is not None and theirs < own)
    }
    if not lower:
        return

    def leaves(shape: PodShape) -> bool:
        return shape.priority in lower or prospects.leaving(shape)

    node_filter = prospects.filter_by(Topology(prospects.peers, prospects.workload, leaves), leaves)
    if usage := next(filter(node_filter.fits, prospects.nodes), None):
        yield Unknown(
            f"whether the scheduler preempts pods of lower priority, as it could on {usage.state.name}"
        )


def _value(cluster: ClusterView, priority: Priority) -> int | None:
    if priority.value is not None:
        return priority.value
    found = priority_class(cluster.priority_classes, priority.class_name)
    return found.value if found else None
