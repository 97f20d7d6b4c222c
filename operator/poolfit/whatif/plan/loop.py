"""The loop: for each pod the Nodes, then the claims, then a new claim, in as many passes as it takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from poolfit.analysis.fit.claim import Claim, Limit
from poolfit.analysis.fit.existing_nodes import NodeFilter
from poolfit.analysis.fit.launch import Failure
from poolfit.analysis.fit.preferences import Attempt, attempts
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.cluster.node_index import NodeState, NodeUsage
from poolfit.cluster.records.nodes import Node, is_starting
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.quantities import CPU, MEMORY, PODS
from poolfit.scheduling import labels
from poolfit.whatif.plan.groups import Groups, Limits
from poolfit.whatif.plan.hosts import POSITION_BITS, Candidates, Host
from poolfit.whatif.plan.launching import Launched, PlanPool, PriceOrder

Progress = Callable[[int, int], None]


@dataclass(frozen=True, slots=True)
class PlannedHost:
    host: Host
    pool: PlanPool
    node: Launched


@dataclass(slots=True, eq=False)
class _Try:
    """One kind of pod under one attempt, for one turn in the queue."""

    attempt: Attempt
    limits: Limits
    node_filter: NodeFilter
    nodes: Candidates
    claims: Candidates
    suits: dict[Host, bool] = field(default_factory=dict)


class Planner:
    """What the runs on one set of pods share."""

    def __init__(self, engine: Engine, pods: Mapping[WorkloadShape, int], units: Mapping[str, int]) -> None:
        self.engine, self.pods, self.units = engine, pods, units
        self.queue = sorted(pods, key=_queue_order)
        usable = (
            *engine.pools.provisioning,
            *(pool for pool in engine.pools.others if not pool.may_not_grow),
        )
        self.prices = {pool: PriceOrder(pool) for pool in usable}
        self._types: dict[object, dict[str, int]] = {}

    def is_launched_in_vain(self, workload: WorkloadShape) -> bool:
        """A claim of its own would fail or loop, but it may still join another pod's."""
        prospects = self.engine.prospects(workload)
        return bool(prospects.chosen and prospects.chosen.launch.failure and not prospects.topology.awaited)

    def types_for(self, workload: WorkloadShape) -> Mapping[str, int]:
        """By each pool that may launch for it, in their order, the types that no daemon keeps it off."""
        prospects = self.engine.prospects(workload)
        if prospects not in self._types:
            pod = workload.requirements
            pools: list[UsablePool] = [] if pod.ignored else [*self.engine.pools.provisioning]
            if not any(pool.model.launcher.alone(pod) for pool in pools):
                pools += (pool for pool in self.prices if not pool.model.launcher.provisions)
            self._types[prospects] = {
                pool.name: pool.model.index.all & ~prospects.around.kept_off(pool.model.fitter)[0]
                for pool in pools
                if not prospects.volume_fault
            }
        return self._types[prospects]


