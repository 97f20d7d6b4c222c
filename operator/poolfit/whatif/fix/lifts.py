"""For each thing that holds a Node, the change that lifts it."""

from collections.abc import Iterator, Sequence

from poolfit.cluster.kinds import BUDGET, POD
from poolfit.cluster.records.karpenter import FEATURE_GATES, SPOT_TO_SPOT, parse_settings
from poolfit.cluster.totals import NODES
from poolfit.findings.fixes.base import DELETE, Candidate, Edit, Reach, candidate, shown, template_owner
from poolfit.findings.fixes.belief import controller_in, set_variable
from poolfit.findings.fixes.limits import limits_raised_to
from poolfit.findings.fixes.placement import pod_spec_path
from poolfit.json_patch import Operation, Path, setting, value_at
from poolfit.pools.usable import UsablePool
from poolfit.quantities import MILLI, ResourceList
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.scheduling.topology import PREFERRED, Constraint, Relation
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.budgets import Budgets, Reason
from poolfit.simulator.disruption.moves import Move
from poolfit.simulator.world import World
from poolfit.whatif.fix.case import Case
from poolfit.wording import counted, listed

GATE_ON = f"{FEATURE_GATES}={SPOT_TO_SPOT}=true"
_ANNOTATION = ("metadata", "annotations", DO_NOT_DISRUPT)
_DISRUPTION = ("spec", "disruption")
_WITH_A_SCALE = ("Deployment/", "StatefulSet/", "ReplicaSet/", "Rollout/")


