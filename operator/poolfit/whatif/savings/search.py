"""Each idea is applied to the cluster, which is then settled as `diff` settles it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from poolfit.analysis.analyzer import Analyzer
from poolfit.api.output.diff import Diff
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.karpenter import parse_settings
from poolfit.findings.fixes.base import template_owner
from poolfit.instances.prices import PER_DOLLAR, price_of
from poolfit.pools.bits import members
from poolfit.scheduling import labels
from poolfit.simulator.demand import MAX_NODES, MAX_PODS, PlanError
from poolfit.verdicts.nodes.fates import by_subject, workloads_on
from poolfit.verdicts.nodes.settlement import Settlement, launch_doubts
from poolfit.whatif.diff import NO_OBJECTS, compare, with_running_pods
from poolfit.whatif.fix.case import Case, qos_changes, widened_too_far
from poolfit.whatif.plan.settled import untried_nodes
from poolfit.whatif.savings.daemons import daemon_ideas
from poolfit.whatif.savings.holds import Holds
from poolfit.whatif.savings.ideas import Idea, by_kind, settled_pools, together
from poolfit.whatif.savings.requirements import WIDENINGS, RequirementIdeas
from poolfit.wording import HOURS_A_MONTH, NODES_GONE, counted, listed

# Work is counted in pods that are read or moved, so that the same input gives the same answer.
MOST_WORK, _WORK_OF_MODELLING = 500_000, 4_000
_A_DOLLAR_A_MONTH = PER_DOLLAR // HOURS_A_MONTH
_BREAKS_MIN_VALUES = "MinValues"

OnStep = Callable[[str, int, int], None]


@dataclass(frozen=True, slots=True)
class Proved:
    idea: Idea
    saving: int
    nodes: tuple[str, ...]
    namespaces: tuple[str, ...]
    caveats: tuple[str, ...]
    needs_judgement: bool


class Search:
    """Raises PlanError."""

    def __init__(self, case: Case, pool: str | None, most_work: int | None, on_step: OnStep) -> None:
        self._case, self._on_step, self._work_left = case, on_step, most_work
        analysis = Analyzer(most_rows=0).analyze(with_running_pods(case.state), held={})
        self.settlement = Settlement(analysis.verdicts, progress=partial(on_step, NODES_GONE))
        self._analysis = replace(analysis, settlement=self.settlement)
        self._holds = Holds(case, self.settlement)
        self._untried: list[Idea] = []
        self._too_large = False
        ideas = _best_first(self._ideas(pool) if self.settlement.settles else ())
        if most_work and len(ideas) * self._work_of(self.settlement) > most_work:
            ideas = _best_first(by_kind(ideas))
        proved = sorted(self._best_of(ideas), key=lambda each: -each.saving)
        self.items = [each for each in proved if not any(_is_enough(other, each) for other in proved)]
        self.in_total, self.total = self._together()

    def not_checked(self) -> Iterator[str]:
        if self._untried:
            yield (
                f"{counted(len(self._untried), 'further idea')}, since each takes long in a cluster of this "
                "size. `poolfit savings --thorough` tries them all."
            )
        freed = {name for item in self.items for name in item.nodes}
        if not self._untried and (names := sorted(set(self._holds.nodes) - freed)):
            nodes = (
                f"{counted(len(names), 'Node')} that Karpenter cannot consolidate ({listed(names, most=3)})"
            )
            yield f"{nodes}: no edit lifts the cause, or doing so saves nothing. `poolfit nodes` says why."
        if self._too_large or not self.settlement.settles:
            yield f"Changes after which the cluster has more than {MAX_NODES:,} nodes or {MAX_PODS:,} pods."
        others = (pool for pool in self.settlement.world.pools.others if pool.view.nodes)
        if not self.items and (names := sorted(pool.name for pool in others)):
            yield f"The size of {listed(names)}: node groups and static pools are not tried."

    def _ideas(self, only: str | None) -> Iterator[Idea]:
        yield from self._holds.ideas(only)
        pools = {
            p: own for p, own in settled_pools(self.settlement).items() if only in (None, p.name) and own.bill
        }
        for pool, own in pools.items():
            target = template_owner(pool.view) or ""
            if own.pods and target in self._case.manifests and not pool.model.pool.types.are_learnt:
                yield from RequirementIdeas(target, pool, own)
        yield from daemon_ideas(self._case.manifests, pools)

    def _best_of(self, ideas: Sequence[Idea]) -> Iterator[Proved]:
        best: dict[tuple[str, object], Proved] = {}
        queue = list(ideas)
        for number, idea in enumerate(queue):
            self._on_step("ideas", number, len(queue))
            key = idea.kind, idea.subject or number
            if idea.kind in WIDENINGS and any(idea.parts[1:] == each.idea.parts for each in best.values()):
                continue  # its hold is worth lifting alone, and the next run then finds the rest
            if not self._has_work_left:
                self._untried.append(idea)
            elif not (proved := self._proved(idea)):
                queue += self._with_hold_lifted(idea)
            else:
                best[key] = max(best.get(key, proved), proved, key=lambda each: each.saving)
        return iter(best.values())

    def _with_hold_lifted(self, idea: Idea) -> Iterator[Idea]:
        """Cheaper types save nothing while a policy or a budget keeps every Node."""
        pools = self.settlement.world.pools.provisioning
        pool = next((pool for pool in pools if template_owner(pool.view) == idea.subject), None)
        if pool and idea.kind in WIDENINGS and len(idea.parts) == 1 and (lifts := self._holds.before(pool)):
            yield replace(idea, parts=(*idea.parts, *lifts))

    def _together(self) -> tuple[list[Proved], int]:
        """Each is added if it saves more. With no work left, all the rest are tried in one go."""
        taken, total = self.items[:1], sum(each.saving for each in self.items[:1])
        for number in range(1, len(self.items)):
            self._on_step("together", number, len(self.items))
            is_last = not self._has_work_left
            more = self.items[number : None if is_last else number + 1]
            proved = self._proved(together([each.idea for each in (*taken, *more)]))
            if proved and proved.saving > total:
                taken, total = taken + more, proved.saving
            if is_last:
                break
        return taken, total

    @property
    def _has_work_left(self) -> bool:
        return self._work_left is None or self._work_left > 0

    def _work_of(self, settlement: Settlement) -> int:
        return settlement.disruption.mover.pods_tried + 2 * len(self._case.state.pods) + _WORK_OF_MODELLING

    def _proved(self, idea: Idea) -> Proved | None:
        case, change = self._case, idea.candidate
        if not (edited := case.edited(change.edits)):
            return None
        if idea.karpenter_setting:
            state = edited.case.state
            state.state_karpenter_settings(
                state.karpenter_settings() | parse_settings([idea.karpenter_setting])
            )
        analyzers = (lambda _: self._analysis), edited.case.analyze
        try:
            diff, after = compare(
                edited.before, edited.outcome, NO_OBJECTS, {}, analyzers=analyzers, most_nodes=MAX_NODES
            )
        except PlanError:
            self._too_large = True
            return None
        if self._work_left is not None:
            self._work_left -= self._work_of(after)
        self._too_large |= not after.settles
        if not after.settles or self._does_harm(diff, after):
            return None
        saving = self.settlement.cost - price_of(diff.cost.settled_after or "0")
        gone = list(_gone(self.settlement, after))
        nodes = sorted(usage.state.name for usage in gone)
        frees_none = idea.frees and idea.frees.isdisjoint(nodes)
        if frees_none or saving < max(idea.least_saving, _A_DOLLAR_A_MONTH):
            return None
        gained = list(widened_too_far(self._analysis.models, after.verdicts.models, is_any_architecture=True))
        if any("burstable" in line for line in gained):
            return None
        moved = {workload for usage in gone for workload in workloads_on(usage)}
        bare = sorted({workload.owner for workload in moved if workload.owner.startswith("Pod/")})
        warnings = [f for f in diff.new_findings if f.severity is Severity.WARNING]
        caveats = (
            *[f"It evicts {listed(bare, most=3)}, which nothing makes again."] * bool(bare),
            *(f"poolfit cannot know w{line[1:]}" for line in untried_nodes(self.settlement, after)),
            *(f"It depends on {about}." for about in launch_doubts(after.disruption)),
            *change.caveats,
            *gained,
            *qos_changes(case, edited.case, change.edits),
            *(f"It brings the Warning {finding.code}: {finding.message}" for finding in warnings),
        )
        namespaces = {workload.labels.namespace for workload in moved}
        namespaces.update(parts[1] for edit in change.edits if len(parts := edit.target.split("/")) > 2)
        needs_judgement = bool(caveats) or not change.only_widens
        return Proved(idea, saving, tuple(nodes), tuple(sorted(namespaces)), caveats, needs_judgement)

    def _does_harm(self, diff: Diff, after: Settlement) -> bool:
        """A node with no price would count as free."""
        if any(f.severity is Severity.ERROR or _breaks_min_values(f) for f in diff.new_findings):
            return True
        was, now = (by_subject(+side.disruption.left) for side in (self.settlement, after))
        is_unpriced = any(node.launched.price is None for node in after.disruption.new_nodes.values())
        return bool(Counter(now) - Counter(was) or diff.unplaced or diff.preempted or is_unpriced)


def _best_first(ideas: Iterable[Idea]) -> list[Idea]:
    return sorted(ideas, key=lambda idea: -idea.estimate)


def _is_enough(part: Proved, whole: Proved) -> bool:
    """Whether fewer of the same changes save as much."""
    own, every = part.idea.parts, whole.idea.parts
    return len(own) < len(every) and all(each in every for each in own) and part.saving >= whole.saving


def _breaks_min_values(finding: Finding) -> bool:
    return _BREAKS_MIN_VALUES in finding.code and finding.severity is not Severity.INFO


def _gone(before: Settlement, after: Settlement) -> Iterator[NodeUsage]:
    """The Nodes that go only with the change, or get another replacement by it, as they are today."""
    today = {usage.state.name: usage for usage in before.verdicts.cluster.usage or ()}
    kinds = {_kind_of(usage) for step in before.disruption.steps for _, usage in step.added}
    kept = {after.world.nodes[position].state.name for position in members(after.world.present)}
    for position in members(before.world.present & before.world.existing):
        if (name := before.world.nodes[position].state.name) not in kept:
            yield today[name]
    for name, step in after.steps_by_node.items():
        if name in today and name in before.steps_by_node and {_kind_of(u) for _, u in step.added} - kinds:
            yield today[name]


def _kind_of(usage: NodeUsage) -> object:
    return tuple(map(usage.state.node.labels.get, (labels.INSTANCE_TYPE, labels.CAPACITY_TYPE)))
