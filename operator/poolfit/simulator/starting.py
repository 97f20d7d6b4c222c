"""Nodes that Karpenter counts on before they are initialized, and launches that are known to fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from poolfit.api.v1alpha1.node_pool import TemplateSpec
from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.node_claims import LONGEST_START_SECONDS, LaunchFailure, Stage
from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.cluster.view import ClusterView
from poolfit.pools.bits import members, union
from poolfit.pools.model import PoolModel
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.taints import Taint
from poolfit.simulator.launching import exotic_types
from poolfit.simulator.world import World
from poolfit.wording import words_in

# Every node has these for a while, so a pool need not declare them.
_EPHEMERAL = {
    ("node.kubernetes.io/not-ready", "NoSchedule"),
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoSchedule"),
    ("node.cloudprovider.kubernetes.io/uninitialized", "NoSchedule"),
    ("karpenter.sh/unregistered", "NoExecute"),
}
_EPHEMERAL_PREFIX = "readiness.k8s.io/"


class Wait(NamedTuple):
    """Karpenter has a place for a pod, which does not come."""

    pool: PoolModel
    on: LaunchFailure | NodeState


def is_startup_taint(taint: Taint, specs: Sequence[TemplateSpec]) -> bool:
    passing = _EPHEMERAL | {(t.key, t.effect) for spec in specs for t in spec.startup_taints}
    return (taint.key, taint.effect) in passing or taint.key.startswith(_EPHEMERAL_PREFIX)


def resources_to_come(view: ClusterView, model: PoolModel, state: NodeState) -> ResourceList:
    """Karpenter takes from the NodeClaim each resource that the Node does not report yet."""
    if claim := view.launches.by_node.get(state.name):
        expected = claim.allocatable
    elif offered := model.type_of(state.node):
        expected = offered.instance_type.capacity.only(ACCELERATORS.__contains__)
    else:
        return ResourceList()
    return expected.without_zeros().only(lambda name: not state.node.allocatable.amount(name))


def room_once_started(view: ClusterView, pool: UsablePool, usage: NodeUsage) -> ResourceList:
    """With the daemons and the resources that are still to come."""
    state = usage.state
    coming = (
        d for d in pool.view.daemons if d.lands_on(state.name, state.node.labels, pool.model.pool.taints)
    )
    there, free = state.node.allocatable - state.room, usage.free + resources_to_come(view, pool.model, state)
    return free - there.short_of(ResourceList.total(daemon.footprint for daemon in coming))


def finish_starts(world: World) -> None:
    """Of the nodes that are known to be new. They are initialized long before Karpenter is done."""
    view = world.view
    for position in members(world.starting & world.open):
        usage = world.nodes[position]
        node, pool = usage.state.node, world.pools.by_name.get(min(usage.pools, default=""))
        is_new = node.is_in_flight or age_of(view, node) is not None
        if pool and is_new and not wait_on(view, pool.model, usage.state):
            template = pool.model.inputs.launch.template.spec
            started = replace(
                node,
                labels={**node.labels, labels.INITIALIZED: "true"},
                taints=tuple(taint for taint in node.taints if not is_startup_taint(taint, [template])),
                readiness="True",
            )
            state = replace(usage.state, node=started)
            world.initialize(position, replace(usage, state=state, free=room_once_started(view, pool, usage)))


def awaited_by(view: ClusterView, model: PoolModel, state: NodeState) -> list[str]:
    """What Karpenter needs to see before it calls a Node initialized."""
    return list(_awaited(view, model, state)) or ["Karpenter to label it"]


def _awaited(view: ClusterView, model: PoolModel, state: NodeState) -> Iterator[str]:
    node, template = state.node, model.inputs.launch.template.spec
    if node.is_in_flight:
        yield "its instance to join the cluster"
        return
    if node.readiness in ("False", "Unknown"):
        yield "the condition Ready"
    yield from (f"the removal of the taint {t.key}" for t in node.taints if is_startup_taint(t, [template]))
    claim = view.launches.by_node.get(state.name)
    wanted = (
        claim.requests.without_zeros() if claim and claim.requests else resources_to_come(view, model, state)
    )
    yield from (f"the resource {name}" for name in sorted(wanted) if not node.allocatable.amount(name))
    if node.is_stored and node.labels.get(labels.REGISTERED) != "true":
        yield "its registration"


def age_of(view: ClusterView, node: Node) -> int | None:
    return max(view.now - node.created, 0) if view.now and node.created else None


def is_overdue(view: ClusterView, model: PoolModel, state: NodeState) -> bool:
    """For its initialization. An older snapshot has no ages, and then a Ready Node that waits is."""
    node = state.node
    if not is_starting(node) or node.deleting or node.is_in_flight:
        return False
    if (age := age_of(view, node)) is not None:
        return age >= LONGEST_START_SECONDS
    is_registered = node.is_stored and node.labels.get(labels.REGISTERED) == "true"
    return is_registered and node.readiness == "True" and any(_awaited(view, model, state))


def failures_in(view: ClusterView, model: PoolModel) -> list[LaunchFailure]:
    inputs = model.inputs
    return [
        f
        for f in view.launches.failures
        if f.pool == (inputs.follows or inputs.name) and inputs.is_karpenters
    ]


def failure_like(view: ClusterView, model: PoolModel, clause: Clause, types: int) -> LaunchFailure | None:
    """That of a NodeClaim which could have become the same node."""
    for failure in failures_in(view, model):
        of_cloud = (r for r in failure.requirements if r.key in model.pool.types.keys)
        alike = types & model.fitter.selection((*clause, *of_cloud)).types
        if alike & _types_named(model, failure, types):
            return failure
    return None


def _types_named(model: PoolModel, failure: LaunchFailure, types: int) -> int:
    """An Event has no requirements, but may name a type. A launch avoids exotic ones if it can."""
    words = set(words_in(failure.message)) if failure.stage is Stage.CAPACITY else ()
    named = (
        union(1 << position for position, fit in enumerate(model.fits) if fit.name in words) if words else 0
    )
    return named & (types & ~exotic_types(model) or types) if named else types


def wait_on(view: ClusterView, model: PoolModel, state: NodeState) -> Wait | None:
    """For a Node that is starting."""
    if state.node.is_in_flight:
        return next((Wait(model, f) for f in view.launches.failures if f.claim == state.name), None)
    return Wait(model, state) if is_overdue(view, model, state) else None
