"""The verdict on a kind of pod, once all the demand has been simulated together."""

from dataclasses import replace

from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.node_index import NodeState
from poolfit.cluster.records.node_claims import Stage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import ClusterView
from poolfit.quantities import MILLI
from poolfit.simulator.demand import Refused
from poolfit.simulator.run import Run
from poolfit.simulator.starting import Wait, age_of, failure_like, failures_in
from poolfit.verdicts.doubts import Unknown, of_launch
from poolfit.verdicts.missing_pools import may_have_another_pool
from poolfit.verdicts.outcome import Outcome, doubted, outcome_of
from poolfit.verdicts.refusal import why_claim_fails
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.unknowns import still_starting
from poolfit.verdicts.waiting import MEND_THE_NODE, REMEDIES, what_failed, what_it_awaits
from poolfit.wording import counted, listed, readable

_BY_DOMAINS = (Cause.AFFINITY, Cause.TOPOLOGY_SPREAD)


def of_placed(run: Run, kind: WorkloadShape, trace: PodTrace) -> Outcome:
    """`trace` is of one such pod before the run."""
    if doubt := next(iter(doubts_of_placed(run, kind, trace)), None):
        return doubted(trace, doubt)
    positions = run.nodes_of[kind]
    if positions.total() == run.bound_at_once[kind]:
        return Outcome(Verdict.FITS_NOW)
    starting = [run.world.nodes[p].state.name for p in positions if run.starting >> p & 1]
    if starting and run.new_nodes.keys().isdisjoint(positions):
        return Outcome(Verdict.NEEDS_NODE, why=f"It waits for {listed(starting, most=3)} to finish starting.")
    return Outcome(Verdict.NEEDS_NODE)


def doubts_of_placed(run: Run, kind: WorkloadShape, trace: PodTrace) -> list[Unknown]:
    found, positions = list(trace.doubts), run.nodes_of[kind]
    for name in sorted({run.new_nodes[p].pool.name for p in positions if p in run.new_nodes}):
        if launch := trace.launch_in(pool := trace.pools.by_name[name]):
            found += of_launch(trace.world, pool.model, trace.pod, launch)
    starting = [position for position in positions if run.starting >> position & 1]
    if starting and run.bound_at_once[kind] < positions.total() and not trace.served:
        found.append(still_starting(run.world.nodes[starting[0]].state.name))
    return found


def of_left(run: Run, kind: WorkloadShape, trace: PodTrace, alone: Outcome) -> Outcome:
    """`alone` is the verdict on that trace."""
    if wait := run.waits.get(kind) or _behind_failed_launch(run, kind, trace):
        return replace(_of_wait(run.world.view, wait, trace), unplaced=run.left[kind])
    if trace.pod.undecidable or not (trace.served or trace.fits_now or run.nodes_of[kind]):
        return replace(alone, unplaced=run.left[kind])
    last = outcome_of(PodTrace(run.world, trace.workload))
    if failed := run.failures.get(kind):
        pool, failure = failed.claim.launcher.pool, failed.failure
        why = f"Its NodeClaim fails, as {why_claim_fails(pool.model, failure)}"
        if last.verdict is not Verdict.BLOCKED and len(failed.claim.pods) > 1:
            last = Outcome(
                Verdict.UNKNOWN, failure.cause, pool.name, f"It depends on which pods arrive with it. {why}"
            )
        elif last.verdict is not Verdict.BLOCKED:
            last = Outcome(Verdict.BLOCKED, failure.cause, pool.name, why, failure.key)
    elif last.cause is None:  # one more would get a node
        reserving = [launcher.pool.name for launcher in run.launchers.values() if launcher.taken]
        about = "whether the scheduler binds it where Karpenter expects, as the two count in different ways"
        if reserving:
            about = f"how many units the reservations of {reserving[0]} have left"
        last = doubted(trace, Unknown(about, cause=Cause.UNSUPPORTED))
    elif last.verdict is Verdict.BLOCKED and last.cause in _BY_DOMAINS and may_have_another_pool(trace):
        why = f"A pool that the input lacks may take it. Otherwise: {last.why}"
        last = replace(last, verdict=Verdict.UNKNOWN, why=why, may_lack_pool=True)
    return replace(last, unplaced=run.left[kind], fits_alone=not trace.awaited)


