"""Every Node of a pool drifts, as on a new image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from poolfit.api.output.diff import BlockedNode
from poolfit.api.output.drill import Drill, DrillItem, Result
from poolfit.cluster.drift import Drift
from poolfit.cluster.view import PoolView
from poolfit.findings.fixes.base import Candidate, combined
from poolfit.simulator.disruption.blockers import Blocker
from poolfit.simulator.disruption.causes import best_move
from poolfit.simulator.disruption.loop import Disruption
from poolfit.simulator.disruption.moves import Move
from poolfit.simulator.disruption.timeline import Timing, timeline_of
from poolfit.simulator.world import World
from poolfit.verdicts.nodes.blockers import CAUSES, clause_of, in_order
from poolfit.verdicts.nodes.settlement import launch_doubts
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.drill.base import NO_PODS, Rehearsal, shows_pods
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.lifts import Lifts
from poolfit.whatif.replacement import duration_of, no_place_for, pace_of, timed_annotation_notes
from poolfit.wording import counted, duration, listed

_LONGEST_WAIT = 600  # in seconds. Karpenter waits longer only while very many replacements are under way
_NEW_IMAGE = Drift(causes=("the image",))


def pools_to_replace(case: Case) -> list[str]:
    pools = (pool for pool in case.view.pools.values() if isinstance(pool, PoolView))
    return [pool.pool.name for pool in pools if pool.inputs.is_karpenters and pool.nodes]


def replace_pool(timing: Timing, name: str, case: Case) -> Rehearsal:
    view, drifting = case.view, case.view.pools[name]
    assert isinstance(drifting, PoolView)
    pools = {**view.pools, name: replace(drifting, drift=_NEW_IMAGE)}
    disruption = Disruption(Verdicts(replace(view, pools=pools), case.analysis.models).run_with({}))
    pool, first_new = disruption.world.pools.by_name[name], disruption.world.first_new
    own = [each for each in disruption.fleet if each.pool is pool and each.position < first_new]
    undrained = [each for each in disruption.undrained if each.pool is pool]
    if not (own or undrained):
        message = "The input does not show how Karpenter treats its Nodes."
        return Rehearsal(DrillItem(drill=Drill.REPLACE, subject=name, result=Result.UNKNOWN, message=message))
    disruption.replace_drifted()
    moves = [best_move(disruption, each) for each in disruption.fleet if each.pool is pool and each.drift]
    moves = [best_move(disruption, each) for each in undrained] + moves  # which hold up the others
    held = [move for move in moves if move.blockers or not move.doubt]
    line = timeline_of(disruption, pool, own, timing)
    total = len(own) + len(undrained)
    gone = total - len(moves)
    names = listed((f"{move.candidates[0].name} ({_cause_of(move)})" for move in held), most=4)
    rest = f" The rest take about {duration(line.seconds)}." if line else ""
    summary = f"{len(held)} of {counted(total, 'Node')} would never go: {names}.{rest}"
    sentences = [
        f"{gone} of {counted(total, 'Node')} would go" + (f": {duration_of(line)}." if line else ".")
    ]
    if line and line.paused_seconds:
        sentences += list(pace_of(disruption.candidates.budgets(pool), total))[1:]
    if held:
        sentences.append(f"{len(held)} would never go: {names}.")
    elif moves:
        sentences.append(f"Whether {moves[0].candidates[0].name} goes depends on {moves[0].doubt}.")
    doubts = [NO_PODS] * (not shows_pods(view)) + list(_doubts_of_launches(disruption, timing))
    item = DrillItem(
        drill=Drill.REPLACE,
        subject=name,
        result=Result.FAIL if held else Result.UNKNOWN if moves or doubts else Result.PASS,
        seconds=line and line.seconds,
        message=" ".join(sentences + doubts),
        summary=summary if held else None,
        at_once=line and line.most_at_once,
        extra_nodes=line and line.most_extra,
        held_nodes=tuple(entry for move in held for entry in _reasons(move, disruption.world)),
    )
    changes = partial(_changes, case, disruption.world, held)
    notes = list(timed_annotation_notes(case.state, {each.name for each in own}))
    return Rehearsal(item, changes, notes, timed_pools=[pool] * bool(line))


def _doubts_of_launches(disruption: Disruption, timing: Timing) -> Iterator[str]:
    yield from (f"It depends on {about}." for about in launch_doubts(disruption))
    pools = {node.pool for step in disruption.steps for node, _ in step.added}
    if any(timing.startup_in(pool) > _LONGEST_WAIT for pool in pools):
        yield f"Karpenter may give up on a replacement that takes over {duration(_LONGEST_WAIT)} to start."


def _cause_of(move: Move) -> str:
    if move.blockers:
        return CAUSES[in_order(move.blockers)[0].rule]
    return "pool not ready" if move.candidates[0].pool.model.inputs.unready else "no place for its pods"


def _reasons(move: Move, world: World) -> Iterator[BlockedNode]:
    (candidate,) = move.candidates
    for blocker in in_order(move.blockers):
        yield BlockedNode(node=candidate.name, subject=blocker.subject, message=clause_of(blocker, candidate))
    if move.unplaced:
        yield BlockedNode(node=candidate.name, subject=move.unplaced, message=no_place_for(move, world))


def _changes(case: Case, world: World, held: Sequence[Move]) -> Iterator[Candidate]:
    """All that holds its Nodes is lifted at once. A second try takes the other way, where there is one."""
    by_blocker: dict[Blocker, list[Move]] = defaultdict(list)
    for move in held:
        for blocker in move.blockers:
            by_blocker[blocker].append(move)
    lifts = Lifts(case, world)
    ways = list(
        filter(None, (list(lifts.of(blocker, by_blocker[blocker])) for blocker in in_order(by_blocker)))
    )
    for choice in range(min(max(map(len, ways), default=0), 2)):
        yield combined(each[min(choice, len(each) - 1)] for each in ways)