class Lifts:
    def __init__(self, case: Case, world: World) -> None:
        self._case, self._world = case, world

    def of(self, blocker: Blocker, moves: Sequence[Move]) -> Iterator[Candidate]:
        """To lower minValues is no saving, and only the pool's owner knows what a bad schedule meant."""
        subject, held = blocker.subject, moves[0].candidates[0]
        match blocker.rule:
            case Rule.NOT_INITIALIZED if not held.node.is_in_flight:
                awaited = listed(held.awaited)
                caveat = (
                    f"Check that it is not just starting. It waits for {awaited}, and a new Node may too."
                )
                description = f"Delete {subject}, which is not initialized"
                yield candidate(description, subject, [DELETE], Reach.NODES, caveat)
            case Rule.NODE_ANNOTATION:
                caveat = "Someone may have kept that Node on purpose."
                description = f"Remove do-not-disrupt from {subject}"
                yield candidate(description, subject, [Operation("remove", _ANNOTATION)], Reach.NODES, caveat)
            case Rule.POD_ANNOTATION:
                yield from self._without_annotation(subject)
            case Rule.POD_BUDGET:
                yield from self._looser_budget(subject, blocker.facts)
            case Rule.SEVERAL_POD_BUDGETS:
                yield from _fewer_budgets(blocker.part, blocker.facts)
            case Rule.SPOT_GATE:
                yield self._gate_on()
            case Rule.PREFERENCE:
                yield from self._without_preference(subject, blocker.part)
            case Rule.AT_LIMIT | Rule.OVER_LIMIT | Rule.STATIC_LIMIT:
                yield from self._higher_limits(blocker, moves)
            case Rule.NEVER | Rule.WHEN_EMPTY | Rule.BALANCED | Rule.ZERO_BUDGET:
                yield from self._of_pool(blocker)
            case Rule.UNREADY_NODES:
                yield from self._larger_budgets(blocker)

    def _pool(self, subject: str) -> UsablePool:
        return next(p for p in self._world.pools.by_name.values() if p.model.subject == subject)

    def _higher_limits(self, blocker: Blocker, moves: Sequence[Move]) -> Iterator[Candidate]:
        """To what runs, and one more of the largest Node that is held."""
        pool = self._pool(blocker.subject)
        room = ResourceList.largest(move.candidates[0].node.capacity for move in moves) | {NODES: MILLI}
        limits, left = pool.model.inputs.launch.limits, pool.view.remaining_limits
        lacking = left.short_of(room.only(limits.__contains__))
        yield from filter(
            None, [limits_raised_to(pool.view, {name: limits[name] + n for name, n in lacking.items()})]
        )

    def _of_pool(self, blocker: Blocker) -> Iterator[Candidate]:
        if (
            not (target := template_owner(self._pool(blocker.subject).view))
            or target not in self._case.manifests
        ):
            return
        at: Path = ("consolidationPolicy",)
        name, value = "consolidationPolicy", "WhenEmptyOrUnderutilized"
        if blocker.rule is Rule.NEVER:
            at, name, value = ("consolidateAfter",), "consolidateAfter", "5m"
        elif blocker.rule is Rule.ZERO_BUDGET:
            at, name, value = ("budgets", blocker.part, "nodes"), f"budgets[{blocker.part}].nodes", "1"
        operation = setting(self._case.manifests[target], (*_DISRUPTION, *at), value)
        caveat = "Karpenter then evicts pods of this pool to save money, within their PodDisruptionBudgets."
        yield candidate(
            f"In {shown(target)}, set {name} to {value}", target, [operation], Reach.PROTECTION, caveat
        )

    def _larger_budgets(self, blocker: Blocker) -> Iterator[Candidate]:
        """Not in an outage of a zone, nor only for Nodes that are stuck in deletion."""
        pool, (_, unready, undrained) = self._pool(blocker.subject), blocker.facts
        target, used = template_owner(pool.view) or "", unready + undrained
        if target not in self._case.manifests or not unready or self._case.view.unready_zones:
            return
        manifest, at, value = self._case.manifests[target], (*_DISRUPTION, "budgets"), str(used + 1)
        budgets = Budgets(pool.model.subject, pool.model.inputs.launch.disruption)
        lasting = (each for reason in Reason for each in budgets.of_reason(reason) if not each.schedule)
        small = {each.position for each in lasting if 0 < each.of(len(pool.view.nodes)) <= used}
        positions = sorted({blocker.part, *small})
        if value_at(manifest, at):
            operations = [setting(manifest, (*at, position, "nodes"), value) for position in positions]
        else:  # it has the default one
            operations = [setting(manifest, at, [{"nodes": value}])]
        names = " and ".join(f"budgets[{position}].nodes" for position in positions)
        caveat = "Nodes that are not Ready use up the budget. It is better to repair or delete those."
        yield candidate(
            f"In {shown(target)}, set {names} to {value}", target, operations, Reach.PROTECTION, caveat
        )

    def _without_annotation(self, owner: str) -> Iterator[Candidate]:
        caveat = "Karpenter may then evict those pods in the middle of their work."
        manifests = self._case.manifests
        if owner in manifests and not owner.startswith(("Pod/", "Job/")):  # a Job's template cannot change
            at = (*pod_spec_path(owner)[:-1], *_ANNOTATION)
            if value_at(manifests[owner], at):
                description = f"Remove do-not-disrupt from {owner}"
                yield candidate(description, owner, [Operation("remove", at)], Reach.PROTECTION, caveat)
                return
        pods = self._case.state.pods.items()
        targets = sorted(
            f"{POD.title}/{key}" for key, p in pods if p.shape.do_not_disrupt and p.shape.owner == owner
        )
        edits = tuple(Edit(target, (Operation("remove", _ANNOTATION),)) for target in targets)
        if targets == [owner]:
            yield Candidate(f"Remove do-not-disrupt from {owner}", edits, Reach.PROTECTION, (caveat,))
        elif targets:
            description = f"Remove do-not-disrupt from {counted(len(targets), 'pod')} of {owner}"
            again = f"Check that new pods of {owner} do not get that annotation."
            yield Candidate(description, edits, Reach.PROTECTION, (caveat, again))

    def _looser_budget(self, target: str, owner: str) -> Iterator[Candidate]:
        """Only where its spec is in the way, and not the health of its pods."""
        budget = self._case.view.budgets[target.partition("/")[2]]
        if target not in self._case.manifests or budget.unhealthy:
            return
        spec, namespace = self._case.manifests[target]["spec"], target.split("/")[1]
        own = (pod.shape.role.labels for pod in self._case.state.pods.values() if pod.namespace == namespace)
        pods = max(sum(bool(given.match(budget.selector)) for given in own), 1)
        name, value = ("maxUnavailable", 1) if owner.startswith(_WITH_A_SCALE) else ("minAvailable", pods - 1)
        others = (field for field in ("minAvailable", "maxUnavailable") if field in spec and field != name)
        operations = [
            Operation("add", ("spec", name), value),
            *(Operation("remove", ("spec", f)) for f in others),
        ]
        caveat = f"A pod of {owner} can then be evicted. With one replica, it is down until the next starts."
        yield candidate(f"In {target}, set {name} to {value}", target, operations, Reach.PROTECTION, caveat)

    def _gate_on(self) -> Candidate:
        caveat = "It holds for every pool. Spot nodes are then replaced more often."
        if not (target := controller_in(self._case.manifests)):
            return Candidate(f"Turn on Karpenter's feature gate {SPOT_TO_SPOT}", (), Reach.NODES, (caveat,))
        gates = (self._case.state.karpenter_settings() | parse_settings([GATE_ON])).variables[FEATURE_GATES]
        manifest, is_cut_down = self._case.manifests[target], self._case.is_cut_down
        operation = set_variable(manifest, FEATURE_GATES, str(gates), is_cut_down=is_cut_down)
        description = f"In {target}, turn on the feature gate {SPOT_TO_SPOT}"
        return candidate(description, target, [operation], Reach.NODES, caveat)

    def _without_preference(self, owner: str, term: Constraint | None) -> Iterator[Candidate]:
        if owner not in self._case.manifests or owner.startswith("Job/"):
            return
        at = pod_spec_path(owner)
        paths = [(*at, *path) for path in _paths_of(value_at(self._case.manifests[owner], at), term)]
        title = f"{term.title} on {term.key}" if term else "preferred node affinity"
        caveat = "Its pods restart once, and may then land where it would rather not have them."
        if paths:
            operations = (Operation("remove", path) for path in paths)
            yield candidate(f"In {owner}, remove the {title}", owner, operations, Reach.PROTECTION, caveat)


