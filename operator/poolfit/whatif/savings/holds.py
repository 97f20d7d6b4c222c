"""An idea for each set of causes that holds some Nodes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product

from poolfit.cluster.records.nodes import is_starting
from poolfit.findings.fixes.base import Candidate
from poolfit.pools.usable import UsablePool
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.causes import forbidding
from poolfit.simulator.disruption.moves import Move
from poolfit.verdicts.nodes.blockers import in_order
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.lifts import GATE_ON, Lifts
from poolfit.whatif.savings.ideas import Idea

_MOST_VERSIONS = 2


class Holds:
    def __init__(self, case: Case, settlement: Settlement) -> None:
        self._lifts, self._settlement = Lifts(case, settlement.world), settlement
        self.nodes: list[str] = []
        """Those that are held. Filled with `ideas`."""

    def ideas(self, pool: str | None) -> Iterator[Idea]:
        groups: dict[frozenset[Blocker], list[Move]] = defaultdict(list)
        for move in self._settlement.moves.values():
            starting = [blocker for blocker in move.blockers if blocker.rule is Rule.NOT_INITIALIZED]
            of_pods = move.candidates[0].of_pods  # which would hold up the deletion of its Node too
            if move.is_possible and move.blockers and pool in (None, move.candidates[0].pool.name):
                groups[frozenset((*starting, *of_pods) if starting else move.blockers)].append(move)
                self.nodes.append(move.candidates[0].name)
        for blockers, moves in groups.items():
            names = frozenset(move.candidates[0].name for move in moves)
            price = sum(self._settlement.prices.get(name, 0) for name in names)
            gate = GATE_ON if any(blocker.rule is Rule.SPOT_GATE for blocker in blockers) else None
            ways = [list(self._lifts.of(blocker, moves)) for blocker in in_order(blockers)]
            for parts in islice(product(*ways), _MOST_VERSIONS):
                yield Idea(parts, price, "hold", min(names), names, karpenter_setting=gate)

    def before(self, pool: UsablePool) -> tuple[Candidate, ...]:
        """What lifts the dearest hold in the pool. Until then no cheaper type replaces those Nodes."""
        settlement, groups = self._settlement, defaultdict(list)
        for move in settlement.moves.values():
            (held,) = move.candidates
            if held.pool is pool and not is_starting(held.node):
                groups[frozenset(forbidding(settlement.disruption, held))].append(move)
        for blockers, moves in sorted(
            groups.items(), key=lambda e: -sum(m.candidates[0].price for m in e[1])
        ):
            ways = [next(self._lifts.of(blocker, moves), None) for blocker in in_order(blockers)]
            if ways and all(ways):
                return tuple(filter(None, ways))
        return ()
