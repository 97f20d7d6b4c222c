"""The moves that Karpenter has refused, kept until something changes that could let one pass."""

from collections.abc import Collection, Sequence

from poolfit.cluster.node_index import NodeUsage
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

    def follow(self, moved: Collection[WorkloadShape], added: Sequence[NodeUsage]) -> None:
        """A step gives room only on its new nodes, and changes the counts only of the pods that it moves."""
        self._has_stepped = True
        owners = {workload.owner for workload in moved if workload.requirements.constraints}

        def is_affected(workload: WorkloadShape) -> bool:
            size = workload.requirements.footprint
            return workload.owner in owners or any(usage.free.holds(size) for usage in added)

        kept = self._moves.items() if len(self._moves) > _FEW else ()
        self._moves = {key: move for key, move in kept if not any(map(is_affected, move.pods))}

    def forget_all(self) -> bool:
        """Returns whether there was a step since it last did."""
        has_stepped, self._has_stepped = self._has_stepped, False
        if has_stepped:
            self._moves = {}
        return has_stepped
