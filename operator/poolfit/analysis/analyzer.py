"""A scene of the cluster → a report on each pool, and the findings that belong to none."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from poolfit.analysis import conditions
from poolfit.analysis.checks import assumptions
from poolfit.analysis.checks.consolidation import consolidation_blocked
from poolfit.analysis.checks.daemon_sets import pending_daemons
from poolfit.analysis.checks.workloads import (
    MinValuesWatch,
    NowhereWatch,
    Urgency,
    Workloads,
    serves,
    unplaced,
)
from poolfit.analysis.fit.karpenter_gap import launch_loop_risk
from poolfit.analysis.fit.limits import Headroom, headroom
from poolfit.analysis.model import PoolAnalyzer, PoolModel, Stage
from poolfit.analysis.pool.capacity import ESSENTIALS
from poolfit.api.v1alpha1.status import Finding, InstanceTypeCounts, PoolReport, Resolved, Usage
from poolfit.cluster.view import ClusterView, InvalidView, PoolView
from poolfit.quantities import ResourceList


@dataclass(frozen=True, slots=True)
class Analysis:
    reports: Mapping[str, PoolReport]
    """A report is the same object as last time if nothing has touched its pool."""
    findings: tuple[Finding, ...]
    models: Mapping[str, PoolModel]
    failures: Mapping[str, Exception]


class Analyzer:
    """It keeps what it can of the last survey."""

    def __init__(self) -> None:
        self._reporters: dict[str, _Reporter] = defaultdict(_Reporter)
        self._nowhere: Stage[NowhereWatch] = Stage()

    def analyze(self, scene: ClusterView, *, tolerate: type[Exception] | tuple[()] = ()) -> Analysis:
        """A pool whose analysis raises what is to be tolerated stops no other."""
        for gone in self._reporters.keys() - scene.pools.keys():
            del self._reporters[gone]
        models, reports, failures = {}, {}, {}
        for name, view in scene.pools.items():
            try:
                if isinstance(view, PoolView):
                    models[name] = self._model(name, view)
                else:
                    reports[name] = _invalid(view)
            except tolerate as error:
                failures[name] = error
        workloads = unplaced(scene)
        for name, view in scene.pools.items():
            try:
                if isinstance(view, PoolView) and name in models:
                    reports[name] = self._reporters[name].report(view, scene, models, workloads)
            except tolerate as error:
                failures[name] = error
        nowhere = self._nowhere.get((tuple(models), scene.nodes_version), lambda: NowhereWatch(models))
        found = by_severity([] if failures else list(nowhere.findings(scene, workloads)))
        return Analysis(dict(sorted(reports.items())), found, models, failures)

    def _model(self, name: str, view: PoolView) -> PoolModel:
        """What rests on an old one is let go at once, so that no two of all pools are in memory together."""
        reporter = self._reporters[name]
        model = reporter.forecaster.model(view)
        if model is not reporter.model:
            reporter.start_from(model)
            self._nowhere = Stage()
        return model


def by_severity(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.severity.rank))


def _invalid(view: InvalidView) -> PoolReport:
    return PoolReport(
        name=view.pool.name,
        observed_generation=view.pool.generation,
        summary=f"Invalid {view.errors[0].field}",
        conditions=conditions.invalid_conditions(view.errors),
    )


class _Reporter:
    """For one pool."""

    def __init__(self) -> None:
        self.forecaster = PoolAnalyzer()
        self._consolidation: tuple[Finding, ...] = ()
        self.model: PoolModel | None = None

    def start_from(self, model: PoolModel) -> None:
        self.model = model
        self._watch = MinValuesWatch(model)
        self._rows = tuple(fit.row for fit in sorted(model.fits, key=lambda fit: fit.seen is None))
        self._headroom: Stage[Headroom] = Stage()
        self._report: Stage[PoolReport] = Stage()

    def report(
        self, view: PoolView, scene: ClusterView, models: Mapping[str, PoolModel], workloads: Workloads
    ) -> PoolReport:
        name, launch = view.pool.name, view.inputs.launch
        subject, model = f"NodePool/{name}", models[name]
        if scene.is_thorough:
            nodes = (state for state in scene.nodes if name in state.pools)
            applies = model.pool.karpenter_labels and launch.consolidates
            self._consolidation = tuple(consolidation_blocked(subject, model, nodes)) if applies else ()
        watch = self._watch
        others = [other for other in models.values() if other is not model]
        stuck = [
            (workload, urgency)
            for workload, urgency in workloads
            if watch.is_broken_by(workload.requirements)
            and not any(serves(o, workload.requirements) for o in others)
        ]
        caught = {workload for workload in scene.pending if model.gaps.catching(workload.requirements)}

        def compose() -> PoolReport:
            running = (shape.workload for shape in view.totals.load.shapes) if model.min_values else ()
            placed = [(a, Urgency.WANTED) for a in running if a and watch.is_broken_by(a.requirements)]
            remaining = view.remaining_limits
            room = self._headroom.get(
                (launch.limits, remaining),
                lambda: headroom(subject, model, launch.limits, remaining),
            )
            found = [
                *model.findings,
                *watch.findings([*stuck, *placed]),
                *room.findings,
                *pending_daemons(view.waiting_daemons),
                *launch_loop_risk(subject, model.gaps, caught),
                *self._consolidation,
                *assumptions.unreadable_daemons(view.unreadable_daemons),
            ]
            return self._composed(view, model, room, by_severity(found))

        return self._report.get((view, stuck, caught, self._consolidation), compose)

    def _composed(
        self, view: PoolView, model: PoolModel, room: Headroom, found: tuple[Finding, ...]
    ) -> PoolReport:
        pool, rows = model.pool, self._rows
        counts = InstanceTypeCounts(matching=len(rows), usable=model.index.usable.bit_count())
        return PoolReport(
            name=view.pool.name,
            observed_generation=view.pool.generation,
            summary=conditions.summarize(counts, model.min_values, found),
            conditions=conditions.conditions_of(model, counts, found),
            resolved=Resolved(
                profile=pool.node_settings.profile.name,
                catalog=pool.types.source,
                region=pool.types.region,
                kubernetes_version=view.kubernetes_version,
            ),
            instance_types=counts,
            capacity=rows,
            daemon_set_overhead=model.overhead,
            min_values=model.min_values,
            limits=room.status,
            usage=_usage(view),
            findings=found,
        )


def _usage(view: PoolView) -> Usage:
    totals = view.totals
    allocatable: ResourceList = ESSENTIALS | totals.allocatable
    daemons, workloads = ESSENTIALS | totals.load.daemons, ESSENTIALS | totals.load.workloads
    return Usage(
        nodes=totals.nodes,
        capacity=ESSENTIALS | totals.capacity,
        allocatable=allocatable,
        daemon_requests=daemons,
        workload_requests=workloads,
        free=allocatable - daemons - workloads,
        remaining_limits=view.remaining_limits,
    )
