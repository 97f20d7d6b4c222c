"""What Karpenter makes of one Node's pods when it tries the cluster without that Node."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from weakref import ref

from poolfit.analysis.consolidation.destinations import NodesByRoom, OtherNodes
from poolfit.analysis.consolidation.evictions import Evictions
from poolfit.analysis.consolidation.groups import Groups, Moves, UndecidedError
from poolfit.analysis.fit.claim import NEW_NODE, Claim, Limit
from poolfit.analysis.fit.limits import under_limits
from poolfit.analysis.fit.preferences import Attempt, attempts
from poolfit.analysis.model import PoolModel
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.totals import NODES
from poolfit.quantities import CPU, MEMORY, MILLI, ResourceList
from poolfit.scheduling.topology import Constraint, Relation


def keeps_apart_softly(constraint: Constraint) -> bool:
    return not constraint.is_required and constraint.relation is not Relation.AFFINITY


def pods_to_move(usage: NodeUsage) -> list[tuple[PodShape, WorkloadShape]]:
    return [
        (shape, workload)
        for shape, count in usage.shapes.items()
        if (workload := shape.workload) and not shape.is_terminating
        for _ in range(count)
    ]


class Simulator:
    """What the simulations on one view share. Each part is worked out when asked for."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.groups, self.evictions = engine, Groups(engine), Evictions(engine)

    @cached_property
    def rules(self) -> object:
        """Equal for two views with the same pools and budgets. It keeps no old model in memory."""
        return [ref(pool.model) for pool in self.engine.pools.by_name.values()], self.engine.cluster.budgets

    @cached_property
    def nodes(self) -> NodesByRoom:
        return NodesByRoom(self.engine.cluster)

    @cached_property
    def has_min_values(self) -> bool:
        return any(fitter.required for fitter in self.engine.pools.fitters)


class Simulation:
    """Raises UndecidedError where the input does not show what Karpenter would do."""

    def __init__(self, simulator: Simulator, drained: NodeUsage, *, is_lenient: bool) -> None:
        """A lenient one gives up soft anti-affinity and spread where Karpenter would launch for them."""
        self._groups, self._pools = simulator.groups, simulator.engine.pools
        self._drained, self._is_lenient = drained, is_lenient
        self._others = OtherNodes(simulator.nodes, drained)
        self._moves = Moves(drained.state.name, [], {})
        self._needs_two_nodes = False
        self.claim: Claim | None = None
        self.waived: list[tuple[WorkloadShape, Constraint]] = []
        """The terms that leniency gave up, with their workloads."""
        self.has_placed_all = self._run()

    def _run(self) -> bool:
        waiting = sorted(pods_to_move(self._drained), key=lambda entry: _queue_order(entry[1]))
        while waiting:  # a pod can wait for one that it must be near
            left = [entry for entry in waiting if self._needs_two_nodes or not self._place(*entry)]
            if self._needs_two_nodes or len(left) == len(waiting):
                return False
            waiting = left
        return True

    def _place(self, shape: PodShape, workload: WorkloadShape) -> bool:
        pod, pools = workload.requirements, self._pools
        if pod.doubts or pod.ignored or pod.undecidable:
            raise UndecidedError
        for attempt in attempts(
            pod, with_preferences=pools.respect_preferences, with_soft_taints=pools.have_soft_taints
        ):
            limits = list(self._groups.limits(shape, pod, attempt, self._moves))
            if (position := self._others.first(pod, attempt, limits)) is not None:
                return self._put(shape, pod, position)
            joined = self._joined(pod, attempt, limits)
            if not (claim := joined or self._launched(pod, attempt, limits)):
                continue
            is_second = bool(self.claim and not joined)
            for waived, kept in _without_soft_terms(limits) if self._is_lenient else ():
                place: int | Claim | None = self._others.first(pod, attempt, kept)
                if place is None and is_second:
                    place = self._joined(pod, attempt, kept)
                if place is not None:
                    self.waived += ((workload, limit.constraint) for limit in waived)
                    return self._put(shape, pod, place)
            self._needs_two_nodes = is_second
            return not is_second and self._put(shape, pod, claim)
        return False

    def _put(self, shape: PodShape, pod: PodRequirements, place: int | Claim) -> bool:
        if isinstance(place, Claim):
            self.claim = place
            self._moves.new_domains.update(place.domains)
        self._moves.placed.append(
            (shape, NEW_NODE if isinstance(place, Claim) else self._others.put(shape, pod, place))
        )
        return True

    def model_of(self, claim: Claim) -> PoolModel:
        return next(pool.model for pool in self._pools.provisioning if pool.model.launcher is claim.launcher)

    def _joined(self, pod: PodRequirements, attempt: Attempt, limits: Sequence[Limit]) -> Claim | None:
        return self.claim and self.claim.with_pod(pod, attempt, limits, self._drained.state.node.labels)

    def _launched(self, pod: PodRequirements, attempt: Attempt, limits: Sequence[Limit]) -> Claim | None:
        """In the first pool that takes the pod, whatever it costs."""
        if any(view.pool.follows for view in self._pools.unanalysed):
            raise UndecidedError
        fresh = [limit.on_another_host() for limit in limits]
        for pool in self._pools.provisioning:
            if pool.model.fitter.may_have_other_types(pod) or pool.model.fitter.doubt(pod):
                raise UndecidedError
            empty = Claim(pool.model.launcher, self._launchable(pool))
            if claim := empty.with_pod(pod, attempt, fresh, self._drained.state.node.labels):
                return claim
        return None

    def _launchable(self, pool: UsablePool) -> int:
        """The Node that goes no longer counts against its pool's limits."""
        if pool.name not in self._drained.pools or not (remaining := pool.view.remaining_limits):
            return pool.launchable
        freed = self._drained.state.node.capacity | {NODES: MILLI}
        left = ResourceList({name: amount + freed.amount(name) for name, amount in remaining.items()})
        return under_limits(pool.model.index, left)


def _queue_order(workload: WorkloadShape) -> tuple[object, ...]:
    size = workload.requirements.footprint
    return -size.amount(CPU), -size.amount(MEMORY), workload.owner, workload.labels.values


def _without_soft_terms(limits: Sequence[Limit]) -> Iterator[tuple[list[Limit], list[Limit]]]:
    """Those to give up and those to keep: each alone, and then all."""
    soft = [limit for limit in limits if keeps_apart_softly(limit.constraint)]
    for waived in [[limit] for limit in soft] + [soft] * (len(soft) > 1):
        yield waived, [limit for limit in limits if all(limit is not other for other in waived)]
