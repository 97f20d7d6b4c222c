"""The findings on workloads. Whether one is in trouble depends on every pool, not on one."""

from collections.abc import Iterator
from enum import IntEnum

from poolfit.analysis.checks.base import ClusterScope, PoolScope, check
from poolfit.analysis.fit.funnel import why_broken, why_missed
from poolfit.analysis.fit.new_node import PodFitter
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.cluster.view import ClusterView
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement

WORKLOAD_BREAKS_MIN_VALUES = "WorkloadBreaksMinValues"
WORKLOAD_FITS_NOWHERE = "WorkloadFitsNowhere"

_NOT_KARPENTERS = Requirement.of(labels.NODEPOOL, "DoesNotExist")
_SEVERITIES = (Severity.INFO, Severity.WARNING, Severity.ERROR)


class _Urgency(IntEnum):
    """How badly a workload needs a new node."""

    IDLE = 0
    WANTED = 1
    PENDING = 2


def _unplaced(cluster: ClusterView) -> Iterator[tuple[WorkloadShape, _Urgency]]:
    """Those that could go to any pool."""
    yield from ((workload, _Urgency.PENDING) for workload in cluster.pending)
    yield from ((t.workload, _Urgency.IDLE if t.is_idle else _Urgency.WANTED) for t in cluster.templates)


@check(PoolScope, WORKLOAD_BREAKS_MIN_VALUES, order=120)
def breaks_min_values(scope: PoolScope) -> Iterator[Finding]:
    model = scope.model
    worst: dict[str, tuple[_Urgency, tuple[str, str]]] = {}
    for workload, urgency in _breaking(scope):
        case = urgency, model.fitter.once(_key_and_cause, workload.requirements)
        worst[workload.owner] = max(case, worst.get(workload.owner, case))
    for owner, (urgency, (key, cause)) in sorted(worst.items()):
        state = f"{owner}{' is Pending and' if urgency is _Urgency.PENDING else ''}"
        effect = "gets no new node here" if model.is_strict else "gets nodes only with minValues relaxed"
        yield Finding(
            code=WORKLOAD_BREAKS_MIN_VALUES,
            severity=_SEVERITIES[max(urgency - (not model.is_strict), 0)],
            subject=owner,
            key=key,
            message=f"{state} {effect}: {cause}",
        )


def _breaking(scope: PoolScope) -> Iterator[tuple[WorkloadShape, _Urgency]]:
    """Those that run in the pool, and those that no other pool would launch for."""
    fitter = scope.model.fitter
    if not any(row.satisfied for row in scope.model.min_values):
        return
    # A group that is only learnt from its Nodes may never grow.
    others = [
        m for m in scope.cluster.models.values() if m is not scope.model and not m.pool.types.are_learnt
    ]
    for workload, urgency in _unplaced(scope.cluster.view):
        pod = workload.requirements
        if fitter.once(_broken_keys, pod) and not any(other.takes(pod) for other in others):
            yield workload, urgency
    for shape in scope.view.totals.load.shapes:
        if (
            shape.workload
            and not shape.is_outdated
            and fitter.once(_broken_keys, shape.workload.requirements)
        ):
            yield shape.workload, _Urgency.WANTED


def _broken_keys(fitter: PodFitter, pod: PodRequirements) -> tuple[str, ...]:
    """A pod that fits no type is not meant for the pool, and a key that no pod meets is the pool's fault."""
    pod_fit = fitter.fit(pod)
    return tuple(key for key in pod_fit.broken if key in fitter.satisfiable_keys) if pod_fit else ()


def _key_and_cause(fitter: PodFitter, pod: PodRequirements) -> tuple[str, str]:
    pod_fit = fitter.fit(pod)
    assert pod_fit is not None
    key, *others = _broken_keys(fitter, pod)
    more = f" It breaks {' and '.join(others)} too." if others else ""
    return key, why_broken(fitter, pod, pod_fit, key) + more


@check(ClusterScope, WORKLOAD_FITS_NOWHERE)
def fits_nowhere(scope: ClusterScope) -> Iterator[Finding]:
    worst: dict[str, tuple[_Urgency, str]] = {}
    for workload, urgency in _unplaced(scope.view) if scope.models else ():
        if cause := _why_nowhere(scope, workload.requirements):
            worst[workload.owner] = max((urgency, cause), worst.get(workload.owner, (urgency, cause)))
    for owner, (urgency, cause) in sorted(worst.items()):
        yield Finding(
            code=WORKLOAD_FITS_NOWHERE,
            severity=Severity.INFO if urgency is _Urgency.IDLE else Severity.ERROR,
            subject=owner,
            message=f"No pool and no existing Node could take {owner}. {cause}",
        )


def _why_nowhere(scope: ClusterScope, pod: PodRequirements) -> str | None:
    if any(m.fitter.fit(pod) or m.fitter.may_have_other_types(pod) for m in scope.models.values()):
        return None
    # As Karpenter's own controller does, it asks for a node group, and the input shows none.
    if not scope.view.nodes and pod.clauses and all(_NOT_KARPENTERS in clause for clause in pod.clauses):
        return None
    if scope.emptied_nodes.would_hold(pod):
        return None
    misses = {name: model.fitter.once(why_missed, pod) for name, model in scope.models.items()}
    name = max(misses, key=lambda name: misses[name][0])
    return f"It gets furthest in {name}, where {misses[name][1]}"
