"""The finding on pods that Karpenter would launch node after node for."""

from collections.abc import Iterator
from typing import NamedTuple

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause, Verdict
from poolfit.findings.base import PREDICTION_ACCURATE, WorkloadsScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.orders import FOR_LAUNCH_LOOPS
from poolfit.pools.karpenter_gap import KarpenterGap
from poolfit.quantities import STORAGE, ResourceList
from poolfit.simulator.launch import alone
from poolfit.verdicts.gap_causes import causes_of
from poolfit.verdicts.verdicts import Urgency
from poolfit.wording import counted, listed, readable

LAUNCH_LOOP_RISK = Code(
    "LaunchLoopRisk",
    "Error if a Pending pod would cause the loop, Warning if another pod would, else Info.",
    "Karpenter expects more room than a node has, so it can launch node after node for one pod.",
    "Put the real requests into the DaemonSets, and the real reservations into the node class.",
    reports=[Cause.LAUNCH_LOOP],
)


class _Caught(NamedTuple):
    """A workload whose request lies between the real room and the believed."""

    owner: str
    urgency: Urgency
    size: ResourceList
    gap: KarpenterGap


@check(WorkloadsScope, LAUNCH_LOOP_RISK, condition=PREDICTION_ACCURATE, order=150, fixes=FOR_LAUNCH_LOOPS)
def launch_loop_risk(scope: WorkloadsScope) -> Iterator[Finding]:
    wide = scope.model.gaps.wide
    caught = [*_needing_nodes(scope), *_running(scope)]
    if caught:
        owner, urgency, size, gap = min(caught, key=lambda c: (-c.urgency, c.owner, repr(c.size)))
        is_pending, names = urgency is Urgency.PENDING, list(gap.short_by(size))
        believed = gap.believed if gap.believed.holds(size) else gap.first_believed
        asked = " and ".join(f"{readable(name, size.amount(name))} of {name}" for name in names)
        lead = f"{owner}{' is Pending and' * is_pending} requests {asked}. "
        if also := sorted({other.owner for other in caught} - {owner}):
            lead += f"The same befalls {listed(also, most=3)}. "
        severity = Severity.ERROR if is_pending else Severity.WARNING
    elif wide:
        gap, lead, severity = wide[0], "", Severity.INFO
        names, believed = list(gap.wrong_in), gap.believed
        # A provider that overlooks the filesystem does so in every pool, and no setting mends that.
        if scope.model.pool.node_settings.profile.filesystem and all(w.wrong_in == (STORAGE,) for w in wide):
            return
    else:
        return
    spans = " or ".join(
        f"more than {readable(name, max(gap.real.amount(name), 0))} and up to "
        f"{readable(name, believed.amount(name))} of {name}"
        for name in names
    )
    message = (
        f"{lead}Karpenter would launch {gap.fit.name} for a pod that requests {spans}, and "
        f"the node could not hold it. {causes_of(gap, names, believed, scope.model.pool)}"
    )
    if others := [other.fit.name for other in wide if other.fit is not gap.fit]:
        message += f" It is wrong about {counted(len(others), 'other type')} too ({listed(others, most=3)})."
    yield Finding(
        code=LAUNCH_LOOP_RISK,
        severity=severity,
        subject=scope.model.subject,
        cause=Cause.LAUNCH_LOOP if caught else None,
        message=message,
    )


def _needing_nodes(scope: WorkloadsScope) -> Iterator[_Caught]:
    """A pod that gets a place on another's NodeClaim is caught only when it comes alone."""
    for need in scope.verdicts.of_workloads:
        chosen, outcome, size = need.trace.chosen, need.outcome, need.trace.pod.footprint
        if not (outcome and need.urgency):
            continue
        is_caught = (outcome.verdict, outcome.cause) == (Verdict.BLOCKED, Cause.LAUNCH_LOOP)
        if is_caught and outcome.gap and outcome.pool == scope.view.pool.name:
            yield _Caught(need.owner, need.urgency, size, outcome.gap)
        is_served_here = outcome.verdict is Verdict.NEEDS_NODE and chosen and chosen.pool.model is scope.model
        if is_served_here and chosen and chosen.launch.gap:
            yield _Caught(need.owner, Urgency.WANTED, size, chosen.launch.gap)


def _running(scope: WorkloadsScope) -> Iterator[_Caught]:
    """The pods in the pool must be able to start again."""
    for shape in scope.view.totals.load.shapes if scope.model.gaps.wide else ():
        if shape.workload and not shape.is_outdated:
            pod = shape.workload.requirements
            launch = alone(scope.model, pod)
            if launch and launch.gap:
                yield _Caught(shape.workload.owner, Urgency.WANTED, pod.footprint, launch.gap)
