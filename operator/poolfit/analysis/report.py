"""A pool's model and findings → its report."""

from collections.abc import Container, Iterator, Sequence

from poolfit.analysis.acknowledged import acknowledged
from poolfit.analysis.conditions import conditions_of, invalid_conditions, summarize
from poolfit.api.v1alpha1.status import (
    CapacityRow,
    Cost,
    Finding,
    InstanceTypeCounts,
    NodeTemplate,
    PoolReport,
    Resolved,
    Severity,
    SpotStatus,
    Usage,
)
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.findings.base import PoolScope
from poolfit.pools.cost import stranded
from poolfit.pools.model import PoolModel
from poolfit.pools.room.empty_node import ESSENTIALS
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.wording import words_in


def report_of(
    scope: PoolScope,
    findings: tuple[Finding, ...],
    spot: SpotStatus | None,
    usage: Usage,
    cost: Cost | None,
    templates: tuple[NodeTemplate, ...],
    rows: tuple[CapacityRow, ...],
    of_note: tuple[str, ...],
) -> PoolReport:
    view, model, pool = scope.view, scope.model, scope.model.pool
    counts = InstanceTypeCounts(matching=len(model.fits), usable=model.index.usable.bit_count())
    # The conditions state facts, which an acknowledgement does not change.
    shown = acknowledged(findings, view.acknowledged, model.subject)
    return PoolReport(
        name=view.pool.name,
        observed_generation=view.pool.generation,
        summary=summarize(counts, model, shown),
        conditions=conditions_of(model, counts, findings),
        resolved=Resolved(
            profile=pool.node_settings.profile.name,
            catalog=pool.types.source,
            region=pool.types.region,
            kubernetes_version=view.kubernetes_version,
        ),
        settings=model.settings or None,
        instance_types=counts,
        capacity=rows,
        types_of_note=of_note,
        daemon_set_overhead=model.overhead,
        min_values=model.min_values,
        limits=scope.headroom.status,
        spot=spot,
        usage=usage,
        cost=cost,
        node_templates=templates or None,
        findings=shown,
    )


def types_of_note(view: PoolView, findings: Sequence[Finding], known: Container[str]) -> tuple[str, ...]:
    def named_by(*severities: Severity) -> Iterator[str]:
        messages = (finding.message for finding in findings if finding.severity in severities)
        return (word for message in messages for word in words_in(message))

    nodes = view.totals.instance_types
    running = sorted(nodes, key=lambda name: (-nodes[name], name))
    names = (*named_by(Severity.ERROR), *running, *named_by(Severity.WARNING, Severity.INFO))
    return tuple(name for name in dict.fromkeys(names) if name in known)


def rows_of(model: PoolModel, most: int | None, of_note: frozenset[str]) -> tuple[CapacityRow, ...]:
    """The first so many, and any further ones that are of note or that the pool names, which have metrics."""
    fits, named = model.in_order, of_note | model.pool.requirements.named_values(labels.INSTANCE_TYPE)
    further = (fit for fit in fits[most:] if fit.seen or fit.name in named) if most else ()
    return tuple(fit.row for fit in (*fits[:most], *further))


def invalid_report(view: InvalidView) -> PoolReport:
    return PoolReport(
        name=view.pool.name,
        observed_generation=view.pool.generation,
        summary=f"Invalid {view.errors[0].field}",
        conditions=invalid_conditions(view.errors),
    )


def usage_of(view: PoolView) -> Usage:
    totals = view.totals
    allocatable: ResourceList = ESSENTIALS | totals.allocatable
    daemons, workloads = ESSENTIALS | totals.load.daemons, ESSENTIALS | totals.load.workloads
    not_ready = ResourceList.total(view.free[position] for position in view.unready)
    return Usage(
        nodes=totals.nodes,
        capacity=ESSENTIALS | totals.capacity,
        allocatable=allocatable,
        daemon_requests=daemons,
        workload_requests=workloads,
        free=allocatable - daemons - workloads - not_ready,
        not_ready=ESSENTIALS | not_ready if view.unready else None,
        stranded=stranded(view),
        remaining_limits=view.remaining_limits,
    )
