"""Why a plan leaves pods without a node."""

from collections.abc import Iterator, Mapping

from poolfit.analysis.fit.claim import Claim
from poolfit.analysis.fit.domains import ALONE
from poolfit.analysis.fit.preferences import required_only
from poolfit.analysis.fit.topology import as_counts, cause_of
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.missing_pools import missing_pool
from poolfit.analysis.verdict.refusal import refusal_of
from poolfit.analysis.verdict.unknowns import unknowns
from poolfit.api.output.plan import Unplaced
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.scheduling import labels
from poolfit.whatif.plan.loop import Planner, Run


def unplaced(planner: Planner, run: Run) -> Iterator[Unplaced]:
    """One for each workload and cause."""
    merged: dict[object, Unplaced] = {}
    for workload in planner.queue:
        found = []
        if workload in run.failures:
            failure, count = run.failures[workload]
            found.append((count, Verdict.BLOCKED, failure.cause, f"Its NodeClaim fails, as {failure.why}"))
        if run.left[workload]:
            found.append((run.left[workload], *_why(planner, run, workload)))
        for count, verdict, cause, message in found:
            earlier = merged.get(key := (workload.owner, verdict, cause))
            merged[key] = Unplaced(
                subject=workload.owner,
                count=count + (earlier.count if earlier else 0),
                verdict=verdict,
                cause=cause,
                fits_alone=_fits_alone(planner.engine, workload),
                message=earlier.message if earlier else message,
            )
    yield from sorted(merged.values(), key=lambda entry: (-entry.count, entry.subject))


def without_claim(pods: Mapping[WorkloadShape, int]) -> Iterator[Unplaced]:
    message = "Its pods share a ReadWriteOncePod claim, so only one can run. Give each its own."
    for workload, count in pods.items():
        yield Unplaced(
            subject=workload.owner, count=count, verdict=Verdict.BLOCKED, cause=Cause.VOLUME, message=message
        )


def _fits_alone(engine: Engine, workload: WorkloadShape) -> bool:
    prospects = engine.prospects(workload)
    return bool(prospects.served) or engine.outcome(prospects).verdict is Verdict.FITS_NOW


def _why(planner: Planner, run: Run, workload: WorkloadShape) -> tuple[Verdict, Cause, str]:
    engine: Engine = planner.engine
    prospects = engine.prospects(workload)
    outcome = engine.outcome(prospects)
    is_tried = prospects.served and not workload.requirements.undecidable
    if outcome.verdict is Verdict.BLOCKED or (outcome.verdict is Verdict.UNKNOWN and not is_tried):
        return outcome.verdict, outcome.cause or Cause.UNSUPPORTED, outcome.why
    # The first would get a node, so the others of the plan are in the way.
    cause, why = _by_pools(planner, run, workload) or _by_topology(run, workload)
    doubts = (f"It depends on {unknown.about}." for unknown in unknowns(prospects))
    other_pool = missing_pool(prospects) and "A pool that the input lacks may take it."
    if cause is not Cause.LIMITS and (doubt := next(doubts, None) or other_pool):
        return Verdict.UNKNOWN, cause, f"{doubt} Otherwise: {why}"
    return Verdict.UNKNOWN if cause is Cause.UNSUPPORTED else Verdict.BLOCKED, cause, why


def _by_pools(planner: Planner, run: Run, workload: WorkloadShape) -> tuple[Cause, str] | None:
    pod, limits = workload.requirements, run.limits_of(workload)
    if not all(limit.allows("") for limit in limits if limit.key == labels.HOSTNAME):
        return None
    shared = [limit for limit in limits if limit.key != labels.HOSTNAME]
    for name, types in planner.types_for(workload).items():
        pool = run.pools[name]
        tries = (
            Claim(pool.launcher, types).with_pod(pod, required_only(pod, term), shared, {})
            for term in pod.clauses
        )
        if claim := next(filter(None, tries), None):
            if pool.taken and claim.types & pool.launchable:
                return (
                    Cause.UNSUPPORTED,
                    f"It depends on how many units the reservations of {name} have left.",
                )
            held = pod.changed(clauses=(claim.clause,))
            refusal = refusal_of(
                pool.pool.view, pool.pool.model, held, ALONE, pool.launchable, pool.remaining
            )
            return Cause.LIMITS, f"It gets furthest in {name}, where {refusal.why}"
    return None


def _by_topology(run: Run, workload: WorkloadShape) -> tuple[Cause, str]:
    limits = [limit for limit in run.limits_of(workload) if not limit.is_only_counted]
    if (
        not any(pool.pool.model.launcher.alone(workload.requirements) for pool in run.pools.values())
        or not limits
    ):
        return Cause.SIZE, "The Nodes that suit it are full, and no pool would launch one for it."
    # A new node is an empty host, so a limit on hosts stops only a pod that must be near others.
    limit = min(limits, key=lambda each: each.key == labels.HOSTNAME and each.allows(""))
    own = limit.constraint in workload.requirements.constraints
    title = f"Its {limit.constraint.title}" if own else "Other pods' anti-affinity"
    counts = f" (pods: {as_counts(limit.counts, limit.counts)})" * bool(limit.counts)
    why = f"{title} leaves no value of {limit.key} with room that a pool could give it{counts}."
    return cause_of(limit.constraint), f"{why} Give a pool further values, or soften the constraint."
