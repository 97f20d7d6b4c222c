"""A cluster before and after a change → what the change does."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.located import located_findings
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.diff import (
    Amounts,
    Counts,
    CrowdedNodes,
    Diff,
    FleetChange,
    MinValuesChange,
    Objects,
    PoolChange,
    Summaries,
    TypeChange,
)
from poolfit.api.v1alpha1.status import Finding, PoolReport, Severity
from poolfit.cluster.drift import Drift
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.whatif.change import Outcome
from poolfit.whatif.lost_pools import lost_pools
from poolfit.whatif.rollout import DaemonChange

_CORES_AND_MEMORY = ResourceList({CPU: 0, MEMORY: 0})


def compare(base: ClusterState, outcome: Outcome, objects: Objects, origins: Mapping[str, str]) -> Diff:
    modelled = outcome.pools_with_new_settings
    if modelled:  # on both sides, so that like is compared with like
        base = base.copy()
        for name in modelled:
            base.set_drift(name, Drift(settings=True))
    before, after = _with_running_pods(base), _with_running_pods(outcome.state)
    old, new = Analyzer().analyze(before), Analyzer().analyze(after)
    per_pool = (
        _pool_change(name, old.reports.get(name), new.reports.get(name), after, name in modelled)
        for name in sorted(old.reports.keys() | new.reports.keys())
    )
    pools = tuple(filter(None, per_pool))
    lost = list(lost_pools(before, after, old, new))
    new = _with_findings(new, [finding for _, finding in lost if finding])
    old_findings, new_findings = located_findings(old, before, origins), located_findings(new, after, origins)
    per_node = [
        _difference(row.allocatable) for pool in pools for row in pool.capacity for _ in range(row.nodes)
    ]
    return Diff(
        objects=objects,
        pools=pools,
        new_findings=tuple(_beyond(new_findings, old_findings)),
        cleared_findings=tuple(_beyond(old_findings, new_findings)),
        workloads=tuple(workload for workload, _ in lost),
        nodes_without_room=tuple(_crowded(outcome.daemon_changes)),
        fleet=FleetChange(
            nodes=len(after.nodes),
            daemon_requests=_fleet_total([change.after - change.before for change in outcome.daemon_changes]),
            allocatable=_fleet_total(per_node),
        ),
    )


def joined(parts: Sequence[tuple[str | None, Diff]]) -> Diff:
    """Those of several clusters as one, in which each entry names its cluster."""
    lists = {
        name: tuple(
            e.model_copy(update={"cluster": cluster}) for cluster, d in parts for e in getattr(d, name)
        )
        for name in ("pools", "new_findings", "cleared_findings", "workloads", "nodes_without_room")
    }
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
    return Diff.model_validate({"objects": objects, "fleet": fleet, **lists})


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


def _with_running_pods(state: ClusterState) -> ClusterView:
    """Pods that run must be able to start again, so each counts as a template."""
    view = state.view(with_usage=True)
    running = {
        s.workload
        for usage in view.usage or ()
        for s in usage.shapes
        if s.workload and not (s.is_outdated or usage.state.node.virtual)
    }
    return replace(view, templates=(*view.templates, *map(WorkloadTemplate, running)))


def _difference(pair: Amounts) -> ResourceList:
    return (pair.after or ResourceList()) - (pair.before or ResourceList())


def _fleet_total(amounts: list[ResourceList]) -> ResourceList:
    return _CORES_AND_MEMORY + ResourceList.total(amounts).only(_CORES_AND_MEMORY.__contains__)


def _beyond(findings: Sequence[LocatedFinding], others: Sequence[LocatedFinding]) -> Iterator[LocatedFinding]:
    """Those that the other side lacks, or has only at a lower severity."""
    ranks: dict[tuple[object, ...], int] = {}
    for other in reversed(others):
        ranks |= {
            (pool, other.code, other.subject, other.key): other.severity.rank for pool in other.pools or [""]
        }
    for finding in findings:
        identity, rank = (finding.code, finding.subject, finding.key), finding.severity.rank
        if pools := [pool for pool in finding.pools or [""] if ranks.get((pool, *identity), rank + 1) > rank]:
            yield finding.model_copy(update={"pools": tuple(filter(None, pools))})


def _pair(old: object, new: object, *path: str) -> dict[str, Any]:
    """The same field of both sides, where a side has it."""
    sides = {"before": old, "after": new}
    for name in path:
        sides = {side: getattr(value, name, None) for side, value in sides.items()}
    return sides


def _pool_change(
    name: str, old: PoolReport | None, new: PoolReport | None, after: ClusterView, is_discarded: bool
) -> PoolChange | None:
    old_rows, new_rows = (
        {row.instance_type: row for row in side.capacity} if side else {} for side in (old, new)
    )
    view = after.pools.get(name)
    running = view.totals.instance_types if isinstance(view, PoolView) else {}
    figures = ("allocatable", "daemon_set_overhead", "available")
    capacity = [
        TypeChange.model_validate(
            {"instance_type": type_name, "nodes": running.get(type_name, 0)}
            | {field: _pair(old_rows[type_name], row, field) for field in figures}
        )
        for type_name, row in new_rows.items()
        if type_name in old_rows and any(getattr(old_rows[type_name], f) != getattr(row, f) for f in figures)
    ]
    was, now = ([type_name for type_name, row in rows.items() if row.usable] for rows in (old_rows, new_rows))
    kind: Literal["Added", "Removed", "Changed"] = (
        "Added" if old is None else "Removed" if new is None else "Changed"
    )
    change = PoolChange(
        name=name,
        change=kind,
        summary=Summaries(**_pair(old, new, "summary")),
        usable=Counts(**_pair(old, new, "instance_types", "usable")),
        daemon_set_overhead=Amounts(**_pair(old, new, "daemon_set_overhead", "max")),
        types_lost=_without(was, now),
        types_gained=_without(now, was),
        min_values=tuple(_min_values_changes(old, new)),
        capacity=tuple(capacity),
        observations_discarded=is_discarded,
    )
    differs = capacity or change.types_lost or change.types_gained or change.min_values
    return change if differs or change.summary.before != change.summary.after else None


def _without(names: Sequence[str], others: Collection[str]) -> tuple[str, ...]:
    excluded = set(others)
    return tuple(name for name in names if name not in excluded)


def _min_values_changes(old: PoolReport | None, new: PoolReport | None) -> Iterator[MinValuesChange]:
    old_rows, new_rows = ({row.key: row for row in side.min_values} if side else {} for side in (old, new))
    for key in sorted(old_rows.keys() | new_rows.keys()):
        was, now = old_rows.get(key), new_rows.get(key)
        if not (was and now) or (was.required, was.values) != (now.required, now.values):
            yield MinValuesChange(
                key=key,
                required=Counts(**_pair(was, now, "required")),
                available=Counts(**_pair(was, now, "available")),
                lost=_without(was.values, now.values) if was and now else (),
                gained=_without(now.values, was.values) if was and now else (),
            )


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
