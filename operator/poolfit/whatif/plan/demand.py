"""The pods that a plan is for, and the cluster that they meet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from poolfit.cluster.kinds import AUTOSCALERS
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape, shared
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.quantities import ResourceList
from poolfit.whatif.plan.scenario import Scale, Scenario, after_losses, outside

MAX_PODS, MAX_NODES = 150_000, 5_000  # the most that Kubernetes supports in a cluster

# These run only now and then, or never.
_OCCASIONAL = ("CronJob/", "ScaledJob/", "PodTemplate/")


class PlanError(Exception):
    """What is asked cannot be planned."""


@dataclass(frozen=True, slots=True)
class Demand:
    view: ClusterView
    """Without the Nodes and pods that go."""
    pods: Counter[WorkloadShape]
    notes: Sequence[str]
    without_claim: Counter[WorkloadShape]
    """Further pods, whose ReadWriteOncePod claim another has."""


def demand_of(state: ClusterState, view: ClusterView, scenario: Scenario) -> Demand:
    """Raises PlanError."""
    kept, displaced, notes = after_losses(view, scenario)
    pods = Counter(view.pending) + displaced
    templates, running = defaultdict(list), _running(kept.usage or ())
    for template in run_templates(view):
        templates[template.workload.owner].append(template)
    runners = {template.workload.owner: template.run_by for template in view.templates}
    scales = {runners.get(owner) or owner: scale for owner, scale in scenario.scales.items()}
    without_claim: Counter[WorkloadShape] = Counter()
    had, pending, waiting = (
        _running(view.usage or ()),
        _by_owner(view.pending.items()),
        _by_owner(pods.items()),
    )
    for pod in state.pods.values():  # a gated one is not missing
        if not (pod.node or pod.is_pending) and (workload := pod.shape.workload):
            running[workload.owner][workload] += 1
    for owner in sorted(templates.keys() | scales.keys()):
        present = had[owner].total() + pending[owner].total()
        wanted = _wanted(state, owner, templates[owner], present, scales.get(owner))
        missing = wanted - running[owner].total() - waiting[owner].total()
        if missing > 0:
            live = running[owner] + waiting[owner] + (Counter() if templates[owner] else had[owner])
            new = _new_pods(templates[owner], missing, live, had[owner] - live, scenario.injected.get(owner))
            for workload in (w for w in new if _is_exclusive(w) and not owner.startswith("StatefulSet/")):
                without_claim[workload] = max(new[workload] - (not live), 0)
            pods.update(new - without_claim)
        elif missing < 0:
            _take_away(pods, waiting[owner], -missing)
            if owner in scales and wanted < running[owner].total():
                notes.append(
                    f"{owner} would shrink. The room that it frees is not counted, nor is consolidation."
                )
    if (pods := +pods).total() > MAX_PODS:
        largest = max(pods, key=pods.__getitem__).owner
        raise PlanError(
            f"{pods.total():,} pods, most of them of {largest}, are more than the limit of {MAX_PODS:,}"
        )
    for name, pool in view.pools.items():
        if isinstance(pool, PoolView) and (pool.inputs.launch.replicas or 0) > MAX_NODES:
            raise PlanError(f"the replicas of the pool {name} are more than the limit of {MAX_NODES:,} nodes")
    if scenario.lost_zones:
        pods = outside(pods, scenario.lost_zones)
    return Demand(replace(kept, pending=dict(pods)), pods, notes, +without_claim)


def run_templates(view: ClusterView) -> Iterator[WorkloadTemplate]:
    """Each under the name that its pods have as their owner."""
    for template in view.templates:
        workload = template.workload
        owned = shared(
            WorkloadShape, template.run_by or workload.owner, workload.requirements, workload.labels
        )
        yield replace(template, workload=owned)


def injected_sizes(view: ClusterView) -> dict[str, ResourceList]:
    """By workload, how much larger its running pods are than its template."""
    running, found = _running(view.usage or ()), {}
    for workload in (template.workload for template in run_templates(view)):
        admitted = _as_admitted(workload, running[workload.owner], None).requirements.footprint
        if extra := (admitted - workload.requirements.footprint).without_zeros():
            found[workload.owner] = extra
    return found


def _is_exclusive(workload: WorkloadShape) -> bool:
    return any(volume.is_exclusive for volume in workload.requirements.volumes)


def replica_counts(state: ClusterState, view: ClusterView) -> dict[str, int]:
    """How many pods each workload has or asks for."""
    present = Counter({owner: shapes.total() for owner, shapes in _running(view.usage or ()).items()})
    outdated = {shape.owner for usage in view.usage or () for shape in usage.shapes if shape.is_outdated}
    for workload, count in view.pending.items():
        present[workload.owner] += count
    own = {
        t.workload.owner: _wanted(state, t.workload.owner, [t], present[t.workload.owner], None)
        for t in run_templates(view)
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
        usual = min(max(present, stated or 0, bounds[0].least), bounds[0].most)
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
    injected: ResourceList | None,
) -> Counter[WorkloadShape]:
    pods: Counter[WorkloadShape] = Counter()
    for old in sorted(replaced, key=_order) if templates else ():
        if old.owner.startswith("StatefulSet/") and (volumes := old.requirements.volumes):  # which it keeps
            pods[templates[-1].workload.with_volumes(volumes)] += min(replaced[old], count - pods.total())
    for template in templates:
        pods[template.workload] += min(template.kept_claims, count - pods.total())
    workload = _as_admitted(templates[-1].workload, live, injected) if templates else _commonest(live)
    assert workload is not None
    if not templates:  # a new pod does not get another's volumes
        workload = workload.with_volumes(())
    pods[workload] += count - pods.total()
    return pods


def _commonest(shapes: Counter[WorkloadShape]) -> WorkloadShape | None:
    return max(sorted(shapes, key=_order), key=shapes.__getitem__, default=None)


def _as_admitted(
    workload: WorkloadShape, live: Counter[WorkloadShape], injected: ResourceList | None
) -> WorkloadShape:
    """Running pods that are larger than their template show what webhooks add to it."""
    own, like = workload.requirements, _commonest(live)
    size = own.footprint + (injected or ResourceList())
    if like and like.requirements.footprint.holds(own.footprint):
        size = like.requirements.footprint
    return shared(WorkloadShape, workload.owner, own.changed(footprint=size), workload.labels)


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
