"""A zone's Nodes become unreachable, and nothing can be launched there."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from poolfit.api.output.drill import Drill, DrillItem, Result
from poolfit.api.output.plan import Plan
from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import ClusterView
from poolfit.findings.fixes.base import Candidate, Edit, Reach, combined
from poolfit.findings.fixes.placement import pod_spec_path
from poolfit.json_patch import END, Operation, settings, value_at
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.topology import PREFERRED, REQUIRED
from poolfit.schema import Manifest
from poolfit.simulator.demand import running_pods
from poolfit.simulator.scenario import Scenario, awaited_deletion
from poolfit.whatif.drill.base import NO_PODS, Event, Rehearsal, shows_pods, stranded
from poolfit.whatif.drill.limits import higher_limits
from poolfit.whatif.fix.case import Case
from poolfit.wording import counted, listed

_SOFTENED = "The scheduler may then put more of their pods into one zone, where they could be lost together."


def zones_of(view: ClusterView) -> list[str]:
    return sorted({zone for state in view.nodes if (zone := state.node.labels.get(labels.ZONE))})


def zone_loss(today: Plan, zone: str, case: Case) -> Rehearsal:
    event = Event(case, Scenario(lost_zones=frozenset({zone})), today)
    had, has, result = running_pods(case.view), _pods_after(event), event.result
    without = sorted(
        owner for owner, pods in had.items() if pods and not has[owner].total() and _is_lost(event, owner)
    )
    under = list(_under_budget(case.view, had, has, {entry.subject for entry in event.unplaced}))
    plan = event.plan
    if event.unplaced:
        # A fix rolls workloads out, which adds their other pods to the plan.
        sentences = [f"{stranded(event.unplaced, None if case.original else plan.pods)}."]
    elif not event.placed:
        sentences = ["No pod would have to move."] * (not without)
    else:
        nodes = counted(len(plan.nodes), "new node")
        verb = "may" if result is Result.UNKNOWN else "would"
        sentences = [f"{counted(event.placed, 'pod')} {verb} get another place, with {nodes}."]
    sentences += [f"No pod is left of {listed(without, most=3)}."] * bool(without)
    sentences += [
        f"{counted(len(under), 'PodDisruptionBudget')} would be short ({listed(under, most=1)})."
    ] * bool(under)
    if any(owner.startswith("Pod/") for owner in without):  # which nothing makes again
        result = Result.FAIL
    elif result is Result.UNKNOWN:
        sentences.append(event.doubt())
    elif result is Result.PASS and (awaited := next(_awaited_in(case.view, zone), None)):
        result = Result.UNKNOWN  # though a fix has rolled that pod out, its successor would be there
        sentences.append(awaited)
    elif result is Result.PASS and not shows_pods(case.view):
        result = Result.UNKNOWN
        sentences.append(NO_PODS)
    item = DrillItem(
        drill=Drill.ZONE_LOSS,
        subject=zone,
        result=result,
        pending=event.pending,
        message=" ".join(filter(None, sentences)),
        unplaced=event.unplaced,
        without_pods=tuple(without),
        under_budget=tuple(f"PodDisruptionBudget/{key}" for key in under),
    )
    return Rehearsal(item, partial(_changes, case, event))


def _awaited_in(view: ClusterView, zone: str) -> Iterator[str]:
    for usage in view.usage or ():
        if usage.state.node.labels.get(labels.ZONE) == zone and not usage.state.node.deleting:
            for workload in (s.workload for s in usage.shapes if s.workload and s.is_outdated):
                if about := awaited_deletion(workload):
                    yield f"For {workload.owner}: It depends on {about}."


def _pods_after(event: Event) -> dict[str, Counter[WorkloadShape]]:
    """Some do not come back by themselves."""
    found = running_pods(event.verdicts.cluster)
    for workload, nodes in event.verdicts.run.nodes_of.items():
        if awaited_deletion(workload) not in workload.requirements.doubts:
            found[workload.owner][workload] += nodes.total()
    return found


def _is_lost(event: Event, owner: str) -> bool:
    """And not only scaled to zero."""
    return owner.startswith("Pod/") or owner in event.plan.verdicts


def _under_budget(
    view: ClusterView,
    had: dict[str, Counter[WorkloadShape]],
    has: dict[str, Counter[WorkloadShape]],
    unplaced: set[str],
) -> Iterator[str]:
    """A budget also expects the pods that are Pending today."""
    hit = unplaced | {owner for owner, pods in had.items() if has[owner].total() < pods.total()}
    expected = defaultdict(Counter, {owner: pods.copy() for owner, pods in had.items()})
    for workload, count in view.pending.items():
        expected[workload.owner][workload] += count
    namespaces = {workload.labels.namespace for owner in hit for workload in expected[owner]}
    sides = [_by_namespace(side, namespaces) for side in (expected, has)]
    for key, budget in sorted(view.budgets.items()):
        before, after = (
            Counter({w: n for w, n in side[key.partition("/")[0]].items() if w.labels.match(budget.selector)})
            for side in sides
        )
        lost = before.total() - after.total()
        if any(w.owner in hit for w in before) and lost > max(budget.allows_of(before.total()), 0):
            yield key


def _by_namespace(
    pods: dict[str, Counter[WorkloadShape]], among: set[str]
) -> dict[str, Counter[WorkloadShape]]:
    found: dict[str, Counter[WorkloadShape]] = defaultdict(Counter)
    for workload, count in (entry for own in pods.values() for entry in own.items()):
        if workload.labels.namespace in among:
            found[workload.labels.namespace][workload] += count
    return found


def _changes(case: Case, event: Event) -> Iterator[Candidate]:
    """Softer rules on zones, and then higher limits for the pods that those let through."""
    causes = (Cause.TOPOLOGY_SPREAD, Cause.AFFINITY)
    owners = sorted(
        {entry.subject for entry in event.unplaced if entry.cause in causes} & case.manifests.keys()
    )
    edits = [
        Edit(owner, steps) for owner in owners if (steps := tuple(_softened(owner, case.manifests[owner])))
    ]
    if not edits:
        yield from higher_limits(event)
        return
    some = listed((edit.target for edit in edits), most=1 if len(edits) > 2 else 2)
    description = f"In {some}, make spread and anti-affinity over zones a preference"
    yield (softer := Candidate(description, tuple(edits), Reach.PROTECTION, (_SOFTENED,)))
    if edited := case.edited(softer.edits):
        then = Event(edited.case, Scenario(lost_zones=event.verdicts.cluster.lost_zones), event.plan)
        yield from (combined([softer, each]) for each in higher_limits(then))


def _softened(owner: str, manifest: Manifest) -> Iterator[Operation]:
    at = (*pod_spec_path(owner), "topologySpreadConstraints")
    for position, entry in enumerate(value_at(manifest, at) or ()):
        if _is_over_zones(entry) and entry.get("whenUnsatisfiable") != "ScheduleAnyway":
            yield Operation("add", (*at, position, "whenUnsatisfiable"), "ScheduleAnyway")
            yield from [Operation("remove", (*at, position, "minDomains"))] * ("minDomains" in entry)
    at = (*pod_spec_path(owner), "affinity", "podAntiAffinity")
    terms = {
        n: term for n, term in enumerate(value_at(manifest, (*at, REQUIRED)) or ()) if _is_over_zones(term)
    }
    yield from settings(
        manifest, (((*at, PREFERRED, END), {"weight": 100, "podAffinityTerm": t}) for t in terms.values())
    )
    yield from (Operation("remove", (*at, REQUIRED, position)) for position in reversed(terms))


def _is_over_zones(term: Manifest) -> bool:
    return LABELS.normalized(str(term.get("topologyKey"))) in LABELS.zone_keys
