"""Changes that may lower the bill, before they are tried."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from poolfit.cluster.node_index import NodeUsage
from poolfit.findings.fixes.base import Candidate, combined
from poolfit.pools.bits import members
from poolfit.pools.usable import UsablePool
from poolfit.simulator.disruption.candidates import pool_of
from poolfit.simulator.disruption.moves import Pods
from poolfit.verdicts.nodes.fates import workloads_on
from poolfit.verdicts.nodes.settlement import Settlement

_MOST_OF_A_KIND = 4


@dataclass(frozen=True, slots=True)
class Idea:
    parts: tuple[Candidate, ...]
    estimate: int
    """Of its saving. It only decides what is tried first."""
    kind: str
    subject: str
    """Of the ideas that share both, only the best is offered."""
    frees: frozenset[str] = frozenset()
    """The held Nodes that it is for. One of them must go."""
    least_saving: int = 0
    """Less could come from the luck of another order of moves."""
    karpenter_setting: str | None = None

    @property
    def candidate(self) -> Candidate:
        return combined(self.parts)


def together(ideas: Sequence[Idea]) -> Idea:
    parts: list[Candidate] = []
    for part in (part for idea in ideas for part in idea.parts):
        parts += [part] * (part not in parts)
    setting = next((idea.karpenter_setting for idea in ideas if idea.karpenter_setting), None)
    estimate, least = sum(idea.estimate for idea in ideas), sum(idea.least_saving for idea in ideas)
    return Idea(tuple(parts), estimate, ideas[0].kind, "", frozenset(), least, setting)


def by_kind(ideas: Sequence[Idea]) -> Iterator[Idea]:
    """One for the first few of each kind, such as spot in three pools. It takes no longer to try."""
    groups: dict[str, dict[str, Idea]] = defaultdict(dict)
    for idea in ideas:
        groups[idea.kind].setdefault(idea.subject, idea)
    for own in (list(group.values()) for group in groups.values()):
        yield from (together(own[n : n + _MOST_OF_A_KIND]) for n in range(0, len(own), _MOST_OF_A_KIND))


@dataclass(slots=True)
class SettledPool:
    """What a pool runs once Karpenter would rest."""

    nodes: list[NodeUsage] = field(default_factory=list)
    pods: Pods = field(default_factory=Pods)
    bill: int = 0


def settled_pools(settlement: Settlement) -> dict[UsablePool, SettledPool]:
    """Those of Karpenter's that have real prices."""
    found: dict[UsablePool, SettledPool] = defaultdict(SettledPool)
    world = settlement.world
    for usage in (world.nodes[position] for position in members(world.present)):
        if (pool := pool_of(world, usage)) and pool.model.prices.are_real:
            found[pool].nodes.append(usage)
            found[pool].pods.update(workloads_on(usage))
            found[pool].bill += settlement.prices.get(usage.state.name, 0)
    return found
