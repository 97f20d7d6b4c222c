"""A pod's trace → its verdict."""

from collections import Counter
from dataclasses import dataclass, replace

from poolfit.api.verdict import Cause, Verdict
from poolfit.pools.karpenter_gap import KarpenterGap
from poolfit.pools.regions import guess_note
from poolfit.simulator.node_filter import BY_KIND_OF_NODE
from poolfit.verdicts.constraints import reason_of
from poolfit.verdicts.doubts import Unknown
from poolfit.verdicts.missing_pools import missing_pool
from poolfit.verdicts.other_regions import other_region
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.unknowns import unknowns
from poolfit.verdicts.waiting import only_unready_nodes
from poolfit.wording import counted


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    cause: Cause | None = None
    pool: str | None = None
    """The nearest, where it is Blocked or Unknown."""
    why: str = ""
    """Sentences on the cause and the remedy."""
    key: str | None = None
    is_meant_for_pool: bool = False
    """The cause lies in that pool, which it selects and tolerates."""
    may_lack_pool: bool = False
    runs_otherwise: bool = False
    """It is on a template whose pods run, differ from it, and would get a node again."""
    other_region: str | None = None
    """One in which that pool would launch a node for it, while the pool's own is only guessed."""
    gap: KarpenterGap | None = None
    """Of a launch loop."""
    unplaced: int = 0
    """How many of the pods that wait or are missing get no node."""
    fits_alone: bool = False
    """One such pod would get a node, and the other pods are in the way."""


def outcome_of(trace: PodTrace) -> Outcome:
    """For one such pod and no other."""
    served = trace.served
    if trace.pod.undecidable or trace.fits_now:
        return doubted(trace, trace.doubts[0]) if trace.doubts else Outcome(Verdict.FITS_NOW)
    if served:
        doubt = trace.doubt_of(*served)
        return doubted(trace, doubt) if doubt else Outcome(Verdict.NEEDS_NODE)
    blocked = _blocked(trace)
    if trace.volume_fault:
        return blocked
    if trace.unready_hosts:
        blocked = replace(blocked, why=f"{only_unready_nodes(trace.unready_hosts)} {blocked.why}")
    if unknown := next(unknowns(trace), None):
        why = f"It depends on {unknown.about}."
        if unknown.pool and blocked.pool != unknown.pool:
            return Outcome(Verdict.UNKNOWN, blocked.cause, unknown.pool, why)
        return Outcome(Verdict.UNKNOWN, blocked.cause, blocked.pool, f"{why} Otherwise: {blocked.why}")
    if other := other_region(trace):
        model = trace.pools.by_name[other.pool].model
        note = guess_note(model, f"in {other.region} the pool {other.pool} would launch a node for it")
        why = f"{note} Otherwise: {blocked.why}"
        return Outcome(Verdict.UNKNOWN, blocked.cause, other.pool, why, other_region=other.region)
    if missing := missing_pool(trace):
        why = f"{missing} {blocked.why}"
        return replace(blocked, verdict=Verdict.UNKNOWN, why=why, is_meant_for_pool=False, may_lack_pool=True)
    return blocked


def doubted(trace: PodTrace, doubt: Unknown) -> Outcome:
    entry = trace.served or trace.growing_group or trace.nearest
    why = f"It depends on {doubt.about}. {doubt.remedy}".rstrip()
    return Outcome(Verdict.UNKNOWN, doubt.cause, entry and entry.pool.name, why)


def _blocked(trace: PodTrace) -> Outcome:
    nearest = trace.nearest
    name = nearest.pool.name if nearest else None
    if fault := trace.volume_fault:
        return Outcome(Verdict.BLOCKED, Cause.VOLUME, name, fault[0].upper() + fault[1:])
    if nearest is None:
        return _on_nodes(trace, None, any_cause=True) or Outcome(
            Verdict.BLOCKED, Cause.SELECTOR, None, "There is no pool that could launch a node for it."
        )
    refusal = nearest.refusal
    of_pool = Outcome(
        Verdict.BLOCKED,
        refusal.cause,
        name,
        f"In the nearest pool, {name}, {refusal.why}",
        refusal.key,
        is_meant_for_pool=refusal.is_selected and refusal.cause is not Cause.TAINT,
        gap=trace.chosen.launch.gap if trace.chosen else None,
    )
    # A pod that only some existing Nodes suit is held up by what holds on those.
    is_tied = refusal.cause is Cause.VOLUME or (refusal.cause is Cause.SELECTOR and not refusal.is_selected)
    is_static = nearest.pool.model.pool.is_static and refusal.cause is Cause.LIMITS
    if not (is_tied or is_static) or not (on_nodes := _on_nodes(trace, name, any_cause=False)):
        return of_pool
    if is_static and on_nodes.cause is Cause.SIZE:
        return of_pool
    return replace(on_nodes, why=f"{on_nodes.why} {of_pool.why}")


def _on_nodes(trace: PodTrace, pool: str | None, *, any_cause: bool) -> Outcome | None:
    """By the Nodes that come nearest."""
    obstacles = (o for o in trace.obstacles.values() if o and (any_cause or o.cause not in BY_KIND_OF_NODE))
    if not (found := Counter((obstacle.cause, reason_of(obstacle)) for obstacle in obstacles)):
        return None
    cause, reason = max(sorted(found), key=lambda entry: (entry[0].nearness, found[entry]))
    why = f"It is kept off {counted(found[cause, reason], 'Node')} that would otherwise do: {reason}."
    return Outcome(Verdict.BLOCKED, cause, pool, why)
