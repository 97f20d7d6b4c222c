"""Karpenter's disruption controller, pass after pass, until it would rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice, zip_longest
from operator import attrgetter

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import new_pod
from poolfit.cluster.totals import NODES
from poolfit.pools.bits import members, union
from poolfit.pools.usable import UsablePool
from poolfit.quantities import MILLI
from poolfit.simulator.disruption.blockers import Blocker, Rule, subjects_of
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.candidates import Candidate, Candidates, is_movable
from poolfit.simulator.disruption.consolidation import PriceLimit, judge
from poolfit.simulator.disruption.moves import Move, Mover, Pods, tie_breaks
from poolfit.simulator.disruption.refused import RefusedMoves
from poolfit.simulator.disruption.static import beyond_replicas
from poolfit.simulator.launch import Failure
from poolfit.simulator.node_filter import NodeFilter
from poolfit.simulator.provisioner import OpenClaim
from poolfit.simulator.run import NewNode, Progress, Run, add_node, unreported
from poolfit.simulator.starting import finish_starts

BEYOND_REPLICAS = "Replicas"
_MOST_AT_ONCE, _MOST_REMEMBERED = 101, 5000


@dataclass(slots=True)
class Step:
    reason: str
    removed: Sequence[Candidate]
    added: list[tuple[NewNode, NodeUsage]] = field(default_factory=list)
    destinations: Mapping[str, Pods] = field(default_factory=dict)
    """By the names of the nodes that get their pods."""


class Disruption:
    """It goes on from where a run has left the world. Each action ends before the next begins."""

    def __init__(self, run: Run, lifted: Set[Blocker] = frozenset(), progress: Progress = unreported) -> None:
        """It acts as if the lifted blockers were not there."""
        self.world, self.launchers, self._lifted, self._progress = run.world, run.launchers, lifted, progress
        finish_starts(self.world)
        self.world.lift_limits(subjects_of(lifted, Rule.AT_LIMIT))
        self.left, self.new_nodes = +run.left, dict(run.new_nodes)
        self.steps: list[Step] = []
        self.stalled_by: Blocker | None = None
        """A replacement that cannot be created is chosen again in every pass, so no later move is tried."""
        self.candidates, self.mover = Candidates(self.world), Mover(self.world, self.left)
        self.undrained = [*filter(None, map(self.candidates.at, members(self.world.deleting)))]
        """Being deleted, and kept by pods that may not be evicted."""
        self.refused = RefusedMoves()
        self._is_free = lru_cache(_MOST_REMEMBERED)(self._has_no_blocker)
        self._methods = [
            (self._emptiness, Reason.EMPTY),
            (self._drift, Reason.DRIFTED),
            (self._multi_node, Reason.UNDERUTILIZED),
            (self._single_node, Reason.UNDERUTILIZED),
        ]
        self._survey()

    def settle(self, until_gone: int = -1) -> None:
        """It stops early once those nodes are gone."""
        for position in members(self.world.open):
            self.world.evict(position, lambda shape: shape.is_terminating and not is_movable(shape))
        self._survey()
        if surplus := list(beyond_replicas(self.fleet)):
            self._carry_out(BEYOND_REPLICAS, Move(surplus, Pods()))
        while self.world.present & until_gone and (self._act() or self._look_again()):
            pass

    def replace_drifted(self) -> None:
        """As `settle`, but only as long as drifted Nodes go."""
        self._methods = self._methods[:2]
        self.settle(until_gone=union(1 << each.position for each in self.fleet if each.drift))

    def allowed(self, pool: UsablePool, reason: Reason) -> int | Blocker:
        if (pool, reason) not in self._allowed:
            nodes = (each.node for each in self.fleet if each.pool is pool)
            undrained = sum(each.pool is pool for each in self.undrained)
            self._allowed[pool, reason] = self.candidates.budgets(pool).allowed(reason, nodes, undrained)
        return self._allowed[pool, reason]

    def consolidation(
        self, candidates: Sequence[Candidate], lifted: Set[Blocker], most_claims: int = 1
    ) -> Move:
        pods = Pods()
        for candidate in candidates:
            pods.update(candidate.pods)
        self._report()
        moves = []
        for near in tie_breaks(candidates[0], pods):
            move = self.mover.move(candidates, pods, lifted, PriceLimit(candidates, most_claims), near)
            moves.append(self._within_limits(judge(move, self.launchers, self.fleet)))
        return min(moves, key=lambda move: (not move.is_possible, len(move.blockers)))

    def replacement(self, candidate: Candidate, lifted: Set[Blocker] = frozenset()) -> Move:
        """Of a drifted Node, at any price."""
        if candidate.is_static:
            limit = candidate.pool.model.inputs.launch.limits.get(NODES)
            is_full = limit is not None and limit <= MILLI * sum(e.pool is candidate.pool for e in self.fleet)
            blockers = [Blocker(Rule.STATIC_LIMIT, candidate.pool.model.subject)] * is_full
            is_served = candidate.pool in self.world.pools.others and candidate.pool.model.index.usable
            return Move(
                [candidate],
                Pods(),
                blockers=blockers,
                unplaced=None if is_served else candidate.pool.model.subject,
            )
        pods, evictions = candidate.pods.copy(), self.candidates.evictions
        for shape, count in candidate.usage.shapes.items():
            is_ended = not set(evictions.blockers(shape)) <= self._lifted  # by the grace period
            if shape.workload and is_ended and evictions.is_never_evicted(shape):
                pods[shape.workload] -= count
        self._report()
        return self._within_limits(self.mover.move([candidate], +pods, self._lifted | lifted))

    def _act(self) -> bool:
        """One pass. The first method that has a move ends it."""
        self.stalled_by = None
        for method, reason in self._methods:
            if move := method():
                self.stalled_by = self._over_limit(move)
                if not self.stalled_by:
                    self._carry_out(reason, move)
                return not self.stalled_by
        return False

    def _look_again(self) -> bool:
        """At all that was passed over since the last step, so that it rests only where Karpenter would."""
        if not self.refused.forget_all():
            return False
        self._provision(+self.left, self.steps[-1])
        self._survey()
        return True

    def _emptiness(self) -> Move | None:
        empty = (each for each in self._by_savings(Reason.EMPTY) if not any(map(is_buffer, each.pods)))
        chosen = list(self._within_budgets(empty, Reason.EMPTY))
        return Move(chosen, Pods()) if chosen else None

    def _drift(self) -> Move | None:
        """A pod that only a grace period ends moves long after the others, so its Node is last."""

        def order(each: Candidate) -> tuple[object, ...]:
            return not each.is_static, bool(each.pods), bool(each.of_pods), each.name

        drifted = (each for each in self.fleet if each.drift and self._is_eligible(each, Reason.DRIFTED))
        for candidate in sorted(drifted, key=order):
            if move := self._tried(Reason.DRIFTED, [candidate]):
                return move
        return None

    def _multi_node(self) -> Move | None:
        """A binary search for the longest start of the list that can go together."""
        allowed = self._within_budgets(self._by_savings(Reason.UNDERUTILIZED), Reason.UNDERUTILIZED)
        chosen = list(islice(allowed, _MOST_AT_ONCE))
        least, most, best = 2, len(chosen), None
        while least <= most:
            count = (least + most) // 2
            if move := self._tried(Reason.UNDERUTILIZED, chosen[:count]):
                best, least = move, count + 1
            else:
                most = count - 1
        return best

    def _single_node(self) -> Move | None:
        """Each pool's best, then each one's second. Within a round their order is left to chance."""
        by_pool = defaultdict(list)
        for candidate in self._by_savings(Reason.UNDERUTILIZED):
            by_pool[candidate.pool].append(candidate)
        for turn in zip_longest(*by_pool.values()):
            stalling = None
            for move in filter(None, (self._tried(Reason.UNDERUTILIZED, [each]) for each in turn if each)):
                if not self._over_limit(move):
                    return move
                stalling = move
            if stalling:
                return stalling
        return None

    def _tried(self, reason: Reason, candidates: Sequence[Candidate]) -> Move | None:
        if self.refused.get(reason, candidates):
            return None
        is_drift = reason is Reason.DRIFTED
        move = self.replacement(candidates[0]) if is_drift else self.consolidation(candidates, self._lifted)
        if move.is_possible and all(b in self._lifted or b.rule is Rule.OVER_LIMIT for b in move.blockers):
            return move
        self.refused.add(reason, move)
        return None

    def _by_savings(self, reason: Reason) -> list[Candidate]:
        if reason not in self._ranked:
            pools = {each.pool for each in self.fleet}
            allowing = {
                pool for pool in pools if not pool.model.pool.is_static and self._budget(pool, reason)
            }
            own = (each for each in self.fleet if each.pool in allowing and each.reason is reason)
            eligible = (each for each in own if self._is_free(each, reason))
            self._ranked[reason] = sorted(eligible, key=attrgetter("rank"))
        return self._ranked[reason]

    def _is_eligible(self, candidate: Candidate, reason: Reason) -> bool:
        return bool(self._budget(candidate.pool, reason)) and self._is_free(candidate, reason)

    def _has_no_blocker(self, candidate: Candidate, reason: Reason) -> bool:
        if candidate.doubt:
            return False
        return all(blocker in self._lifted for blocker in self.candidates.blockers(candidate, reason))

    def _budget(self, pool: UsablePool, reason: Reason) -> int:
        allowed = self.allowed(pool, reason)
        return int(allowed in self._lifted) if isinstance(allowed, Blocker) else allowed

    def _within_budgets(self, candidates: Iterable[Candidate], reason: Reason) -> Iterator[Candidate]:
        taken = Counter[UsablePool]()
        for candidate in candidates:
            taken[candidate.pool] += 1
            if taken[candidate.pool] <= self._budget(candidate.pool, reason):
                yield candidate

    def _within_limits(self, move: Move) -> Move:
        """The replacement is created while the old Nodes still count."""
        for pool in dict.fromkeys(claim.launcher.pool for claim in move.claims):
            exceeded = (name for name, left in sorted(self.world.remaining[pool.name].items()) if left < 0)
            move.blockers += (Blocker(Rule.OVER_LIMIT, pool.model.subject, name) for name in exceeded)
        return move

    def _over_limit(self, move: Move) -> Blocker | None:
        return next((b for b in move.blockers if b.rule is Rule.OVER_LIMIT and b not in self._lifted), None)

    def _carry_out(self, reason: str, move: Move) -> None:
        world, step = self.world, Step(reason, move.candidates)
        displaced, first_added = Pods(), len(world.nodes)
        for candidate in move.candidates:
            world.remove_node(candidate.position)
            self.new_nodes.pop(candidate.position, None)
            displaced.update(candidate.pods)
        # The move may know its pods without their preferences, and leave out those that it may not evict.
        self.left.update(move.pods if move.pods.total() == displaced.total() else displaced)
        positions = dict(self._launch(move.claims))
        destinations: dict[str, Pods] = defaultdict(Pods)
        for workload, place in move.placements:
            if (position := place if isinstance(place, int) else positions.get(place)) is not None:
                world.bind(position, new_pod(workload))
                self.left[workload] -= 1
                destinations[world.nodes[position].state.name][workload] += 1
        step.destinations = destinations
        step.added += ((self.new_nodes[position], world.nodes[position]) for position in positions.values())
        homeless = Pods({kind: self.left[kind] for kind in displaced if self.left[kind]})
        waiting = homeless | self.mover.waiting_for(displaced)
        if waiting or any(each.is_static for each in move.candidates):
            self._provision(waiting, step)
        self.steps.append(step)
        self.left += Pods()  # which drops the kinds that no longer wait
        self._survey()
        added = union(1 << position for position in range(first_added, len(world.nodes)))

        @cache
        def has_place(workload: WorkloadShape) -> bool:
            return bool(added) and any(
                True for _ in NodeFilter(world, workload.requirements).fitting(among=added)
            )

        self.refused.follow(displaced, has_place)

    def _launch(self, claims: Sequence[OpenClaim]) -> Iterator[tuple[OpenClaim, int]]:
        for opened in claims:
            pool = opened.launcher.pool
            launcher = self.launchers[pool]
            claim = launcher.reserve(opened.claim)
            if claim and not isinstance(launched := launcher.launch(claim), Failure):
                node = NewNode(self.launchers.new_name(pool), pool, launched)
                self.new_nodes[position := add_node(self.world, node)] = node
                yield opened, position

    def _provision(self, pods: Pods, step: Step) -> None:
        run = Run(self.world, pods, self.launchers)
        self.left.subtract(pods - run.left)
        self.new_nodes |= run.new_nodes
        step.added += ((node, self.world.nodes[position]) for position, node in run.new_nodes.items())

    def _survey(self) -> None:
        self.world.index_room()
        self.fleet = self.candidates.all()
        self._allowed: dict[tuple[UsablePool, Reason], int | Blocker] = {}
        self._ranked: dict[Reason, list[Candidate]] = {}

    def _report(self) -> None:
        world = self.world
        self._progress((world.existing & ~world.present).bit_count(), world.first_new)