def _fewer_budgets(keys: Sequence[str], owner: str) -> Iterator[Candidate]:
    for kept in keys:
        targets = [f"{BUDGET.title}/{key}" for key in keys if key != kept]
        caveat = f"{kept} still covers {owner}. Any other pods that it does not select lose their budget."
        edits = tuple(Edit(target, (DELETE,)) for target in targets)
        yield Candidate(
            f"Delete {listed(targets)}, which overlaps {kept}", edits, Reach.PROTECTION, (caveat,)
        )


def _paths_of(pod_spec: object, term: Constraint | None) -> Iterator[Path]:
    """In a pod's spec. None stands for its preferred node affinity."""
    if term is None:
        at: Path = ("affinity", "nodeAffinity", PREFERRED)
        yield from [at] * bool(value_at(pod_spec, at))
    elif term.relation is Relation.SPREAD:
        for position, entry in enumerate(value_at(pod_spec, ("topologySpreadConstraints",)) or ()):
            if (entry.get("topologyKey"), entry.get("whenUnsatisfiable")) == (term.key, "ScheduleAnyway"):
                yield "topologySpreadConstraints", position
    else:
        at = (
            "affinity",
            "podAffinity" if term.relation is Relation.AFFINITY else "podAntiAffinity",
            PREFERRED,
        )
        for position, entry in enumerate(value_at(pod_spec, at) or ()):
            if value_at(entry, ("podAffinityTerm", "topologyKey")) == term.key:
                yield *at, position
