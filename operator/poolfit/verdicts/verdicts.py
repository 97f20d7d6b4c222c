"""The verdicts on one view of a cluster."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.view import ClusterView
from poolfit.pools.model import PoolModel
from poolfit.pools.usable import Pools
from poolfit.simulator.demand import Demand, PlanError, running_pods
from poolfit.simulator.launching import Launchers
from poolfit.simulator.run import Progress, Run, unreported
from poolfit.simulator.scenario import Scenario
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World
from poolfit.verdicts.doubts import Unknown
from poolfit.verdicts.outcome import Outcome, doubted, outcome_of
from poolfit.verdicts.rollouts.workloads import Rollouts
from poolfit.verdicts.together import of_left, of_placed, of_refused, worst
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.virtual import virtual_service
from poolfit.wording import counted

RUNS_OTHERWISE = (
    "Its running pods differ from its template and would get a node, so this holds only if no webhook "
    "changes new pods in the same way."
)


class Urgency(IntEnum):
    """How badly a workload needs a node."""

    IDLE = 0
    WANTED = 1
    PENDING = 2


@dataclass(frozen=True, slots=True)
class WorkloadVerdict:
    """Pending pods that are alike, or a template."""

    owner: str
    urgency: Urgency
    trace: PodTrace
    outcome: Outcome | None
    """None where nodes would be launched for it, so that no finding depends on the rest."""
    pods: int = 1
    """How many of them wait or are missing."""


class Verdicts:
    """Every command takes its verdicts from here. Pods that nothing can tell apart are judged once."""

    def __init__(
        self,
        cluster: ClusterView,
        models: Mapping[str, PoolModel],
        demand: Demand | None = None,
        *,
        units: Mapping[str, int] | None = None,
        progress: Progress = unreported,
    ) -> None:
        """The demand is the cluster's own, unless one is given. `units` are those of reservations."""
        self.cluster, self.models, self._units, self._progress = cluster, models, units, progress
        self._traces: dict[object, PodTrace] = {}
        self._alone: dict[PodTrace, Outcome] = {}
        self._of_kinds: dict[WorkloadShape, list[Outcome]] = {}
        self._kinds: dict[object, WorkloadShape] = {}
        self._given = demand

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.cluster, self.models)

    @cached_property
    def world(self) -> World:
        """Before any pod is placed."""
        return World(self.cluster, self.pools)

    @cached_property
    def demand(self) -> Demand:
        """Raises PlanError, as do all that follow from it."""
        return self._given or Demand(self.cluster, Scenario())

    @cached_property
    def pods(self) -> Counter[WorkloadShape]:
        """The demand by kind, without the pods that need no pool."""
        pods = self._by_kind(self.demand.pods)
        for kind in list(pods):
            if not (trace := self.trace(kind)).served and virtual_service(trace):
                del pods[kind]
        return pods

    @cached_property
    def run(self) -> Run:
        return self.run_with({})

    @cached_property
    def why_not_simulated(self) -> str | None:
        """Each workload is then judged by one pod."""
        try:
            self.demand  # noqa: B018
        except PlanError as error:
            return str(error)
        return None

    @cached_property
    def rollouts(self) -> Rollouts:
        return Rollouts(self)

    def run_with(self, allowed: Mapping[str, int]) -> Run:
        """With some pools narrowed to those of their types."""
        world = World(self.demand.view, self._pools_of_demand)
        return Run(world, self.pods, Launchers(world, allowed, self._units), self._progress)

    def kind_of(self, workload: WorkloadShape) -> WorkloadShape:
        """One object for the pods of a workload that differ only in labels which no constraint reads."""
        return self._kinds.setdefault((workload.owner, self._identity(workload)), workload)

    def trace(self, workload: WorkloadShape) -> PodTrace:
        """Of one more such pod, as if no other waited."""
        is_apart = (
            self._has_virtual_nodes
            or self.cluster.has_old_snapshot
            or workload.owner in self.cluster.unfilled
        )
        key = self._identity(workload), is_apart and workload.owner
        if key not in self._traces:
            self._traces[key] = PodTrace(self.world, workload)
        return self._traces[key]

    def alone(self, trace: PodTrace) -> Outcome:
        if trace not in self._alone:
            self._alone[trace] = outcome_of(trace)
        return self._alone[trace]

    def in_place_of_its_own(self, workload: WorkloadShape) -> PodTrace:
        """Of one such pod, once the workload's own are gone."""
        trace = PodTrace(self.world, workload)
        with self.world.trial():
            self.world.evict_workload(workload.owner)
            self.alone(trace)
            trace.fits_now, trace.refusals, trace.unready_hosts  # noqa: B018  # all that is read later
        return trace

    def of_kind(self, kind: WorkloadShape) -> list[Outcome]:
        """On its pods that are simulated, and then on those that are never made."""
        if kind not in self._of_kinds:
            found = self._of_kinds[kind] = []
            trace = self.trace(kind.with_owner(self._templates_of_rollouts.get(kind.owner, kind.owner)))
            if kind in self.pods and self.run.left[kind]:
                found.append(of_left(self.run, kind, trace, self.alone(trace)))
            elif kind in self.pods:
                found.append(of_placed(self.run, kind, trace))
            elif self.demanded[kind] > sum(refused.unplaced for refused in self._refused[kind]):
                found.append(self.alone(trace))
            found += self._refused[kind]
        return self._of_kinds[kind]

    def outcome(self, workload: WorkloadShape) -> Outcome:
        """On its pods that wait or are missing. If there are none, on one more."""
        if why := self.why_not_simulated:
            alone = self.alone(trace := self.trace(workload))
            return (
                alone
                if alone.cause
                else doubted(trace, Unknown(f"the other pods: {why}", cause=Cause.UNSUPPORTED))
            )
        if kinds := self._kinds_for(workload):
            return self._counted(kinds)
        more = Verdicts(self.cluster, self.models, Demand(self.cluster, Scenario(), workload))
        return replace(worst(*more.of_kind(more.kind_of(workload))), unplaced=0)

    @cached_property
    def of_workloads(self) -> list[WorkloadVerdict]:
        """Those with Pending pods, and the templates."""
        pending = (
            self._together(kind.owner, Urgency.PENDING, kind) for kind in self._by_kind(self.cluster.pending)
        )
        of_templates = filter(None, map(self._of_template, self.cluster.templates))
        return sorted((*pending, *of_templates), key=lambda verdict: verdict.owner)

    def _of_template(self, template: WorkloadTemplate) -> WorkloadVerdict | None:
        workload, urgency = template.workload, Urgency.IDLE if template.is_idle else Urgency.WANTED
        is_simulated = not (template.is_running_pod or self.why_not_simulated)
        kinds = self._missing[template.run_by or workload.owner] if is_simulated else []
        if own := [kind for kind in kinds if kind.requirements.volumes == workload.requirements.volumes]:
            found = self._together(workload.owner, urgency, own[0])
        else:
            found = self._by_one_pod(workload.owner, urgency, self.trace(workload))
            # A workload that has all its pods needs no room for one more, only for their successors.
            if (
                found.outcome
                and found.outcome.verdict is not Verdict.FITS_NOW
                and self._has_its_pods(template)
            ):
                found = self._by_one_pod(workload.owner, urgency, self.in_place_of_its_own(workload))
                if found.outcome and self.runs_otherwise(template):
                    why = f"{found.outcome.why} {RUNS_OTHERWISE}"
                    found = replace(found, outcome=replace(found.outcome, why=why, runs_otherwise=True))
        return None if found.outcome and virtual_service(found.trace) else found

    def runs_otherwise(self, template: WorkloadTemplate) -> bool:
        """Whether a cluster's template gets no node, while all its pods run in a form that would."""
        owner = template.workload.owner
        if not (template.is_stored and self._has_its_pods(template)):
            return False
        shapes = self.world.topology.placed(Pods(owner=owner))[0]
        if any(shape.is_outdated for shape in shapes) or any(w.owner == owner for w in self.cluster.pending):
            return False

        def is_blocked(workload: WorkloadShape) -> bool:
            return self.alone(self.in_place_of_its_own(workload)).verdict is Verdict.BLOCKED

        running = {shape.workload for shape in shapes if shape.workload}
        return is_blocked(template.workload) and not any(map(is_blocked, running))

    def _together(self, owner: str, urgency: Urgency, kind: WorkloadShape) -> WorkloadVerdict:
        trace = self.trace(kind.with_owner(owner))
        if self.why_not_simulated:
            return self._by_one_pod(owner, urgency, trace)
        if not self.demanded[kind]:  # its controller would remove them
            return self._by_one_pod(owner, Urgency.IDLE, trace)
        is_served = trace.served and not (self.run.left[kind] or self._refused[kind])
        return WorkloadVerdict(
            owner, urgency, trace, None if is_served else self._counted([kind]), self.demanded[kind]
        )

    def _by_one_pod(self, owner: str, urgency: Urgency, trace: PodTrace) -> WorkloadVerdict:
        return WorkloadVerdict(owner, urgency, trace, None if trace.served else self.alone(trace))

    def _counted(self, kinds: list[WorkloadShape]) -> Outcome:
        found = worst(*(outcome for kind in kinds for outcome in self.of_kind(kind)))
        total = sum(self.demanded[kind] for kind in kinds)
        if not (found.fits_alone or 0 < found.unplaced < total):
            return found
        pods = counted(total, "place" if is_buffer(kinds[0]) else "pod")
        share = f"{found.unplaced} of its {pods} {'gets' if found.unplaced == 1 else 'get'} no node"
        return replace(
            found, why=f"{share if total > 1 else 'Other pods that wait get the room first'}. {found.why}"
        )

    def _kinds_for(self, workload: WorkloadShape) -> list[WorkloadShape]:
        runner = next((t.run_by for t in self.cluster.templates if t.workload.owner == workload.owner), None)
        own = [kind] if self.demanded[kind := self.kind_of(workload)] else []
        return list(dict.fromkeys(own + self._missing[runner or workload.owner]))

    def _by_kind(self, pods: Mapping[WorkloadShape, int]) -> Counter[WorkloadShape]:
        found: Counter[WorkloadShape] = Counter()
        for workload, count in pods.items():
            found[self.kind_of(workload)] += count
        return found

    def _identity(self, workload: WorkloadShape) -> object:
        pod = workload.requirements
        keys = self._read_keys.union(*(constraint.label_keys for constraint in pod.constraints))
        return pod, workload.labels.only(keys)

    def _has_its_pods(self, template: WorkloadTemplate) -> bool:
        return self._running[template.workload.owner] >= (template.replicas or 1)

    @cached_property
    def demanded(self) -> Counter[WorkloadShape]:
        """By kind, with the pods that are never made."""
        refused = {workload: entry.pods for workload, entry in self.demand.refused.items()}
        return self._by_kind(self.demand.pods) + self._by_kind(refused)

    @cached_property
    def _refused(self) -> dict[WorkloadShape, list[Outcome]]:
        found = defaultdict(list)
        for workload, refused in self.demand.refused.items():
            found[self.kind_of(workload)].append(of_refused(self.cluster, refused))
        return found

    @cached_property
    def _missing(self) -> dict[str, list[WorkloadShape]]:
        found = defaultdict(list)
        for kind in self._by_kind(self.demand.missing):
            found[kind.owner].append(kind)
        return found

    @cached_property
    def _pools_of_demand(self) -> Pools:
        """Nodes that go do not count against their limits."""
        return Pools(self.demand.view, self.models)

    @cached_property
    def _templates_of_rollouts(self) -> dict[str, str]:
        return {
            template.run_by: template.workload.owner for template in self.cluster.templates if template.run_by
        }

    @cached_property
    def _has_virtual_nodes(self) -> bool:
        """Whether one takes a pod depends on what became of the others of its workload."""
        return any(state.node.virtual for state in self.cluster.nodes)

    @cached_property
    def _running(self) -> Counter[str]:
        return Counter({owner: pods.total() for owner, pods in running_pods(self.cluster).items()})

    @cached_property
    def _read_keys(self) -> frozenset[str]:
        """The labels of a new pod that other pods' constraints read."""
        view, given = self.cluster, self._given
        daemons = (daemon.new_pod for model in self.models.values() for daemon in model.daemons)
        waiting = (*view.pending, *(t.workload for t in view.templates), *(given.pods if given else ()))
        terms = [
            *self.world.topology.repulsions,
            *(term for pod in daemons if pod for term in pod.constraints),
        ]
        terms += (term for workload in waiting for term in workload.requirements.constraints)
        return frozenset(key for term in terms for key in term.label_keys)
