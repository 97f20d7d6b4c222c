"""A view of the cluster → a report on each pool, and the findings that belong to none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from poolfit.analysis.blocked_workloads import BlockedWorkload, blocked_workloads
from poolfit.analysis.report import invalid_report, report_of, rows_of, types_of_note, usage_of
from poolfit.api.v1alpha1.status import CapacityRow, Finding, NodeTemplate, PoolReport, SpotStatus
from poolfit.cluster.node_templates import node_templates, with_earlier
from poolfit.cluster.records.pools import Pool
from poolfit.cluster.view import ClusterView, InvalidView, PoolView
from poolfit.findings.assumptions import softened
from poolfit.findings.base import ClusterScope, PoolScope, WorkloadsScope
from poolfit.findings.registry import RankedFinding, most_severe_first, run_checks
from poolfit.pools.cost import cost_of, price_nodes
from poolfit.pools.limits import headroom
from poolfit.pools.memo import Memo
from poolfit.pools.model import PoolAnalyzer, PoolModel
from poolfit.verdicts.nodes.held import Held, held_by_pool, settlement_of
from poolfit.verdicts.nodes.settlement import IN_A_REPORT, Settlement
from poolfit.verdicts.spot import spot_status
from poolfit.verdicts.unfilled import of_class
from poolfit.verdicts.verdicts import Verdicts


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result of one pass over all pools."""

    reports: Mapping[str, PoolReport]
    findings: tuple[Finding, ...]
    models: Mapping[str, PoolModel]
    failures: Mapping[str, Exception]
    blocked: tuple[BlockedWorkload, ...]
    verdicts: Verdicts
    postponed: frozenset[str] = frozenset()
    """The pools whose model and report are still those of an earlier pass."""
    settlement: Settlement | None = None


class Analyzer:
    """What the operator and the commands share. It keeps what it can of its last pass."""

    def __init__(self, most_rows: int | None = None) -> None:
        """Each report lists about that many types, or all of them."""
        self._most_rows = most_rows
        self._pools: dict[str, _PoolReporter] = {}
        self._findings: tuple[Finding, ...] = ()
        self._blocked: tuple[BlockedWorkload, ...] = ()

    def analyze(
        self,
        cluster: ClusterView,
        *,
        tolerate: type[Exception] | tuple[()] = (),
        held: Mapping[str, Held] | None = None,
        postpone: Callable[[str], bool] = lambda _: False,
    ) -> Analysis:
        """A pool whose analysis raises what is to be tolerated stops no other.

        It looks for the Nodes that are held, unless it is told of those.
        A pool that is known and not edited may be postponed. The caller must then come back for it.
        """
        valid = {name: view for name, view in cluster.pools.items() if isinstance(view, PoolView)}
        self._pools = {name: self._pools.get(name) or _PoolReporter(self._most_rows) for name in valid}
        reports = {
            name: invalid_report(view)
            for name, view in cluster.pools.items()
            if isinstance(view, InvalidView)
        }
        models, failures, postponed = {}, {}, set()
        # Those that share nodes in a row, so that the old ones are freed before the next pools' new are made.
        for name, view in sorted(valid.items(), key=lambda entry: self._pools[entry[0]].sharing):
            try:
                if (earlier := self._pools[name].model_of(view.pool)) and postpone(name):
                    postponed.add(name)
                models[name] = earlier if earlier and name in postponed else self._pools[name].model(view)
            except tolerate as error:
                failures[name] = error
        models = dict(sorted(models.items()))
        # Part old and part new, the pools could give a verdict that neither the old nor the new do.
        is_unjudged = bool(postponed and (cluster.pending or cluster.templates))
        judged = replace(cluster, pending={}, templates=()) if is_unjudged else cluster
        verdicts = Verdicts(judged, models)
        scope = ClusterScope(judged, models, verdicts)
        settlement = settlement_of(verdicts, IN_A_REPORT) if held is None else None
        held = held_by_pool(settlement) if held is None else held
        for name in models:
            pool, view = self._pools[name], valid[name]
            try:
                is_kept = name in postponed or (postponed and pool.has_reported(view))
                kept = pool.kept_report(view.pool) if is_kept else None
                reports[name] = kept or pool.report(
                    view, scope, held.get(name, Held()), is_unjudged=is_unjudged
                )
            except tolerate as error:
                failures[name] = error
        if not postponed:
            self._findings = () if failures else most_severe_first(run_checks(scope))
            self._blocked = () if failures else blocked_workloads(verdicts, reports)
        in_order = dict(sorted(reports.items()))
        return Analysis(
            in_order,
            self._findings,
            models,
            failures,
            self._blocked,
            verdicts,
            frozenset(postponed),
            settlement,
        )


