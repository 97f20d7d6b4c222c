"""The findings on workloads. They only word the engine's verdicts."""

from collections.abc import Iterable, Iterator

from poolfit.analysis.checks.assumptions import ASSUMPTION_MADE, assumed
from poolfit.analysis.checks.base import ClusterScope, PoolScope, check
from poolfit.analysis.codes import Code
from poolfit.analysis.fit.domains import ALONE
from poolfit.analysis.fit.launch import Launch
from poolfit.analysis.fit.min_values_causes import why_broken
from poolfit.analysis.fixes.orders import FOR_WORKLOADS
from poolfit.analysis.model import PoolModel
from poolfit.analysis.verdict.engine import Need, Urgency
from poolfit.analysis.verdict.missing_pools import unseen_pool, wants_node_group
from poolfit.analysis.verdict.outcome import Outcome
from poolfit.analysis.verdict.refusal import Refusal, refusal_of
from poolfit.analysis.wording import listed
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.records.pod_requirements import PodRequirements

WORKLOAD_BLOCKED = Code(
    "WorkloadBlocked",
    "A workload gets no node, because of limits, a volume, affinity, spread or a pool that is not Ready.",
    "Change what the message names. `poolfit explain` shows each step.",
)
WORKLOAD_BREAKS_MIN_VALUES = Code(
    "WorkloadBreaksMinValues",
    "A workload leaves the pool too few values of a key with minValues, so no node is launched for it.",
    "Lower its requests, relax its selector, allow larger types, or lower minValues.",
)
WORKLOAD_FITS_NOWHERE = Code(
    "WorkloadFitsNowhere",
    "A workload's size, selector or host port, or a taint, keeps it out of every pool and off every Node.",
    "Change the workload or the nearest pool. `poolfit explain` shows each step.",
)

FITS_NOWHERE = (Cause.SIZE, Cause.TAINT, Cause.SELECTOR, Cause.HOST_PORT)
_WITH_OWN_CODE = (*FITS_NOWHERE, Cause.MIN_VALUES, Cause.LAUNCH_LOOP)
_SEVERITIES = (Severity.INFO, Severity.WARNING, Severity.ERROR)


def blocked(needs: Iterable[Need]) -> Iterator[tuple[Need, Outcome]]:
    return ((n, n.outcome) for n in needs if n.outcome and n.outcome.verdict is Verdict.BLOCKED)


def _worst(findings: Iterable[Finding]) -> list[Finding]:
    """One for each workload."""
    ordered = sorted(findings, key=lambda f: (f.subject, f.severity.rank, f.message))
    return list({finding.subject: finding for finding in reversed(ordered)}.values())[::-1]


@check(PoolScope, WORKLOAD_BLOCKED, order=110, fixes=FOR_WORKLOADS)
def blocked_here(scope: PoolScope) -> list[Finding]:
    """On the nearest pool, whose status and Events then carry it."""
    return _workloads_blocked(scope.cluster, scope.view.pool.name)


@check(ClusterScope, WORKLOAD_BLOCKED)
def blocked_without_pool(scope: ClusterScope) -> list[Finding]:
    return _workloads_blocked(scope, None)


def _workloads_blocked(scope: ClusterScope, pool: str | None) -> list[Finding]:
    return _worst(
        Finding(
            code=WORKLOAD_BLOCKED,
            severity=_SEVERITIES[need.urgency],
            subject=need.owner,
            cause=outcome.cause,
            message=f"{_state(need.owner, need.urgency)} gets no node ({outcome.cause}). {outcome.why}",
        )
        for need, outcome in blocked(scope.engine.needs)
        if outcome.pool == pool and outcome.cause not in _WITH_OWN_CODE
    )


def _state(owner: str, urgency: Urgency) -> str:
    return f"{owner} is Pending and" if urgency is Urgency.PENDING else owner


@check(ClusterScope, WORKLOAD_FITS_NOWHERE, fixes=FOR_WORKLOADS)
def fits_nowhere(scope: ClusterScope) -> list[Finding]:
    return _worst(
        Finding(
            code=WORKLOAD_FITS_NOWHERE,
            severity=severity,
            subject=need.owner,
            cause=need.outcome.cause,
            message=f"No pool and no existing Node could take {need.owner}. {need.outcome.why}",
            is_tentative=bool(need.outcome.other_region or unseen_pool(need.prospects)),
        )
        for need in scope.engine.needs
        if need.outcome and (severity := _nowhere(scope, need, need.outcome))
    )


