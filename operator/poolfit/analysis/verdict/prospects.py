"""What the existing Nodes and each pool hold in store for one pod. Each part is worked out when asked for."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from poolfit.analysis.fit.domains import ALONE, ClusterSurroundings, Surroundings
from poolfit.analysis.fit.existing_nodes import NodeFilter, Obstacle
from poolfit.analysis.fit.launch import Launch
from poolfit.analysis.fit.peers import Leaving, Peers
from poolfit.analysis.fit.preferences import Attempt, attempts
from poolfit.analysis.fit.topology import Doubt, Topology
from poolfit.analysis.verdict.alike import AlikePods
from poolfit.analysis.verdict.pools import Pools, UsablePool
from poolfit.analysis.verdict.refusal import Refusal, refusal_of
from poolfit.analysis.verdict.unfilled import of_new_node, unfilled_in
from poolfit.api.verdict import Cause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import ClusterView
from poolfit.scheduling.affinity import NODE_NAME
from poolfit.scheduling.requirements import Requirement


class PoolLaunch(NamedTuple):
    pool: UsablePool
    launch: Launch


class PoolRefusal(NamedTuple):
    pool: UsablePool
    refusal: Refusal


class Prospects:
    def __init__(
        self,
        cluster: ClusterView,
        pools: Pools,
        peers: Peers,
        workload: WorkloadShape,
        count: int,
        leaving: Leaving,
    ) -> None:
        """`count` is how many such pods wait."""
        self.cluster, self.pools, self.peers, self.workload = cluster, pools, peers, workload
        self.pod, self.count, self.leaving = workload.requirements, count, leaving
        self.topology = Topology(peers, workload, leaving)

    def in_region(self, region: str) -> "Prospects":
        """If the pools whose region is guessed were there."""
        pools = self.pools.in_region(region)
        return Prospects(self.cluster, pools, self.peers, self.workload, self.count, self.leaving)

    @cached_property
    def node_filter(self) -> NodeFilter:
        return self.filter_by(self.topology, self.leaving)

    def filter_by(self, topology: Topology, leaving: Leaving) -> NodeFilter:
        free, release = self.cluster.free_attachments, self.cluster.rules
        return NodeFilter(self.pod, topology.rules, free, leaving, sidecar_ports=release.sidecar_ports)

    @property
    def nodes(self) -> Iterator[NodeUsage]:
        return (usage for usage in self.cluster.usage or () if not usage.state.node.deleting)

    @cached_property
    def fits_now(self) -> bool:
        return any(map(self.node_filter.fits, self.nodes))

    @cached_property
    def alike(self) -> AlikePods:
        fitting = [*filter(self.node_filter.fits, self.nodes)]
        return AlikePods(self.workload, self.count, self.peers, self.topology.rules, fitting)

    @property
    def all_fit_now(self) -> bool:
        return self.fits_now and (self.count < 2 or self.alike.room_now >= self.count)

    @cached_property
    def obstacles(self) -> dict[str, Obstacle | None]:
        return {usage.state.name: self.node_filter.obstacle(usage) for usage in self.nodes}

    @cached_property
    def doubts(self) -> list[Doubt]:
        """Those that hold on any node."""
        return [
            *(Doubt(Cause.UNSUPPORTED, about) for about in self.pod.doubts),
            *(Doubt(Cause.VOLUME, volume.doubt) for volume in self.pod.volumes if volume.doubt),
            *self._lacking_drivers(),
            *self.topology.doubts,
            *(Doubt(Cause.SIZE, about) for about in unfilled_in(self.cluster, self.workload.owner)),
        ]

    def _lacking_drivers(self) -> Iterator[Doubt]:
        drivers = {volume.driver for volume in self.pod.volumes}
        for pool in self.pools.by_name.values() if drivers else ():
            for driver in sorted(drivers.intersection(pool.model.pool.provider.lacking_drivers)):
                if pool.model.fitter.may_suit(self.pod):
                    about = (
                        f"whether it gets a node with {driver}, which does not run on those of {pool.name}"
                    )
                    yield Doubt(Cause.VOLUME, about)

    def doubt_of(self, pool: UsablePool, launch: Launch) -> Doubt | None:
        if self.pod.undecidable:
            return Doubt(Cause.UNSUPPORTED, self.pod.undecidable)
        unfilled = (Doubt(Cause.SIZE, about) for about in of_new_node(self.cluster, pool.model))
        return next(iter(self.doubts), None) or self.topology.awaited or launch.doubt or next(unfilled, None)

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
    def around(self) -> Surroundings:
        if not (self.pod.constraints or self.topology.rules or self.pools.have_repelling_daemons):
            return ALONE
        return ClusterSurroundings(self.peers, self.pools.fitters, self.workload, self.topology, self.leaving)

    @cached_property
    def chosen(self) -> PoolLaunch | None:
        """Karpenter tries every pool before it gives up a preference."""
        for attempt in self._attempts:
            for pool in self.pools.provisioning:
                if launch := self._try(pool, attempt):
                    return PoolLaunch(pool, launch)
        return None

    @cached_property
    def served(self) -> PoolLaunch | None:
        """The launch that gives it a node."""
        if self.excess:
            return None
        if self.chosen and not self.chosen.launch.failure:
            return self.chosen
        return next((entry for entry in self._of_others if not entry.pool.may_not_grow), None)

    @property
    def growing_group(self) -> PoolLaunch | None:
        return next((entry for entry in self._of_others if entry.pool.may_not_grow), None)

    def launch_in(self, pool: UsablePool) -> Launch | None:
        """If it were the only pool."""
        launcher = pool.model.launcher
        if pool.model.inputs.unready or self.volume_fault:
            return None
        if not launcher.provisions:
            return _with_static_doubt(pool, launcher.first(self.pod, self.around, pool.launchable))
        return next(filter(None, (self._try(pool, attempt) for attempt in self._attempts)), None)

    def _try(self, pool: UsablePool, attempt: Attempt) -> Launch | None:
        launcher = pool.model.launcher
        if self.around is ALONE and len(self._attempts) == 1 and pool.launchable == pool.model.index.all:
            return launcher.alone(self.pod)  # which outlasts this view
        return launcher.launch(self.pod, attempt, self.around, pool.launchable)

    def refusal_in(self, pool: UsablePool, launch: Launch | None) -> Refusal | None:
        """Given what `launch_in` says of the pool."""
        if launch and launch.failure:
            return Refusal(launch.failure.cause, launch.failure.why, launch.failure.key)
        if launch:
            return None if pool.may_not_grow else self.excess
        if not self.volume_fault:
            return refusal_of(pool.view, pool.model, self.pod, self.around, pool.launchable)
        without = self.pod.changed(volumes=())
        if pool.model.launcher.alone(without):
            return Refusal(Cause.VOLUME, self.volume_fault)
        other = refusal_of(pool.view, pool.model, without, ALONE, pool.model.index.all)
        return replace(other, cause=Cause.VOLUME, why=self.volume_fault, changes=other.changes + 1)

    @cached_property
    def nearest(self) -> PoolRefusal | None:
        """The pool that Karpenter chose in vain, or else the one that needs the fewest changes."""
        if self.chosen and (refusal := self.refusal_in(*self.chosen)):
            return PoolRefusal(self.chosen.pool, refusal)
        return next(iter(self.refusals), None)

    @property
    def refusals(self) -> list[PoolRefusal]:
        """The nearest first."""
        every = ((pool, self.refusal_in(pool, self.launch_in(pool))) for pool in self.pools.by_name.values())
        return sorted((PoolRefusal(pool, refusal) for pool, refusal in every if refusal), key=_distance)

    @cached_property
    def excess(self) -> Refusal | None:
        """Where each of the pods alone could have a node, but not all of them."""
        if self.count < 2:
            return None
        able = [pool for pool in self.pools.provisioning if self.launch_in(pool)] if self.chosen else []
        able += (entry.pool for entry in self._of_others if not entry.pool.may_not_grow)
        able.sort(key=lambda pool: not (self.chosen and self.chosen.pool is pool))
        return self.alike.excess(able) if able else None

    @cached_property
    def _attempts(self) -> list[Attempt]:
        pools = self.pools
        every = attempts(
            self.pod, with_preferences=pools.respect_preferences, with_soft_taints=pools.have_soft_taints
        )
        return [] if self.volume_fault else list(every)

    @cached_property
    def _of_others(self) -> list[PoolLaunch]:
        launches = ((pool, self.launch_in(pool)) for pool in self.pools.others)
        return [PoolLaunch(pool, launch) for pool, launch in launches if launch and not launch.failure]


def _distance(entry: PoolRefusal) -> tuple[object, ...]:
    return *entry.refusal.distance, not entry.pool.model.launcher.provisions


def _contradiction(clause: tuple[Requirement, ...]) -> str | None:
    so_far: dict[str, Requirement] = {}
    for requirement in clause:
        earlier = so_far.get(requirement.key)
        if earlier and not earlier.overlaps(requirement):
            return f"{earlier}, and {requirement}".replace(NODE_NAME, "the node's name")
        so_far[requirement.key] = earlier & requirement if earlier else requirement
    return None


def _with_static_doubt(pool: UsablePool, launch: Launch | None) -> Launch | None:
    """A static pool's nodes are launched without a look at any pod."""
    if not (launch and pool.model.pool.is_static) or launch.doubt:
        return launch
    sold = [entry for entry in pool.model.index.offerings if entry[1] & launch.fit.types]
    fitter = pool.model.fitter
    open_labels = (r for asked in launch.clause for r in fitter.label_requirements(asked.key))
    is_narrower = any(entry not in launch.fit.selection.offerings for entry in sold) or any(
        r.key not in pool.model.pool.types.keys and (r.complement or len(r.values) > 1) for r in open_labels
    )
    doubt = Doubt(Cause.SELECTOR, "which zone and labels the static pool's next node gets")
    return replace(launch, doubt=doubt) if is_narrower else launch
