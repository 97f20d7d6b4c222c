"""`poolfit pods`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from poolfit.analysis.pods import pod_figures
from poolfit.api.output.pods import PodFigures, PodReport
from poolfit.cli.inputs import print_errors, read_input
from poolfit.cli.options import Format, Source, with_source
from poolfit.cli.render.terminal import (
    BAD_INPUT,
    Cell,
    diagnose,
    fail,
    plain,
    print_json,
    print_line,
    print_table,
)
from poolfit.sources.reading import WorkloadReading


@with_source
def pods(
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace", "-n", help="Only this namespace. Objects in files that name none are put in it."
        ),
    ] = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Every namespace, which is the default.")
    ] = False,
    output: Format = "table",
    *,
    source: Source,
) -> None:
    scope = None if all_namespaces else namespace
    reading = read_input(WorkloadReading, source, namespace=scope, partial=False)
    cluster = reading.cluster
    print_errors(reading.errors)
    if not reading.workloads:
        absence = "found no Pod and no workload" + (f" in namespace {scope}" if scope else "")
        if source.files:
            fail(absence)
        diagnose("note", absence)

    items = (
        pod_figures(key, workload, cluster.policies, cluster.rules) for key, workload in reading.workloads
    )
    result = PodReport(
        kubernetes_version=cluster.rules.version,
        items=tuple(sorted(items, key=lambda item: (item.namespace, item.kind, item.name))),
        errors=tuple(reading.errors),
        skipped=tuple(reading.skipped),
    )
    if output == "json":
        print_json(result)
    elif result.items:
        _print_tables(result.items)
    raise typer.Exit(BAD_INPUT if reading.errors else 0)


def _print_tables(items: tuple[PodFigures, ...]) -> None:
    headers = ("NAMESPACE", "OBJECT", "QOS", "RESOURCE", "REQUEST", "LIMIT", "REQUEST FROM", "LIMIT FROM")
    print_table(headers, (row for item in items for row in _rows(item)))
    hugepages = [
        (item.namespace, _title(item), container.name, size, limit)
        for item in items
        for container in item.containers
        for size, limit in container.hugepage_limits.to_strings().items()
    ]
    if hugepages:
        print()
        print_table(("NAMESPACE", "OBJECT", "CONTAINER", "PAGE SIZE", "CGROUP LIMIT"), hugepages)
    if any(item.errors for item in items):
        print()
    for item in items:
        for error in item.errors:
            print_line(plain("Refused", "bold red"), f" {item.kind}/{item.namespace}/{item.name}: {error}")


def _title(item: PodFigures) -> str:
    return f"{item.kind}/{item.name}"


def _rows(item: PodFigures) -> Iterator[tuple[Cell, ...]]:
    lead: tuple[Cell, ...] = (
        item.namespace,
        _title(item),
        plain("refused", "bold red") if item.errors else item.qos_class,
    )
    columns = (
        item.requests.to_strings(),
        item.limits.to_strings(),
        item.sources.requests,
        item.sources.limits,
    )
    names = sorted(item.requests | item.limits)
    if not names:
        yield (*lead, "-", "-", "-", "it has finished" if item.terminal else "-", "-")
    for name in names:
        yield (*lead, name, *(column.get(name, "-") for column in columns))
        lead = ("", "", "")
