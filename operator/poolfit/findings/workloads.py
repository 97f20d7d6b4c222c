"""The findings on workloads. They only word the verdicts."""

from collections.abc import Iterable, Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.kinds import CAPACITY_BUFFER
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.findings.assumptions import ASSUMPTION_MADE, assumed
from poolfit.findings.base import ClusterScope, WorkloadsScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.orders import FOR_WORKLOADS
from poolfit.pools.model import PoolModel
from poolfit.simulator.launch import Launch, alone
from poolfit.verdicts.min_values_causes import why_broken
from poolfit.verdicts.missing_pools import unseen_pool, wants_node_group
from poolfit.verdicts.outcome import Outcome
from poolfit.verdicts.refusal import Refusal, why_never
from poolfit.verdicts.verdicts import Urgency, Verdicts, WorkloadVerdict
from poolfit.wording import listed

FITS_NOWHERE = (Cause.SIZE, Cause.TAINT, Cause.SELECTOR, Cause.HOST_PORT)

WORKLOAD_BLOCKED = Code(
    "WorkloadBlocked",
    "Error if a pod is Pending or a replica cannot start, else Warning.",
    "A workload gets no node, because of limits, a quota, a volume, affinity, spread or an unready pool.",
    "Change what the message names. `poolfit explain` shows each step.",
)
WORKLOAD_BREAKS_MIN_VALUES = Code(
    "WorkloadBreaksMinValues",
    "Error if a pod is Pending, else Warning. Under BestEffort, Warning and Info.",
    "The types that fit a workload are too few for the pool's minValues, so no node is launched for it.",
    "Lower its requests, relax its selector, allow larger types, or lower minValues.",
    reports=[Cause.MIN_VALUES],
)
WORKLOAD_FITS_NOWHERE = Code(
    "WorkloadFitsNowhere",
    "Error. Warning if its pool may be missing from the input, or if its running pods differ and fit.",
    "A workload's size, selector or host port, or a taint, keeps it out of every pool and off every Node.",
    "Change the workload or the nearest pool. `poolfit explain` shows each step.",
    reports=FITS_NOWHERE,
)

_BY_OLD_PODS = (Cause.AFFINITY, Cause.TOPOLOGY_SPREAD, Cause.LIMITS)
_SEVERITIES = (Severity.INFO, Severity.WARNING, Severity.ERROR)


def blocked(needs: Iterable[WorkloadVerdict]) -> Iterator[tuple[WorkloadVerdict, Outcome]]:
    return ((n, n.outcome) for n in needs if n.outcome and n.outcome.verdict is Verdict.BLOCKED)


def _worst(findings: Iterable[Finding]) -> list[Finding]:
    """One for each workload."""
    ordered = sorted(map(_for_buffers, findings), key=lambda f: (f.subject, f.severity.rank, f.message))
    return list({finding.subject: finding for finding in reversed(ordered)}.values())[::-1]


def _for_buffers(finding: Finding) -> Finding:
    """Spare room that is lacking keeps no pod from running."""
    if finding.severity is Severity.ERROR and finding.subject.startswith(f"{CAPACITY_BUFFER.title}/"):
        return finding.model_copy(update={"severity": Severity.WARNING})
    return finding


@check(WorkloadsScope, WORKLOAD_BLOCKED, order=110, fixes=FOR_WORKLOADS)
def blocked_here(scope: WorkloadsScope) -> list[Finding]:
    """On the nearest pool, whose status and Events then carry it."""
    return _workloads_blocked(scope.verdicts, scope.view.pool.name)


@check(ClusterScope, WORKLOAD_BLOCKED)
def blocked_without_pool(scope: ClusterScope) -> list[Finding]:
    return _workloads_blocked(scope.verdicts, None)


def _workloads_blocked(verdicts: Verdicts, pool: str | None) -> list[Finding]:
    return _worst(
        Finding(
            code=WORKLOAD_BLOCKED,
            severity=_severity(need, outcome) if outcome.verdict is Verdict.BLOCKED else Severity.WARNING,
            subject=need.owner,
            cause=outcome.cause,
            message=f"{_lead(need, outcome)} ({outcome.cause}). {outcome.why}",
            is_tentative=outcome.may_lack_pool,
        )
        for need in verdicts.of_workloads
        if (outcome := need.outcome) and outcome.pool == pool and outcome.cause not in Code.of_cause
        if not (outcome.cause in _BY_OLD_PODS and _waits_for_its_rollout(verdicts, need))
        if outcome.verdict is Verdict.BLOCKED
        or outcome.cause is Cause.QUOTA
        or (outcome.fits_alone and outcome.may_lack_pool)
    )


def _waits_for_its_rollout(verdicts: Verdicts, need: WorkloadVerdict) -> bool:
    pending = (each for each in verdicts.cluster.pending if each.owner == need.owner)
    return need.urgency is Urgency.PENDING and all(map(verdicts.rollouts.makes_room_for, pending))


