"""The pods that need a node, and the cluster that they meet."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import TEMPLATE_HASHES
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.quantities import ResourceList
from poolfit.simulator.quotas import Exceeded, Quotas
from poolfit.simulator.scenario import Scale, Scenario, after_losses, without_drained
from poolfit.wording import listed

MAX_PODS, MAX_NODES = 150_000, 5_000  # the most that Kubernetes supports in a cluster

# These run only now and then, or never.
_OCCASIONAL = ("CronJob/", "ScaledJob/", "PodTemplate/")


class PlanError(Exception):
    """What is asked cannot be planned."""


class Refused(NamedTuple):
    """New pods that never get as far as asking for a node."""

    pods: int
    quota: Exceeded | None
    """None where another pod has their ReadWriteOncePod claim."""


class Demand:
    """Raises PlanError."""

    def __init__(self, view: ClusterView, scenario: Scenario, one_more: WorkloadShape | None = None) -> None:
        self.view, displaced, rolled_out, self.notes = after_losses(view, scenario)
        """Without the Nodes and pods that go."""
        self.pods = Counter(view.pending) + displaced
        self.missing: Counter[WorkloadShape] = Counter()
        """The pods that controllers would make, refused or not."""
        self.refused: dict[WorkloadShape, Refused] = {}
        self.quotas = Quotas(view)
        """Once these pods are made."""
        for workload, count in rolled_out.items():
            self.quotas.take(workload, -count, scenario.earlier_limits.get(workload.owner))
        if view.templates or scenario.scales:
            self._scale(view, scenario)
        for workload, count in self.missing.items():  # once all that shrinks has given its quota back
            self._admit(workload, count - (self.refused[workload].pods if workload in self.refused else 0))
        if one_more:
            self._admit(one_more, 1)
        self.pods = +self.pods
        self._refuse_too_many()

    def _scale(self, view: ClusterView, scenario: Scenario) -> None:
        templates = defaultdict(list)
        for template in run_templates(view):
            templates[template.workload.owner].append(template)
        runners = {template.workload.owner: template.run_by for template in view.templates}
        scales = {runners.get(owner) or owner: scale for owner, scale in scenario.scales.items()}
        owners = templates.keys() | scales.keys() | {buffer.target for buffer in view.buffers.values()}
        had, running = running_pods(view, owners), running_pods(self.view, owners)
        pending, held, waiting = (_by_owner(pods.items()) for pods in (view.pending, view.held, self.pods))
        surplus, enlarged = {}, []

        def wanted_of(owner: str) -> int:
            if owner in view.buffers and templates[owner] and owner not in scales:
                buffer = view.buffers[owner]
                return buffer.places(templates[owner][-1].workload, wanted_of(buffer.target))
            present = (had[owner] + pending[owner]).total()
            return _wanted(view, owner, templates[owner], present, scales.get(owner))

        for owner in sorted(templates.keys() | scales.keys()):
            wanted = wanted_of(owner)
            is_set = owner in scales and not scales[owner].is_added
            live = running[owner] + held[owner] + waiting[owner]
            if (lacking := wanted - live.total()) > 0:
                live += Counter() if templates[owner] else had[owner]
                new = +_new_pods(
                    templates[owner], lacking, live, had[owner] - live, scenario.injected.get(owner)
                )
                self.missing.update(new)
                if templates[owner] and _is_enlarged(templates[owner][-1].workload, live):
                    enlarged.append(owner)
                for workload in (w for w in new if _is_exclusive(w) and new[w] > (not live)):
                    self.refused[workload] = Refused(new[workload] - (not live), None)
            elif wanted and not is_set and _is_surging(running[owner], waiting[owner]):
                continue
            elif count := self._drop_waiting(waiting[owner], -lacking - held[owner].total()):
                surplus[owner] = count
        if surplus:
            self._drop_running(surplus)
        self._outdate_budgets([*self.missing, *(w for owner in surplus for w in running[owner])])
        if enlarged:
            self.notes.append(f"It depends on {note_on_size(listed(enlarged, most=3))}.")

    def _outdate_budgets(self, scaled: Sequence[WorkloadShape]) -> None:
        """The status of a PodDisruptionBudget holds for the pods that it has counted."""
        by_namespace = defaultdict(list)
        for workload in scaled:
            by_namespace[workload.labels.namespace].append(workload.labels)
        budgets = dict(self.view.budgets)
        for key, budget in budgets.items():
            if any(given.match(budget.selector) for given in by_namespace[key.partition("/")[0]]):
                budgets[key] = budget.without_status
        self.view = replace(self.view, budgets=budgets)

    def _drop_waiting(self, waiting: Mapping[WorkloadShape, int], count: int) -> int:
        """A controller that scales down removes the pods with no node first. Returns how many more go."""
        for workload in sorted(waiting, key=_order) if count > 0 else ():
            self.pods[workload] -= (taken := min(waiting[workload], count))
            self.quotas.take(workload, -taken)
            count -= taken
        return max(count, 0)

    def _drop_running(self, surplus: Mapping[str, int]) -> None:
        """A ReplicaSet takes them from the Nodes that have the most."""
        nodes, places = list(self.view.usage or ()), defaultdict(list)
        for position, usage in enumerate(nodes):
            here: Counter[str] = Counter()
            for shape in Counter(usage.shapes).elements():
                if shape.owner in surplus and not shape.is_terminating:
                    here[shape.owner] += 1
                    places[shape.owner].append((here[shape.owner], usage.state.name, position, shape))
        for owner, count in surplus.items():
            for *_, position, shape in heapq.nlargest(count, places[owner], key=lambda place: place[:2]):
                nodes[position] = nodes[position].with_pods(shape, -1)
                assert shape.workload is not None
                self.quotas.take(shape.workload, -1)
        self.view = without_drained(replace(self.view, usage=tuple(nodes)))

    def _admit(self, workload: WorkloadShape, count: int) -> None:
        if not is_buffer(workload):
            if exceeded := self.quotas.exceeded(workload, count):
                earlier = self.refused[workload].pods if workload in self.refused else 0
                self.refused[workload] = Refused(earlier + count - exceeded.admitted, exceeded)
                count = exceeded.admitted
            self.quotas.take(workload, count)
        self.pods[workload] += count

    def _refuse_too_many(self) -> None:
        if (total := self.pods.total()) > MAX_PODS:
            largest = max(self.pods, key=self.pods.__getitem__).owner
            raise PlanError(
                f"{total:,} pods, most of them of {largest}, are more than the limit of {MAX_PODS:,}"
            )
        for name, pool in self.view.pools.items():
            if isinstance(pool, PoolView) and (pool.inputs.launch.replicas or 0) > MAX_NODES:
                raise PlanError(
                    f"the replicas of the pool {name} are more than the limit of {MAX_NODES:,} nodes"
                )


def run_templates(view: ClusterView) -> Iterator[WorkloadTemplate]:
    """Each under the name that its pods have as their owner."""
    for template in (template for template in view.templates if not template.is_running_pod):
        yield (
            replace(template, workload=template.workload.with_owner(template.run_by))
            if template.run_by
            else template
        )


def injected_sizes(view: ClusterView) -> dict[str, ResourceList]:
    """By workload, how much larger its running pods are than its template."""
    running, found = running_pods(view), {}
    for workload in (template.workload for template in run_templates(view)):
        admitted = _as_admitted(workload, running[workload.owner], None).requirements.footprint
        if extra := (admitted - workload.requirements.footprint).without_zeros():
            found[workload.owner] = extra
    return found


def as_running(view: ClusterView, workload: WorkloadShape) -> WorkloadShape:
    """A template's pod at the size at which a plan has it."""
    is_template = any(template.workload is workload for template in view.templates)
    return _as_admitted(workload, running_pods(view)[workload.owner], None) if is_template else workload


