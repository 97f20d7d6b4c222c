"""The Nodes that a change leaves drifted, how fast Karpenter replaces them, and what holds some back."""

from collections.abc import Collection, Iterator, Sequence

from poolfit.api.output.diff import BlockedNode
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.state import ClusterState
from poolfit.findings.changes import NODES_DRIFTED
from poolfit.pools.usable import UsablePool
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Budgets, PoolBudget, Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.causes import best_move, forbidding
from poolfit.simulator.disruption.moves import Move
from poolfit.simulator.disruption.timeline import Timeline, Timing, timeline_of
from poolfit.simulator.world import World
from poolfit.verdicts.nodes.blockers import clause_of
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.wording import counted, duration, listed, sentence


class Replacements:
    """Those that had drifted before the change are not its doing, unless it drifts their whole pool."""

    def __init__(self, before: Settlement, after: Settlement, timing: Timing | None) -> None:
        self._after = after
        earlier = {name for name, each in before.at_first.items() if each.drift}
        self.drifted = [
            each
            for name, each in sorted(after.at_first.items())
            if each.drift and (name not in earlier or _drifts_whole(each.pool))
        ]
        self.blocked: list[BlockedNode] = []
        self.stuck: list[BlockedNode] = []
        """Karpenter launches a replacement before it drains a Node, and leaves the Node if it cannot."""
        for candidate in filter(None, (after.staying.get(each.name) for each in self.drifted)):
            self._judge(candidate)
        pools = dict.fromkeys(each.pool for each in self.drifted) if timing and after.settles else {}
        lines = {
            pool: timeline_of(after.disruption, pool, after.at_first.values(), timing)
            for pool in pools
            if timing
        }
        self._timelines = {pool: line for pool, line in lines.items() if line}
        self.seconds = max((line.seconds for line in self._timelines.values()), default=None)
        self.assumptions = list(timing_notes(timing, self._timelines)) if timing else []

    @property
    def rules_out_some(self) -> bool:
        """Whether some are drifted because their pool can no longer launch their like."""
        return any(not _drifts_whole(each.pool) for each in self.drifted)

    def findings(self) -> Iterator[tuple[str, Finding]]:
        for pool in dict.fromkeys(each.pool for each in self.drifted):
            message = self._message(pool, [each for each in self.drifted if each.pool is pool])
            yield (
                pool.name,
                Finding(
                    code=NODES_DRIFTED, severity=Severity.INFO, subject=pool.model.subject, message=message
                ),
            )

    def _judge(self, candidate: Candidate) -> None:
        disruption, name = self._after.disruption, candidate.name
        forbidden, move = forbidding(disruption, candidate), best_move(disruption, candidate)
        for blocker in move.blockers:
            entry = BlockedNode(node=name, subject=_subject(blocker), message=clause_of(blocker, candidate))
            (self.blocked if blocker in forbidden else self.stuck).append(entry)
        if move.unplaced and not move.doubt:
            self.stuck.append(
                BlockedNode(node=name, subject=move.unplaced, message=no_place_for(move, disruption.world))
            )

    def _message(self, pool: UsablePool, own: Sequence[Candidate]) -> str:
        names, nodes = [each.name for each in own], sum(e.pool is pool for e in self._after.at_first.values())
        held = {entry.node for entry in (*self.blocked, *self.stuck)}.intersection(names)
        why = listed(dict.fromkeys(each.drift or "" for each in own), most=2)
        drifted = f"{len(names)} of the pool's {counted(nodes, 'Node')} ({listed(names, most=3)})"
        if len(held) == len(names):
            return f"{drifted} would drift because of {why}, and Karpenter could replace none of them."
        pods = sum(each.pods.total() for each in own if each.name not in held)
        pace = " ".join(pace_of(self._after.disruption.candidates.budgets(pool), nodes))
        if line := self._timelines.get(pool):
            pace += f" {sentence(duration_of(line))}."
        evictions = f"and evict {counted(pods, 'pod')}. {pace}"
        if not held:
            return f"Karpenter would replace {drifted} because of {why}, {evictions}"
        rest = f"{len(held)} of them cannot be drained ({listed(sorted(held), most=3)})."
        replaced = f"Karpenter would replace {len(names) - len(held)}, {evictions}"
        return f"{drifted} would drift because of {why}. {replaced} {rest}"


def no_place_for(move: Move, world: World) -> str:
    if move.candidates[0].is_static:
        return "its pool can launch no node"
    if unready := move.candidates[0].pool.model.inputs.unready:
        return f"{unready}, so no replacement is launched"
    today = (usage for usage in world.view.usage or () if usage.state.name == move.candidates[0].name)
    is_there = any(shape.owner == move.unplaced for usage in today for shape in usage.shapes)
    pods = f"the pods of {move.unplaced}" + ("" if is_there else " that move there first")
    return f"no Node has room for {pods}, and none can be launched for them"


def pace_of(budgets: Budgets, nodes: int) -> Iterator[str]:
    """Sentences on how many drifted Nodes go together, at most times and in each window."""
    *windows, (usual, _) = budgets.phases(Reason.DRIFTED, nodes)
    if usual:
        yield f"Its budgets allow at most {usual.of(nodes)} at a time."
    for budget, _ in windows:
        assert budget is not None
        amount = f"Its budgets allow {budget.of(nodes)} at a time" if budget.amount else "It pauses"
        yield f"{amount} {_window(budget)}."
    if not usual:
        yield f"{'At any other time no' if windows else 'No'} budget slows it, and all may go at once."


def duration_of(line: Timeline) -> str:
    waits = f", of which {duration(line.paused_seconds)} in pauses" * bool(line.paused_seconds)
    extra = (
        f"at most {counted(line.most_extra, 'extra node')} at once" if line.most_extra else "no extra node"
    )
    return f"it takes about {duration(line.seconds)}{waits}, with {extra}"


def timing_notes(timing: Timing, pools: Collection[UsablePool]) -> Iterator[str]:
    if not pools:
        return
    names = sorted(pool.name for pool in pools if not timing.is_measured(pool))
    assumed = f"a Node drains in {duration(timing.drain)} (--node-drain)"
    if names:
        starts = f"a node of {listed(names)} starts in {duration(timing.startup)} (--node-startup)"
        assumed = f"{starts} and {assumed}"
    yield f"The real duration. It assumes that {assumed}, with no wait for a PodDisruptionBudget."


def timed_annotation_notes(state: ClusterState, nodes: Collection[str]) -> Iterator[str]:
    """A snapshot does not say when a pod started, so the wait cannot be part of a duration."""
    if timed := [pod for pod in state.pods.values() if pod.protected_seconds and pod.node in nodes]:
        owners = listed(sorted({pod.shape.owner for pod in timed}), most=3)
        longest = duration(max(pod.protected_seconds for pod in timed))
        yield f"The wait for {owners}: a timed do-not-disrupt keeps its Node for up to {longest} more."


def _window(budget: PoolBudget) -> str:
    return f"for {budget.duration} each time that the schedule {budget.schedule!r} (UTC) fires"


def _drifts_whole(pool: UsablePool) -> bool:
    return bool(pool.view.drift and pool.view.drift.causes)


def _subject(blocker: Blocker) -> str:
    if blocker.rule in (Rule.ZERO_BUDGET, Rule.BAD_SCHEDULE):
        return f"spec.disruption.budgets[{blocker.part}]"
    return DO_NOT_DISRUPT if blocker.rule is Rule.NODE_ANNOTATION else blocker.subject
