"""What the existing Nodes and each pool hold in store for one pod. Each part is worked out when asked for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.nodes import is_unready
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.pools.bits import members
from poolfit.pools.new_node import PodFitter
from poolfit.pools.usable import UsablePool
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import NODE_NAME
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import Taint
from poolfit.scheduling.topology import Relation
from poolfit.simulator.launch import Launch, alone, kept_off, launch_of
from poolfit.simulator.launching import empty_claim
from poolfit.simulator.node_filter import UNREADY, NodeFilter, Obstacle
from poolfit.simulator.preferences import Attempt, attempts_in
from poolfit.simulator.rules import Rule, Term, karpenter_terms, scheduler_terms
from poolfit.simulator.world import World
from poolfit.verdicts.doubts import Unknown, awaited_pods, of_launch, of_term, on_any_node
from poolfit.verdicts.refusal import Refusal, of_failure, refusal_of, why_never


class PoolLaunch(NamedTuple):
    pool: UsablePool
    launch: Launch


class PoolRefusal(NamedTuple):
    pool: UsablePool
    refusal: Refusal


class _AsIfReady(NodeFilter):
    def taints_of(self, usage: NodeUsage) -> Collection[Taint]:
        keys = {taint.key for taint in UNREADY.values()}
        return [taint for taint in super().taints_of(usage) if taint.key not in keys]


class PodTrace:
    """It reads the world as that is when it is asked."""

    def __init__(self, world: World, workload: WorkloadShape) -> None:
        self.world, self.cluster, self.pools = world, world.view, world.pools
        self.workload, self.pod = workload, workload.requirements
        self._launches: dict[tuple[UsablePool, Attempt], Launch | None] = {}

    def in_region(self, region: str) -> "PodTrace":
        """If the pools whose region is guessed were there."""
        return PodTrace(self.world.with_pools(self.pools.in_region(region)), self.workload)

    @cached_property
    def terms(self) -> list[Term]:
        """The scheduler's."""
        return scheduler_terms(self.world, self.workload)

    @cached_property
    def rules(self) -> list[Rule]:
        return [self._rule(term) for term in self.terms]

    @cached_property
    def node_filter(self) -> NodeFilter:
        return NodeFilter(self.world, self.pod)

    @property
    def nodes(self) -> Iterator[NodeUsage]:
        return (self.world.nodes[position] for position in members(self.world.open & self.world.existing))

    @cached_property
    def fits_now(self) -> bool:
        return next(self.node_filter.fitting(self.rules), None) is not None

    @cached_property
    def obstacles(self) -> dict[str, Obstacle | None]:
        world, node_filter = self.world, self.node_filter
        positions = members(world.open & world.existing)
        return {world.nodes[p].state.name: node_filter.obstacle(p, self.rules) for p in positions}

    @cached_property
    def unready_hosts(self) -> Counter[str]:
        """By zone, the Nodes that would take it if they were Ready."""
        world, ready = self.world, _AsIfReady(self.world, self.pod)
        unready = world.existing & world.where(lambda usage: is_unready(usage.state.node))
        nodes = (world.nodes[position].state.node for position in ready.fitting(self.rules, unready))
        return Counter(node.labels.get(labels.ZONE, "") for node in nodes)

    @cached_property
    def doubts(self) -> list[Unknown]:
        """Those that hold on any node."""
        undecidable = [Unknown(self.pod.undecidable, cause=Cause.UNSUPPORTED)] if self.pod.undecidable else []
        return [*undecidable, *on_any_node(self.world, self.workload, self.terms)]

    @cached_property
    def awaited(self) -> Unknown | None:
        return awaited_pods(self.world, self.workload, self.terms)

    def doubt_of(self, pool: UsablePool, launch: Launch) -> Unknown | None:
        of_node = of_launch(self.world, pool.model, self.pod, launch)
        return next(iter(self.doubts), None) or self.awaited or next(of_node, None)

    @cached_property
    def volume_fault(self) -> str | None:
        """What no node and no change of a pool could mend."""
        volumes = self.pod.volumes
        if fault := next((volume.fault for volume in volumes if volume.fault), None):
            return f"{fault}."
        if len(volumes) < 2 or any(volume.candidates for volume in volumes):
            return None
        clashes = [_contradiction(clause) for clause in self.pod.volume_alternatives()]
        if not (clashes and all(clashes)):
            return None
        remedy = "No change of a pool helps; move them to one place"
        return f"its volumes contradict each other ({clashes[0]}). {remedy}."

    @cached_property
    def chosen(self) -> PoolLaunch | None:
        """Karpenter tries every pool before it gives up a preference."""
        pools = [] if self.volume_fault else self.pools.provisioning
        for attempt in attempts_in(self.pools, pools[0], self.pod) if pools else ():
            for pool in pools:
                if launch := self._try(pool, attempt):
                    return PoolLaunch(pool, launch)
        return None

    @cached_property
    def served(self) -> PoolLaunch | None:
        """The launch that gives it a node."""
        if self.chosen and not self.chosen.launch.failure:
            return self.chosen
        return next((entry for entry in self._of_others if not entry.pool.may_not_grow), None)

    @property
    def growing_group(self) -> PoolLaunch | None:
        return next((entry for entry in self._of_others if entry.pool.may_not_grow), None)

    def launch_in(self, pool: UsablePool) -> Launch | None:
        """If it were the only pool."""
        if pool.model.inputs.unready or self.volume_fault:
            return None
        launches = (self._try(pool, attempt) for attempt in attempts_in(self.pools, pool, self.pod))
        return next(filter(None, launches), None)

    def refusal_in(self, pool: UsablePool, launch: Launch | None) -> Refusal | None:
        """Given what `launch_in` says of the pool."""
        if launch:
            return of_failure(pool.model, self.pod, launch) if launch.failure else None
        if not self.volume_fault:
            return refusal_of(
                self.world, pool, self.pod, lambda attempt: self._karpenters_rules(pool, attempt)
            )
        if alone(pool.model, without := self.pod.changed(volumes=())):
            return Refusal(Cause.VOLUME, self.volume_fault)
        other = why_never(pool.model, without)
        return replace(other, cause=Cause.VOLUME, why=self.volume_fault, changes=other.changes + 1)

    @cached_property
    def nearest(self) -> PoolRefusal | None:
        """The pool that Karpenter chose and that fails, or else the one that needs the fewest changes."""
        if self.chosen and (refusal := self.refusal_in(*self.chosen)):
            return PoolRefusal(self.chosen.pool, refusal)
        return next(iter(self.refusals), None)

    @cached_property
    def refusals(self) -> list[PoolRefusal]:
        """The nearest first."""
        every = ((pool, self.refusal_in(pool, self.launch_in(pool))) for pool in self.pools.by_name.values())
        return sorted((PoolRefusal(pool, refusal) for pool, refusal in every if refusal), key=_distance)

    def _try(self, pool: UsablePool, attempt: Attempt) -> Launch | None:
        if (pool, attempt) not in self._launches:
            self._launches[pool, attempt] = self._launch(pool, attempt)
        return self._launches[pool, attempt]

    def _launch(self, pool: UsablePool, attempt: Attempt) -> Launch | None:
        pod, model, types = self.pod, pool.model, self.world.launchable(pool)
        daemons, rules = kept_off(self.world, self.workload, model), self._karpenters_rules(pool, attempt)
        is_alone = not (rules or daemons or self.cluster.lost_zones) and types == model.index.all
        if is_alone and len(attempts_in(self.pools, pool, pod)) == 1:
            return alone(model, pod)  # which outlasts this view
        of_scheduler = [self._rule(term, is_for_new_node=True) for term in self.terms]
        return launch_of(empty_claim(self.world, pool, types), pod, attempt, rules, of_scheduler, daemons)

    def _karpenters_rules(self, pool: UsablePool, attempt: Attempt) -> list[Rule]:
        fitters: Sequence[PodFitter] = self.pools.fitters if pool.model.provisions else [pool.model.fitter]
        terms = karpenter_terms(self.world, self.workload, attempt, fitters)
        return [self._rule(term, is_for_new_node=True) for term in terms]

    def _rule(self, term: Term, *, is_for_new_node: bool = False) -> Rule:
        """A doubt must not make a no, so a count that is in doubt rules nothing out."""
        rule, constraint = term.now(), term.constraint
        is_doubtful = bool(of_term(self.world, self.workload, term))
        if constraint.relation is Relation.AFFINITY:
            is_open = is_doubtful or (is_for_new_node and constraint.is_required and self.awaited)
            return rule._replace(least=0) if is_open else rule
        # A pod that is known to be there counts, whatever others do.
        is_certain = (
            constraint.relation is Relation.ANTI_AFFINITY or len(term.domains) < constraint.min_domains
        )
        return rule._replace(most=None) if is_doubtful and not (is_certain and constraint.selector) else rule

    @cached_property
    def _of_others(self) -> list[PoolLaunch]:
        launches = ((pool, self.launch_in(pool)) for pool in self.pools.others)
        return [PoolLaunch(pool, launch) for pool, launch in launches if launch and not launch.failure]


def _distance(entry: PoolRefusal) -> tuple[object, ...]:
    return *entry.refusal.distance, not entry.pool.model.provisions


def _contradiction(clause: tuple[Requirement, ...]) -> str | None:
    so_far: dict[str, Requirement] = {}
    for requirement in clause:
        earlier = so_far.get(requirement.key)
        if earlier and not earlier.overlaps(requirement):
            return f"{earlier}, and {requirement}".replace(NODE_NAME, "the node's name")
        so_far[requirement.key] = earlier & requirement if earlier else requirement
    return None
