"""The nodes that exist, as Karpenter sees them when it places a pod."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.nodes import is_starting
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.bits import members
from poolfit.pools.usable import UsablePool
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint
from poolfit.simulator.node_filter import NodeFilter, broken_rule
from poolfit.simulator.preferences import Attempt
from poolfit.simulator.rules import Rule
from poolfit.simulator.starting import is_startup_taint, room_once_started
from poolfit.simulator.world import World


class ExistingNodes(NodeFilter):
    """For one kind of pod under one attempt, while no pod leaves."""

    def __init__(self, world: World, pod: PodRequirements, attempt: Attempt, among: int = -1) -> None:
        super().__init__(
            world, pod if (attempt.clause,) == pod.clauses else pod.changed(clauses=(attempt.clause,))
        )
        self._attempt = attempt
        self._kind += (attempt.tolerates_soft_taints,)
        self._left = self.candidates() & among

    def first(self, rules: Sequence[Rule]) -> int | None:
        """A node that is full stays so, and is not looked at again."""
        allowed = self._left
        for rule in (rule for rule in rules if rule.term.key != labels.HOSTNAME):
            allowed &= self._world.topology.nodes_in(rule.term.key, rule.allows)
        starting = self._world.starting
        for position in chain(members(allowed & ~starting), members(allowed & starting)):
            given = self._world.nodes[position].state.node.labels
            if not broken_rule(rules, given) and self.fits(position):
                return position
            self._left ^= 1 << position
        return None

    def candidates(self) -> int:
        world = self._world
        return super().candidates() | (world.starting & world.open)

    def fits(self, position: int, rules: Sequence[Rule] = ()) -> bool:
        if self._world.starting >> position & 1:  # it may have more room than it reports
            return self.obstacle(position, rules) is None
        return super().fits(position, rules)

    def taints_of(self, usage: NodeUsage) -> Collection[Taint]:
        taints = super().taints_of(usage)
        if is_starting(usage.state.node):
            specs = [pool.model.inputs.launch.template.spec for pool in self._pools_of(usage)]
            taints = [taint for taint in taints if not is_startup_taint(taint, specs)]
        if self._attempt.tolerates_soft_taints:
            return taints
        soft = [t for t in taints if not any(each.tolerates(t) for each in self._pod.tolerations)]
        return [taint.model_copy(update={"effect": "NoSchedule"}) for taint in soft]

    def room_on(self, usage: NodeUsage) -> ResourceList:
        state = usage.state
        if not is_starting(state.node) or not (pool := next(self._pools_of(usage), None)):
            return usage.free
        return room_once_started(self._world.view, pool, usage)

    def _pools_of(self, usage: NodeUsage) -> Iterator[UsablePool]:
        return filter(None, map(self._world.pools.by_name.get, sorted(usage.pools)))
