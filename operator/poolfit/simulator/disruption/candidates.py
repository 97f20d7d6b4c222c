"""Karpenter's Nodes as it weighs them for disruption, and what rules each out before any simulation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from poolfit.cluster.kinds import KARPENTER_POOL
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.records.policies.priority_classes import resolved
from poolfit.instances.types import price_key
from poolfit.pools.bits import members
from poolfit.pools.usable import UsablePool
from poolfit.scheduling import labels
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Budgets, Reason
from poolfit.simulator.disruption.drift import why_drifted
from poolfit.simulator.disruption.evictions import Evictions
from poolfit.simulator.starting import awaited_by
from poolfit.simulator.world import World

# A disruption cost of 1. A pod's deletion cost counts once in these units, and its priority four times.
UNIT_COST = 2**27
# A reservation is paid for whether it is used or not, so Karpenter divides its price by this.
RESERVED_DISCOUNT = 10**7


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Candidate:
    position: int
    usage: NodeUsage
    pool: UsablePool
    pods: Counter[WorkloadShape]
    """Those that would need another node."""
    price: int
    """As Karpenter sees it. 0 where it is not known."""
    cost: int
    """Of disrupting it."""
    rank: tuple[int, str]
    """The dearest for that cost comes first."""
    drift: str | None
    of_pods: tuple[Blocker, ...]
    awaited: Sequence[str]
    """Until it is initialized."""
    doubt: str | None
    """What the input does not show of it. It follows "it depends on"."""

    @property
    def name(self) -> str:
        return self.usage.state.name

    @property
    def node(self) -> Node:
        return self.usage.state.node

    @property
    def is_empty(self) -> bool:
        return self.cost == UNIT_COST

    @property
    def is_static(self) -> bool:
        return self.pool.model.pool.is_static

    @property
    def reason(self) -> Reason:
        """For which it could be consolidated."""
        return Reason.EMPTY if self.is_empty else Reason.UNDERUTILIZED


def pool_of(world: World, usage: NodeUsage) -> UsablePool | None:
    """The one that says how Karpenter treats the Node."""
    named = usage.state.node.labels.get(labels.NODEPOOL)
    pools = filter(None, map(world.pools.by_name.get, sorted(usage.pools) if named else ()))
    own = [pool for pool in pools if pool.model.inputs.is_karpenters and pool.model.inputs.has_template]
    return next(
        (pool for pool in own if (pool.model.inputs.follows or pool.name) == named), own[0] if own else None
    )


def policy_of(pool: UsablePool) -> str:
    return str(pool.model.inputs.launch.disruption.get("consolidationPolicy"))


def is_movable(shape: PodShape) -> bool:
    """A StatefulSet makes its new pod only once the old one is gone."""
    return bool(shape.workload) and (not shape.is_terminating or shape.owner.startswith("StatefulSet/"))


class Candidates:
    """Each is worked out again only when its pods have changed."""

    def __init__(self, world: World) -> None:
        self._world, self.evictions = world, Evictions(world)
        self._known: dict[int, tuple[NodeUsage, Candidate | None]] = {}
        self._of_shape = cache(self._judge_pod)
        self.budgets = cache(lambda pool: Budgets(pool.model.subject, pool.model.inputs.launch.disruption))

    def all(self) -> list[Candidate]:
        return [*filter(None, map(self.at, members(self._world.open)))]

    def at(self, position: int) -> Candidate | None:
        usage, known = self._world.nodes[position], self._known.get(position)
        if known is None or known[0] is not usage:
            known = self._known[position] = usage, self._candidate(position, usage, known and known[1])
        return known[1]

    def blockers(self, candidate: Candidate, reason: Reason) -> Iterator[Blocker]:
        """All but the pool's budgets."""
        pool, subject = candidate.pool, f"Node/{candidate.name}"
        if is_starting(candidate.node):
            yield Blocker(Rule.NOT_INITIALIZED, subject)
        if candidate.node.do_not_disrupt:
            yield Blocker(Rule.NODE_ANNOTATION, subject)
        if not (reason is Reason.DRIFTED and pool.view.has_grace_period):
            yield from candidate.of_pods
        if (
            reason is not Reason.DRIFTED
            and pool.model.inputs.launch.disruption.get("consolidateAfter") == "Never"
        ):
            yield Blocker(Rule.NEVER, pool.model.subject)
        if reason is Reason.UNDERUTILIZED and policy_of(pool) == "WhenEmpty":
            yield Blocker(Rule.WHEN_EMPTY, pool.model.subject)

    def _candidate(self, position: int, usage: NodeUsage, earlier: Candidate | None) -> Candidate | None:
        if not (pool := pool_of(self._world, usage)):
            return None
        node, is_new = usage.state.node, position >= self._world.first_new
        pods, cost, blockers, doubt = Counter[WorkloadShape](), UNIT_COST, dict[Blocker, None](), None
        for shape, count in usage.shapes.items():
            each, own, doubted = self._of_shape(shape)
            if own:
                blockers |= dict.fromkeys(own)
            doubt = doubt or doubted
            if shape.workload and is_movable(shape):
                pods[shape.workload] += count
                # Else one that is launched for costless pods would go at once, again and again.
                cost += count * max(each, is_new and not is_buffer(shape.workload))
        if node.is_stored and not (usage.shapes or self._world.view.is_complete):
            doubt = "its pods, of which the input has none"
        if refused := self._refused_field(pool):
            doubt = f"{refused} of {pool.model.subject}, which Karpenter would refuse"
        of_claim = self._world.view.launches.drifted.get(usage.state.name)
        price = earlier.price if earlier else _price(pool, node)
        return Candidate(
            position=position,
            usage=usage,
            pool=pool,
            pods=pods,
            price=price,
            cost=cost,
            rank=(-(price << 64) // cost, usage.state.name),
            drift=earlier.drift if earlier else None if is_new else why_drifted(pool, node, of_claim),
            of_pods=tuple(sorted(blockers, key=lambda blocker: blocker.subject)),
            awaited=awaited_by(self._world.view, pool.model, usage.state) if is_starting(node) else (),
            doubt=doubt,
        )

    def _refused_field(self, pool: UsablePool) -> str | None:
        """A value that was mistyped may mean the opposite of the default."""
        inputs = pool.model.inputs
        stated = tuple(f"spec.disruption.{name}" for name in inputs.launch.disruption)
        faults = self._world.view.refusals.get(f"{KARPENTER_POOL.title}/{inputs.follows}", ())
        return next((fault.field for fault in faults if fault.field.startswith(stated)), None)

    def _judge_pod(self, shape: PodShape) -> tuple[int, list[Blocker], str | None]:
        """What it costs to evict, what forbids that, and what is not known of it."""
        workload, doubt = shape.workload, None
        if workload and is_buffer(workload):
            return 0, [], None
        if self.evictions.is_doubtful(shape):
            doubt = f"the labels of {shape.owner} that a PodDisruptionBudget selects by"
        if workload and is_movable(shape):
            pod = workload.requirements
            if about := pod.undecidable or next(iter(pod.doubts), None):
                doubt = f"{shape.owner}, and {about}"
            elif pod.ignored:
                doubt = f"{shape.owner}, for which Karpenter launches nothing, as {pod.ignored}"
        of_class = resolved(self._world.view.priority_classes, shape.priority)
        cost = UNIT_COST + shape.deletion_cost + 4 * (of_class.value if of_class else 0)
        return min(max(cost, 0), 10 * UNIT_COST), list(self.evictions.blockers(shape)), doubt


def _price(pool: UsablePool, node: Node) -> int:
    offered = pool.model.type_of(node)
    key = price_key(node.labels)
    price = (offered and all(key) and pool.model.prices.of(offered, key)) or 0
    return price // RESERVED_DISCOUNT if key[1] == labels.RESERVED else price
