"""The finding on a rollout that waits for itself."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import ClusterScope, WorkloadsScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.strategies import let_old_pods_go_first
from poolfit.verdicts.verdicts import Verdicts

ROLLOUT_BLOCKED = Code(
    "RolloutBlocked",
    "Warning. Error in `diff` if the change starts that rollout.",
    "A rollout cannot make progress: its new pod gets no node, and maxUnavailable keeps every old pod.",
    "Set maxSurge to 0 and maxUnavailable to 1, or loosen the constraint that the message names.",
)


@check(WorkloadsScope, ROLLOUT_BLOCKED, order=115, fixes=[let_old_pods_go_first])
def rollout_blocked(scope: WorkloadsScope) -> Iterator[Finding]:
    return _findings(scope.verdicts, scope.view.pool.name)


@check(ClusterScope, ROLLOUT_BLOCKED)
def rollout_blocked_without_pool(scope: ClusterScope) -> Iterator[Finding]:
    return _findings(scope.verdicts, None)


def _findings(verdicts: Verdicts, pool: str | None) -> Iterator[Finding]:
    for each in verdicts.rollouts.stuck:
        if each.pool == pool and not each.is_unknown:
            is_started = each.subject in verdicts.cluster.restarted
            lead = (
                f"This change starts a rollout of {each.subject}, which"
                if is_started
                else f"A rollout of {each.subject}"
            )
            yield Finding(
                code=ROLLOUT_BLOCKED,
                severity=Severity.ERROR if is_started else Severity.WARNING,
                subject=each.subject,
                message=f"{lead} cannot finish. {each.why}",
            )
