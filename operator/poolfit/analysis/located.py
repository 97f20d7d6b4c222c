"""The findings as one list, each with its pools and the place in the files that it concerns."""

from collections.abc import Mapping

from poolfit.analysis.analyzer import Analysis
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.errors import file_and_line
from poolfit.api.v1alpha1.status import Finding
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_POOL
from poolfit.cluster.view import ClusterView


def located_findings(
    analysis: Analysis, cluster: ClusterView, origins: Mapping[str, str]
) -> list[LocatedFinding]:
    """The most severe first. One that several pools share is listed once."""
    pools: dict[Finding, list[str]] = {}
    for name, report in analysis.reports.items():
        for finding in report.findings:
            pools.setdefault(finding, []).append(name)
    pools |= {finding: [] for finding in analysis.findings}

    def located(finding: Finding, names: list[str]) -> LocatedFinding:
        # A pool's requirements are written in the Karpenter pool that it follows.
        of_pool = [f"{KARPENTER_POOL.title}/{cluster.pools[name].pool.follows}" for name in names]
        of_pool += [f"{NODE_POOL.title}/{name}" for name in names]
        kind, _, key = finding.subject.partition("/")
        is_pool = kind == NODE_POOL.title
        objects = [*of_pool, f"{KARPENTER_POOL.title}/{key}"] if is_pool else [finding.subject, *of_pool]
        file, line = file_and_line(next((origins[name] for name in objects if name in origins), ""))
        return LocatedFinding(**dict(finding), pools=tuple(names), file=file, line=line)

    return sorted((located(*entry) for entry in pools.items()), key=lambda finding: finding.severity.rank)
