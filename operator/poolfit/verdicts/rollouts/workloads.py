"""The rollouts of one cluster: simulated from their templates, or seen to hang from their pods."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from poolfit.api.verdict import Verdict
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import TEMPLATE_HASHES, PodShape
from poolfit.cluster.records.policies.strategies import ON_DELETE, RECREATE, Strategy
from poolfit.cluster.records.workloads import WorkloadTemplate, of_next_revision
from poolfit.quantities import ResourceList
from poolfit.simulator.demand import Refused, injected_sizes
from poolfit.simulator.quotas import Quotas
from poolfit.simulator.rollouts import Hang, Rollout
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World
from poolfit.verdicts.outcome import Outcome, outcome_of
from poolfit.verdicts.rollouts.daemons import daemon_verdict, surging_daemons
from poolfit.verdicts.rollouts.verdict import RolloutVerdict
from poolfit.verdicts.together import of_refused
from poolfit.verdicts.trace import PodTrace
from poolfit.wording import counted

if TYPE_CHECKING:
    from poolfit.verdicts.verdicts import Verdicts


class Rollouts:
    def __init__(self, verdicts: "Verdicts") -> None:
        self._verdicts, self._view = verdicts, verdicts.cluster

    @cached_property
    def stuck(self) -> list[RolloutVerdict]:
        """Of those in which no old pod may go first, the ones that do not finish or may not."""
        surging = (t for t in self._templates.values() if self._surges_only(t))
        found = [*map(self._of_template, surging), *self._under_way(), *self._of_daemons()]
        return [each for each in found if each.why and (each.is_deadlock or each.is_unknown)]

    def every(self) -> Iterator[RolloutVerdict]:
        yield from map(self._of_template, self._templates.values())
        yield from (*self._under_way(), *self._of_daemons())

    def of(self, subject: str) -> RolloutVerdict:
        if subject in self._templates:
            return self._of_template(self._templates[subject])
        if any(
            t.workload.owner == subject and t.strategy and t.strategy.type == ON_DELETE
            for t in self._view.templates
        ):
            return RolloutVerdict(subject, old=self._old(subject)[1])
        return next((each for each in self.stuck if each.subject == subject), RolloutVerdict(subject))

    def makes_room_for(self, workload: WorkloadShape) -> bool:
        """Whether that Pending pod is of a rollout that is under way and will finish."""
        if workload.owner not in self._templates:
            return False
        running = self._verdicts.world.topology.placed(Pods(owner=workload.owner))[0]
        return not (all(_is_like(shape, workload) for shape in running) or self.of(workload.owner).why)

    @cached_property
    def _templates(self) -> dict[str, WorkloadTemplate]:
        if not self._view.templates or self._verdicts.why_not_simulated:
            return {}
        rolling = (t for t in self._view.templates if t.strategy and t.strategy.type != ON_DELETE)
        own = {t.workload.owner: t for t in rolling if not (t.is_idle or t.run_by)}
        return {owner: own[owner] for owner in sorted(own) if self._old(owner)[1]}

    def _old(self, owner: str) -> tuple[World, int]:
        """Where its pods are, and how many. A run has taken away those that a change outdates."""
        world = self._verdicts.world if owner in self.outdated else self._verdicts.run.world
        return world, sum(world.topology.placed(Pods(owner=owner))[0].values())

    @cached_property
    def outdated(self) -> set[str]:
        """The workloads whose pods a change has outdated."""
        return {
            shape.owner for usage in self._view.usage or () for shape in usage.shapes if shape.is_outdated
        }

    def _replicas(self, template: WorkloadTemplate) -> int:
        """An autoscaler decides, and not the manifest."""
        owner = template.workload.owner
        is_stated = owner not in self._view.bounds and template.replicas is not None
        return (template.replicas or 0) if is_stated else self._old(owner)[1]

    def _surges_only(self, template: WorkloadTemplate) -> bool:
        return bool(template.strategy and not template.strategy.unavailable(self._replicas(template)))

    def _of_daemons(self) -> Iterator[RolloutVerdict]:
        return (daemon_verdict(self._verdicts.world, daemon) for daemon in surging_daemons(self._view))

    def _of_template(self, template: WorkloadTemplate) -> RolloutVerdict:
        owner, strategy = template.workload.owner, template.strategy
        assert strategy is not None
        if strategy.is_refused:
            return RolloutVerdict(owner, "The API server would refuse its strategy.", is_unknown=True)
        trace, replicas = self._verdicts.trace(template.workload), self._replicas(template)
        hang, outcome = (None, None) if self._is_plain(trace) else self._hang(template, strategy)
        if not (hang and outcome):
            doubt = _doubt_of(trace, strategy, replicas)
            return RolloutVerdict(owner, doubt, is_unknown=bool(doubt), is_assumed=strategy.is_assumed)
        if self._verdicts.runs_otherwise(template):
            why = "It depends on whether a webhook makes its new pods like those that run."
            return RolloutVerdict(owner, f"{why} Otherwise: {outcome.why}", is_unknown=True)
        is_surging = bool(hang.old and strategy.surge(replicas))
        is_deadlock = is_surging and not self._hang(template, replace(strategy, type=RECREATE))[0]
        stop = _stop(hang, outcome, replicas)
        return RolloutVerdict(
            owner,
            _why(stop, hang, outcome, strategy, replicas, is_deadlock=is_deadlock),
            stop=f"{stop}.",
            is_unknown=outcome.verdict is not Verdict.BLOCKED,
            pending=hang.waiting,
            old=hang.old,
            updated=hang.updated,
            pool=outcome.pool or (trace.served.pool.name if trace.served else None),
            is_deadlock=is_deadlock,
            is_assumed=strategy.is_assumed,
        )

    def _is_plain(self, trace: PodTrace) -> bool:
        """Each of any number of such pods would get a new node, so nothing need be simulated."""
        pod, served = trace.pod, trace.served
        is_free = not (pod.volumes or any(term.is_required for term in pod.constraints))
        is_capped = not served or served.pool.model.inputs.launch.limits or not served.pool.model.provisions
        return is_free and not (is_capped or self._verdicts.demand.quotas.cover(trace.workload))

    def _hang(self, template: WorkloadTemplate, strategy: Strategy) -> tuple[Hang | None, Outcome | None]:
        owner, replicas = template.workload.owner, self._replicas(template)
        new = of_next_revision(template.workload.with_requirements(footprint=self._size_of(template)))
        world = self._old(owner)[0]
        quotas = Quotas(self._view) if owner in self.outdated else self._verdicts.demand.quotas.copy()
        with world.trial():
            rollout = Rollout(world, new, quotas)
            if owner.startswith("StatefulSet/"):
                hang = rollout.scale_stateful_set(replicas) if owner in self.outdated else None
                hang = hang or rollout.of_stateful_set(replicas - strategy.partition)
            else:
                hang = rollout.of_deployment(replicas, strategy)
            if not hang:
                return None, None
            is_exclusive = hang.old and any(volume.is_exclusive for volume in new.requirements.volumes)
            if hang.quota or (is_exclusive and strategy.max_surge):
                return hang, of_refused(self._view, Refused(hang.waiting, hang.quota))
            return hang, outcome_of(PodTrace(world, hang.pod))

    @cached_property
    def _injected(self) -> dict[str, ResourceList]:
        return injected_sizes(self._view)

    def _size_of(self, template: WorkloadTemplate) -> ResourceList:
        """With what webhooks added to the old pods, which a change may have left larger than the template."""
        owner, size = template.workload.owner, template.workload.requirements.footprint
        if not (extra := self._injected.get(owner)):
            return size
        return size + self._view.restarted.get(owner, size).short_of(size + extra)

    def _under_way(self) -> Iterator[RolloutVerdict]:
        """A cluster shows its workloads by their pods: a new one waits, and none of the old is leaving."""
        stated = {t.workload.owner for t in self._view.templates if t.strategy}
        waiting: dict[str, list[WorkloadShape]] = defaultdict(list)
        for workload in self._view.pending:
            if workload.owner.startswith("Deployment/") and workload.owner not in stated:
                waiting[workload.owner].append(workload)
        for owner, (workload, *_) in sorted(waiting.items()):
            shapes = self._verdicts.world.topology.placed(Pods(owner=owner, with_terminating=True))[0]
            if any(shape.is_terminating for shape in shapes) or all(_is_like(s, workload) for s in shapes):
                continue
            outcome = self._verdicts.outcome(workload)
            if outcome.verdict is not Verdict.BLOCKED:
                continue
            if self._verdicts.alone(self._verdicts.in_place_of_its_own(workload)).cause is None:
                why = f"Its new pod gets no node ({outcome.cause}), and no old pod goes first. {outcome.why}"
                yield RolloutVerdict(
                    owner, why, pending=outcome.unplaced, pool=outcome.pool, is_deadlock=True
                )


def _stop(hang: Hang, outcome: Outcome, replicas: int) -> str:
    cause = f" ({outcome.cause})" * bool(outcome.cause)
    return f"It stops at {hang.updated} of {counted(replicas, 'new pod')}, as the next gets no node{cause}"


def _why(
    stop: str, hang: Hang, outcome: Outcome, strategy: Strategy, replicas: int, *, is_deadlock: bool
) -> str:
    why = outcome.why or "That depends on which Nodes the scheduler gives to other pods."
    if not is_deadlock:
        return f"{stop}. {why}"
    allowed = f"maxUnavailable {strategy.max_unavailable}{' (the default)' * strategy.is_assumed}"
    further = "further " * (hang.old < replicas)
    return f"{stop}, and {allowed} lets no {further}old pod go first. {why}"


def _doubt_of(trace: PodTrace, strategy: Strategy, replicas: int) -> str:
    """On one whose pods all get a node. Empty if there is none."""
    runs_both = strategy.unavailable(replicas) < replicas and trace.workload.owner.startswith("Deployment/")
    if runs_both and any(volume.is_for_one_node for volume in trace.pod.volumes):
        why = "It hangs if the new pod gets another Node, as the old one holds their ReadWriteOnce volume."
        return f"{why} Use the strategy Recreate."
    needs_node = None if trace.fits_now else trace.served
    doubt = trace.doubt_of(*needs_node) if needs_node else next(iter(trace.doubts), None)
    return f"It depends on {doubt.about}." if doubt else ""


def _is_like(shape: PodShape, workload: WorkloadShape) -> bool:
    key = TEMPLATE_HASHES["Deployment"]
    return shape.role.labels.get(key) == workload.labels.get(key)
