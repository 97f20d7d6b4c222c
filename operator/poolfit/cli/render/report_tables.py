"""The report as tables: a summary of all pools, or one pool in full."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.text import Text

from poolfit.api.output.nodes import NodeFate, StayCause
from poolfit.api.output.report import Report
from poolfit.api.v1alpha1.status import CapacityRow, Cost, Finding, PoolReport, Severity, Usage
from poolfit.cli.render.money import monthly_prices, price_notes, unpriced
from poolfit.cli.render.nodes import print_node_table
from poolfit.cli.render.shares import TITLES, shares
from poolfit.cli.render.terminal import Cell, compact, plain, print_finding, print_line, print_table
from poolfit.cluster.totals import NODES
from poolfit.instances.prices import as_dollars, price_of
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.wording import listed, monthly

_RESOURCES = (CPU, MEMORY, PODS)
_POOL_HEADERS = (
    "POOL",
    "USABLE",
    "MINVALUES",
    "NODES",
    "DAEMON-CPU",
    "DAEMON-MEM",
    "FREE-CPU",
    "FREE-MEM",
    "A MONTH",
    "SUMMARY",
)
_MOST_ALARMS = 3
_MOST_POOLS = 13
_BAR_WIDTH = 24
_BAR_STYLES = ("bright_black", "white", "yellow", "blue")


def print_summary(report: Report) -> None:
    """One screen: the pools in trouble are never the ones left out."""
    shown = {pool.name for pool in sorted(report.pools, key=lambda pool: pool.summary == "OK")[:_MOST_POOLS]}
    print_table(_POOL_HEADERS, (_pool_row(p) for p in report.pools if p.name in shown or p.summary != "OK"))
    if healthy := [pool.name for pool in report.pools if pool.name not in shown and pool.summary == "OK"]:
        print_line(f"Also OK: {listed(healthy)}")
    _print_total(report.pools)
    every = [(finding, [pool.name]) for pool in report.pools for finding in pool.findings]
    every = sorted(
        [*every, *((finding, []) for finding in report.findings)], key=lambda e: e[0].severity.rank
    )
    alarms = [entry for entry in every if entry[0].severity is not Severity.INFO][:_MOST_ALARMS]
    if every:
        print()
    for finding, pools in alarms:
        print_finding(finding, pools)
    if rest := Counter(finding.severity for finding, _ in every[len(alarms) :]):
        counts = ", ".join(f"{count} {severity}" for severity, count in rest.items())
        print_line(plain(f"Not shown: {counts}. `poolfit check` lists all findings.", "dim"))


def _lacks_daemon_pods(pools: Sequence[PoolReport]) -> bool:
    has_daemons = any(pool.daemon_set_overhead and pool.daemon_set_overhead.daemon_sets for pool in pools)
    return has_daemons and not any(pool.usage and pool.usage.daemon_requests.amount(PODS) for pool in pools)


def _print_total(pools: Sequence[PoolReport]) -> None:
    notes = price_notes(pools)
    if costs := [pool.cost for pool in pools if pool.cost and price_of(pool.cost.hourly)]:
        parts = ([cost.hourly, cost.daemon_sets, cost.free] for cost in costs)
        whole, daemons, free = (
            monthly(as_dollars(sum(map(price_of, part)))) for part in zip(*parts, strict=True)
        )
        split = f": {daemons} for DaemonSets, and {free} for unused room"
        if _lacks_daemon_pods(pools):
            split = ". The input lacks their DaemonSets' pods, so that is not shared out"
        print_line(f"The Nodes cost {whole} a month{split}.")
    held = (
        cost
        for pool in pools
        if pool.cost
        for cause, cost in (pool.cost.held or {}).items()
        if StayCause(cause).is_waste
    )
    if price := sum(map(price_of, held)):
        held_nodes = f"Nodes that cost {monthly(price)} a month"
        print_line(f"Karpenter cannot consolidate {held_nodes}. `poolfit nodes` says why.")
    for note in notes:
        print_line(plain(note, "dim"))


def print_pool(
    pool: PoolReport, of_cluster: Sequence[Finding], nodes: Sequence[NodeFate], resource: str
) -> None:
    print_table(_POOL_HEADERS, [_pool_row(pool)])
    _section(
        ("MINVALUES KEY", "REQUIRED", "AVAILABLE", "KARPENTER COUNTS", "LARGEST POD", "VALUES"),
        (
            (
                row.key,
                row.required,
                plain(row.available, "" if row.satisfied else "bold red"),
                row.karpenter_available,
                " or ".join(" / ".join(_amounts(size, (CPU, MEMORY))) for size in row.largest_pods or ())
                or "-",
                listed(row.values),
            )
            for row in pool.min_values
        ),
    )
    _section(
        ("DAEMONSET", "CPU", "MEMORY", "TYPES", "SIZE FROM"),
        (
            (
                f"{row.namespace}/{row.name}",
                *_amounts(row.requests, (CPU, MEMORY)),
                row.instance_types,
                "Static pod" if row.static else row.source,
            )
            for row in (pool.daemon_set_overhead.daemon_sets if pool.daemon_set_overhead else ())
        ),
    )
    if spot := pool.spot:
        rates = listed(f"{pairs} at {rate}" for rate, pairs in spot.pairs_by_interruption_rate.items())
        row = spot.instance_types, spot.pairs, spot.workload or "any pod", rates or "-"
        _section(("SPOT TYPES", "TYPE AND ZONE PAIRS", "FOR", "INTERRUPTED IN A MONTH"), [row])
    if pool.usage and pool.usage.nodes:
        _section(("USAGE", "CPU", "MEMORY", "PODS", "A MONTH"), _usage_rows(pool.usage, pool.cost))
    if pool.usage:
        taken, left = pool.usage.capacity, pool.usage.remaining_limits
        rows = (
            (n, pool.usage.nodes if n == NODES else compact(n, taken.amount(n)), compact(n, left[n]))
            for n in sorted(left)
        )
        _section(("LIMIT ON", "THE NODES HAVE", "LEFT"), rows)
    if nodes:
        print()
        print_node_table(nodes, f"`poolfit nodes {pool.name} --all` lists them")
    _section(("SETTING", "VALUE", "FROM"), ((s.name, s.value, s.source) for s in pool.settings or ()))
    headers = (
        "TYPE",
        resource.upper(),
        "AVAILABLE (CPU/MEM/PODS)",
        "ALLOCATABLE",
        "KARPENTER EXPECTS",
        "LIKELY MEM",
        "A MONTH (ON-DEMAND/SPOT)",
        "SOURCE",
    )
    _section(headers, (_type_row(row, resource) for row in pool.capacity))
    if pool.capacity:
        print_line(
            *(part for index, title in enumerate(TITLES) for part in (_block(index, 1), f" {title}  "))
        )
    for note in price_notes([pool]):
        print_line(plain(note + " ~ marks an estimate." * bool(pool.cost), "dim"))
    print()
    for finding in (*pool.findings, *of_cluster):
        print_finding(finding, ())


def _section(headers: tuple[str, ...], rows: Iterable[tuple[Cell, ...]]) -> None:
    if filled := list(rows):
        print()
        print_table(headers, filled)


def _pool_row(pool: PoolReport) -> tuple[Cell, ...]:
    summary = plain(
        pool.summary, {"OK": "green"}.get(pool.summary, "yellow" if pool.summary[:2] == "OK" else "bold red")
    )
    if not (pool.instance_types and pool.daemon_set_overhead and pool.usage):
        return (pool.name, *["-"] * (len(_POOL_HEADERS) - 2), summary)
    tightest = min(pool.min_values, key=lambda row: row.available - row.required, default=None)
    return (
        pool.name,
        f"{pool.instance_types.usable}/{pool.instance_types.matching}",
        f"{tightest.available}/{tightest.required}" if tightest else "-",
        pool.usage.nodes,
        *_amounts(pool.daemon_set_overhead.max, (CPU, MEMORY)),
        *_amounts(pool.usage.free, (CPU, MEMORY)),
        monthly(pool.cost.hourly) + unpriced(pool.cost) if pool.cost else "-",
        summary,
    )


def _usage_rows(usage: Usage, cost: Cost | None) -> list[tuple[Cell, ...]]:
    rows = {
        "allocatable": usage.allocatable,
        "daemons": usage.daemon_requests,
        "workloads": usage.workload_requests,
        "free": usage.free,
        "stranded": usage.stranded or ResourceList(),
    } | ({"not Ready": usage.not_ready} if usage.not_ready else {})
    costs: dict[str, str | None] = {}
    if cost:
        costs = {"allocatable": cost.hourly, "daemons": cost.daemon_sets, "free": cost.free}
        costs["not Ready"] = cost.not_ready
    return [(title, *_amounts(resources), monthly(costs.get(title))) for title, resources in rows.items()]


def _block(index: int, width: int) -> Text:
    """The parts differ in shape too, for where there is no colour."""
    glyphs = "·░▒█" if sys.stdout.encoding.lower().startswith("utf") else ".-=#"
    return Text(glyphs[index] * width, _BAR_STYLES[index])


def _type_row(row: CapacityRow, resource: str) -> tuple[Cell, ...]:
    bar = Text.assemble(*(_block(*part) for part in enumerate(shares(row, resource).scaled(_BAR_WIDTH))))
    theirs = row.karpenter_allocatable, row.karpenter_daemon_set_overhead
    expected = theirs[0] - theirs[1] if theirs[0] and theirs[1] else None
    figures = (
        " / ".join(_amounts(column)) if column else "-"
        for column in (row.available, row.allocatable, expected)
    )
    return (
        row.instance_type,
        bar,
        *figures,
        *_amounts(row.expected_allocatable or row.allocatable, (MEMORY,)),
        monthly_prices(row),
        row.source if row.usable else plain(f"{row.source}, unusable", "bold red"),
    )


def _amounts(resources: ResourceList, names: tuple[str, ...] = _RESOURCES) -> list[str]:
    return [compact(name, resources.amount(name)) for name in names]