@check(ClusterScope, ASSUMPTION_MADE)
def for_unseen_groups(scope: ClusterScope) -> Iterator[Finding]:
    if owners := sorted({need.owner for need in scope.engine.needs if _is_for_unseen_group(scope, need)}):
        message = (
            f"The input has no managed node group, so it is Unknown whether {listed(owners, most=3)} "
            "would get a node. A snapshot of the cluster shows its node groups."
        )
        yield assumed("Cluster", message, "nodeGroups")


def _is_for_unseen_group(scope: ClusterScope, need: Need) -> bool:
    may_lack_pool = need.outcome and need.outcome.may_lack_pool
    return bool(may_lack_pool and not scope.view.nodes and wants_node_group(need.prospects.pod))


def _nowhere(scope: ClusterScope, need: Need, outcome: Outcome) -> Severity | None:
    if outcome.may_lack_pool:
        is_plain = not scope.models or _is_for_unseen_group(scope, need)  # that the input is only a part
        return None if is_plain else _SEVERITIES[min(need.urgency, Urgency.WANTED)]
    if outcome.other_region and outcome.cause in FITS_NOWHERE:
        return _SEVERITIES[min(need.urgency, Urgency.WANTED)]
    if outcome.verdict is not Verdict.BLOCKED or outcome.cause not in FITS_NOWHERE:
        return None
    is_too_small = outcome.is_meant_for_pool and outcome.cause in (Cause.SIZE, Cause.HOST_PORT)
    return Severity.ERROR if need.urgency and is_too_small else _SEVERITIES[need.urgency]


@check(PoolScope, WORKLOAD_BREAKS_MIN_VALUES, order=120, fixes=FOR_WORKLOADS)
def breaks_min_values(scope: PoolScope) -> list[Finding]:
    if not scope.model.min_values:
        return []
    return _worst(filter(None, (*_of_needs(scope), *_of_running(scope))))


def _of_needs(scope: PoolScope) -> Iterator[Finding | None]:
    """Those that no other pool would launch for."""
    model = scope.model
    for need in scope.cluster.engine.needs:
        prospects = need.prospects
        if served := prospects.served:
            if served.pool.model is model:
                yield _relaxed(model, need.owner, need.urgency, prospects.pod, served.launch)
        elif (nearest := prospects.nearest) and nearest.pool.model is model and need.outcome:
            is_blocked = (need.outcome.verdict, need.outcome.cause) == (Verdict.BLOCKED, Cause.MIN_VALUES)
            yield _refused(model, need.owner, need.urgency, nearest.refusal, is_blocked=is_blocked)


def _of_running(scope: PoolScope) -> Iterator[Finding | None]:
    """The pods in the pool must be able to start again."""
    model = scope.model
    for shape in scope.view.totals.load.shapes:
        if shape.workload and not shape.is_outdated:
            owner, pod = shape.workload.owner, shape.workload.requirements
            launch = model.launcher.alone(pod)
            if launch and (failure := launch.failure):
                yield _refused(model, owner, Urgency.WANTED, Refusal(failure.cause, failure.why, failure.key))
            elif launch:
                yield _relaxed(model, owner, Urgency.WANTED, pod, launch)
            elif model.fitter.fit(pod):
                yield _refused(
                    model, owner, Urgency.WANTED, refusal_of(scope.view, model, pod, ALONE, model.index.all)
                )


def _refused(
    model: PoolModel, owner: str, urgency: Urgency, refusal: Refusal, *, is_blocked: bool = False
) -> Finding | None:
    """A key that no pod meets is the pool's fault, and is blamed on a workload only if that waits."""
    is_error = is_blocked and urgency is Urgency.PENDING
    if refusal.cause is not Cause.MIN_VALUES or not (
        is_error or refusal.key in model.fitter.satisfiable_keys
    ):
        return None
    severity = Severity.ERROR if is_error else _SEVERITIES[min(urgency, Urgency.WANTED)]
    return _breaking(
        owner, severity, refusal.key, f"{_state(owner, urgency)} gets no new node here: {refusal.why}"
    )


def _relaxed(
    model: PoolModel, owner: str, urgency: Urgency, pod: PodRequirements, launch: Launch
) -> Finding | None:
    if not (key := next((key for key in launch.fit.broken if key in model.fitter.satisfiable_keys), None)):
        return None
    why = why_broken(model.fitter, pod, launch.fit, key, launch.rules)
    message = f"{_state(owner, urgency)} gets nodes only with minValues relaxed: {why}"
    return _breaking(owner, _SEVERITIES[max(urgency - 1, 0)], key, message)


def _breaking(owner: str, severity: Severity, key: str | None, message: str) -> Finding:
    return Finding(
        code=WORKLOAD_BREAKS_MIN_VALUES,
        severity=severity,
        subject=owner,
        key=key,
        cause=Cause.MIN_VALUES,
        message=message,
    )
