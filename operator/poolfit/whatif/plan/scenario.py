"""What a plan supposes, and the cluster that is left once its Nodes and pods have gone."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from poolfit.analysis.wording import counted, listed
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape, shared
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement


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
    is_rolled_out: Callable[[PodShape], bool] = lambda shape: shape.is_outdated
    """Whether a pod makes way for one of its workload's template."""
    injected: Mapping[str, ResourceList] = field(default_factory=dict)
    """By workload, what webhooks added to the pods of its earlier template."""


def after_losses(
    view: ClusterView, scenario: Scenario
) -> tuple[ClusterView, Counter[WorkloadShape], list[str]]:
    """Also the pods that then need a node. Karpenter plans for those of a Node that is being deleted."""
    kept, gone, bare = [], [], set()
    displaced: Counter[WorkloadShape] = Counter()
    for usage in view.usage or ():
        node = usage.state.node
        is_lost = usage.state.name in scenario.lost_nodes
        if not (is_lost or node.deleting or node.labels.get(labels.ZONE) in scenario.lost_zones):
            kept.append(_without(usage, scenario.is_rolled_out))
            continue
        gone.append(usage)
        for shape, count in usage.shapes.items():
            if (workload := shape.workload) and not (
                shape.is_terminating or scenario.is_rolled_out(shape) or node.virtual
            ):
                if workload.owner.startswith("Pod/") and not scenario.keeps_bare_pods:
                    bare.add(workload.owner)
                else:
                    displaced[workload] += count
    pools = {
        name: _less(pool, [usage for usage in gone if name in usage.pools])
        if isinstance(pool, PoolView)
        else pool
        for name, pool in view.pools.items()
    }
    names = listed(sorted(bare), most=3)
    notes = [f"Nothing would make {counted(len(bare), 'pod')} with no owner again ({names})."]
    left = replace(view, pools=pools, usage=tuple(kept), nodes=tuple(usage.state for usage in kept))
    return left, displaced, notes * bool(bare)


def _without(usage: NodeUsage, leaves: Callable[[PodShape], bool]) -> NodeUsage:
    if not (gone := [shape for shape in usage.shapes if leaves(shape)]):
        return usage
    freed = ResourceList.total(shape.footprint for shape in gone for _ in range(usage.shapes[shape]))
    shapes = {shape: count for shape, count in usage.shapes.items() if shape not in gone}
    repelling = tuple(shape for shape in usage.repelling if shape in shapes)
    return replace(usage, shapes=shapes, free=usage.free + freed, repelling=repelling)


def _less(pool: PoolView, gone: Sequence[NodeUsage]) -> PoolView:
    totals, names = pool.totals.copy(), {usage.state.name for usage in gone}
    for usage in gone:
        totals.count_node(usage.state.node, None, -1)
    return replace(pool, totals=totals, nodes=tuple(state for state in pool.nodes if state.name not in names))


def outside(pods: Counter[WorkloadShape], zones: frozenset[str]) -> Counter[WorkloadShape]:
    elsewhere = Requirement.of(labels.ZONE, "NotIn", zones)
    moved: Counter[WorkloadShape] = Counter()
    for workload, count in pods.items():
        pod = workload.requirements
        held = pod.changed(clauses=tuple((*clause, elsewhere) for clause in pod.clauses))
        moved[shared(WorkloadShape, workload.owner, held, workload.labels)] += count
    return moved
