"""A pod's prospects → its verdict."""

from collections import Counter
from dataclasses import dataclass, replace

from poolfit.analysis.fit.existing_nodes import Obstacle
from poolfit.analysis.fit.topology import Doubt
from poolfit.analysis.regions import guess_note
from poolfit.analysis.verdict.missing_pools import missing_pool
from poolfit.analysis.verdict.other_regions import other_region
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.analysis.verdict.unknowns import unknowns
from poolfit.analysis.wording import counted
from poolfit.api.verdict import Cause, Verdict

_BY_KIND_OF_NODE = (Cause.SELECTOR, Cause.TAINT, Cause.VOLUME)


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
    other_region: str | None = None
    """One in which that pool would launch a node for it, while the pool's own is only guessed."""


def outcome_of(prospects: Prospects) -> Outcome:
    pod, served = prospects.pod, prospects.served
    if pod.undecidable:
        return _doubted(prospects, Doubt(Cause.UNSUPPORTED, pod.undecidable))
    # Room for some of them does not hide what stops the rest.
    if prospects.fits_now and (served or prospects.all_fit_now):
        return _doubted(prospects, prospects.doubts[0]) if prospects.doubts else Outcome(Verdict.FITS_NOW)
    if served:
        doubt = prospects.doubt_of(*served)
        return _doubted(prospects, doubt) if doubt else Outcome(Verdict.NEEDS_NODE)
    blocked = _blocked(prospects)
    if prospects.fits_now and not prospects.excess:
        room = f"The Nodes have room for at most {prospects.alike.room_now} of its {prospects.count} pods."
        blocked = replace(blocked, why=f"{room} {blocked.why}")
    if prospects.volume_fault:
        return blocked
    if unknown := next(unknowns(prospects), None):
        why = f"It depends on {unknown.about}."
        if unknown.pool and blocked.pool != unknown.pool:
            return Outcome(Verdict.UNKNOWN, blocked.cause, unknown.pool, why)
        return Outcome(Verdict.UNKNOWN, blocked.cause, blocked.pool, f"{why} Otherwise: {blocked.why}")
    if other := other_region(prospects):
        model = prospects.pools.by_name[other.pool].model
        note = guess_note(model, f"in {other.region} the pool {other.pool} would launch a node for it")
        why = f"{note} Otherwise: {blocked.why}"
        return Outcome(Verdict.UNKNOWN, blocked.cause, other.pool, why, other_region=other.region)
    if missing := missing_pool(prospects):
        why = f"{missing} {blocked.why}"
        return replace(blocked, verdict=Verdict.UNKNOWN, why=why, is_meant_for_pool=False, may_lack_pool=True)
    return blocked


def _doubted(prospects: Prospects, doubt: Doubt) -> Outcome:
    entry = prospects.served or prospects.growing_group or prospects.nearest
    return Outcome(Verdict.UNKNOWN, doubt.cause, entry and entry.pool.name, f"It depends on {doubt.about}.")


def _blocked(prospects: Prospects) -> Outcome:
    nearest = prospects.nearest
    name = nearest.pool.name if nearest else None
    if fault := prospects.volume_fault:
        return Outcome(Verdict.BLOCKED, Cause.VOLUME, name, fault[0].upper() + fault[1:])
    if nearest is None:
        return _on_nodes(prospects, None, any_cause=True) or Outcome(
            Verdict.BLOCKED, Cause.SELECTOR, None, "There is no pool that could launch a node for it."
        )
    refusal = nearest.refusal
    of_pool = Outcome(
        Verdict.BLOCKED,
        refusal.cause,
        name,
        f"It gets furthest in {name}, where {refusal.why}",
        refusal.key,
        is_meant_for_pool=refusal.is_selected and refusal.cause is not Cause.TAINT,
    )
    # A pod that only some existing Nodes suit is held up by what holds on those.
    is_tied = refusal.cause is Cause.VOLUME or (refusal.cause is Cause.SELECTOR and not refusal.is_selected)
    is_static = nearest.pool.model.pool.is_static and refusal.cause is Cause.LIMITS
    if not (is_tied or is_static) or not (on_nodes := _on_nodes(prospects, name, any_cause=False)):
        return of_pool
    if is_static and on_nodes.cause is Cause.SIZE:
        return of_pool
    return replace(on_nodes, why=f"{on_nodes.why} {of_pool.why}")


def _on_nodes(prospects: Prospects, pool: str | None, *, any_cause: bool) -> Outcome | None:
    """By the Nodes that come nearest."""
    found: Counter[Obstacle] = Counter(
        obstacle
        for obstacle in prospects.obstacles.values()
        if obstacle and (any_cause or obstacle.cause not in _BY_KIND_OF_NODE)
    )
    if not found:
        return None
    obstacle = max(sorted(found), key=lambda obstacle: (obstacle.cause.nearness, found[obstacle]))
    why = f"On the {counted(found[obstacle], 'Node')} where it gets furthest: {obstacle.reason}."
    return Outcome(Verdict.BLOCKED, obstacle.cause, pool, why)
