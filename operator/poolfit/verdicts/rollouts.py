"""Whether each workload's rollout can finish, and where it stops."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from poolfit.api.verdict import Verdict
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import TEMPLATE_HASHES, PodShape
from poolfit.cluster.records.policies.strategies import ON_DELETE, RECREATE, ROLLING, Strategy
from poolfit.cluster.records.workloads import WorkloadTemplate, of_next_revision
from poolfit.cluster.view import PoolView
from poolfit.quantities import ResourceList
from poolfit.simulator.demand import Refused, injected_sizes
from poolfit.simulator.quotas import Quotas
from poolfit.simulator.rollouts import Hang, Rollout
from poolfit.simulator.scheduler import priority_value
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World
from poolfit.verdicts.outcome import Outcome, outcome_of
from poolfit.verdicts.together import of_refused
from poolfit.verdicts.trace import PodTrace
from poolfit.wording import counted, listed

if TYPE_CHECKING:
    from poolfit.verdicts.verdicts import Verdicts


@dataclass(frozen=True, slots=True)
class RolloutVerdict:
    subject: str
    why: str = ""
    """Empty if it finishes."""
    is_unknown: bool = False
    pending: int = 0
    pool: str | None = None
    is_deadlock: bool = False
    """It would finish if old pods could go first."""
    is_assumed: bool = False
    """Its strategy is."""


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
        return next((each for each in self.stuck if each.subject == subject), RolloutVerdict(subject))

    @cached_property
    def _templates(self) -> dict[str, WorkloadTemplate]:
        if not self._view.templates or self._verdicts.why_not_simulated:
            return {}
        rolling = (t for t in self._view.templates if t.strategy and t.strategy.type != ON_DELETE)
        own = {t.workload.owner: t for t in rolling if not (t.is_idle or t.run_by)}
        return {owner: own[owner] for owner in sorted(own) if self._old(owner)[1]}

    def _old(self, owner: str) -> tuple[World, int]:
        """Where its pods are, and how many. A run has taken away those that a change outdates."""
        world = self._verdicts.world if owner in self._outdated else self._verdicts.run.world
        return world, sum(world.topology.placed(Pods(owner=owner))[0].values())

    @cached_property
    def _outdated(self) -> set[str]:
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

    def _of_template(self, template: WorkloadTemplate) -> RolloutVerdict:
        owner, strategy = template.workload.owner, template.strategy
        assert strategy is not None
        found = RolloutVerdict(owner, is_assumed=strategy.is_assumed)
        if strategy.is_refused:
            return replace(
                found, why="The API server would refuse its strategy. Correct that.", is_unknown=True
            )
        trace = self._verdicts.trace(template.workload)
        if not self._is_plain(trace):
            hang, outcome = self._hang(template, strategy)
            if hang and outcome:
                is_deadlock = (
                    bool(hang.old and strategy.max_surge)
                    and not self._hang(template, replace(strategy, type=RECREATE))[0]
                )
                return replace(
                    found,
                    why=self._why(hang, outcome, strategy, self._replicas(template), is_deadlock=is_deadlock),
                    is_unknown=outcome.verdict is not Verdict.BLOCKED,
                    pending=hang.waiting,
                    pool=outcome.pool or (trace.served.pool.name if trace.served else None),
                    is_deadlock=is_deadlock,
                )
        replicas = self._replicas(template)
        has_both = strategy.unavailable(replicas) < replicas and owner.startswith("Deployment/")
        if has_both and any(volume.is_for_one_node for volume in trace.pod.volumes):
            why = (
                "It hangs if the new pod gets another Node, as the old one holds their ReadWriteOnce volume."
            )
            return replace(found, why=f"{why} Use the strategy Recreate.", is_unknown=True)
        doubt = (
            trace.doubt_of(*trace.served)
            if trace.served and not trace.fits_now
            else next(iter(trace.doubts), None)
        )
        return replace(found, why=f"It depends on {doubt.about}.", is_unknown=True) if doubt else found

    def _is_plain(self, trace: PodTrace) -> bool:
        """Each of any number of such pods would get a new node, so nothing need be simulated."""
        pod, served = trace.pod, trace.served
        is_free = not (pod.volumes or any(term.is_required for term in pod.constraints))
        is_capped = not served or served.pool.model.inputs.launch.limits or not served.pool.model.provisions
        return is_free and not (is_capped or self._verdicts.demand.quotas.cover(trace.workload))

    def _hang(self, template: WorkloadTemplate, strategy: Strategy) -> tuple[Hang | None, Outcome | None]:
        owner, replicas = template.workload.owner, self._replicas(template)
        size = template.workload.requirements.footprint + self._injected.get(owner, ResourceList())
        new = of_next_revision(template.workload.with_requirements(footprint=size))
        world = self._old(owner)[0]
        quotas = Quotas(self._view) if owner in self._outdated else self._verdicts.demand.quotas.copy()
        with world.trial():
            rollout = Rollout(world, new, quotas)
            if owner.startswith("StatefulSet/"):
                hang = rollout.of_stateful_set(replicas - strategy.partition)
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

    def _why(
        self, hang: Hang, outcome: Outcome, strategy: Strategy, replicas: int, *, is_deadlock: bool
    ) -> str:
        cause = f" ({outcome.cause})" * bool(outcome.cause)
        stop = (
            f"It stops at {hang.updated} of {counted(replicas, 'new pod')}, as the next gets no node{cause}"
        )
        why = outcome.why or "It depends on where the scheduler binds the others."
        if not is_deadlock:
            return f"{stop}. {why}"
        allowed = f"maxUnavailable {strategy.max_unavailable}{' (the default)' * strategy.is_assumed}"
        further = "further " * (hang.old < replicas)
        return f"{stop}, and {allowed} lets no {further}old pod go first. {why}"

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
            if (
                outcome.verdict is Verdict.BLOCKED
                and self._verdicts.alone(self._verdicts.in_place_of_its_own(workload)).cause is None
            ):
                why = f"Its new pod gets no node ({outcome.cause}), and no old pod goes first. {outcome.why}"
                yield RolloutVerdict(
                    owner, why, pending=outcome.unplaced, pool=outcome.pool, is_deadlock=True
                )

    def _of_daemons(self) -> Iterator[RolloutVerdict]:
        """One that surges starts its new pod beside the old one, on every Node."""
        strategies = self._view.daemon_strategies
        pools = [pool for pool in self._view.pools.values() if isinstance(pool, PoolView)]
        for daemon in pools[0].daemons if pools else ():
            if (
                (own := strategies.get(daemon.key))
                and own.type == ROLLING
                and own.surge(1)
                and not daemon.is_static
            ):
                yield self._of_daemon(daemon, pools)

    def _of_daemon(self, daemon: Daemon, pools: list[PoolView]) -> RolloutVerdict:
        subject = f"DaemonSet/{daemon.key}"
        # What is free is what its new pods leave, if a change has resized them.
        second = self._view.restarted.get(subject, daemon.footprint)
        on: dict[str, tuple[PoolView, bool]] = {}
        for pool in pools:
            for state, free in zip(pool.nodes, pool.free, strict=True):
                if any(pod.key == daemon.key for pod in state.daemon_pods) and not state.node.deleting:
                    on.setdefault(state.name, (pool, free.holds(second)))
        if lack := self._why_never_beside(daemon):
            name = (on[min(on)][0] if on else pools[0]).pool.name
            return RolloutVerdict(
                subject, f"No new pod can start, as {lack}.", False, len(on), name, is_deadlock=True
            )
        if not (on or self._view.is_complete):
            return RolloutVerdict(
                subject, "It depends on the room on its Nodes, which the input lacks.", True
            )
        if not (full := {name: pool for name, (pool, has_room) in on.items() if not has_room}):
            return RolloutVerdict(subject)
        nodes = f"{counted(len(full), 'Node')} ({listed(sorted(full), most=3)})"
        is_unknown = all(self._may_preempt(daemon, pool) for pool in set(full.values()))
        why = f"On {nodes} its new pod has no room beside the old one."
        why += " It depends on whether it can preempt enough pods there." * is_unknown
        return RolloutVerdict(
            subject, why, is_unknown, len(full), full[min(full)].pool.name, is_deadlock=True
        )

    def _why_never_beside(self, daemon: Daemon) -> str | None:
        if daemon.host_ports:
            return "its host port is taken by the old one"
        pod, selects = daemon.new_pod, self._verdicts.world.topology.selects
        if pod and any(selects(term.selector, pod.labels) for term in pod.constraints):
            return "its anti-affinity keeps it from the old one"
        quota = self._view.quotas and Quotas(self._view).full_for(
            daemon.key.partition("/")[0], daemon.footprint
        )
        return f"ResourceQuota/{quota} is used up" if quota else None

    def _may_preempt(self, daemon: Daemon, pool: PoolView) -> bool:
        world, own = self._verdicts.world, daemon.new_pod and daemon.new_pod.priority
        if not own or own.never_preempts:
            return False
        value, others = (
            priority_value(world, own),
            {shape.priority for shape in pool.totals.load.shapes if shape.workload},
        )
        return any(value is None or (priority_value(world, other) or 0) < value for other in others)


def _is_like(shape: PodShape, workload: WorkloadShape) -> bool:
    key = TEMPLATE_HASHES["Deployment"]
    return shape.role.labels.get(key) == workload.labels.get(key)
