"""One pass of Karpenter's provisioner: for each pod the nodes, then the NodeClaims, then a new one."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import PodShape
from poolfit.scheduling import labels
from poolfit.scheduling.taints import tolerated
from poolfit.simulator.existing_nodes import ExistingNodes
from poolfit.simulator.launch import failure_of
from poolfit.simulator.launching import Launcher, Launchers
from poolfit.simulator.node_claim import NodeClaim, Pin
from poolfit.simulator.preferences import mixed
from poolfit.simulator.queued import Queued, Way
from poolfit.simulator.rules import Rule
from poolfit.simulator.topology import Group
from poolfit.simulator.world import World

# How many pods a claim has, its place among those with as many, and its number.
_Rank = tuple[int, int, int]


@dataclass(slots=True, eq=False)
class OpenClaim:
    """A NodeClaim of this pass."""

    launcher: Launcher
    claim: NodeClaim
    name: str
    rank: _Rank
    pods: Counter[WorkloadShape] = field(default_factory=Counter)


class Pass:
    """It binds the pods that it puts on nodes, and takes all that it places off `left`."""

    def __init__(
        self,
        world: World,
        left: Counter[WorkloadShape],
        launchers: Launchers,
        *,
        is_hopeless: Callable[[Sequence[OpenClaim]], bool] | None = None,
        near: Mapping[str, str] | None = None,
    ) -> None:
        """It gives up once its claims are hopeless. A pass for a disruption is `near` a Node."""
        self.world, self.launchers, self.near = world, launchers, near
        self.has_given_up = False
        self.claims: list[OpenClaim] = []
        self.placements: list[tuple[WorkloadShape, int | OpenClaim]] = []
        self.has_doubts = False
        """The input does not show which pods some constraint counts."""
        self._left, self._is_hopeless = left, is_hopeless
        launchers.start_pass()
        self._counted: list[tuple[Group, str]] = []
        self._solve()
        # The next pass counts these pods where their nodes turn out to be.
        for group, domain in self._counted:
            group.count(domain, -1)

    def _solve(self) -> None:
        """A pod that fails gets another turn if any other was placed."""
        own = (w for w, count in self._left.items() if count > 0 and not w.requirements.undecidable)
        queue = sorted((Queued.of(self.world, workload) for workload in own), key=attrgetter("order"))
        # Before any pod is placed, since a group that is made later would not know of those on claims.
        for kind in queue:
            kind.update_ways()
        self.has_doubts = any(kind.is_doubtful for kind in queue)
        while queue:
            before = len(self.placements)
            for _, tied in groupby(queue, key=attrgetter("size")):
                self._turn({kind.workload: kind for kind in tied})
                if self.has_given_up:
                    return
            has_placed = len(self.placements) > before
            queue = [k for k in queue if has_placed and self._left[k.workload] and k.shape.constraints]

    def _turn(self, kinds: dict[WorkloadShape, Queued]) -> None:
        """For pods of one size. Once one fails, so would the others of its kind."""
        tries_of = {w: [_Try(self, kind, way) for way in kind.ways] for w, kind in kinds.items()}
        for workload in mixed({workload: self._left[workload] for workload in kinds}):
            if self.has_given_up or not tries_of:
                return
            if (place := _first_place(tries_of.get(workload, ()))) is None:
                tries_of.pop(workload, None)
            else:
                self._put(workload, kinds[workload].shape, place)

    def _put(self, workload: WorkloadShape, shape: PodShape, place: int | OpenClaim) -> None:
        self._left[workload] -= 1
        self.placements.append((workload, place))
        if isinstance(place, int):
            self.world.bind(place, shape)
            return
        # Karpenter sorts its claims in place, so one that has just grown leads those of its new size.
        order = len(self.placements)
        place.rank = place.rank[0] + 1, -order if place.pods else order, place.rank[2]
        place.pods[workload] += 1
        for group in self.world.topology.groups_of(shape):
            self._count(group, place, workload)
        self.has_given_up = bool(self._is_hopeless and self._is_hopeless(self.claims))

    def _count(self, group: Group, on: OpenClaim, workload: WorkloadShape) -> None:
        """Anti-affinity counts a pod wherever it may land, and the others only once that is settled."""
        claim, key, nodes = on.claim, group.domains.key, group.domains.nodes
        if nodes.tolerations is not None and not tolerated(claim.pool.pool.taints, nodes.tolerations):
            return
        if () not in nodes.terms and nodes.terms != workload.requirements.clauses:
            selections = (claim.pool.fitter.selection((*claim.clause, *term)) for term in nodes.terms)
            if not any(selection.types & claim.types for selection in selections):
                return
        domains = (on.name,) if key == labels.HOSTNAME else claim.domains(key)
        for domain in domains if group.is_anti_affinity or len(domains) == 1 else ():
            group.count(domain, 1)
            self._counted.append((group, domain))


class _Try:
    """One kind of pod under one attempt, for one turn in the queue."""

    def __init__(self, of_pass: Pass, kind: Queued, way: Way) -> None:
        self._pass, self._kind, self._pod = of_pass, kind, kind.workload.requirements
        self._attempt, self._pools, self._terms = way
        self._nodes: ExistingNodes | None = None
        self._known: dict[object, NodeClaim | None] = {}
        self._failing: dict[NodeClaim, bool] = {}
        self._unsorted: list[_Rank] = []
        self._waiting: dict[tuple[Pin, ...], list[_Rank]] = {}
        """By their domains, the claims that a rule keeps the pod off for now."""
        self._seen = 0
        self.has_failed = False
        """Karpenter would make a claim for it that fails, and so never gets to a later attempt."""

    @property
    def is_karpenters(self) -> bool:
        return all(pool.model.provisions for pool in self._pools)

    def place(self) -> int | OpenClaim | None:
        """A node's position, or a claim that now has the pod."""
        rules = [term.now() for term in self._terms]
        self._nodes = self._nodes or ExistingNodes(self._pass.world, self._pod, self._attempt)
        position = self._nodes.first(rules)
        return self._join(rules) or self._open(rules) if position is None else position

    def _join(self, rules: Sequence[Rule]) -> OpenClaim | None:
        """The claim with the fewest pods that takes it. One that refuses it is not asked again."""
        claims = self._pass.claims
        for new in claims[self._seen :]:
            heapq.heappush(self._unsorted, new.rank)
        self._seen = len(claims)
        shared = [rule for rule in rules if rule.term.key != labels.HOSTNAME]
        heaps = [heap for domains, heap in self._waiting.items() if _may_allow(shared, domains)]
        while heap := min(filter(None, (self._unsorted, *heaps)), key=lambda ranks: ranks[0], default=None):
            candidate = claims[heap[0][2]]
            domains = tuple(candidate.claim.domains(rule.term.key) for rule in shared)
            if heap[0] != candidate.rank:
                heapq.heapreplace(heap, candidate.rank)
            elif not _may_allow(shared, domains):
                heapq.heappush(self._waiting.setdefault(domains, []), heapq.heappop(heap))
            elif claim := self._joined(candidate, rules):
                candidate.claim = claim
                return candidate
            else:
                heapq.heappop(heap)
        return None

    def _joined(self, candidate: OpenClaim, rules: Sequence[Rule]) -> NodeClaim | None:
        if (pool := candidate.launcher.pool) not in self._pools:
            return None
        # Karpenter would make such a replacement, and then launch the other node again.
        if self._pass.near and not self._pass.world.can_attach(
            pool.name, candidate.pods, self._kind.workload
        ):
            return None
        daemons = self._kind.kept_off(pool)
        claims = self._ways(candidate.claim, rules, candidate.name)
        return next((c for c in claims if not any(types & c.types for types, _ in daemons)), None)

    def _open(self, rules: Sequence[Rule]) -> OpenClaim | None:
        """In the first pool that takes the pod, whatever it costs."""
        for pool in self._pools:
            launcher, is_chosen = self._pass.launchers[pool], False
            for claim in self._ways(launcher.empty, rules, "") if launcher.empty.types else ():
                if claim not in self._failing:
                    self._failing[claim] = bool(failure_of(claim, self._kind.kept_off(pool)))
                is_chosen |= self._failing[claim]
                if not self._failing[claim] and (held := launcher.reserve(claim)):
                    claims = self._pass.claims
                    claims.append(
                        OpenClaim(launcher, held, self._pass.launchers.new_name(pool), (0, 0, len(claims)))
                    )
                    return claims[-1]
            if is_chosen:
                self.has_failed = True
                break
        return None

    def _ways(self, claim: NodeClaim, rules: Sequence[Rule], host: str) -> Iterator[NodeClaim]:
        near = self._pass.near
        ways = claim.with_pod(self._pod, self._attempt, rules, host=host, near=near, known=self._known)
        return (joined.claim for joined in ways)


def _first_place(each_try: Sequence[_Try]) -> int | OpenClaim | None:
    has_failed = False
    for tried in each_try:
        if not (has_failed and tried.is_karpenters) and (place := tried.place()) is not None:
            return place
        has_failed |= tried.has_failed
    return None


def _may_allow(rules: Sequence[Rule], domains: Sequence[Pin]) -> bool:
    return all(any(map(rule.allows, each or [None])) for rule, each in zip(rules, domains, strict=True))
