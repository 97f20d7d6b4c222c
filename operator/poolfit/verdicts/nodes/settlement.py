"""The cluster once Karpenter would rest, and what holds each Node that is still there."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property

from poolfit.cluster.kinds import BUDGET
from poolfit.pools.bits import members, union
from poolfit.pools.cost import node_prices
from poolfit.scheduling import labels
from poolfit.simulator.demand import MAX_NODES, MAX_PODS
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.causes import best_move, forbidding
from poolfit.simulator.disruption.loop import Disruption, Step
from poolfit.simulator.disruption.moves import Move, preferences_of
from poolfit.simulator.run import Progress, unreported
from poolfit.simulator.starting import failures_in
from poolfit.verdicts.verdicts import Verdicts
from poolfit.verdicts.waiting import launch_doubt, stall_notes, zone_is_down
from poolfit.wording import counted, listed, unpriced_note

# To prove a cause takes another settlement. None is begun once so many pods have been tried in all.
_MOST_PODS_TRIED = 20_000
# The most Nodes that are settled: for a report, and by `diff` and the operator. So many pods go with each.
IN_A_REPORT, UNASKED, PODS_PER_NODE = 100, 500, MAX_PODS // MAX_NODES


class Settlement:
    """Raises PlanError."""

    def __init__(
        self, verdicts: Verdicts, most_nodes: int = MAX_NODES, progress: Progress = unreported
    ) -> None:
        """A larger cluster is not settled. Each of its Nodes is only tried alone, in the cluster as it is."""
        self.verdicts, self._progress = verdicts, progress
        nodes = verdicts.demand.view.usage or ()
        running = sum(count for usage in nodes for shape, count in usage.shapes.items() if shape.workload)
        self._pods = running + verdicts.pods.total()
        is_small = len(nodes) <= most_nodes and self._pods <= PODS_PER_NODE * most_nodes
        self.disruption = Disruption(verdicts.run_with({}) if is_small else verdicts.run, progress=progress)
        self.settles = is_small and self.disruption.world.present.bit_count() <= most_nodes
        self.world = self.disruption.world
        self._launched = tuple(self.disruption.new_nodes.values())
        self.at_first = {
            each.name: each for each in self.disruption.fleet if each.position < self.world.first_new
        }
        """Karpenter's Nodes, once the pods that wait are placed."""
        if self.settles:
            self.disruption.settle()
        self.unproved: list[str] = []
        """The Nodes whose causes rest on one trial. Like the next two, it is filled with `moves`."""
        self.outrun: set[str] = set()
        """Those that could go alone, and would stay because others would go first."""
        self.freeing_steps: dict[str, Step] = {}
        """In which the held Nodes would go."""

    @cached_property
    def prices(self) -> dict[str, int]:
        """By name, of the Nodes and of all that are launched."""
        every = (*self._launched, *(node for step in self.disruption.steps for node, _ in step.added))
        return node_prices(self.verdicts.cluster, self.verdicts.models) | {
            n.name: n.launched.price or 0 for n in every
        }

    @cached_property
    def unpriced(self) -> dict[str, bool]:
        """By name, whether each node with no price is there in the end."""
        nodes = (each for each in enumerate(self.world.nodes) if not each[1].state.node.virtual)
        world, prices = self.world, self.prices
        # A new node that the scheduler left empty was never counted.
        names = ((n, u.state.name) for n, u in nodes if n < world.first_new or u.state.name in prices)
        return {name: bool(world.present >> n & 1) for n, name in names if not prices.get(name)}

    @property
    def cost(self) -> int:
        return self.cost_at(self.prices)

    def cost_at(self, prices: Mapping[str, int]) -> int:
        return sum(prices.get(self.world.nodes[p].state.name, 0) for p in members(self.world.present))

    @cached_property
    def steps_by_node(self) -> dict[str, Step]:
        return _by_node(self.disruption.steps)

    @cached_property
    def staying(self) -> dict[str, Candidate]:
        every = (*self.disruption.fleet, *self.disruption.undrained)
        return {each.name: each for each in every if each.position < self.world.first_new}

    @cached_property
    def moves(self) -> dict[str, Move]:
        """For Nodes that stay, what Karpenter would do but for the blockers. With none, it is free to."""
        tried = (
            each for each in self.staying.values() if not each.is_static or each.drift or each.node.deleting
        )
        moves = {
            each.name: best_move(self.disruption, each) for each in tried if self._is_worth_a_trial(each)
        }
        if self.settles:
            self._prove(moves)
        return moves

    def _is_worth_a_trial(self, candidate: Candidate) -> bool:
        if (
            self.settles
            or candidate.node.deleting
            or forbidding(self.disruption, candidate)
            or any(map(preferences_of, candidate.pods))
        ):
            return True
        is_spot = candidate.node.labels.get(labels.CAPACITY_TYPE) == labels.SPOT
        return is_spot or any(fitter.required for fitter in self.world.pools.fitters)

    def _prove(self, moves: dict[str, Move]) -> None:
        """Other Nodes' pods may fill one that is held, and two that could each go may not both."""
        suspects = {name: self._suspects(name, move) for name, move in moves.items() if _can_be_lifted(move)}
        self._pods_tried = self.disruption.mover.pods_tried
        while suspects:
            groups = defaultdict(list)
            for name, own in suspects.items():
                groups[own.pop(0)].append(self.staying[name])
            for lifted, group in sorted(groups.items(), key=lambda entry: -sum(e.price for e in entry[1])):
                steps = self._steps_without(lifted, group)
                for name in (each.name for each in group):
                    move = moves[name]
                    if steps is None:
                        self.unproved += [name] * move.is_possible
                    elif name in steps:
                        moves[name] = Move(move.candidates, move.pods, blockers=list(lifted))
                        self.freeing_steps[name] = steps[name]
                    elif suspects[name]:
                        continue
                    elif move.is_possible:
                        moves[name] = replace(move, is_dearer=True)
                        self.outrun.add(name)
                    del suspects[name]

    def _suspects(self, name: str, move: Move) -> list[frozenset[Blocker]]:
        """The fewest first. It may go before it gets more pods, or with others and no 15 spot types."""
        together = [blocker for blocker in move.blockers if blocker.rule is not Rule.SPOT_TYPES]
        sets = (forbidding(self.disruption, self.staying[name]), together, move.blockers)
        return list(dict.fromkeys(frozenset(blockers) for blockers in sets if blockers))

    def _steps_without(self, lifted: Set[Blocker], own: Sequence[Candidate]) -> dict[str, Step] | None:
        """By the Nodes that go. None once too much has been tried."""
        if self._pods_tried > _MOST_PODS_TRIED:
            return None
        freed = Disruption(self.verdicts.run_with({}), lifted, self._progress)
        freed.settle(until_gone=union(1 << each.position for each in own))
        self._pods_tried += freed.mover.pods_tried + self.verdicts.pods.total() + self._pods // 4
        return _by_node(freed.steps)

    def not_checked(self) -> Iterator[str]:
        yield from self.doubts()
        if self.at_first and self.disruption.steps:
            yield "When Karpenter acts: consolidateAfter and the schedules of budgets only delay it."
            yield "Where evicted pods land. They are assumed to go where Karpenter plans them."

    def doubts(self) -> Iterator[str]:
        """What is not checked in this cluster, beyond what never is."""
        view, fleet = self.verdicts.cluster, self.at_first.values()
        if names := sorted(self.unpriced):
            yield unpriced_note(names)
        if not fleet:
            return
        if view.unready_zones:
            down = listed(zone_is_down(view, zone) for zone in sorted(view.unready_zones))
            yield f"The healthy cluster. These figures are of an outage in {down}. Mend that first."
        if any(step.added for step in self.disruption.steps):
            yield from stall_notes(view)
        if not self.settles:
            yield "What Karpenter would do in all. The cluster is too large, so each Node is tried alone."
        if BUDGET.title in view.unseen:
            yield "The PodDisruptionBudgets, which could not be read."
        if doubted := self._doubted():
            nodes = f"{counted(len(doubted), 'Node')} ({listed(doubted, most=3)})"
            yield f"Whether {nodes} would go. See `poolfit nodes`."
        yield from (f"The replacements depend on {about}." for about in launch_doubts(self.disruption))
        if self.disruption.stalled_by:
            yield f"What Karpenter would do once {self.disruption.stalled_by.subject} is within its limits."
        if names := sorted(each.pool.name for each in fleet if not each.pool.model.prices.are_real):
            yield f"The real prices in {listed(dict.fromkeys(names))}. Its types are ordered by their size."

    def _doubted(self) -> list[str]:
        def is_doubted(each: Candidate) -> bool:
            last = (self.disruption.refused.get(reason, [each]) for reason in Reason)
            return bool(each.doubt) or any(move and move.doubt for move in last)

        return sorted(name for name, each in self.staying.items() if is_doubted(each))


def launch_doubts(disruption: Disruption) -> Iterator[str]:
    """On the replacements that its steps have launched. Worded to follow "it depends on"."""
    view = disruption.world.view
    for pool in dict.fromkeys(node.pool for step in disruption.steps for node, _ in step.added):
        for failure in failures_in(view, pool.model)[:1]:
            yield launch_doubt(view, failure)


def _can_be_lifted(move: Move) -> bool:
    is_lasting = any(b.rule in (Rule.SEVERAL_REPLACEMENTS, Rule.NOT_INITIALIZED) for b in move.blockers)
    return bool(move.blockers) and not (move.doubt or is_lasting or move.candidates[0].node.deleting)


def _by_node(steps: Sequence[Step]) -> dict[str, Step]:
    return {candidate.name: step for step in steps for candidate in step.removed}