class Run:
    def __init__(self, planner: Planner, allowed: Mapping[str, int], progress: Progress) -> None:
        """`allowed` narrows pools to some of their types."""
        self._planner, self._engine, self._progress = planner, planner.engine, progress
        self.pools = {
            pool.name: PlanPool(pool, prices, allowed.get(pool.name, pool.model.index.all), planner.units)
            for pool, prices in planner.prices.items()
        }
        in_order = sorted(
            self._engine.cluster.usage or (), key=lambda u: (is_starting(u.state.node), u.state.name)
        )
        self.existing = [*map(self._host, in_order)]
        self.planned: list[PlannedHost] = []
        self.left = Counter(planner.pods)
        self.failures: dict[WorkloadShape, tuple[Failure, int]] = {}
        """Of the pods whose claims could not be launched."""
        self.placements: list[tuple[WorkloadShape, Host]] = []
        self._hosts = [*self.existing]
        self._claims: list[Host] = []
        self._entries: list[int] = []
        self._pool_of: dict[Host, PlanPool] = {}
        self._groups = Groups(self._engine.peers, self._hosts, planner.queue)
        self._total = self.left.total()
        self._fill_static_pools()
        while self._pass(as_scheduler=False):
            self._launch()
        # The scheduler asks for less than Karpenter does, and binds what it can.
        self._pass(as_scheduler=True)

    def limits_of(self, workload: WorkloadShape) -> list[Limit]:
        return self._try(workload, _as_scheduler(workload.requirements), as_scheduler=False).limits.now()

    def _fill_static_pools(self) -> None:
        """Karpenter launches their replicas whatever the pods need."""
        for pool in (pool for pool in self.pools.values() if pool.pool.missing_replicas and pool.launchable):
            claim = Claim(pool.launcher, pool.launchable, offerings=pool.index.offerings)
            for _ in range(pool.pool.missing_replicas):
                if held := pool.reserve(claim):
                    self._add_claim(pool, held)
        self._launch()

    def _host(self, usage: NodeUsage) -> Host:
        node, name = usage.state.node, usage.state.name
        attachments = dict(self._engine.cluster.free_attachments.get(name, {}))
        host = Host(name=name, taints=node.taints, domains={}, attachments=attachments)
        host.become(usage, tuple(port for shape in usage.shapes for port in shape.host_ports))
        return host

    def _pass(self, *, as_scheduler: bool) -> bool:
        """Returns whether it made a claim. A pod that fails gets another turn if any other was placed."""
        while True:
            before = len(self.placements)
            for workload in self._planner.queue:
                pod = workload.requirements
                if (
                    self.left[workload]
                    and not pod.undecidable
                    and (as_scheduler or not pod.ignored or self._planner.types_for(workload))
                ):
                    self._turn(workload, as_scheduler=as_scheduler)
            if len(self.placements) == before:
                return bool(self._claims)

    def _turn(self, workload: WorkloadShape, *, as_scheduler: bool) -> None:
        pod, pools = workload.requirements, self._engine.pools
        every = attempts(
            pod, with_preferences=pools.respect_preferences, with_soft_taints=pools.have_soft_taints
        )
        untried, tries = iter([_as_scheduler(pod)] if as_scheduler else every), list[_Try]()
        joined: dict[object, Claim | None] = {}

        def each_try() -> Iterator[_Try]:
            yield from tries
            for attempt in untried:
                tries.append(self._try(workload, attempt, as_scheduler=as_scheduler))
                yield tries[-1]

        while self.left[workload]:
            hosts = (self._place(workload, t, joined, as_scheduler=as_scheduler) for t in each_try())
            if not (host := next(filter(None, hosts), None)):
                return
            host.pods[workload] += 1
            self.left[workload] -= 1
            self._groups.record(workload, host)
            self.placements.append((workload, host))
            if not len(self.placements) % 256:
                self._progress(len(self.placements), self._total)

    def _try(self, workload: WorkloadShape, attempt: Attempt, *, as_scheduler: bool) -> _Try:
        pod, fitters = workload.requirements, None
        held = pod if as_scheduler else pod.changed(clauses=(attempt.terms[0] + attempt.preferred,))
        if not as_scheduler:
            others = (self.pools[name].launcher for name in self._planner.types_for(workload))
            fitters = [*self._engine.pools.fitters, *(each.fitter for each in others if not each.provisions)]
        cpu, memory = pod.footprint.amount(CPU), pod.footprint.amount(MEMORY)
        with_room = [
            position
            for position, host in enumerate(self._hosts)
            if (free := host.free).get(PODS, 0) > 0
            and (not cpu or cpu <= free.get(CPU, 0))
            and (not memory or memory <= free.get(MEMORY, 0))
        ]
        return _Try(
            attempt,
            self._groups.limits(workload, attempt, fitters),
            NodeFilter(held, (), {}, sidecar_ports=self._engine.cluster.rules.sidecar_ports),
            Candidates(self._hosts, with_room),
            Candidates(self._claims, self._entries.copy(), self._entries),
        )

    def _place(
        self, workload: WorkloadShape, tried: _Try, joined: dict[object, Claim | None], *, as_scheduler: bool
    ) -> Host | None:
        pod, limits = workload.requirements, tried.limits.now()
        if (position := tried.nodes.first(limits, partial(self._suits, pod, tried))) is not None:
            self._hosts[position].fill(pod)
            return self._hosts[position]
        if as_scheduler:
            return None
        types, shared = self._planner.types_for(workload), [x for x in limits if x.key != labels.HOSTNAME]

        def with_pod(claim: Claim, pool: PlanPool) -> Claim | None:
            """Claims that have had the same pods are one object, so each step is worked out once."""
            for domains in claim.domain_sets(shared, tried.attempt, {}) if shared else ({},):
                if (key := (claim, tried, *domains.values())) not in joined:
                    narrowed = replace(claim, types=claim.types & types.get(pool.name, 0))
                    joined[key] = narrowed.with_pod_in(pod, tried.attempt, domains)
                if found := joined[key]:
                    return found
            return None

        def joins(host: Host) -> bool:
            assert host.claim is not None
            if claim := with_pod(host.claim, self._pool_of[host]):
                host.claim, host.domains = claim, claim.domains
            return claim is not None

        if (position := tried.claims.first(limits, joins)) is not None:
            self._entries[position] += 1 << POSITION_BITS
            return self._claims[position]
        is_new_host_allowed = all(limit.allows("") for limit in limits if limit.key == labels.HOSTNAME)
        if is_new_host_allowed and not self._planner.is_launched_in_vain(workload):
            for pool in map(self.pools.__getitem__, types):
                empty = joined.setdefault((pool, pool.launchable), Claim(pool.launcher, pool.launchable))
                if (
                    empty
                    and empty.types
                    and (claim := with_pod(empty, pool))
                    and (claim := pool.reserve(claim))
                ):
                    return self._add_claim(pool, claim)
        return None

    def _suits(self, pod: PodRequirements, tried: _Try, host: Host) -> bool:
        if not host.has_room(pod):
            return False
        if host not in tried.suits:
            assert host.usage is not None
            pools = filter(None, map(self._engine.pools.by_name.get, host.usage.pools))
            # Karpenter passes over the startup taints of a node that is still starting.
            node = host.usage.state.node
            is_early = is_starting(node) and host.usage.pools and not node.cordoned
            taints = [taint for pool in pools for taint in pool.model.pool.taints] if is_early else None
            tried.suits[host] = tried.node_filter.obstacle(host.usage, taints) is None
        return tried.suits[host]

    def _add_claim(self, pool: PlanPool, claim: Claim) -> Host:
        name = f"{pool.name}-new-{len(self._pool_of) + 1}"
        host = Host(name=name, taints=pool.pool.model.pool.taints, domains=claim.domains, claim=claim)
        self._pool_of[host] = pool
        self._entries.append(1 << POSITION_BITS | len(self._claims))
        self._claims.append(host)
        return host

    def _launch(self) -> None:
        for host in self._claims:
            assert host.claim is not None
            claim, pool = host.claim, self._pool_of[host]
            if isinstance(node := pool.launch(claim), Failure):
                for workload, count in host.pods.items():
                    self.failures[workload] = node, count + self.failures.get(workload, (node, 0))[1]
                continue
            host.become(_usage(host, pool, node, claim), node.ports + claim.ports)
            self._hosts.append(host)
            self.planned.append(PlannedHost(host, pool, node))
        self._claims, self._entries = [], []
        for pool in self.pools.values():
            pool.end_pass()


def _usage(host: Host, pool: PlanPool, launched: Launched, claim: Claim) -> NodeUsage:
    node = Node.ready(
        {**launched.labels, labels.HOSTNAME: host.name},
        tuple(host.taints),
        launched.fit.node.capacity,
        launched.fit.node.room,
    )
    state = NodeState(host.name, node, (), launched.room)
    return NodeUsage(
        state=state, pools=frozenset({pool.name}), shapes={}, free=launched.room - claim.size, repelling=()
    )


def _as_scheduler(pod: PodRequirements) -> Attempt:
    return Attempt(pod.clauses or ((),), (), tuple(c for c in pod.constraints if c.is_required))


def _queue_order(workload: WorkloadShape) -> tuple[object, ...]:
    pod = workload.requirements
    reaches = [[[*map(str, clause)] for clause in volume.reach] for volume in pod.volumes]
    ties = workload.owner, workload.labels.values, repr(pod.footprint), reaches
    return -pod.footprint.amount(CPU), -pod.footprint.amount(MEMORY), *ties
