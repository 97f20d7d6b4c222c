"""`poolfit report`."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import partial
from typing import Annotated, Literal

import typer

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.remedies import as_in_status
from poolfit.api.output.nodes import NodeFate
from poolfit.api.output.report import Report, ReportedFinding, ReportedPool
from poolfit.api.v1alpha1.status import CapacityRow, PoolReport
from poolfit.cli.cost_shares import report_by
from poolfit.cli.inputs import (
    analysis_of,
    given_clusters,
    once,
    only_one,
    print_notes,
    read_cluster,
    select_pools,
)
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.remedies import with_all_remedies
from poolfit.cli.render.money import pays_spot
from poolfit.cli.render.page.origin import Origin, files_source, live_source, origin_of
from poolfit.cli.render.report_csv import print_csv
from poolfit.cli.render.report_tables import print_pool, print_summary
from poolfit.cli.render.shares import shares
from poolfit.cli.render.skipped import skipped_lines
from poolfit.cli.render.terminal import BAD_INPUT, plain, print_json_with, print_line
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.cli.saving import savings_of
from poolfit.cli.settling import settled_nodes
from poolfit.cluster.kinds import TEMPLATES
from poolfit.pools.model import PoolModel
from poolfit.providers.registry import LABELS
from poolfit.quantities import CPU, MEMORY, PODS
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.sources.editing.reading import ManifestReading
from poolfit.whatif.nodes import node_list
from poolfit.whatif.savings.search import MOST_WORK

Order = Literal[
    "size", "name", "cpu", "memory", "pods", "overhead", "price", "price-per-core", "price-per-gib"
]
_PRICED_BY = {"price": None, "price-per-core": CPU, "price-per-gib": MEMORY}
State = Literal["usable", "unusable", "running"]


def _requirements(selector: str | None) -> Requirements:
    entries = []
    for term in filter(None, map(str.strip, (selector or "").split(","))):
        key, equals, value = term.replace("==", "=").partition("=")
        name = LABELS.normalized(key.strip("! "))
        if not labels.is_valid_key(name) or not labels.is_valid_value(value.strip()):
            raise typer.BadParameter(
                f"{term!r} is not key=value, key!=value, key or !key", param_hint="--selector"
            )
        if equals:
            entries.append(Requirement.of(name, "NotIn" if key.endswith("!") else "In", [value.strip()]))
        else:
            entries.append(Requirement.of(name, "DoesNotExist" if key.startswith("!") else "Exists"))
    return Requirements(entries)


@with_source
def report(
    pool: Annotated[
        str | None,
        typer.Argument(metavar="[POOL]", help="Show this pool in full, with a row per instance type."),
    ] = None,
    output: Annotated[
        Literal["table", "json", "yaml", "csv", "html"], typer.Option("--output", "-o", help="The format.")
    ] = "table",
    resource: Annotated[Literal["memory", "cpu"], typer.Option(help="What the bars show.")] = "memory",
    sort: Annotated[
        Order,
        typer.Option(
            "--sort",
            "--sort-by",
            help="cpu, memory and pods sort by the room for workloads, and overhead by what they lose. "
            "Prices are on demand unless the pool is all spot, and per core or GiB that is available.",
        ),
    ] = "size",
    reverse: Annotated[bool, typer.Option("--reverse", help="The largest first.")] = False,
    patterns: Annotated[
        list[str] | None,
        typer.Option(
            "--type", metavar="PATTERN", help="Only types that match, such as 'm5.*'. May be repeated."
        ),
    ] = None,
    selector: Annotated[
        str | None,
        typer.Option(
            "--selector", "-l", help="Only types with these labels, such as kubernetes.io/arch=arm64."
        ),
    ] = None,
    only: Annotated[State | None, typer.Option(help="Only the types in this state.")] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="namespace|LABEL", help="Share out the Nodes' cost, by namespace or by a label's key."
        ),
    ] = None,
    namespace: DefaultNamespace = None,
    *,
    source: AnalysisSource,
) -> None:
    if by is not None:
        raise typer.Exit(report_by(by, pool, output, source, namespace))
    wanted = _requirements(selector)
    clusters = given_clusters(source)
    clusters = [only_one(clusters)] if output in ("csv", "html") else clusters
    reader = partial(ManifestReading, aside=TEMPLATES if output == "html" else ())
    readings = [read_cluster(reader, source, files, default_namespace=namespace) for files in clusters]
    print_notes(readings)
    errors = select_pools(readings, pool, required=bool(clusters[0] or pool))

    in_full = bool(pool or patterns or selector or only)
    has_rows = in_full or output != "table"

    def narrowed(entry: PoolReport, model: PoolModel | None, cluster: str | None) -> ReportedPool:
        kept = _kept(model, patterns or ["*"], wanted, only)
        rows = [fit.row for fit in (model.in_order if model and has_rows else ()) if fit.name in kept]
        if model and sort in _PRICED_BY:
            rows = _by_price(rows, model, _PRICED_BY[sort], reverse=reverse)
        else:
            rows = _sorted(rows, sort, resource)[:: -1 if reverse else 1]
        return ReportedPool(**dict(entry.model_copy(update={"capacity": tuple(rows)})), cluster=cluster)

    def analysed(reading: ManifestReading) -> Analysis:
        view, analysis = analysis_of(reading, analyzer := Analyzer(most_rows=0))
        if output == "html":
            return with_all_remedies(reading.case(analyzer), analysis, pool)
        return analysis if output == "csv" else as_in_status(view, analysis, pool)

    def pools_of(analysis: Analysis, cluster: str | None) -> Iterator[ReportedPool]:
        chosen = (entry for name, entry in analysis.reports.items() if pool in (None, name))
        return (narrowed(entry, analysis.models.get(entry.name), cluster) for entry in chosen)

    def report_of(analysis: Analysis, cluster: str | None) -> Report:
        return Report(
            pools=() if output == "json" else tuple(pools_of(analysis, cluster)),
            findings=tuple(ReportedFinding(**dict(f), cluster=cluster) for f in analysis.findings),
            errors=(),
        )

    if output == "html":
        from poolfit.cli.render.report_html import print_html

        options = _type_options(patterns, selector, only, sort, reverse=reverse)
        origin = _origin(source, readings[0], options, is_live=not clusters[0])
        analysis = analysed(readings[0])
        page = report_of(analysis, readings[0].name).model_copy(update={"errors": errors})
        nodes = _nodes_of(analysis, pool)
        savings = (
            savings_of(readings[0], source, pool, MOST_WORK) if any(n.hourly_price for n in nodes) else None
        )
        print_html(page, analysis.verdicts, origin, nodes, savings)
        raise typer.Exit(BAD_INPUT if errors else 0)

    every = ((analysed(reading), reading.name) for reading in readings)
    analyses = [(analysis, cluster) for analysis, cluster in every if pool in (None, *analysis.reports)]
    parts = [report_of(*entry) for entry in analyses]
    result = Report(
        pools=tuple(entry for part in parts for entry in part.pools),
        findings=tuple(finding for part in parts for finding in part.findings),
        errors=errors,
        skipped=once(reading.skipped for reading in readings),
    )
    if output == "json":
        print_json_with(result, "pools", (each for entry in analyses for each in pools_of(*entry)))
    elif output == "yaml":
        print_yaml(result.to_json())
    elif output == "csv":
        print_csv(result)
    else:
        of_pool = [_nodes_of(analysis, pool) if pool else () for analysis, _ in analyses]
        _print_tables(parts, of_pool, resource, in_full=in_full)
    raise typer.Exit(BAD_INPUT if errors else 0)


def _type_options(
    patterns: Sequence[str] | None, selector: str | None, only: State | None, sort: Order, *, reverse: bool
) -> list[str]:
    given = [
        *(("--type", pattern) for pattern in patterns or ()),
        ("--selector", selector),
        ("--only", only),
        ("--sort", None if sort == "size" else sort),
    ]
    return [word for flag, value in given if value for word in (flag, value)] + ["--reverse"] * reverse


def _origin(source: AnalysisSource, reading: ManifestReading, options: list[str], *, is_live: bool) -> Origin:
    if is_live:
        read = live_source(source.kubeconfig, source.context)
    else:
        read = files_source(source.files or (), reading.name)
    skipped = (f"Not read: {line}" for line in skipped_lines(reading.skipped))
    return origin_of(read, options, [*reading.notes, *skipped])


def _nodes_of(analysis: Analysis, pool: str | None) -> Sequence[NodeFate]:
    usage, settlement = analysis.verdicts.cluster.usage or (), analysis.settlement
    if not (settlement and any(pool is None or pool in each.pools for each in usage)):
        return ()
    return (
        node_list(settlement, pool) if settlement.settles else settled_nodes(analysis.verdicts, pool)
    ).items


def _print_tables(
    clusters: Sequence[Report], nodes: Sequence[Sequence[NodeFate]], resource: str, *, in_full: bool
) -> None:
    for position, (part, own) in enumerate(
        entry for entry in zip(clusters, nodes, strict=True) if entry[0].pools
    ):
        if name := part.pools[0].cluster:
            print("\n" * bool(position), end="")
            print_line(plain(f"Cluster {name}", "bold"))
        for entry in part.pools if in_full else ():
            print_pool(entry, part.findings, own, resource)
        if not in_full:
            print_summary(part)


def _kept(
    model: PoolModel | None, patterns: Sequence[str], wanted: Requirements, only: State | None
) -> set[str]:
    return {
        fit.name
        for fit in (model.fits if model else ())
        if {None: True, "usable": fit.node.usable, "unusable": not fit.node.usable, "running": fit.seen}[only]
        and any(fnmatchcase(fit.name, pattern) for pattern in patterns)
        and (
            not wanted
            or any(wanted.allow({**fit.offered.instance_type.labels, **o}) for o in fit.offered.offerings)
        )
    }


def _by_price(
    rows: list[CapacityRow], model: PoolModel, per: str | None, *, reverse: bool
) -> list[CapacityRow]:
    """Those with no price or no room come last either way."""
    is_all_spot = pays_spot(model)
    prices = {}
    for row in (row for row in rows if row.usable or not per):
        stated, units = row.hourly_price, row.available.amount(per) if per else 1
        price = stated and ((stated.spot if is_all_spot else None) or stated.on_demand or stated.spot)
        if price and units > 0:
            prices[row.instance_type] = Fraction(price) / units * (-1 if reverse else 1)
    return sorted(rows, key=lambda row: (row.instance_type not in prices, prices.get(row.instance_type, 0)))


def _sorted(rows: list[CapacityRow], order: Order, resource: str) -> list[CapacityRow]:
    if order in (CPU, MEMORY, PODS):
        return sorted(rows, key=lambda row: row.available.amount(order))
    if order == "overhead":
        return sorted(rows, key=lambda row: -shares(row, resource).available_share)
    return sorted(rows, key=lambda row: row.instance_type) if order == "name" else rows
