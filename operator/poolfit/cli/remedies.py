"""The first option of `poolfit fix`, as the remedy that other commands show."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from poolfit.analysis.analyzer import Analysis
from poolfit.api.output.check import LocatedFinding
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause
from poolfit.cli.render.fix import effects_text
from poolfit.cli.render.terminal import diagnose
from poolfit.findings.fixes.base import Reach
from poolfit.findings.registry import FIXERS
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.search import Search

# Each trial analyses the cluster again, so a command that only shows remedies looks for fewer in a large one.
_MOST_REMEDIES, _PODS_FOR_REMEDIES, MOST_PODS = 10, 20_000, 5_000


def identity(finding: Finding) -> object:
    return finding.code, finding.subject, finding.key, finding.message


def remedies_for(
    case: Case, findings: Iterable[LocatedFinding], *, with_effects: bool = False
) -> dict[object, str]:
    """By identity, the first option of `poolfit fix` for the most severe."""
    most = min(_PODS_FOR_REMEDIES // (len(case.state.pods) + 1), _MOST_REMEDIES)
    alarms = [f for f in findings if f.severity is not Severity.INFO and f.code in FIXERS]
    if alarms and len(case.state.pods) > MOST_PODS:
        diagnose(
            "note", f"with more than {MOST_PODS:,} pods only `poolfit fix` tries changes that clear findings"
        )
        return {}
    found = {}
    for finding in sorted(alarms, key=lambda finding: finding.severity.rank)[:most]:
        # Where its workload was not read, `fix` may know a better one than those that come after the pool's.
        is_unread = (
            finding.cause and finding.subject not in case.manifests and not case.state.policies.partial
        )
        search = Search(
            case, finding, (lambda each: each.reach is Reach.POOL) if is_unread else (lambda _: True)
        )
        if trial := next(search.options(), None):
            effects = f" {effects_text(trial.effects)}" if with_effects else ""
            found[identity(finding)] = f"{trial.candidate.description}.{effects}"
    return found


def with_all_remedies(case: Case, analysis: Analysis, pool: str | None) -> Analysis:
    """With what each does to the bill."""
    findings = (f for f in case.findings if pool is None or pool == case.pool_of(f))
    remedies = remedies_for(case, findings, with_effects=True)

    def attached(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(f.model_copy(update={"remedy": remedies.get(identity(f))}) for f in findings)

    reports = {
        n: r.model_copy(update={"findings": attached(r.findings)}) for n, r in analysis.reports.items()
    }
    return replace(analysis, reports=reports, findings=attached(analysis.findings))


def workload_remedies(case: Case, subjects: Collection[str]) -> dict[str, str]:
    """By subject. A launch loop is a finding on the pool."""
    needs = (need for need in case.verdicts.of_workloads if need.owner in subjects and need.outcome)
    pools = {n.owner: n.outcome.pool for n in needs if n.outcome and n.outcome.cause is Cause.LAUNCH_LOOP}
    findings = {
        subject: finding
        for finding in reversed(case.findings)
        for subject in subjects
        if finding.cause and finding.subject in (subject, f"NodePool/{pools.get(subject)}")
    }
    remedies = remedies_for(case, dict.fromkeys(findings.values()))
    return {s: remedies[identity(f)] for s, f in findings.items() if identity(f) in remedies}
