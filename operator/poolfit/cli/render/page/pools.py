"""The pools in the order of the page, and the workloads that they block."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from poolfit.analysis.conditions import NO_TYPE_JUDGED
from poolfit.api.output.report import Report
from poolfit.api.v1alpha1.status import Cost, Finding, PoolReport, Severity
from poolfit.api.verdict import Verdict
from poolfit.cli.render.money import pays_spot
from poolfit.cli.render.page.daemons import DaemonShares, daemon_shares
from poolfit.cli.render.terminal import plain
from poolfit.cluster.view import PoolView
from poolfit.instances.prices import as_dollars, price_of
from poolfit.quantities import ResourceList
from poolfit.verdicts.verdicts import Verdicts, WorkloadVerdict


@dataclass(frozen=True, slots=True)
class PagePool:
    report: PoolReport
    daemons: DaemonShares | None
    """None for a pool whose spec is invalid."""
    nodes_by_type: Mapping[str, int]
    limits: ResourceList
    pays_spot: bool = False
    blocked: Sequence[str] = ()
    """The Blocked workloads for which it is the nearest pool."""

    @property
    def lacks_daemon_pods(self) -> bool:
        """Its cost then has no part for them, and counts their room as free."""
        return bool(self.nodes_by_type and self.daemons and self.daemons.lines and self.daemons.new_node)

    @property
    def anchor(self) -> str:
        return f"pool-{plain(self.report.name).plain}"

    @property
    def link(self) -> str:
        return f"#{quote(self.anchor, safe='')}"

    @property
    def severity(self) -> Severity | None:
        """None for a healthy one."""
        if not self.report.resolved:
            return Severity.ERROR
        return next((level for level in (Severity.ERROR, Severity.WARNING) if self.count(level)), None)

    @property
    def tone(self) -> str:
        """The class of its summary. One that is only acknowledged, or not judged, is not shown as well."""
        return self.severity or ("OK" if self.report.summary == "OK" and not self.blocked else "Info")

    @property
    def standing(self) -> str:
        """What the overview counts it as."""
        return self.severity or ("Info" if self.report.summary == NO_TYPE_JUDGED else "OK")

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.report.findings)


def worst_first(report: Report, verdicts: Verdicts) -> list[PagePool]:
    view, models = verdicts.cluster, verdicts.models
    alarms = {f.subject for f in report.findings if f.cause and f.severity is not Severity.INFO}
    outcomes = [(need.owner, need.outcome) for need in verdicts.of_workloads if need.owner in alarms]
    usage = {node.state.name: node for node in view.usage or ()}

    def page_pool(entry: PoolReport) -> PagePool:
        if not isinstance(pool := view.pools[entry.name], PoolView):
            return PagePool(entry, None, {}, ResourceList())
        daemons = daemon_shares(pool, models[entry.name], usage)
        own = {owner for owner, o in outcomes if o and o.verdict is Verdict.BLOCKED and o.pool == entry.name}
        nodes, limits = pool.totals.instance_types, pool.inputs.launch.limits
        return PagePool(entry, daemons, nodes, limits, pays_spot(models[entry.name]), sorted(own))

    return sorted(map(page_pool, report.pools), key=_rank)


def _rank(pool: PagePool) -> tuple[int, bool, bool, bool, int, int, str]:
    types = pool.report.instance_types
    return (
        (pool.severity or Severity.INFO).rank,
        not pool.blocked,
        pool.tone == "OK",
        bool(types and types.usable),
        -pool.count(Severity.ERROR),
        -pool.count(Severity.WARNING),
        pool.report.name,
    )


def blocked(report: Report, pools: Sequence[PagePool]) -> list[tuple[Finding, list[PagePool]]]:
    """Each finding with a cause once, with the pools that have it, the most severe first."""
    found: dict[Finding, list[PagePool]] = {finding: [] for finding in report.findings if finding.cause}
    for pool in pools:
        of_none = (
            finding for finding in report.findings if finding.cause and finding.subject in pool.blocked
        )
        for finding in (*of_none, *(finding for finding in pool.report.findings if finding.cause)):
            found.setdefault(finding, []).append(pool)
    return sorted(found.items(), key=lambda entry: (entry[0].severity.rank, entry[0].subject))


def undecided(needs: Iterable[WorkloadVerdict]) -> set[str]:
    """The workloads whose verdict is Unknown, and never Blocked."""
    verdicts = [(need.owner, need.outcome.verdict) for need in needs if need.outcome]
    unknown, certain = (
        {owner for owner, v in verdicts if v is kind} for kind in (Verdict.UNKNOWN, Verdict.BLOCKED)
    )
    return unknown - certain


def total_cost(report: Report) -> Cost | None:
    """None where no Node has a price."""
    costs = [pool.cost for pool in report.pools if pool.cost]
    if not any(price_of(cost.hourly) for cost in costs):
        return None
    parts = zip(*((cost.hourly, cost.daemon_sets, cost.free) for cost in costs), strict=True)
    hourly, daemons, free = (as_dollars(sum(map(price_of, part))) for part in parts)
    unpriced = sum(p.cost.unpriced_nodes or 0 if p.cost else p.usage.nodes for p in report.pools if p.usage)
    return Cost(hourly=hourly, daemon_sets=daemons, free=free, unpriced_nodes=unpriced, price_sources=())
