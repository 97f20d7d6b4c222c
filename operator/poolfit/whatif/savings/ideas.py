"""Changes that may lower the bill, before they are tried."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from poolfit.cluster.node_index import NodeUsage
from poolfit.findings.fixes.base import Candidate, Edit
from poolfit.json_patch import Operation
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
        """Its parts were made for the same manifests, so each list loses its later entries first."""
        whole = reduce(Candidate.followed_by, self.parts)
        edits = (Edit(edit.target, tuple(_removals_last(edit.operations))) for edit in whole.edits)
        return replace(whole, edits=tuple(edits))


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


def _removals_last(operations: Iterable[Operation]) -> Iterator[Operation]:
    removals = {}
    for operation in operations:
        if operation.op == "remove":
            removals[operation.path] = operation
        else:
            yield operation
    yield from (removals[path] for path in sorted(removals, reverse=True))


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
