"""`poolfit check`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from poolfit.analysis.analyzer import Analyzer
from poolfit.analysis.coverage import NOTHING_JUDGED, is_nothing_judged, judged_in, judged_together
from poolfit.analysis.located import located_findings
from poolfit.api.output.check import CheckResult, ClusterResult, LocatedFinding
from poolfit.api.output.errors import InputError, file_and_line
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.ignores import Ignore, Rule, rules_of
from poolfit.cli.inputs import (
    analysis_of,
    given_clusters,
    once,
    print_errors,
    print_notes,
    read_cluster,
    without_pool,
)
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.remedies import identity, remedies_for
from poolfit.cli.render.check import print_annotations, print_text
from poolfit.cli.render.sarif import print_sarif
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, diagnose, print_json
from poolfit.findings.assumptions import softened
from poolfit.sources.editing.reading import CheckReading, ManifestReading
from poolfit.sources.reading import CLUSTER


@with_source
def check(
    *,
    source: AnalysisSource,
    fail_on: Annotated[
        Literal["error", "warning", "info", "never"],
        typer.Option(case_sensitive=False, help="The least severity that gives exit code 1."),
    ] = "error",
    ignore: Ignore = None,
    output: Annotated[
        Literal["text", "json", "github", "sarif"],
        typer.Option("--output", "-o", help="The format; github prints workflow annotations."),
    ] = "text",
    namespace: DefaultNamespace = None,
) -> None:
    readings = [
        read_cluster(CheckReading, source, files, default_namespace=namespace)
        for files in given_clusters(source)
    ]
    print_notes(readings, with_skipped=False)
    for reading in (reading for reading in readings if not reading.cluster.pools):
        reading.errors = without_pool([reading], reading.name or ", ".join(source.files or [CLUSTER]))
    result = _result(readings, ignore, None if fail_on == "never" else Severity(fail_on.title()))
    print_errors(result.errors)
    if output == "json":
        print_json(result)
    elif output == "sarif":
        print_sarif(result, file_and_line(next(iter(readings[0].origins.values()), "")))
    else:
        (print_annotations if output == "github" else print_text)(result)
    raise typer.Exit(BAD_INPUT if result.errors else 0 if result.passed else FOUND)


def _result(
    readings: Sequence[ManifestReading], flags: list[str] | None, fail_on: Severity | None
) -> CheckResult:
    findings: list[LocatedFinding] = []
    ignored, clusters, coverage, is_used = [], [], [], dict[Rule, bool]()
    for reading in readings:
        view, analysis = analysis_of(reading, analyzer := Analyzer(most_rows=0))
        coverage.append(judged := judged_in(view, analysis))
        if is_nothing_judged(judged):
            reading.errors.append(InputError(source=reading.name or "", message=NOTHING_JUDGED))
        rules, has_failed = rules_of(flags, reading.settings), bool(reading.errors)
        is_used = dict.fromkeys(rules, False) | is_used
        located = located_findings(analysis, view, reading.origins)
        heeded = (found for found in located if not any(rule.matches(found) for rule in rules))
        remedies = remedies_for(reading.case(analyzer), heeded)
        for found in located:
            finding = softened(found, reading.doubts.get((found.file, found.line)))
            if matching := [rule for rule in rules if rule.matches(finding)]:
                is_used |= dict.fromkeys(matching, True)
                ignored.append(
                    finding.model_copy(update={"cluster": reading.name, "reason": matching[0].reason})
                )
            else:
                findings.append(
                    finding.model_copy(
                        update={"cluster": reading.name, "remedy": remedies.get(identity(found))}
                    )
                )
                has_failed |= fail_on is not None and finding.severity.rank <= fail_on.rank
        clusters.append(
            ClusterResult(
                name=reading.name or "",
                passed=not has_failed,
                pools=judged.pools,
                daemon_sets=judged.daemon_sets,
            )
        )
    for rule in (rule for rule, used in is_used.items() if not used):
        diagnose("note", f"{rule.title} matches no finding")
    return CheckResult(
        passed=all(cluster.passed for cluster in clusters),
        judged=judged_together(coverage),
        clusters=tuple(cluster for cluster in clusters if cluster.name),
        findings=tuple(sorted(findings, key=lambda finding: finding.severity.rank)),
        ignored=tuple(ignored),
        errors=once(reading.errors for reading in readings),
        skipped=once(reading.skipped for reading in readings),
    )
