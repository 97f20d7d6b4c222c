"""What a plan supposes, and the cluster that is left once its Nodes and pods have gone."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView, InvalidView, PoolView
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint
from poolfit.simulator.disruption.evictions import Drains
from poolfit.simulator.node_filter import UNREADY
from poolfit.wording import counted, listed

_EVICTING = Taint(key=UNREADY["Unknown"].key, effect="NoExecute")


@dataclass(frozen=True, slots=True)
class Scale:
    replicas: int | None
    """None for its autoscaler's maximum."""
    is_added: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """By `Kind/namespace/name`."""
    lost_zones: frozenset[str] = frozenset()
    lost_nodes: frozenset[str] = frozenset()
    keeps_bare_pods: bool = False
    """Whether the pods of lost Nodes need a place even if nothing would make them again."""
    old_pods_kept: Mapping[str, int] = field(default_factory=dict)
    """By workload, how many stay because its rollout hangs."""
    is_rolled_out: Callable[[PodShape], bool] = lambda shape: shape.is_outdated
    """Whether a pod makes way for one of its workload's template."""
    injected: Mapping[str, ResourceList] = field(default_factory=dict)
    """By workload, what webhooks added to the pods of its earlier template."""
    earlier_limits: Mapping[str, ResourceList] = field(default_factory=dict)
    """Likewise, that template's limits."""


class Losses(NamedTuple):
    view: ClusterView
    """What is left."""
    displaced: Counter[WorkloadShape]
    """The pods that need another node."""
    rolled_out: Counter[WorkloadShape]
    notes: list[str]


def after_losses(view: ClusterView, scenario: Scenario) -> Losses:
    """Karpenter plans ahead for the pods of a Node that is being deleted."""
    kept, gone, bare = [], [], set()
    displaced, rolled_out = Counter[WorkloadShape](), Counter[WorkloadShape]()
    old_pods, drains = Counter(scenario.old_pods_kept), Drains(view)
    for usage in view.usage or ():
        node = usage.state.node
        is_removed = usage.state.name in scenario.lost_nodes
        is_in_lost_zone = node.labels.get(labels.ZONE) in scenario.lost_zones
        undrained = [] if is_removed or is_in_lost_zone else _undrained(view, scenario, drains, usage)
        is_gone = is_removed or (node.deleting and not undrained)
        is_lost = is_removed or is_in_lost_zone or node.deleting
        for shape in [s for s in usage.shapes if is_lost or scenario.is_rolled_out(s)]:
            count, workload = usage.shapes[shape], shape.workload
            if undrained and (shape in undrained or not workload):
                continue
            if not (is_lost or shape.is_terminating):
                staying = min(old_pods[shape.owner], count)
                old_pods[shape.owner] -= staying
                count -= staying
            usage = usage.with_pods(shape, -count)
            if not workload or shape.is_terminating or node.virtual:
                continue
            if scenario.is_rolled_out(shape):
                rolled_out[workload] += count
            elif workload.owner.startswith("Pod/") and not scenario.keeps_bare_pods:
                bare.add(workload.owner)
            elif is_in_lost_zone and not is_gone and (awaited := awaited_deletion(workload)):
                doubts = (awaited, *workload.requirements.doubts)
                displaced[workload.with_requirements(doubts=doubts)] += count
            else:
                displaced[workload] += count
        if is_gone:
            gone.append(usage)
        else:
            kept.append(_unreachable(usage) if is_in_lost_zone else usage)
    left = replace(_with_only(view, kept, gone), lost_zones=scenario.lost_zones)
    names = listed(sorted(bare), most=3)
    note = f"Nothing would make {counted(len(bare), 'pod')} with no owner again ({names})."
    return Losses(left, displaced, rolled_out, [note] * bool(bare))


def without_drained(view: ClusterView) -> ClusterView:
    """A Node that is being deleted goes once the pods that kept it are gone."""
    kept: list[NodeUsage] = []
    gone: list[NodeUsage] = []
    for usage in view.usage or ():
        is_drained = usage.state.node.deleting and not any(shape.workload for shape in usage.shapes)
        (gone if is_drained else kept).append(usage)
    return _with_only(view, kept, gone) if gone else view


def _with_only(view: ClusterView, kept: Sequence[NodeUsage], gone: Sequence[NodeUsage]) -> ClusterView:
    pools = {name: _less(pool, [u for u in gone if name in u.pools]) for name, pool in view.pools.items()}
    return replace(view, pools=pools, usage=tuple(kept), nodes=tuple(usage.state for usage in kept))


def awaited_deletion(workload: WorkloadShape) -> str | None:
    """Worded to follow "it depends on", if its pod on an unreachable Node is not made again by itself."""
    deletion = "the deletion of its lost Node, or of its old pod by force"
    if workload.owner.startswith("StatefulSet/"):
        return f"{deletion}: until then a StatefulSet makes no new one"
    # The first toleration that matches decides, and the API server adds one of 300 s if there is none.
    first = next((each for each in workload.requirements.tolerations if each.tolerates(_EVICTING)), None)
    if first and first.toleration_seconds is None:
        return f"{deletion}: it tolerates {_EVICTING.key} with no tolerationSeconds, and so is never evicted"
    return None


def _undrained(view: ClusterView, scenario: Scenario, drains: Drains, usage: NodeUsage) -> list[PodShape]:
    """The pods that keep a Node which Karpenter is deleting."""
    node = usage.state.node
    if not node.deleting or labels.NODEPOOL not in node.labels:
        return []
    pools = map(view.pools.get, usage.pools)
    own = [pool for pool in pools if isinstance(pool, PoolView) and pool.inputs.is_karpenters]
    if not own or any(pool.has_grace_period or not pool.inputs.has_template for pool in own):
        return []
    return [shape for shape in usage.shapes if drains.waits_for(shape) and not scenario.is_rolled_out(shape)]


def _unreachable(usage: NodeUsage) -> NodeUsage:
    """It stays, and so still counts as a topology domain and against its pool's limits."""
    node = usage.state.node
    given = {**node.labels, labels.INITIALIZED: "true"}  # nothing waits for one that was starting
    taints = (*node.taints, UNREADY["Unknown"])
    state = replace(usage.state, node=replace(node, readiness="Unknown", labels=given, taints=taints))
    return replace(usage, state=state, free=ResourceList())


def _less(pool: PoolView | InvalidView, gone: Sequence[NodeUsage]) -> PoolView | InvalidView:
    if not (gone and isinstance(pool, PoolView)):
        return pool
    totals, names = pool.totals.copy(), {usage.state.name for usage in gone}
    for usage in gone:
        totals.count_node(usage.state.node, None, -1)
    return replace(pool, totals=totals, nodes=tuple(state for state in pool.nodes if state.name not in names))
