"""What `poolfit check` found, as text or as GitHub's workflow annotations."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rich.text import Text

from poolfit.api.output.check import CheckResult, ClusterResult, LocatedFinding
from poolfit.api.output.errors import file_and_line
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.render.skipped import not_covered, skipped_lines
from poolfit.cli.render.terminal import plain, print_finding, print_line
from poolfit.wording import counted, listed

_GITHUB_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}


def by_clusters(findings: Sequence[LocatedFinding]) -> Mapping[LocatedFinding, tuple[str, ...]]:
    """Each finding once, with the clusters that have it."""
    names: dict[LocatedFinding, tuple[str, ...]] = defaultdict(tuple)
    for finding in findings:
        names[finding.model_copy(update={"cluster": None})] += (finding.cluster,) if finding.cluster else ()
    return names


def print_text(result: CheckResult) -> None:
    sections = defaultdict(list)
    for finding, names in by_clusters(result.findings).items():
        sections[names].append(finding)
    for names in sorted(sections, key=lambda names: (-len(names), names)):
        if names:
            is_everywhere = 1 < len(names) == len(result.clusters)
            print_line(plain("In every cluster:" if is_everywhere else f"In {listed(names)}:", "bold"))
        for finding in sections[names]:
            place = f"{finding.file}:{finding.line}: " if finding.file else ""
            print_finding(finding, finding.pools, "  " * bool(names) + place)
    for line in skipped_lines(result.skipped):
        print_line(plain("Not read", "yellow"), f" {line}")
    _print_summary(result)


def print_annotations(result: CheckResult) -> None:
    for error in result.errors:
        _annotate("error", str(error), "Bad input", *file_and_line(error.source))
    for finding, names in by_clusters(result.findings).items():
        title = f"{finding.code} {', '.join(finding.pools) or finding.subject}"
        title += f" in {listed(names)}" if names else ""
        message = finding.message + f" Fix: {finding.remedy}" * bool(finding.remedy)
        message += f" Acknowledged: {finding.acknowledged}" * bool(finding.acknowledged)
        _annotate(_GITHUB_LEVELS[finding.severity], message, title, finding.file, finding.line)
    for line in skipped_lines(result.skipped):
        _annotate("notice", line, "Not read", None, None)
    _print_summary(result)


def _print_summary(result: CheckResult) -> None:
    for cluster in result.clusters:
        print_line(f"Cluster {cluster.name}: ", *_tally(result, cluster))
    rest = not_covered(result.judged, result.skipped)
    print_line(*_tally(result, None), f". {rest}" * bool(rest))


def _tally(result: CheckResult, cluster: ClusterResult | None) -> list[str | Text]:
    def own(findings: Sequence[LocatedFinding]) -> list[LocatedFinding]:
        return [finding for finding in findings if not cluster or finding.cluster == cluster.name]

    counts, ignored = Counter(finding.severity for finding in own(result.findings)), len(own(result.ignored))
    parts = [counted(len(result.clusters), "cluster")] * bool(result.clusters and not cluster)
    judged = cluster or result.judged
    parts += (
        counted(judged.pools, "pool"),
        counted(judged.daemon_sets, "DaemonSet"),
        *(f"{counts[severity]} {severity}" for severity in Severity),
    )
    parts += [f"{ignored} ignored"] * bool(ignored)
    verdict = plain("Passed", "green") if (cluster or result).passed else plain("Failed", "bold red")
    return [verdict, f": {', '.join(parts)}"]


def _annotate(level: str, message: str, title: str, file: str | None, line: int | None) -> None:
    def escaped(text: object, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in plain(text).plain)

    given = {"file": file, "line": line, "title": title}
    properties = ",".join(f"{name}={escaped(value, '%:,')}" for name, value in given.items() if value)
    print(f"::{level} {properties}::{escaped(message, '%')}")
