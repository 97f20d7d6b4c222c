"""What could still give a node to a pod that fits none and gets no launch."""

from collections.abc import Iterator

from poolfit.api.verdict import Cause
from poolfit.cluster.records.karpenter import NODE_OVERLAY, STATIC_CAPACITY
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.model import PoolModel
from poolfit.pools.spec.imported import import_command
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import LABELS
from poolfit.quantities import PODS, STORAGE
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirements
from poolfit.simulator.existing_nodes import ExistingNodes
from poolfit.simulator.launch import alone
from poolfit.simulator.preferences import required_only
from poolfit.simulator.scheduler import node_by_preemption
from poolfit.verdicts.doubts import Unknown
from poolfit.verdicts.missing_pools import is_meant_for_karpenter
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.unfilled import of_class, of_labels_and_taints, unfilled_in
from poolfit.verdicts.virtual import virtual_service
from poolfit.wording import listed


def unknowns(trace: PodTrace) -> Iterator[Unknown]:
    pod, pools, nearest = trace.pod, trace.pools, trace.nearest
    if service := virtual_service(trace):
        yield Unknown(f"whether {service} takes it, which needs no pool")
    if not pod.ignored:
        for pool in pools.provisioning:
            if about := unknown_types(pool.model, pod, is_served=bool(trace.launch_in(pool))):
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
    if not is_meant_for_karpenter(trace):
        if group := trace.growing_group:
            yield Unknown(f"whether an autoscaler or a person grows {group.pool.name}", group.pool.name)
        for usage in trace.nodes:
            node = usage.state.node
            may_grow = not (
                usage.pools or node.virtual or node.labels.get(labels.ZONE) in trace.cluster.lost_zones
            )
            if may_grow and trace.node_filter.fits_another_like(usage.state, trace.rules):
                yield Unknown(f"whether there can be more nodes like {usage.state.name}, which is in no pool")
    if trace.awaited and not pools.provisioning:
        yield trace.awaited
    for pool in pools.by_name.values():
        if about := assumed_gate(pool, pod):
            yield Unknown(about, pool.name)
    yield from _unfilled(trace)
    yield from _starting_nodes(trace)
    if (position := node_by_preemption(trace.world, trace.workload)) is not None:
        name = trace.world.nodes[position].state.name
        yield Unknown(f"whether the scheduler preempts pods of lower priority, as it could on {name}")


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
        and pool.replicas_to_add > 0
        and (launch := alone(model, pod))
        and launch.holding & model.price_order.cheapest(model.index.all, 1),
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


def _unfilled(trace: PodTrace) -> Iterator[Unknown]:
    cluster, nearest = trace.cluster, trace.nearest
    if not (nearest and nearest.refusal.cause is Cause.SIZE):
        yield from map(Unknown, unfilled_in(cluster, trace.workload.owner))
    for pool in trace.pools.by_name.values() if cluster.unfilled else ():
        if _names_other_pools(trace.pod, pool):
            continue
        refusal = trace.refusal_in(pool, trace.launch_in(pool))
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


def _starting_nodes(trace: PodTrace) -> Iterator[Unknown]:
    """Karpenter counts on these, and passes over the startup taints that their pool declares."""
    world, pod = trace.world, trace.pod
    for clause in pod.clauses if world.starting else ():
        nodes = ExistingNodes(world, pod, required_only(pod, clause), world.starting)
        if (position := nodes.first(trace.rules)) is not None:
            yield still_starting(world.nodes[position].state.name)


def still_starting(node: str) -> Unknown:
    return Unknown(f"whether {node}, which is still starting, becomes ready")
