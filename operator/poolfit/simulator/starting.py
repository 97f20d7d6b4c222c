"""Nodes that Karpenter counts on before they are initialized, and launches that are known to fail."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from poolfit.api.v1alpha1.node_pool import TemplateSpec
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.node_claims import LONGEST_START_SECONDS, LaunchFailure
from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.cluster.view import ClusterView
from poolfit.pools.model import PoolModel
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.taints import Taint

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
        if types & model.fitter.selection((*clause, *of_cloud)).types:
            return failure
    return None


def wait_on(view: ClusterView, model: PoolModel, state: NodeState) -> Wait | None:
    """For a Node that is starting."""
    if state.node.is_in_flight:
        return next((Wait(model, f) for f in view.launches.failures if f.claim == state.name), None)
    return Wait(model, state) if is_overdue(view, model, state) else None