def note_on_size(owners: str) -> str:
    return f"whether webhooks enlarge new pods of {owners}, which get the size of those that run"


def _is_surging(running: Iterable[WorkloadShape], waiting: Iterable[WorkloadShape]) -> bool:
    """A rollout makes new pods above the replicas, and removes the old ones only once those run."""
    old, new = (
        {w.labels.get(key) for w in pods for key in TEMPLATE_HASHES.values()} for pods in (running, waiting)
    )
    return bool(new and old - new)


def _is_exclusive(workload: WorkloadShape) -> bool:
    has_own_claims = workload.owner.startswith("StatefulSet/")
    return not has_own_claims and any(volume.is_exclusive for volume in workload.requirements.volumes)


def replica_counts(view: ClusterView) -> dict[str, int]:
    """How many pods each workload has or asks for."""
    present = Counter({owner: shapes.total() for owner, shapes in running_pods(view).items()})
    outdated = {shape.owner for usage in view.usage or () for shape in usage.shapes if shape.is_outdated}
    for workload, count in view.pending.items():
        present[workload.owner] += count
    own = {
        t.workload.owner: _wanted(view, t.workload.owner, [t], present[t.workload.owner], None)
        for t in run_templates(view)
    }
    for template in (t for t in view.templates if t.workload.owner in view.buffers):
        buffer = view.buffers[template.workload.owner]
        own[template.workload.owner] = buffer.places(template.workload, own.get(buffer.target, 0))
    return {owner: count for owner, count in present.items() if owner not in outdated} | own


def _wanted(
    view: ClusterView, owner: str, templates: Sequence[WorkloadTemplate], present: int, scale: Scale | None
) -> int:
    bounds = view.bounds.get(owner)
    stated = templates[-1].replicas if templates else None
    if owner.startswith(_OCCASIONAL) or (present and owner.startswith("Job/")):  # which ends with fewer
        usual = present
    elif bounds and stated != 0:
        usual = min(max(present, stated or 0, bounds.least), bounds.most)
    else:
        usual = (present or 1) if stated is None else stated
    if scale is None:
        return usual
    if scale.replicas is not None:
        return scale.replicas + usual * scale.is_added
    if not bounds:
        raise PlanError(f"the input has no HorizontalPodAutoscaler or ScaledObject for {owner}")
    return bounds.most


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
    return workload.with_requirements(footprint=size)


def _is_enlarged(workload: WorkloadShape, live: Counter[WorkloadShape]) -> bool:
    return _as_admitted(workload, live, None).requirements.footprint != workload.requirements.footprint


def _order(workload: WorkloadShape) -> tuple[object, ...]:
    return workload.labels.values, repr(workload.requirements.footprint)


def _by_owner(entries: Iterable[tuple[WorkloadShape, int]]) -> dict[str, Counter[WorkloadShape]]:
    found: dict[str, Counter[WorkloadShape]] = defaultdict(Counter)
    for workload, count in entries:
        found[workload.owner][workload] += count
    return found


def running_pods(
    view: ClusterView, owners: Container[str] | None = None
) -> dict[str, Counter[WorkloadShape]]:
    """Of those workloads, or of all."""
    found: dict[str, Counter[WorkloadShape]] = defaultdict(Counter)
    for usage in view.usage or ():
        for shape, count in usage.shapes.items():
            role = shape.role  # not by its properties, as this runs for every pod of the cluster
            if (
                type(role) is WorkloadShape
                and (owners is None or role.owner in owners)
                and not shape.is_terminating
            ):
                found[role.owner][role] += count
    return found
