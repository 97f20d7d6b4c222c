"""The best fix for a pool's broken minValues, from the pool alone. It is what a status carries."""

from collections.abc import Mapping
from dataclasses import replace

from poolfit.analysis.analyzer import Analysis
from poolfit.api.output.check import LocatedFinding
from poolfit.api.v1alpha1.status import PoolReport
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.fixes.base import template_owner
from poolfit.findings.fixes.requirements import as_candidate
from poolfit.findings.fixes.widening import Goal, Widener, changed_specs, wide_model, with_requirements
from poolfit.findings.min_values import MIN_VALUES_UNSATISFIED
from poolfit.findings.proof import Proof
from poolfit.findings.registry import run_checks
from poolfit.pools.model import PoolAnalyzer, PoolModel


def lacks_values(report: PoolReport) -> bool:
    return any(not row.satisfied for row in report.min_values)


def min_values_remedies(view: PoolView) -> dict[str, str]:
    """By key. It makes its own models, so it can run in a thread beside an analysis."""
    model, found = PoolAnalyzer().model(view), {}
    if not (pool := template_owner(view)):
        return {}
    wide, before = wide_model(view, model), _findings(model)
    for finding in (finding for finding in before if finding.code == MIN_VALUES_UNSATISFIED):
        key = finding.key or ""
        widener = Widener(view, model, wide, Goal(min_values={key: model.fitter.required[key]}))
        for changes in widener.solutions():
            specs = changed_specs(view.inputs.launch.template.spec.requirements, changes)
            if not Proof(finding, before, _findings(with_requirements(view, model, specs))).left_to_fix:
                found[key] = f"{as_candidate(pool, widener.specs, changes).description}."
                break
    return found


def with_remedies(report: PoolReport, remedies: Mapping[str, str]) -> PoolReport:
    findings = tuple(
        f.model_copy(update={"remedy": remedies.get(f.key or "")}) if f.code == MIN_VALUES_UNSATISFIED else f
        for f in report.findings
    )
    return report.model_copy(update={"findings": findings}) if remedies else report


def as_in_status(cluster: ClusterView, analysis: Analysis, only: str | None) -> Analysis:
    """With the remedies of all pools, or of one."""
    reports = {
        name: with_remedies(report, min_values_remedies(view))
        for name, report in analysis.reports.items()
        if only in (None, name) and lacks_values(report) and isinstance(view := cluster.pools[name], PoolView)
    }
    return replace(analysis, reports={**analysis.reports, **reports})


def _findings(model: PoolModel) -> list[LocatedFinding]:
    return [LocatedFinding(**dict(finding), pools=()) for _, finding in run_checks(model)]
