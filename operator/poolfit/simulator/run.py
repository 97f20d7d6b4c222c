"""Pods get their nodes in the cluster's own order: the scheduler, Karpenter's passes, the scheduler again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import new_pod, pod_shape
from poolfit.cluster.totals import tally
from poolfit.pools.usable import UsablePool
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.simulator.launch import Failure
from poolfit.simulator.launching import Launched, Launcher, Launchers
from poolfit.simulator.node_claim import NodeClaim
from poolfit.simulator.node_filter import NodeFilter, broken_rule
from poolfit.simulator.provisioner import OpenClaim, Pass
from poolfit.simulator.rules import scheduler_terms
from poolfit.simulator.scheduler import place_in_queue, schedule
from poolfit.simulator.starting import Wait, failure_like, wait_on
from poolfit.simulator.world import World

# It is told how many pods are placed, and of how many.
Progress = Callable[[int, int], None]


def unreported(_placed: int, _total: int) -> None:
    """For where nobody waits at a terminal."""


@dataclass(frozen=True, slots=True)
class NewNode:
    name: str
    pool: UsablePool
    launched: Launched
    pods: Counter[WorkloadShape] = field(default_factory=Counter)


class FailedClaim(NamedTuple):
    claim: OpenClaim
    failure: Failure


def add_node(world: World, new: NewNode) -> int:
    """With its daemons. Returns its position."""
    name, pool, fit, room = new.name, new.pool, new.launched.fit, new.launched.room
    given = {**new.launched.labels, labels.HOSTNAME: name, labels.INITIALIZED: "true"}
    node = Node.ready(given, tuple(pool.model.pool.taints), fit.node.capacity, fit.node.room)
    state = NodeState(name, node, (), room)
    position = world.add_node(
        NodeUsage(state=state, pools=frozenset({pool.name}), shapes={}, free=room, repelling=())
    )
    world.free_attachments[name] = world.attachment_limits[pool.name]
    # For their ports and labels. Their room is already taken off.
    for daemon in fit.placement.daemons:
        if daemon.new_pod and daemon.lands_on(name, given, node.taints):
            world.bind(position, pod_shape(ResourceList(), daemon.new_pod))
    return position


class Run:
    """It leaves the world as it is when nothing more would happen."""

    def __init__(
        self,
        world: World,
        pods: Mapping[WorkloadShape, int],
        launchers: Launchers,
        progress: Progress = unreported,
    ) -> None:
        self.world, self.launchers, self._progress = world, launchers, progress
        self.left = Counter(pods)
        self.starting = world.starting
        """The nodes that were, before any settlement."""
        self.placements: list[tuple[WorkloadShape, int]] = []
        """Each pod with its node's position, in an order in which the scheduler accepts them."""
        self.nodes_of: dict[WorkloadShape, Counter[int]] = defaultdict(Counter)
        self.new_nodes: dict[int, NewNode] = {}
        self.failures: dict[WorkloadShape, FailedClaim] = {}
        """Of the last pass."""
        self.waits: dict[WorkloadShape, Wait] = {}
        """Likewise."""
        self.pending_owners = {workload.owner for workload in world.view.pending}
        self._total = self.left.total()
        self._schedule()
        self.bound_at_once = Counter(workload for workload, _ in self.placements)
        self.bound_last = 0
        """How many pods the scheduler binds that Karpenter has found no place for."""
        self._fill_static_pools()
        self._settle()
        for place in sorted({place_in_queue(world, workload) for workload in self.left}):
            if self._go_first(place):
                self._settle()

    def _schedule(self) -> int:
        before = len(self.placements)
        for workload, position in schedule(self.world, self.left):
            self._note(workload, position)
        return len(self.placements) - before

    def _settle(self) -> None:
        while +self.left and self._provision():
            pass
        if self.new_nodes or len(self.placements) > self.bound_at_once.total():
            self.bound_last += self._schedule()  # it asks for less than Karpenter does

    def _go_first(self, place: tuple[bool, int]) -> bool:
        """Karpenter heeds no priority, but the scheduler gives its nodes to the highest. True if it does."""
        world, first = self.world, self.bound_at_once.total()
        places = {workload: place_in_queue(world, workload) for workload in self.left}
        waiting = Counter({w: count for w, count in self.left.items() if count and places[w] == place})
        lower = [(w, position) for w, position in self.placements[first:] if places[w] > place]
        if not (waiting and lower):
            return False
        with world.trial():
            for workload, position in lower:
                world.bind(position, new_pod(workload), -1)
            if not any(schedule(world, waiting.copy())):
                return False
        self.placements[first:] = (entry for entry in self.placements[first:] if places[entry[0]] <= place)
        for workload, position in lower:
            world.bind(position, new_pod(workload), -1)
            self.left[workload] += 1
            self._count(workload, position, -1)
        for workload, position in schedule(world, waiting):
            self.left[workload] -= 1
            self.bound_last += 1
            self._note(workload, position)
        for workload, position in lower:  # each that still has its place
            rules = [term.now() for term in scheduler_terms(world, workload)]
            if NodeFilter(world, workload.requirements).fits(position, rules):
                world.bind(position, new_pod(workload))
                self.left[workload] -= 1
                self._note(workload, position)
        return True

    def _fill_static_pools(self) -> None:
        """Karpenter launches their replicas whatever the pods need."""
        for pool in (pool for pool in self.world.pools.others if pool.model.pool.is_static):
            launcher = self.launchers[pool]
            launcher.start_pass()
            while (empty := launcher.empty).selection.types & empty.holding and (
                claim := launcher.reserve(empty)
            ):
                self._launch(launcher, claim, self.launchers.new_name(pool))

    def _provision(self) -> bool:
        """One pass. Returns whether it placed a pod."""
        with self.world.trial():
            planned = Pass(self.world, self.left.copy(), self.launchers)
        before, self.failures, self.waits = len(self.placements), {}, {}
        positions: dict[int | OpenClaim, int] = {p: p for _, p in planned.placements if isinstance(p, int)}
        for claim in planned.claims:
            if isinstance(result := self._launch(claim.launcher, claim.claim, claim.name), Failure):
                self.failures |= dict.fromkeys(claim.pods, FailedClaim(claim, result))
            else:
                positions[claim] = result
        places = [
            (workload, positions[place]) for workload, place in planned.placements if place in positions
        ]
        waits = {entry: wait for entry in dict.fromkeys(places) if (wait := self._wait(*entry))}
        self.waits = {workload: wait for (workload, _), wait in waits.items()}
        self._bind([entry for entry in places if entry not in waits])
        for position in (positions[claim] for claim in planned.claims if claim in positions):
            if not self.new_nodes[position].pods:  # the scheduler refuses them all, so it would go again
                self.world.remove_node(position)
                del self.new_nodes[position]
        return len(self.placements) > before

    def _wait(self, workload: WorkloadShape, position: int) -> Wait | None:
        """A launch that fails now keeps out the workloads that are Pending. For others it is a doubt."""
        world = self.world
        if (
            world.view.launches.failures
            and position in self.new_nodes
            and workload.owner in self.pending_owners
        ):
            claim = self.new_nodes[position].launched.claim
            failure = failure_like(world.view, claim.pool, claim.clause, claim.holding)
            return Wait(claim.pool, failure) if failure else None
        usage = world.nodes[position]
        for name in (
            sorted(usage.pools & world.pools.by_name.keys()) if world.starting >> position & 1 else ()
        ):
            wait = wait_on(world.view, world.pools.by_name[name].model, usage.state)
            if wait and not NodeFilter(world, workload.requirements).fits(position):
                return wait
        return None

    def _launch(self, launcher: Launcher, claim: NodeClaim, name: str) -> int | Failure:
        if isinstance(launched := launcher.launch(claim), Failure):
            return launched
        node = NewNode(name, launcher.pool, launched)
        self.new_nodes[position := add_node(self.world, node)] = node
        return position

    def _bind(self, planned: Sequence[tuple[WorkloadShape, int]]) -> None:
        """Pods land where Karpenter planned them, unless the scheduler's own counts forbid that.

        Karpenter learns how many volumes a node can attach only once it runs.
        """
        world, shapes = self.world, {workload: new_pod(workload) for workload in dict(planned)}
        terms = {w: [] if is_buffer(w) else scheduler_terms(world, w) for w in shapes}
        while planned:
            refused = []
            for workload, position in planned:
                rules, new = [term.now() for term in terms[workload]], self.new_nodes.get(position)
                is_full = new and not world.can_attach(new.pool.name, new.pods, workload)
                if is_full or broken_rule(rules, world.nodes[position].state.node.labels):
                    refused.append((workload, position))
                else:
                    world.bind(position, shapes[workload])
                    self.left[workload] -= 1
                    self._note(workload, position)
            planned = refused if len(refused) < len(planned) else []

    def _note(self, workload: WorkloadShape, position: int) -> None:
        self.placements.append((workload, position))
        self._count(workload, position, 1)
        if not len(self.placements) % 256:
            self._progress(len(self.placements), self._total)

    def _count(self, workload: WorkloadShape, position: int, pods: int) -> None:
        tally(self.nodes_of[workload], {position: pods}, 1)
        if position in self.new_nodes:
            tally(self.new_nodes[position].pods, {workload: pods}, 1)
