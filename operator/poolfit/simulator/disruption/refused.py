"""The moves that Karpenter has refused, kept until something changes that could let one pass."""

from collections.abc import Callable, Collection, Sequence

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.moves import Move

# So few are simply all tried again after each step.
_FEW = 24


class RefusedMoves:
    """A Node whose pods change is another candidate, and so is tried again."""

    def __init__(self) -> None:
        self._moves: dict[tuple[Reason, tuple[Candidate, ...]], Move] = {}
        self._has_stepped = False

    def get(self, reason: Reason, candidates: Sequence[Candidate]) -> Move | None:
        return self._moves.get((reason, tuple(candidates)))

    def add(self, reason: Reason, move: Move) -> None:
        self._moves[reason, tuple(move.candidates)] = move

    def follow(self, moved: Collection[WorkloadShape], has_place: Callable[[WorkloadShape], bool]) -> None:
        """A step gives room only on its new nodes, and changes the counts only of the pods that it moves."""
        self._has_stepped = True
        owners = {workload.owner for workload in moved if workload.requirements.constraints}

        def may_pass(move: Move) -> bool:
            if not (move.unplaced or move.claims):  # by the policy, which weighs the whole pool
                return True
            in_the_way = move.pods if move.unplaced else (w for claim in move.claims for w in claim.pods)
            return any(workload.owner in owners or has_place(workload) for workload in in_the_way)

        kept = self._moves.items() if len(self._moves) > _FEW else ()
        self._moves = {key: move for key, move in kept if not may_pass(move)}

    def forget_all(self) -> bool:
        """Returns whether there was a step since it last did."""
        has_stepped, self._has_stepped = self._has_stepped, False
        if has_stepped:
            self._moves = {}
        return has_stepped