class _PoolReporter:
    """One pool's model, and the findings that are not worked out on every pass."""

    def __init__(self, most_rows: int | None) -> None:
        self._most_rows = most_rows
        self._rows: tuple[frozenset[str], tuple[CapacityRow, ...]] | None = None
        """With the types of note that they hold."""
        self._model: PoolModel | None = None
        self._reported: tuple[PoolView, PoolReport] | None = None
        """With that model."""
        self._of_workloads: list[RankedFinding] = []
        self._spot: SpotStatus | None = None
        self._analyzer = PoolAnalyzer()
        self._memo = Memo()
        self._on_model: list[RankedFinding] = []

    @property
    def sharing(self) -> int:
        return id(self._model.matching.shared.sizer) if self._model else 0

    def has_reported(self, view: PoolView) -> bool:
        return self._reported is not None and self._reported[0] is view

    def kept_report(self, pool: Pool) -> PoolReport | None:
        if self._reported is None:
            return None
        view, report = self._reported
        return report if (view.pool.uid, view.pool.generation) == (pool.uid, pool.generation) else None

    def model_of(self, pool: Pool) -> PoolModel | None:
        """The last, if it was reported on for this spec."""
        return self._model if self.kept_report(pool) else None

    def model(self, view: PoolView) -> PoolModel:
        model = self._analyzer.model(view)
        # At once, which lets the old model go, so that no two of all pools are in memory together.
        self._on_model = self._memo(run_checks, model)
        if model is not self._model:
            self._model, self._rows, self._reported = model, None, None
        return model

    def report(self, view: PoolView, cluster: ClusterScope, held: Held, *, is_unjudged: bool) -> PoolReport:
        """What a partial pass cannot judge stays as it was."""
        name = view.pool.name
        model = cluster.models[name]
        if not is_unjudged:
            self._spot = spot_status(view, model, cluster.verdicts)
            self._of_workloads = run_checks(WorkloadsScope(view, model, self._spot, cluster.verdicts))
        scope = PoolScope(view, model, headroom(model.fitter, view.remaining_limits), cluster.view, held)
        cost = self._memo(
            cost_of, self._memo(price_nodes, model.matching, view.nodes), view.free, view.unready
        )
        cost = cost and cost.model_copy(update={"held": dict(held.costs) or None})
        unknown = next(
            of_class(cluster.view, model), model.pool.types.catalog_doubt and "the catalog's region"
        )
        on_model = ((order, softened(finding, unknown)) for order, finding in self._on_model)
        findings = most_severe_first([*on_model, *run_checks(scope), *self._of_workloads])
        templates: tuple[NodeTemplate, ...] = ()
        if view.is_learnt_group:
            templates = with_earlier(self._memo(node_templates, view.nodes), view.pool.node_templates)
        of_note = (
            types_of_note(view, findings, {fit.name for fit in model.fits}) if self._most_rows != 0 else ()
        )
        if not self._rows or self._rows[0] != frozenset(of_note):
            self._rows = frozenset(of_note), rows_of(model, self._most_rows, frozenset(of_note))
        usage = self._memo(usage_of, view)
        report = report_of(scope, findings, self._spot, usage, cost, templates, self._rows[1], of_note)
        self._reported = view, report
        return report
