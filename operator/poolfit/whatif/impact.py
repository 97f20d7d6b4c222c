"""What a change does in nodes, dollars and disrupted pods."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from poolfit.api.output.diff import Costs, Counts, Preempted, ReplicaChange
from poolfit.api.output.plan import PlannedNode, Unplaced
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Verdict
from poolfit.cluster.kinds import AUTOSCALERS, KARPENTER_POOL, TEMPLATES
from poolfit.cluster.records.buffers import BUFFER
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.codes import Code
from poolfit.findings.workloads import FITS_NOWHERE, WORKLOAD_BLOCKED, WORKLOAD_FITS_NOWHERE
from poolfit.instances.prices import as_dollars, price_of
from poolfit.pools.cost import node_prices
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels
from poolfit.simulator.demand import Demand, injected_sizes, replica_counts, run_templates
from poolfit.simulator.disruption.candidates import Candidate, Candidates
from poolfit.simulator.disruption.evictions import Evictions
from poolfit.simulator.disruption.static import beyond_replicas
from poolfit.simulator.disruption.timeline import Timing
from poolfit.simulator.scenario import Scale, Scenario
from poolfit.verdicts.nodes.settlement import PODS_PER_NODE, UNASKED, Settlement
from poolfit.verdicts.rollouts.verdict import RolloutVerdict
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.change import Outcome
from poolfit.whatif.plan.result import plan_of
from poolfit.whatif.plan.settled import untried_nodes
from poolfit.whatif.preemption import Fate, arrivals, findings_of, settled
from poolfit.whatif.replacement import Replacements, timed_annotation_notes
from poolfit.whatif.rollout import maybe_restarted
from poolfit.wording import NODES_GONE, PODS_PLACED, counted, listed


@dataclass(frozen=True)
class Side:
    state: ClusterState
    verdicts: Verdicts
    settlement: Settlement | None
    """If its analysis has made one."""

    @property
    def view(self) -> ClusterView:
        return self.verdicts.cluster

    @property
    def models(self) -> Mapping[str, PoolModel]:
        return self.verdicts.models


class Impact:
    """Raises PlanError."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        outcome: Outcome,
        started: Mapping[str, str],
        progress: Callable[[str, int, int], None],
        *,
        always_settles: bool,
        most_nodes: int | None,
        timing: Timing | None,
    ) -> None:
        """Otherwise it settles only a change that drifts Nodes."""
        self._old, self._new = old, new = sides
        self._has_old_snapshot = outcome.has_old_snapshot
        world = new.verdicts.world
        self._arrivals = arrivals(new.state, outcome.daemon_changes, Evictions(world), started)
        fleet = Candidates(world).all()
        self.removed_nodes = tuple(sorted({*self._of_removed_pools(), *self._beyond_replicas(fleet)}))
        scenario = Scenario(
            lost_nodes=frozenset(self.removed_nodes),
            is_rolled_out=self._is_rolled_out,
            injected=injected_sizes(old.view),
            earlier_limits={t.workload.owner: t.limits for t in run_templates(old.view)},
        )
        view = settled(new.state, self._arrivals).view(with_usage=True)
        demand = Demand(view, scenario)
        self._kept_nodes = {state.name for state in demand.view.nodes}
        verdicts = Verdicts(demand.view, new.models, demand, progress=partial(progress, PODS_PLACED))
        self._before, self._after = plan_of(old.verdicts), plan_of(verdicts)
        self.hung = self._hung_rollouts()
        if self.hung:  # the old pods that stay are paid for, and the new ones that are never made are not
            scales = {owner: Scale(each.old + each.updated) for owner, each in self.hung.items()}
            kept = {owner: each.old for owner, each in self.hung.items()}
            demand = Demand(view, replace(scenario, scales=scales, old_pods_kept=kept))
            verdicts = Verdicts(demand.view, new.models, demand)
        self._is_asked = always_settles or any(each.drift for each in fleet)
        most, on_step = (most_nodes or UNASKED) if self._is_asked else -1, partial(progress, NODES_GONE)
        self._was = (
            old.settlement
            if old.settlement and old.settlement.settles
            else Settlement(old.verdicts, most, on_step)
        )
        self.settled = Settlement(verdicts, most if self._was.settles else -1, on_step)
        self.replacements = Replacements(self._was, self.settled, timing)

    @property
    def cost(self) -> Costs:
        prices = self._was.prices | node_prices(self._new.view, self._new.models)  # a Node keeps its own
        kept = sum(prices.get(name, 0) for name in self._kept_nodes)
        cost = Costs(
            before=as_dollars(price_of(self._before.kept_hourly_cost) + price_of(self._before.hourly_cost)),
            after=as_dollars(kept + price_of(self._after.hourly_cost)),
        )
        if not self.settled.settles:
            return cost
        lasting = as_dollars(self.settled.cost_at(prices | self.settled.prices))
        after_drift = lasting if self.replacements.rules_out_some else None
        more = {
            "settled_before": as_dollars(self._was.cost),
            "settled_after": lasting,
            "after_drift": after_drift,
        }
        return cost.model_copy(update=more)

    @property
    def settled_nodes(self) -> Counts | None:
        was, now = (side.world.present.bit_count() for side in (self._was, self.settled))
        return Counts(before=was, after=now) if self.settled.settles else None

    @property
    def nodes(self) -> Counts:
        had = len(self._old.verdicts.demand.view.nodes)
        return Counts(
            before=had + len(self._before.nodes), after=len(self._kept_nodes) + len(self._after.nodes)
        )

    @property
    def new_nodes(self) -> tuple[PlannedNode, ...]:
        """Beyond those that would be launched without the change."""
        anyway, found = Counter(map(_kind_of, self._before.nodes)), []
        for node in self._after.nodes:
            anyway[_kind_of(node)] -= 1
            found += [node] * (anyway[_kind_of(node)] < 0)
        return tuple(found)

    @cached_property
    def unplaced(self) -> tuple[Unplaced, ...]:
        """Of the workloads of which more pods are left than before."""
        was, now = (_left(plan.unplaced) for plan in (self._before, self._after))
        return tuple(entry for entry in self._after.unplaced if now[entry.subject] > was[entry.subject])

    @property
    def replicas(self) -> Iterator[ReplicaChange]:
        was, now = (_replicas(side) for side in (self._old, self._new))
        for subject in sorted(was.keys() | now.keys()):
            if was.get(subject, 0) != now.get(subject, 0):
                yield ReplicaChange(subject=subject, before=was.get(subject, 0), after=now.get(subject, 0))

    @property
    def preempted(self) -> Iterator[Preempted]:
        for arrival in self._arrivals:
            yield from (Preempted(pod=f"Pod/{key}", node=arrival.change.node) for key in arrival.victims)

    def findings(self) -> Iterator[Finding]:
        yield from findings_of(self._new.state, self._arrivals)
        by_subject = {}
        # Where one pod alone fails for these, the checks have judged how certain that is.
        for entry in reversed(self.unplaced):
            if entry.verdict is Verdict.BLOCKED and (entry.fits_alone or entry.cause not in Code.of_cause):
                by_subject[entry.subject] = Finding(
                    code=WORKLOAD_FITS_NOWHERE if entry.cause in FITS_NOWHERE else WORKLOAD_BLOCKED,
                    severity=Severity.WARNING if entry.subject.startswith(f"{BUFFER}/") else Severity.ERROR,
                    subject=entry.subject,
                    cause=entry.cause,
                    message=f"{counted(entry.count, 'pod')} of {entry.subject} would get no node "
                    f"({entry.cause}). {entry.message}",
                )
        yield from reversed(by_subject.values())

    def not_checked(self) -> Iterator[str]:
        state = self._new.state
        doubted = defaultdict(list)
        for name, pool in self._new.view.pools.items():
            if (
                isinstance(pool, PoolView)
                and pool.drift
                and pool.drift.possible_causes
                and not pool.drift.causes
            ):
                doubted[listed(pool.drift.possible_causes)].append(name)
        for fields, names in doubted.items():
            why = "an older snapshot leaves it out" if self._has_old_snapshot else "the cloud decides that"
            yield f"Whether the Nodes of {listed(names)} drift by {fields}: {why}."
        yield from self._not_settled()
        stuck = self._new.verdicts.rollouts.stuck
        untold = maybe_restarted(self._old.state, state) - self._new.view.restarted.keys() if stuck else ()
        for each in stuck:
            if each.subject in untold:
                yield (
                    f"Whether this change starts a rollout of {each.subject}, which "
                    f"{'may not' if each.is_unknown else 'cannot'} finish. "
                    "A snapshot does not keep its variables, arguments and annotations."
                )
            if each.is_unknown and each.subject in self._new.view.restarted:
                yield f"Whether the rollout of {each.subject} finishes. {each.why}"
        yield from self.replacements.assumptions
        if self.replacements.seconds:
            yield from timed_annotation_notes(state, {each.name for each in self.replacements.drifted})
        if any(arrival.fate is not Fate.PENDING and not arrival.victims for arrival in self._arrivals):
            yield "The nodes that preempted pods would need."
        if unread := sorted(kind.plural for kind in TEMPLATES if kind in state.refused):
            yield f"The cluster's {listed(unread)}, which could not be read."
        if self.new_nodes or self.unplaced:
            yield from self._after.not_checked

    def _not_settled(self) -> Iterator[str]:
        if self.settled.settles:
            yield from untried_nodes(self._was, self.settled)
            was, now = self._was.cost, price_of(self.cost.settled_after or "0")
            if was != now or self.replacements.drifted or self._was.unpriced != self.settled.unpriced:
                yield from self.settled.not_checked()
            if 0 < 50 * abs(now - was) < was and len(self._was.disruption.steps) > 1:
                yield "A lasting difference of under 2% may come only from the order of Karpenter's moves."
        elif self._is_asked:
            size = f"{UNASKED} Nodes or {UNASKED * PODS_PER_NODE:,} pods"
            yield f"The lasting cost: `diff` does not settle more than {size}. `plan --settle` does."

    def _hung_rollouts(self) -> dict[str, RolloutVerdict]:
        """Those of the change that stop with old pods left."""
        rollouts = self._new.verdicts.rollouts
        suspects = {each.subject for each in rollouts.stuck if not each.is_unknown}
        suspects &= self._new.view.restarted.keys()
        suspects |= {each.subject for each in self.unplaced} & rollouts.outdated
        found = {owner: rollouts.of(owner) for owner in sorted(suspects)}
        return {owner: each for owner, each in found.items() if each.old}

    def _of_removed_pools(self) -> Iterator[str]:
        """Deleting one of Karpenter's pools deletes its NodeClaims."""
        was, now = (side.state for side in (self._old, self._new))
        gone = was.records(KARPENTER_POOL).keys() - {
            *now.records(KARPENTER_POOL),
            *now.unreadable[KARPENTER_POOL],
        }
        nodes = (state for state in self._new.view.nodes if not state.node.deleting)
        yield from sorted(state.name for state in nodes if state.node.labels.get(labels.NODEPOOL) in gone)

    def _beyond_replicas(self, fleet: Sequence[Candidate]) -> Iterator[str]:
        for candidate in beyond_replicas(fleet):
            was, now = self._old.view.pools.get(candidate.pool.name), candidate.pool.view.inputs.launch
            if isinstance(was, PoolView) and (now.replicas or 0) < (was.inputs.launch.replicas or 0):
                yield candidate.name

    def _is_rolled_out(self, shape: PodShape) -> bool:
        """With no earlier template to compare, one that asks for more than its pods have is a change too."""
        wanted = self._first_templates.get(shape.owner)
        return shape.is_outdated or bool(wanted and not shape.footprint.holds(wanted))

    @cached_property
    def _first_templates(self) -> dict[str, Mapping[str, int]]:
        known = {template.workload.owner for template in run_templates(self._old.view)}
        added = (t.workload for t in run_templates(self._new.view) if t.workload.owner not in known)
        return {workload.owner: workload.requirements.footprint for workload in added}


def _kind_of(node: PlannedNode) -> object:
    return node.pool, node.instance_type, node.zone, node.capacity_type


def _left(unplaced: Sequence[Unplaced]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entry in unplaced:
        counts[entry.subject] += entry.count
    return counts


def _replicas(side: Side) -> dict[str, int]:
    """Of workloads, autoscalers and static pools."""
    pools: Iterable[PoolView] = (pool for pool in side.view.pools.values() if isinstance(pool, PoolView))
    static = {f"NodePool/{pool.pool.name}": pool.inputs.launch.replicas or 0 for pool in pools}
    bounds = {f"{k.title}/{key}": b.most for k in AUTOSCALERS for key, b in side.state.records(k).items()}
    return replica_counts(side.view) | bounds | static
