"""What a change does in nodes, dollars and disrupted pods."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from poolfit.api.output.diff import BlockedNode, Costs, Counts, Preempted, ReplicaChange
from poolfit.api.output.plan import Plan, PlannedNode, Unplaced
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Verdict
from poolfit.cluster.kinds import AUTOSCALERS, BUDGET, KARPENTER_POOL, TEMPLATES
from poolfit.cluster.records.buffers import BUFFER
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import TEMPLATE_HASHES, PodShape
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.codes import Code
from poolfit.findings.workloads import FITS_NOWHERE, WORKLOAD_BLOCKED, WORKLOAD_FITS_NOWHERE
from poolfit.instances.prices import as_dollars, price_of
from poolfit.pools.bits import union
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels
from poolfit.simulator.demand import injected_sizes, replica_counts, run_templates
from poolfit.simulator.disruption.evictions import Evictions
from poolfit.simulator.quotas import Quotas
from poolfit.simulator.run import Progress
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.unknowns import unknowns
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.change import Outcome
from poolfit.whatif.plan.result import make_plan, node_prices, plan_of
from poolfit.whatif.preemption import Fate, arrivals, findings_of, settled
from poolfit.whatif.replacement import Causes, causes_of, replacement_of
from poolfit.wording import counted, listed


@dataclass(frozen=True)
class Side:
    state: ClusterState
    verdicts: Verdicts

    @property
    def view(self) -> ClusterView:
        return self.verdicts.cluster

    @property
    def models(self) -> Mapping[str, PoolModel]:
        return self.verdicts.models


class Impact:
    """Raises PlanError."""

    def __init__(
        self, old: Side, new: Side, outcome: Outcome, started: Mapping[str, str], progress: Progress
    ) -> None:
        self._old, self._new, self._has_old_snapshot = old, new, outcome.has_old_snapshot
        self._evictions = evictions = Evictions(new.verdicts.world)
        self.causes: dict[str, Causes] = {}
        self._replacements = {}
        for name, now in new.view.pools.items():
            if isinstance(now, PoolView) and isinstance(was := old.view.pools.get(name), PoolView):
                causes = causes_of(was.inputs, now.inputs, has_old_snapshot=outcome.has_old_snapshot)
                nodes = [usage for usage in new.view.usage or () if name in usage.pools]
                self.causes[name] = causes
                if found := replacement_of(was.inputs, now.inputs, causes, nodes, evictions):
                    self._replacements[name] = found
        self._arrivals = arrivals(new.state, outcome.daemon_changes, evictions, started)
        self.removed_nodes = tuple(sorted({*self._of_removed_pools(), *self._beyond_replicas()}))
        end = settled(new.state, self._arrivals).view(with_usage=True)
        scenario = Scenario(
            lost_nodes=frozenset(self.removed_nodes),
            is_rolled_out=self._is_rolled_out,
            injected=injected_sizes(old.view),
            earlier_limits={t.workload.owner: t.limits for t in run_templates(old.view)},
        )
        self._after = make_plan(end, new.models, scenario, progress=progress)
        self._ruled_out = {name for entry in self._replacements.values() for name in entry.ruled_out}
        self._after_drift = None
        if self._ruled_out:
            drifted = replace(scenario, lost_nodes=scenario.lost_nodes | self._ruled_out)
            self._after_drift = make_plan(end, new.models, drifted, progress=progress)
        self._before = plan_of(old.verdicts)

    @property
    def cost(self) -> Costs:
        was = node_prices(self._old.view, self._old.models)
        now = was | node_prices(self._new.view, self._new.models)  # a Node keeps its price until it goes

        def total(kept: Iterable[str], plan: Plan) -> str:
            return as_dollars(sum(now.get(name, 0) for name in kept) + price_of(plan.hourly_cost))

        drifted = self._after_drift
        # With pods left over, the bill would look lower than it is.
        is_whole = drifted and _left(drifted.unplaced) <= _left(self._after.unplaced)
        before = price_of(self._before.kept_hourly_cost) + price_of(self._before.hourly_cost)
        return Costs(
            before=as_dollars(before),
            after=total(self._kept_nodes, self._after),
            after_drift=total(self._kept_nodes - self._ruled_out, drifted) if drifted and is_whole else None,
        )

    @property
    def nodes(self) -> Counts:
        had = sum(not state.node.deleting for state in self._old.view.nodes)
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
    def drifted_nodes(self) -> tuple[str, ...]:
        return tuple(sorted({name for entry in self._replacements.values() for name in entry.nodes}))

    @property
    def blocked_by_budgets(self) -> Iterator[BlockedNode]:
        blocked = {pair: None for entry in self._replacements.values() for pair in entry.blocked}
        return (BlockedNode(node=node, subject=b.subject, message=b.why) for node, b in blocked)

    @property
    def stuck_nodes(self) -> Iterator[BlockedNode]:
        """Karpenter launches a replacement before it drains a Node, and leaves the Node if it cannot."""
        world = self._new.verdicts.world
        others = ~union(1 << world.positions[name] for name in self.drifted_nodes)

        @cache
        def has_no_place(workload: WorkloadShape) -> bool:
            with world.trial():
                if workload.requirements.constraints:
                    world.evict_workload(workload.owner)
                trace = PodTrace(world, workload)
                may_go = trace.served or workload.requirements.undecidable or next(unknowns(trace), None)
                return not may_go and next(trace.node_filter.fitting(trace.rules, others), None) is None

        for usage in (world.nodes[world.positions[name]] for name in self.drifted_nodes):
            shapes = (
                s.workload for s in usage.shapes if s.workload and not (s.is_terminating or s.is_outdated)
            )
            if owner := min((workload.owner for workload in shapes if has_no_place(workload)), default=None):
                message = f"no Node has room for the pods of {owner}, and none can be launched for them"
                yield BlockedNode(node=usage.state.name, subject=owner, message=message)

    @property
    def preempted(self) -> Iterator[Preempted]:
        for arrival in self._arrivals:
            yield from (Preempted(pod=f"Pod/{key}", node=arrival.change.node) for key in arrival.victims)

    @property
    def pool_findings(self) -> dict[str, Finding]:
        return {name: entry.finding for name, entry in self._replacements.items()}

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
        for name, causes in self.causes.items():
            if causes.possible and not causes.certain:
                doubted[listed(causes.possible)].append(name)
        for fields, names in doubted.items():
            why = "an older snapshot leaves it out" if self._has_old_snapshot else "the cloud decides that"
            yield f"Whether the Nodes of {listed(names)} drift by {fields}: {why}."
        if self._replacements:
            yield "What replaces a drifted Node: one like it, or else a plan for all such at once."
            if BUDGET in state.refused or self._evictions.has_doubts:
                yield "Whether PodDisruptionBudgets hold drifted Nodes: the input lacks them or their labels."
        if any(arrival.fate is not Fate.PENDING and not arrival.victims for arrival in self._arrivals):
            yield "The nodes that preempted pods would need."
        if unread := sorted(kind.plural for kind in TEMPLATES if kind in state.refused):
            yield f"The cluster's {listed(unread)}, which could not be read."
        if owners := listed(self._without_room_to_surge(), most=3):
            yield (
                f"Whether the rollout of {owners} can start. No new pod has a place beside the old ones, "
                "so it needs a maxUnavailable of at least one pod."
            )
        if self.new_nodes or self.unplaced:
            yield from self._after.not_checked

    def _without_room_to_surge(self) -> Iterator[str]:
        """A plan takes the old pods away first."""
        verdicts, quotas = self._new.verdicts, Quotas(self._new.view)
        shapes = (shape for usage in self._new.view.usage or () for shape in usage.shapes)
        rolling = {shape.owner for shape in shapes if self._is_rolled_out(shape)}
        rolling -= {entry.subject for entry in self._after.unplaced}
        for template in run_templates(self._new.view):
            pod = template.workload
            if (
                pod.owner in rolling
                and pod.owner.partition("/")[0] in TEMPLATE_HASHES
                and not template.is_idle
            ):
                is_blocked = verdicts.alone(verdicts.trace(pod)).verdict is Verdict.BLOCKED
                yield from [pod.owner] * bool(is_blocked or quotas.exceeded(pod, 1))

    @cached_property
    def _kept_nodes(self) -> set[str]:
        return {s.name for s in self._new.view.nodes if not s.node.deleting}.difference(self.removed_nodes)

    def _of_removed_pools(self) -> Iterator[str]:
        """Deleting one of Karpenter's pools deletes its NodeClaims."""
        was, now = (side.state for side in (self._old, self._new))
        gone = was.records(KARPENTER_POOL).keys() - {
            *now.records(KARPENTER_POOL),
            *now.unreadable[KARPENTER_POOL],
        }
        nodes = (state for state in self._new.view.nodes if not state.node.deleting)
        yield from sorted(state.name for state in nodes if state.node.labels.get(labels.NODEPOOL) in gone)

    def _beyond_replicas(self) -> Iterator[str]:
        """A static pool that shrinks loses its emptiest Nodes."""
        for name, pool in self._new.view.pools.items():
            was = self._old.view.pools.get(name)
            if not (isinstance(pool, PoolView) and isinstance(was, PoolView)):
                continue
            if (kept := pool.inputs.launch.replicas) is not None and kept < (was.inputs.launch.replicas or 0):
                own = (u for u in self._new.view.usage or () if name in u.pools and not u.state.node.deleting)
                fullest_first = sorted(own, key=lambda usage: (-sum(usage.shapes.values()), usage.state.name))
                yield from (usage.state.name for usage in fullest_first[kept:])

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
