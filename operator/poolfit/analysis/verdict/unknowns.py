"""What could still give a node to a pod that fits none and gets no launch."""

from collections.abc import Iterator
from typing import NamedTuple

from poolfit.analysis.fit.domains import ALONE
from poolfit.analysis.fit.topology import Topology
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.imported import import_command
from poolfit.analysis.verdict.missing_pools import is_meant_for_karpenter
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.analysis.verdict.unfilled import of_class, of_labels_and_taints, unfilled_in
from poolfit.analysis.verdict.virtual import virtual_service
from poolfit.analysis.wording import listed
from poolfit.api.verdict import Cause
from poolfit.cluster.records.karpenter import NODE_OVERLAY, STATIC_CAPACITY
from poolfit.cluster.records.pod_requirements import PodRequirements, Priority
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.priority_classes import resolved
from poolfit.cluster.view import ClusterView
from poolfit.providers.registry import LABELS
from poolfit.quantities import PODS, STORAGE
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirements


class Unknown(NamedTuple):
    about: str
    """Worded to follow "it depends on"."""
    pool: str | None = None


def unknowns(prospects: Prospects) -> Iterator[Unknown]:
    pod, pools, nearest = prospects.pod, prospects.pools, prospects.nearest
    if service := virtual_service(prospects):
        yield Unknown(f"whether {service} takes it, which needs no pool")
    if not pod.ignored:
        for pool in pools.provisioning:
            if about := unknown_types(pool.model, pod, is_served=bool(prospects.launch_in(pool))):
                yield Unknown(about, pool.name)
            elif names := _doubted_types(pod, pool):
                yield Unknown(
                    f"whether {pool.name} can launch {listed(names, most=3)}, which may be new", pool.name
                )
        # Karpenter may well use such a pool. An invalid one that follows none describes nothing.
        if invalid := [view.pool.name for view in pools.unanalysed if view.pool.follows]:
            yield Unknown(f"the pools that cannot be analysed ({listed(invalid)})")
    if nearest and nearest.refusal.cause is Cause.TOPOLOGY_SPREAD:
        for pool in pools.provisioning:
            if pool is not nearest.pool and _has_assumed_zones(pool) and _spreads_over_zones(pod):
                yield Unknown(f"the zones of {pool.name}, whose subnets the input lacks")
    if not is_meant_for_karpenter(prospects):
        if group := prospects.growing_group:
            yield Unknown(f"whether an autoscaler or a person grows {group.pool.name}", group.pool.name)
        for usage in prospects.nodes:
            if not (usage.pools or usage.state.node.virtual) and prospects.node_filter.fits_another_like(
                usage.state
            ):
                yield Unknown(f"whether there can be more nodes like {usage.state.name}, which is in no pool")
    if (awaited := prospects.topology.awaited) and not pools.provisioning:
        yield Unknown(awaited.about)
    for pool in pools.by_name.values():
        if about := assumed_gate(pool, pod):
            yield Unknown(about, pool.name)
    yield from _unfilled(prospects)
    yield from _starting_nodes(prospects)
    yield from _preemption(prospects)


def unknown_types(model: PoolModel, pod: PodRequirements, *, is_served: bool = False) -> str | None:
    """Worded to follow "it depends on", if the pool may have types for the pod that its catalog lacks."""
    types, name = model.pool.types, model.inputs.name
    if types.catalog_doubt and model.fitter.may_suit(pod):
        return f"the types of {name}, because {types.catalog_doubt}"
    if is_served or not model.fitter.may_have_other_types(pod):
        return None
    command = import_command(model.pool.provider, types.region)
    remedy = f". Import the others: {command}" if command else ""
    return f"the types of {name}, of which only those that run are known{remedy}"


def assumed_gate(pool: UsablePool, pod: PodRequirements) -> str | None:
    """Likewise, if the pod needs a feature gate that is only taken to be off."""
    model, inputs = pool.model, pool.model.inputs
    is_needed = {
        STATIC_CAPACITY: inputs.follows
        and pool.missing_replicas
        and model.launcher.first(pod, ALONE, pool.launchable),
        NODE_OVERLAY: any(name in pod.footprint for overlay in inputs.overlays for name in overlay.capacity),
    }
    for gate in filter(is_needed.get, is_needed):
        if inputs.karpenter.is_assumed_off(gate) and model.fitter.may_suit(pod):
            return f"Karpenter's feature gate {gate}, which is off by default"
    return None


def _doubted_types(pod: PodRequirements, pool: UsablePool) -> list[str]:
    """Those that the pool does not count, and that could hold the pod."""
    types, size = pool.model.pool.types, pod.footprint.only(lambda name: name not in (PODS, STORAGE))
    left_out = [offered for offered in types.excluded if offered.instance_type.name in types.doubted]
    own = pool.model.pool.requirements.values()
    clauses = [c for c in pod.clauses if not pool.model.fitter.refuses(c)] if left_out else []
    matching = (o.instance_type for c in clauses for o in types.matching(Requirements([*own, *c]), left_out))
    names = sorted({t.name for t in matching if t.capacity.holds(size)})
    return names if names and pool.model.fitter.admits(pod) and not pool.model.fitter.fit(pod) else []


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
    of_class = resolved(cluster.priority_classes, priority)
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
    found = resolved(cluster.priority_classes, priority)
    return found.value if found else None
