"""What Karpenter makes of some Nodes' pods when it tries the cluster without those Nodes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache

from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.pools.usable import UsablePool
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Constraint
from poolfit.simulator.disruption.blockers import Blocker, Rule, subjects_of
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.launch import could_host
from poolfit.simulator.launching import Launchers
from poolfit.simulator.provisioner import OpenClaim, Pass
from poolfit.simulator.world import World

Pods = Counter[WorkloadShape]


@dataclass(slots=True)
class Move:
    candidates: Sequence[Candidate]
    pods: Pods
    """Theirs that need a place."""
    placements: Sequence[tuple[WorkloadShape, int | OpenClaim]] = ()
    """Of those, and of any Pending pods."""
    claims: Sequence[OpenClaim] = ()
    blockers: list[Blocker] = field(default_factory=list)
    unplaced: str | None = None
    """A workload with a pod that gets none."""
    is_dearer: bool = False
    """No replacement costs less."""
    doubt: str | None = None
    """It follows "it depends on"."""
    price: int = 0
    """Of the cheapest replacement, as Karpenter sees it."""

    @property
    def is_possible(self) -> bool:
        """But for its blockers."""
        return not (self.unplaced or self.is_dearer or self.doubt)


def preferences_of(workload: WorkloadShape) -> list[Blocker]:
    """Bare pods that share a term are one cause."""
    pod, owner = workload.requirements, workload.owner
    subject = f"Namespace/{workload.labels.namespace}" if owner.startswith("Pod/") else owner
    terms: list[Constraint | None] = [term for term in pod.constraints if not term.is_required]
    return [Blocker(Rule.PREFERENCE, subject, term) for term in terms + [None] * bool(pod.preferred)]


def tie_breaks(candidate: Candidate, pods: Pods) -> Iterator[Mapping[str, str]]:
    """Karpenter picks among equally good domains anew in each pass, so in time it tries those that pay."""
    own = candidate.node.labels
    yield own
    keys = {term.key for workload in pods for term in workload.requirements.constraints}
    if labels.CAPACITY_TYPE in keys and own.get(labels.CAPACITY_TYPE) != labels.SPOT:
        yield {**own, labels.CAPACITY_TYPE: labels.SPOT}


class Mover:
    """It changes nothing in the world."""

    def __init__(self, world: World, waiting: Pods) -> None:
        self._world, self._waiting = world, waiting
        self._waits_for_limits = cache(self._is_under_limits)
        self._unseen = cache(self._unseen_types)
        self.pods_tried = 0

    def move(
        self,
        candidates: Sequence[Candidate],
        pods: Pods,
        lifted: Set[Blocker] = frozenset(),
        is_hopeless: Callable[[Sequence[OpenClaim]], bool] | None = None,
        near: Mapping[str, str] | None = None,
    ) -> Move:
        """As if without the lifted preferences, limits and minValues. It stops at hopeless claims."""
        world = self._world
        pods = _without_preferences(pods, lifted)
        waiting = self.waiting_for(pods)
        left, lowered = pods + waiting, subjects_of(lifted, Rule.MIN_VALUES)
        self.pods_tried += left.total()
        launchers = Launchers(
            world, {pool.name: 0 for pool in world.pools.others}, lowered=lowered, is_trial=True
        )
        with world.trial():
            world.lift_limits(subjects_of(lifted, Rule.AT_LIMIT))
            for candidate in candidates:
                world.remove_node(candidate.position)
            planned = Pass(
                world, left, launchers, is_hopeless=is_hopeless, near=near or candidates[0].node.labels
            )
        move = Move(candidates, pods, planned.placements, planned.claims, is_dearer=planned.has_given_up)
        if not move.is_dearer:
            # Karpenter does not count on a Node that may never be initialized.
            starting = (w for w, at in planned.placements if isinstance(at, int) and world.starting >> at & 1)
            move.unplaced = min((w.owner for w in (*left - waiting, *starting)), default=None)
        if planned.has_doubts:
            move.doubt = "labels of pods that a constraint selects by, and that the input does not show"
        elif planned.claims or move.unplaced:
            move.doubt = next(filter(None, map(self._unseen, pods)), None)
        return move

    def waiting_for(self, pods: Collection[WorkloadShape]) -> Pods:
        """The Pending pods that could get a place once those pods and their Nodes are gone."""
        selects = self._world.topology.selects

        def reads(one: WorkloadShape, other: WorkloadShape) -> bool:
            return any(
                t.is_required and selects(t.selector, other.labels) for t in one.requirements.constraints
            )

        def is_related(kind: WorkloadShape) -> bool:
            return any(reads(kind, moved) or reads(moved, kind) for moved in pods)

        hosted = (
            (kind, count, self._waits_for_limits(kind)) for kind, count in self._waiting.items() if count
        )
        return Counter(
            {kind: n for kind, n, limited in hosted if limited or (limited is not None and is_related(kind))}
        )

    def _is_under_limits(self, kind: WorkloadShape) -> bool | None:
        """None where no pool would launch for it in any case."""
        pools = [pool for pool in self._world.pools.provisioning if could_host(pool.model, kind.requirements)]
        return any(pool.model.inputs.launch.limits for pool in pools) if pools else None

    def _unseen_types(self, workload: WorkloadShape) -> str | None:
        pod, pools = workload.requirements, self._world.pools
        if invalid := [view.pool.name for view in pools.unanalysed if view.pool.follows]:
            return f"the pool {invalid[0]}, which cannot be analysed"
        for pool in pools.provisioning:
            if pool.model.fitter.may_have_other_types(pod) or _has_doubtful_catalog(pool, workload):
                return f"the types of {pool.name}, which the input does not show"
            if about := pool.model.fitter.doubt(pod):
                return f"whether {about}"
        return None


def _has_doubtful_catalog(pool: UsablePool, workload: WorkloadShape) -> bool:
    return bool(pool.model.pool.types.catalog_doubt) and pool.model.fitter.may_suit(workload.requirements)


def _without_preferences(pods: Pods, lifted: Set[Blocker]) -> Pods:
    if not any(blocker.rule is Rule.PREFERENCE for blocker in lifted):
        return pods
    found = Pods()
    for workload, count in pods.items():
        pod, gone = (
            workload.requirements,
            {blocker.part for blocker in preferences_of(workload) if blocker in lifted},
        )
        kept = tuple(term for term in pod.constraints if term not in gone)
        found[
            workload.with_requirements(constraints=kept, preferred=() if None in gone else pod.preferred)
        ] += count
    return found