def _behind_failed_launch(run: Run, kind: WorkloadShape, trace: PodTrace) -> Wait | None:
    """Karpenter has no place for it, as the NodeClaims that fail for other pods use up the limits."""
    if not (run.waits and kind.owner in run.pending_owners and trace.served):
        return None
    model, launch = trace.served.pool.model, trace.served.launch
    failure = failure_like(run.world.view, model, launch.clause, launch.holding)
    return Wait(model, failure) if failure else None


def _of_wait(view: ClusterView, wait: Wait, trace: PodTrace) -> Outcome:
    pool, on = wait.pool.inputs.name, wait.on
    if isinstance(on, NodeState) and (launch := trace.launch_in(trace.pools.by_name[pool])):
        on = failure_like(view, wait.pool, launch.clause, launch.holding) or on  # so no other would come
    if isinstance(on, NodeState):
        awaits = what_it_awaits(view, wait.pool, on)
        why = f"Karpenter counts on {on.name} for it, and so launches no other node. But {awaits}."
        if age_of(view, on.node) is None:
            why = f"It depends on whether its Node is only starting, as the input lacks its age. {why}"
            return Outcome(Verdict.UNKNOWN, Cause.NODE_NOT_INITIALIZED, pool, why)
        return Outcome(Verdict.BLOCKED, Cause.NODE_NOT_INITIALIZED, pool, f"{why} {MEND_THE_NODE}")
    why = f"It waits for a node of {pool}, where {what_failed(view, on)}. {REMEDIES[on.stage]}"
    # Only after a lack of capacity does Karpenter go on to another pool.
    for other in trace.pools.provisioning if on.stage is Stage.CAPACITY else ():
        if not failures_in(view, other.model) and (there := trace.launch_in(other)) and not there.failure:
            why = f"It depends on whether Karpenter falls back to {other.name}. {why}"
            return Outcome(Verdict.UNKNOWN, Cause.LAUNCH_FAILED, pool, why)
    return Outcome(Verdict.BLOCKED, Cause.LAUNCH_FAILED, pool, why)


def of_refused(view: ClusterView, refused: Refused) -> Outcome:
    if (exceeded := refused.quota) is None:
        why = "Its pods share a ReadWriteOncePod claim, so only one can run. Give each its own."
        return Outcome(Verdict.BLOCKED, Cause.VOLUME, None, why, unplaced=refused.pods, fits_alone=True)
    quota, name, title = view.quotas[exceeded.quota], exceeded.name, f"ResourceQuota/{exceeded.quota}"
    if exceeded.each is None:
        why = f"{title} wants {name} stated by each container. State it, or give the namespace a LimitRange."
    else:
        hard, each = (
            readable(name.partition(".")[2], amount) for amount in (quota.hard[name], exceeded.each)
        )
        takes = f", and each pod takes {each}" * ("." in name)
        allowed = (
            f"{hard} of {name}" if takes or "pods" not in name else counted(quota.hard[name] // MILLI, "pod")
        )
        why = f"{title} allows {allowed}{takes}, so no more pods are created. Raise the quota."
    if exceeded.is_doubtful:
        about = (
            f"whether the scopes of {title} cover it"
            if quota.is_scoped
            else "a LimitRange that files may lack"
        )
        why = f"It depends on {about}. Otherwise: {why}"
    verdict = Verdict.UNKNOWN if exceeded.is_doubtful else Verdict.BLOCKED
    return Outcome(verdict, Cause.QUOTA, None, why, unplaced=refused.pods)


def worst(*outcomes: Outcome) -> Outcome:
    """With the pods that all of that verdict leave."""
    order = (Verdict.FITS_NOW, Verdict.NEEDS_NODE, Verdict.UNKNOWN, Verdict.BLOCKED)
    found = max(outcomes, key=lambda outcome: (order.index(outcome.verdict), outcome.unplaced))
    return replace(found, unplaced=sum(each.unplaced for each in outcomes if each.verdict is found.verdict))
