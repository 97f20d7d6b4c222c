"""A cluster before and after a change → what the change does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.coverage import judged_in, judged_together
from poolfit.analysis.located import located_findings
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.diff import (
    Amounts,
    CrowdedNodes,
    Diff,
    FleetChange,
    Objects,
)
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.drift import Drift
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView
from poolfit.findings.consolidation import DISRUPTION_BLOCKED
from poolfit.findings.proof import beyond
from poolfit.findings.readiness import POOL_NOT_READY
from poolfit.findings.rollouts import ROLLOUT_BLOCKED
from poolfit.instances.prices import as_dollars, price_of
from poolfit.pools.model import PoolModel
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.simulator.demand import Demand
from poolfit.simulator.disruption.timeline import Timing
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.whatif.change import Outcome
from poolfit.whatif.impact import Impact, Side
from poolfit.whatif.lost_pools import lost_pools
from poolfit.whatif.pool_changes import pool_change
from poolfit.whatif.rollout import DaemonChange, restarted
from poolfit.whatif.setting_changes import disruption_changes, request_changes

_CORES_AND_MEMORY = ResourceList({CPU: 0, MEMORY: 0})
_BY_CLUSTER = (
    *("pools", "new_findings", "cleared_findings", "workloads", "nodes_without_room", "new_nodes"),
    *("blocked_by_budgets", "stuck_nodes", "preempted", "replicas", "unplaced", "requests", "disruption"),
)

NO_OBJECTS = Objects(added=(), replaced=(), removed=())

Analyze = Callable[[ClusterView], Analysis]


class Comparison(NamedTuple):
    diff: Diff
    settled: Settlement
    """With the change."""


def compare(
    base: ClusterState,
    outcome: Outcome,
    objects: Objects,
    origins: Mapping[str, str],
    started: Mapping[str, str] | None = None,
    progress: Callable[[str, int, int], None] = lambda *_: None,
    analyzers: tuple[Analyze, Analyze] | None = None,
    *,
    always_settles: bool = True,
    most_nodes: int | None = None,
    timing: Timing | None = None,
) -> Comparison:
    """`started` has the time at which each pod of the base did. Raises PlanError."""
    Demand(outcome.state.view(with_usage=True), Scenario())  # refuses too many at once
    modelled = outcome.pools_with_new_settings
    if modelled:  # on both sides, so that like is compared with like
        base = base.copy()
        for name in modelled:
            base.set_drift(name, Drift(settings=True))
    before, after = with_running_pods(base), with_running_pods(outcome.state)
    after = replace(after, restarted=restarted(base, outcome.state))
    of_before, of_after = analyzers or (Analyzer(most_rows=0).analyze,) * 2
    new, old = of_after(after), of_before(before)
    impact = Impact(
        (Side(base, old.verdicts, old.settlement), Side(outcome.state, new.verdicts, None)),
        outcome,
        started or {},
        progress,
        always_settles=always_settles,
        most_nodes=most_nodes,
        timing=timing,
    )
    per_pool = (
        pool_change(
            name,
            (old.reports.get(name), new.reports.get(name)),
            (before.pools.get(name), after.pools.get(name)),
            (old.models.get(name), new.models.get(name)),
            is_discarded=name in modelled,
        )
        for name in sorted(old.reports.keys() | new.reports.keys())
    )
    pools = tuple(filter(None, per_pool))
    lost = list(lost_pools(old.verdicts, new.verdicts))
    of_impact = list(impact.findings())
    worse = {(f.code, f.subject) for f in of_impact if f.severity is Severity.ERROR}
    # It may be old, and now it holds up what the change asks for.
    worse |= {(DISRUPTION_BLOCKED, each.pool.model.subject) for each in impact.replacements.drifted}
    new = _with_findings(new, [*of_impact, *(finding for _, finding in lost if finding)])
    new = _with_pool_findings(new, dict(impact.replacements.findings()))
    new = _with_pool_findings(new, dict(_without_class(old.models, new.models, is_whole=after.is_complete)))
    old_findings, new_findings = located_findings(old, before, origins), located_findings(new, after, origins)
    earlier = [f for f in old_findings if (f.code, f.subject) not in worse]  # more pods are left than before
    per_node = [
        _difference(row.allocatable) for pool in pools for row in pool.capacity for _ in range(row.nodes)
    ]
    unjudged = dict(_unjudged(new.models))
    # One that hangs even if old pods go first is reported under another code.
    cleared = [f for f in old_findings if not (f.code == ROLLOUT_BLOCKED and f.subject in impact.hung)]
    diff = Diff(
        objects=objects,
        pools=pools,
        new_findings=tuple(
            dict.fromkeys([*beyond(new_findings, earlier), *_newly_known(new_findings, old_findings)])
        ),
        cleared_findings=tuple(beyond(cleared, list(map(_as_if_severe, new_findings)))),
        workloads=tuple(workload for workload, _ in lost),
        nodes_without_room=tuple(_crowded(outcome.daemon_changes)),
        fleet=FleetChange(
            nodes=len(after.nodes),
            daemon_requests=_fleet_total([change.after - change.before for change in outcome.daemon_changes]),
            allocatable=_fleet_total(per_node),
        ),
        cost=impact.cost,
        nodes=impact.nodes,
        new_nodes=impact.new_nodes,
        removed_nodes=impact.removed_nodes,
        drifted_nodes=tuple(each.name for each in impact.replacements.drifted),
        blocked_by_budgets=tuple(impact.replacements.blocked),
        stuck_nodes=tuple(impact.replacements.stuck),
        settled_nodes=impact.settled_nodes,
        drift_seconds=impact.replacements.seconds,
        requests=tuple(request_changes(before, after)),
        disruption=tuple(disruption_changes(before, after)),
        preempted=tuple(impact.preempted),
        replicas=tuple(impact.replicas),
        unplaced=impact.unplaced,
        not_checked=(*impact.not_checked(), *unjudged.values()),
        unjudged_pools=tuple(unjudged),
        judged=judged_in(after, new),
    )
    return Comparison(diff, impact.settled)


def joined(parts: Sequence[tuple[str | None, Diff]]) -> Diff:
    """Those of several clusters as one, in which each entry names its cluster."""
    lists = {
        name: tuple(
            e.model_copy(update={"cluster": cluster}) for cluster, d in parts for e in getattr(d, name)
        )
        for name in _BY_CLUSTER
    }
    texts = {
        name: tuple(dict.fromkeys(text for _, diff in parts for text in getattr(diff, name)))
        for name in ("removed_nodes", "drifted_nodes", "not_checked", "unjudged_pools")
    }
    sides = ("before", "after")
    cost = {side: as_dollars(sum(price_of(getattr(d.cost, side)) for _, d in parts)) for side in sides}
    settled, costs = None, [diff.cost for _, diff in parts]
    if all(diff.settled_nodes for _, diff in parts):
        settled = {side: sum(getattr(diff.settled_nodes, side) for _, diff in parts) for side in sides}
        cost |= {
            f"settled_{s}": as_dollars(sum(price_of(getattr(c, f"settled_{s}")) for c in costs))
            for s in sides
        }
        cost |= {"after_drift": cost["settled_after"]} if any(each.after_drift for each in costs) else {}
    nodes = {side: sum(getattr(diff.nodes, side) for _, diff in parts) for side in sides}
    objects = {
        name: tuple(dict.fromkeys(key for _, diff in parts for key in getattr(diff.objects, name)))
        for name in Objects.model_fields
    }
    fleets = [diff.fleet for _, diff in parts]
    fleet = FleetChange(
        nodes=sum(part.nodes for part in fleets),
        daemon_requests=_fleet_total([part.daemon_requests for part in fleets]),
        allocatable=_fleet_total([part.allocatable for part in fleets]),
    )
    totals: dict[str, object] = {
        "objects": objects,
        "fleet": fleet,
        "cost": cost,
        "nodes": nodes,
        "settled_nodes": settled,
    }
    totals["drift_seconds"] = max(filter(None, (diff.drift_seconds for _, diff in parts)), default=None)
    judged = judged_together([diff.judged for _, diff in parts])
    return Diff.model_validate({**totals, **lists, **texts, "judged": judged})


def _unjudged(models: Mapping[str, PoolModel]) -> Iterator[tuple[str, str]]:
    for name, model in models.items():
        types = model.pool.types
        if model.pool.has_unknown_types and (types.catalog_doubt or not model.fits):
            yield (
                name,
                f"The types of {name}, because {types.catalog_doubt or 'it has no catalog and no Node'}.",
            )


def _without_class(
    before: Mapping[str, PoolModel], after: Mapping[str, PoolModel], *, is_whole: bool
) -> Iterator[tuple[str, Finding]]:
    """Files may lack a class that the cluster has, unless the change has removed it."""
    for name in before.keys() & after.keys():
        was, now = before[name].inputs, after[name].inputs
        is_lost = was.node_class and not (now.node_class or now.node_class_fault)
        if is_lost and now.class_ref and (is_whole or now.class_ref == was.class_ref):
            message = (
                f"{now.class_ref.title} would not exist, so Karpenter would launch nothing in this pool."
            )
            subject = after[name].subject
            yield (
                name,
                Finding(code=POOL_NOT_READY, severity=Severity.ERROR, subject=subject, message=message),
            )


def _with_pool_findings(analysis: Analysis, added: Mapping[str, Finding]) -> Analysis:
    reports = {
        name: r.model_copy(update={"findings": (*r.findings, added[name])}) if name in added else r
        for name, r in analysis.reports.items()
    }
    return replace(analysis, reports=reports)


def _with_findings(analysis: Analysis, added: Sequence[Finding]) -> Analysis:
    """These take the place of milder ones of the same code and subject."""
    every = (*analysis.findings, *(f for report in analysis.reports.values() for f in report.findings))
    errors = {(f.code, f.subject) for f in every if f.severity is Severity.ERROR}
    new = {(f.code, f.subject): f for f in added if (f.code, f.subject) not in errors}

    def kept(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        return tuple(finding for finding in findings if (finding.code, finding.subject) not in new)

    reports = {
        name: r.model_copy(update={"findings": kept(r.findings)}) for name, r in analysis.reports.items()
    }
    return replace(analysis, reports=reports, findings=(*new.values(), *kept(analysis.findings)))


def with_running_pods(state: ClusterState) -> ClusterView:
    """Pods that run must be able to start again, so each counts as a template."""
    view = state.view(with_usage=True)
    running = {
        s.workload
        for usage in view.usage or ()
        for s in usage.shapes
        if s.workload and not (s.is_outdated or usage.state.node.virtual)
    }
    return replace(
        view, templates=(*view.templates, *(WorkloadTemplate(w, is_running_pod=True) for w in running))
    )


def _difference(pair: Amounts) -> ResourceList:
    return (pair.after or ResourceList()) - (pair.before or ResourceList())


def _fleet_total(amounts: list[ResourceList]) -> ResourceList:
    return _CORES_AND_MEMORY + ResourceList.total(amounts).only(_CORES_AND_MEMORY.__contains__)


def _newly_known(
    findings: Sequence[LocatedFinding], before: Sequence[LocatedFinding]
) -> Iterator[LocatedFinding]:
    """A reviewer must see that a change silences a finding."""
    return beyond([f for f in findings if f.acknowledged], [f for f in before if f.acknowledged])


def _as_if_severe(finding: LocatedFinding) -> LocatedFinding:
    """To acknowledge a finding is not to clear it."""
    return finding.model_copy(update={"severity": Severity.ERROR}) if finding.acknowledged else finding


def _crowded(changes: Sequence[DaemonChange]) -> Iterator[CrowdedNodes]:
    by_daemon = defaultdict(list)
    for change in changes:
        if change.short_by:
            by_daemon[change.daemon].append(change)
    for daemon, short in by_daemon.items():
        yield CrowdedNodes(
            daemon_set=daemon,
            count=len(short),
            nodes=tuple(change.node for change in short),
            short_by=ResourceList.largest(change.short_by for change in short),
        )