def _severity(need: WorkloadVerdict, outcome: Outcome) -> Severity:
    """Missing replicas are like Pending pods if limits, a quota or each other keep them out."""
    is_capped = outcome.fits_alone or outcome.cause in (Cause.LIMITS, Cause.QUOTA)
    return Severity.ERROR if outcome.unplaced and is_capped else _SEVERITIES[need.urgency]


def _lead(need: WorkloadVerdict, outcome: Outcome) -> str:
    lack = "too few nodes" if 0 < outcome.unplaced < need.pods else "no node"
    verb = "gets" if outcome.verdict is Verdict.BLOCKED else "may get"
    return f"{_state(need.owner, need.urgency)} {verb} {lack}"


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
            is_tentative=bool(
                need.outcome.other_region or need.outcome.runs_otherwise or unseen_pool(need.trace)
            ),
        )
        for need in scope.verdicts.of_workloads
        if need.outcome and (severity := _nowhere(scope, need, need.outcome))
    )


@check(ClusterScope, ASSUMPTION_MADE)
def for_unseen_groups(scope: ClusterScope) -> Iterator[Finding]:
    if owners := sorted(
        {need.owner for need in scope.verdicts.of_workloads if _is_for_unseen_group(scope, need)}
    ):
        message = (
            f"The input has no managed node group, so it is Unknown whether {listed(owners, most=3)} "
            "would get a node. A snapshot of the cluster shows its node groups."
        )
        yield assumed("Cluster", message, "nodeGroups")


@check(ClusterScope, ASSUMPTION_MADE)
def not_simulated(scope: ClusterScope) -> Iterator[Finding]:
    if (scope.view.pending or scope.view.templates) and (why := scope.verdicts.why_not_simulated):
        message = f"Each workload is judged by one pod, and not all of them together: {why}."
        yield assumed("Cluster", message, "replicas", Severity.WARNING)


def _is_for_unseen_group(scope: ClusterScope, need: WorkloadVerdict) -> bool:
    may_lack_pool = need.outcome and need.outcome.may_lack_pool
    return bool(may_lack_pool and not scope.view.nodes and wants_node_group(need.trace.pod))


def _nowhere(scope: ClusterScope, need: WorkloadVerdict, outcome: Outcome) -> Severity | None:
    if outcome.fits_alone and outcome.cause not in FITS_NOWHERE:
        return None
    if outcome.may_lack_pool:
        is_plain = not scope.models or _is_for_unseen_group(scope, need)  # that the input is only a part
        return None if is_plain else _SEVERITIES[min(need.urgency, Urgency.WANTED)]
    if outcome.other_region and outcome.cause in FITS_NOWHERE:
        return _SEVERITIES[min(need.urgency, Urgency.WANTED)]
    if outcome.verdict is not Verdict.BLOCKED or outcome.cause not in FITS_NOWHERE:
        return None
    is_too_small = outcome.is_meant_for_pool and outcome.cause in (Cause.SIZE, Cause.HOST_PORT)
    return (
        Severity.ERROR
        if need.urgency and is_too_small and not outcome.runs_otherwise
        else _severity(need, outcome)
    )


@check(WorkloadsScope, WORKLOAD_BREAKS_MIN_VALUES, order=120, fixes=FOR_WORKLOADS)
def breaks_min_values(scope: WorkloadsScope) -> list[Finding]:
    if not scope.model.min_values:
        return []
    return _worst(filter(None, (*_of_needs(scope), *_of_running(scope))))


def _of_needs(scope: WorkloadsScope) -> Iterator[Finding | None]:
    """Those that no other pool would launch for."""
    model = scope.model
    for need in scope.verdicts.of_workloads:
        trace, outcome = need.trace, need.outcome
        if (
            outcome
            and outcome.fits_alone
            and (outcome.verdict, outcome.cause) == (Verdict.BLOCKED, Cause.MIN_VALUES)
        ):
            if outcome.pool == scope.view.pool.name:
                message = f"{_lead(need, outcome)}. {outcome.why}"
                yield _breaking(need.owner, _severity(need, outcome), outcome.key, message)
        elif served := trace.served:
            if served.pool.model is model:
                yield _relaxed(model, need.owner, need.urgency, trace.pod, served.launch)
        elif (nearest := trace.nearest) and nearest.pool.model is model and outcome:
            is_blocked = (outcome.verdict, outcome.cause) == (Verdict.BLOCKED, Cause.MIN_VALUES)
            yield _refused(model, need.owner, need.urgency, nearest.refusal, is_blocked=is_blocked)


def _of_running(scope: WorkloadsScope) -> Iterator[Finding | None]:
    """The pods in the pool must be able to start again."""
    model = scope.model
    for shape in scope.view.totals.load.shapes:
        if shape.workload and not shape.is_outdated:
            owner, pod = shape.workload.owner, shape.workload.requirements
            if (launch := alone(model, pod)) and not launch.failure:
                yield _relaxed(model, owner, Urgency.WANTED, pod, launch)
            elif model.fitter.fit(pod):
                yield _refused(model, owner, Urgency.WANTED, why_never(model, pod))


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
    why = why_broken(model.fitter, pod, launch, key)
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
