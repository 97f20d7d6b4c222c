"""The pods that a plan is for, and the cluster that they meet."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from poolfit.analysis.wording import counted, listed
from poolfit.cluster.kinds import AUTOSCALERS
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape, shared
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement

MAX_PODS = 150_000  # the most that Kubernetes supports in a cluster

# These run only now and then, or never.
_OCCASIONAL = ("CronJob/", "ScaledJob/", "PodTemplate/")


class PlanError(Exception):
    """What is asked cannot be planned."""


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


@dataclass(frozen=True, slots=True)
class Demand:
    view: ClusterView
    """Without the Nodes and pods that go."""
    pods: Counter[WorkloadShape]
    notes: Sequence[str]


def demand_of(state: ClusterState, view: ClusterView, scenario: Scenario) -> Demand:
    """Raises PlanError."""
    kept, displaced, notes = _after_losses(view, scenario)
    pods = Counter(view.pending) + displaced
    templates, running = defaultdict(list), _running(kept.usage or ())
    for template in view.templates:
        templates[template.workload.owner].append(template)
    had, pending, waiting = (
        _running(view.usage or ()),
        _by_owner(view.pending.items()),
        _by_owner(pods.items()),
    )
    for pod in state.pods.values():  # a gated one is not missing
        if not (pod.node or pod.is_pending) and (workload := pod.shape.workload):
            running[workload.owner][workload] += 1
    for owner in sorted(templates.keys() | scenario.scales.keys()):
        present = had[owner].total() + pending[owner].total()
        wanted = _wanted(state, owner, templates[owner], present, scenario.scales.get(owner))
        missing = wanted - running[owner].total() - waiting[owner].total()
        if missing > 0:
            live = running[owner] + waiting[owner] + (Counter() if templates[owner] else had[owner])
            pods.update(_new_pods(templates[owner], missing, live, had[owner] - live))
        elif missing < 0:
            _take_away(pods, waiting[owner], -missing)
            if owner in scenario.scales and wanted < running[owner].total():
                notes.append(
                    f"{owner} would shrink. The room that it frees is not counted, nor is consolidation."
                )
    if (pods := +pods).total() > MAX_PODS:
        largest = max(pods, key=pods.__getitem__).owner
        raise PlanError(
            f"{pods.total():,} pods, most of them of {largest}, are more than the limit of {MAX_PODS:,}"
        )
    if scenario.lost_zones:
        pods = _outside(pods, scenario.lost_zones)
    return Demand(replace(kept, pending=dict(pods)), pods, notes)


def replica_counts(state: ClusterState, view: ClusterView) -> dict[str, int]:
    """How many pods each workload has or asks for."""
    present = Counter({owner: shapes.total() for owner, shapes in _running(view.usage or ()).items()})
    outdated = {shape.owner for usage in view.usage or () for shape in usage.shapes if shape.is_outdated}
    for workload, count in view.pending.items():
        present[workload.owner] += count
    own = {
        t.workload.owner: _wanted(state, t.workload.owner, [t], present[t.workload.owner], None)
        for t in view.templates
    }
    return {owner: count for owner, count in present.items() if owner not in outdated} | own


def _wanted(
    state: ClusterState, owner: str, templates: Sequence[WorkloadTemplate], present: int, scale: Scale | None
) -> int:
    bounds = [a for kind in AUTOSCALERS for a in state.records(kind).values() if a.target == owner]
    stated = templates[-1].replicas if templates else None
    if owner.startswith(_OCCASIONAL) or (present and owner.startswith("Job/")):  # which ends with fewer
        usual = present
    elif bounds and stated != 0:
        usual = min(max(present if stated is None else stated, bounds[0].least), bounds[0].most)
    else:
        usual = (present or 1) if stated is None else stated
    if scale is None:
        return usual
    if scale.replicas is None and not bounds:
        raise PlanError(f"the input has no HorizontalPodAutoscaler or ScaledObject for {owner}")
    return bounds[0].most if scale.replicas is None else scale.replicas + usual * scale.is_added


def _new_pods(
    templates: Sequence[WorkloadTemplate],
    count: int,
    live: Counter[WorkloadShape],
    replaced: Counter[WorkloadShape],
) -> Counter[WorkloadShape]:
    pods: Counter[WorkloadShape] = Counter()
    for old in sorted(replaced, key=_order) if templates else ():
        if old.owner.startswith("StatefulSet/") and (volumes := old.requirements.volumes):  # which it keeps
            pods[templates[-1].workload.with_volumes(volumes)] += min(replaced[old], count - pods.total())
    for template in templates:
        pods[template.workload] += min(template.kept_claims, count - pods.total())
    like = max(sorted(live, key=_order), key=live.__getitem__, default=None)
    workload = _as_admitted(templates[-1].workload, like) if templates else like
    assert workload is not None
    if not templates:  # a new pod does not get another's volumes
        workload = workload.with_volumes(())
    pods[workload] += count - pods.total()
    return pods


def _as_admitted(workload: WorkloadShape, live: WorkloadShape | None) -> WorkloadShape:
    """Running pods that are larger than their template show what webhooks add to it."""
    own = workload.requirements
    if (
        not live
        or live.requirements.footprint == own.footprint
        or not live.requirements.footprint.holds(own.footprint)
    ):
        return workload
    return shared(
        WorkloadShape, workload.owner, own.changed(footprint=live.requirements.footprint), workload.labels
    )


def _take_away(pods: Counter[WorkloadShape], waiting: Counter[WorkloadShape], count: int) -> None:
    """A controller that scales down removes the pods with no node first."""
    for workload in sorted(waiting, key=_order):
        pods[workload] -= (taken := min(waiting[workload], count))
        count -= taken


def _order(workload: WorkloadShape) -> tuple[object, ...]:
    return workload.labels.values, repr(workload.requirements.footprint)


def _by_owner(entries: Iterable[tuple[WorkloadShape, int]]) -> dict[str, Counter[WorkloadShape]]:
    found: dict[str, Counter[WorkloadShape]] = defaultdict(Counter)
    for workload, count in entries:
        found[workload.owner][workload] += count
    return found


def _running(usages: Iterable[NodeUsage]) -> dict[str, Counter[WorkloadShape]]:
    shapes = (entry for usage in usages for entry in usage.shapes.items())
    return _by_owner(
        (shape.workload, count) for shape, count in shapes if shape.workload and not shape.is_terminating
    )


def _after_losses(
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


def _outside(pods: Counter[WorkloadShape], zones: frozenset[str]) -> Counter[WorkloadShape]:
    elsewhere = Requirement.of(labels.ZONE, "NotIn", zones)
    moved: Counter[WorkloadShape] = Counter()
    for workload, count in pods.items():
        pod = workload.requirements
        held = pod.changed(clauses=tuple((*clause, elsewhere) for clause in pod.clauses))
        moved[shared(WorkloadShape, workload.owner, held, workload.labels)] += count
    return moved
