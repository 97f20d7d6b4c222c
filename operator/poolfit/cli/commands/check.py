"""`poolfit check`."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import typer

from poolfit.analysis.checks.registry import CODES
from poolfit.analysis.located import located_findings
from poolfit.analysis.wording import counted
from poolfit.api.output.check import CheckResult, LocatedFinding
from poolfit.api.output.errors import file_and_line
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.inputs import analysis_of, read_input, select_pools
from poolfit.cli.options import (
    Context,
    DefaultNamespace,
    Files,
    KarpenterMetrics,
    KarpenterSetting,
    Kubeconfig,
    KubernetesVersion,
)
from poolfit.cli.render.terminal import (
    BAD_INPUT,
    FOUND,
    diagnose,
    plain,
    print_finding,
    print_json,
    print_line,
)
from poolfit.schema import suggestion
from poolfit.sources.reading import PoolReading

_GITHUB_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}


def _checked_rules(rules: list[str] | None) -> list[str] | None:
    for rule in rules or ():
        if (code := rule.partition(":")[0]) not in CODES:
            raise typer.BadParameter(f"{code!r} is no finding code{suggestion(code, CODES)}")
    return rules


Ignore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CODE[:SUBJECT]",
        callback=_checked_rules,
        help="Pass over this finding, or only for a subject such as 'Deployment/shop/*'. May be repeated.",
    ),
]


def is_ignored(finding: LocatedFinding, rules: Sequence[str] | None) -> bool:
    """A subject may also be given without its kind."""
    names = (finding.subject, finding.subject.partition("/")[2])
    split = (rule.partition(":") for rule in rules or ())
    return any(
        code == finding.code and any(fnmatchcase(n, subject or "*") for n in names)
        for code, _, subject in split
    )


def check(
    files: Files = None,
    fail_on: Annotated[
        Literal["error", "warning", "info", "never"],
        typer.Option(case_sensitive=False, help="The least severity that gives exit code 1."),
    ] = "error",
    ignore: Ignore = None,
    output: Annotated[
        Literal["text", "json", "github"],
        typer.Option("--output", "-o", help="The format; github prints workflow annotations."),
    ] = "text",
    namespace: DefaultNamespace = None,
    karpenter_setting: KarpenterSetting = None,
    karpenter_metrics: KarpenterMetrics = None,
    kubernetes_version: KubernetesVersion = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """List the findings, and exit 1 if any is severe enough: a gate for CI."""
    reading = read_input(
        PoolReading,
        files,
        kubeconfig,
        context,
        kubernetes_version,
        default_namespace=namespace,
        karpenter_settings=karpenter_setting,
        karpenter_metrics=karpenter_metrics,
    )
    for error in reading.errors if output == "github" else ():
        _annotate("error", str(error), "Bad input", *file_and_line(error.source))
    _, errors = select_pools(reading, None, required=True)
    view, analysis = analysis_of(reading)
    every = located_findings(analysis, view, reading.origins)
    findings = tuple(finding for finding in every if not is_ignored(finding, ignore))
    for rule in ignore or ():
        if not any(is_ignored(finding, [rule]) for finding in every):
            diagnose("note", f"--ignore {rule} matches no finding")
    failed = fail_on != "never" and any(f.severity.rank <= Severity(fail_on.title()).rank for f in findings)
    ignored = tuple(finding for finding in every if finding not in findings)
    result = CheckResult(passed=not (failed or errors), findings=findings, ignored=ignored, errors=errors)
    if output == "json":
        print_json(result)
    else:
        _print(result, len(analysis.reports), as_annotations=output == "github")
    raise typer.Exit(BAD_INPUT if errors else FOUND if failed else 0)


def _print(result: CheckResult, pools: int, *, as_annotations: bool) -> None:
    for finding in result.findings:
        if as_annotations:
            title = " ".join(filter(None, (finding.code, ", ".join(finding.pools) or finding.subject)))
            _annotate(_GITHUB_LEVELS[finding.severity], finding.message, title, finding.file, finding.line)
        else:
            print_finding(finding, finding.pools, f"{finding.file}:{finding.line}: " if finding.file else "")
    counts = Counter(finding.severity for finding in result.findings)
    tally = ", ".join(f"{counts[severity]} {severity}" for severity in Severity)
    verdict = plain("Passed", "green") if result.passed else plain("Failed", "bold red")
    print_line(
        verdict,
        f": {counted(pools, 'pool')}, {tally}",
        f", {len(result.ignored)} ignored" * bool(result.ignored),
    )


def _annotate(level: str, message: str, title: str, file: str | None, line: int | None) -> None:
    def escaped(text: object, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in plain(text).plain)

    given = {"file": file, "line": line, "title": title}
    properties = ",".join(f"{name}={escaped(value, '%:,')}" for name, value in given.items() if value)
    print(f"::{level} {properties}::{escaped(message, '%')}")
