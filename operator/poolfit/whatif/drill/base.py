"""What the drills share: the pods that an event strands, and the proof of a change that mends it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from poolfit.api.output.drill import DrillItem, Result
from poolfit.api.output.plan import Plan, Unplaced
from poolfit.api.v1alpha1.status import Severity
from poolfit.api.verdict import Verdict
from poolfit.cluster.view import ClusterView
from poolfit.findings.fixes.base import Candidate
from poolfit.findings.proof import beyond
from poolfit.pools.usable import UsablePool
from poolfit.simulator.demand import Demand
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.fix.case import Case
from poolfit.whatif.plan.result import plan_of
from poolfit.wording import counted, listed

NO_PODS = "The input does not show where the pods run."


@dataclass(frozen=True, slots=True)
class Rehearsal:
    item: DrillItem
    changes: Callable[[], Iterable[Candidate]] = tuple
    """That may make it pass, the smallest first."""
    notes: Sequence[str] = field(default_factory=tuple)
    timed_pools: Sequence[UsablePool] = field(default_factory=tuple)
    fix: tuple[Candidate, DrillItem] | None = None


def with_fix(case: Case, rehearse: Callable[[Case], Rehearsal]) -> Rehearsal:
    """As in `fix`, a change is made on a copy and may bring no Error. The first that does best wins."""
    found, best = rehearse(case), None
    for change in found.changes() if found.item.result is Result.FAIL else ():
        if not (edited := case.edited(change.edits)):
            continue
        after = rehearse(edited.case).item
        if _harm(after) >= _harm(best[1] if best else found.item):
            continue
        if not any(each.severity is Severity.ERROR for each in beyond(edited.case.findings, case.findings)):
            best = change, after
            if after.result is not Result.FAIL:
                break
    return replace(found, fix=best)


def _harm(item: DrillItem) -> tuple[bool, int]:
    return item.result is Result.FAIL, item.pending + len({each.node for each in item.held_nodes})


class Event:
    """A cluster under a scenario. Raises PlanError."""

    def __init__(self, case: Case, scenario: Scenario, today: Plan) -> None:
        """Pods that have no node today are left out, unless their workload is scaled."""
        demand = Demand(case.view, scenario)
        self.verdicts = Verdicts(demand.view, case.analysis.models, demand)
        self.plan = plan_of(self.verdicts)
        anyway, found = Counter[str](), []
        for entry in (each for each in today.unplaced if each.subject not in scenario.scales):
            anyway[entry.subject] += entry.count
        for entry in self.plan.unplaced:
            found.append(entry.model_copy(update={"count": entry.count - anyway[entry.subject]}))
            anyway[entry.subject] = max(anyway[entry.subject] - entry.count, 0)
        self.unplaced = tuple(entry for entry in found if entry.count > 0)
        self.placed = self.plan.pods - sum(entry.count for entry in self.plan.unplaced)
        self.pending = sum(entry.count for entry in self.unplaced)
        self.undecided = [
            owner for owner, verdict in self.plan.verdicts.items() if verdict is Verdict.UNKNOWN
        ]

    @property
    def result(self) -> Result:
        if any(entry.verdict is Verdict.BLOCKED for entry in self.unplaced):
            return Result.FAIL
        return Result.UNKNOWN if self.undecided or self.unplaced else Result.PASS

    def doubt(self) -> str:
        """A sentence on the first workload that is undecided."""
        for kind in (kind for kind in self.verdicts.demanded if kind.owner in self.undecided):
            for outcome in (each for each in self.verdicts.of_kind(kind) if each.verdict is Verdict.UNKNOWN):
                return f"For {listed(self.undecided, most=2)}: {outcome.why}"
        return ""


def shows_pods(view: ClusterView) -> bool:
    return view.is_complete or any(shape.workload for usage in view.usage or () for shape in usage.shapes)


def stranded(unplaced: Sequence[Unplaced], of_pods: int | None) -> str:
    """Without a full stop."""
    causes = Counter[str]()
    for entry in unplaced:
        causes[entry.cause] += entry.count
    workloads = counted(len({entry.subject for entry in unplaced}), "workload")
    by_cause = ", ".join(
        f"{count} {cause}" if len(causes) > 1 else cause for cause, count in causes.most_common()
    )
    pods = f"{causes.total()} of {counted(of_pods, 'pod')}" if of_pods else counted(causes.total(), "pod")
    return f"{pods} would stay Pending ({by_cause}), in {workloads}"
