"""The workloads that a change leaves with fewer pools."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from poolfit.api.output.diff import LostWorkload
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.workloads import FITS_NOWHERE, WORKLOAD_BLOCKED, WORKLOAD_FITS_NOWHERE
from poolfit.pools.model import PoolModel
from poolfit.pools.regions import guess_note, regions_where
from poolfit.simulator.launch import could_host
from poolfit.verdicts.refusal import why_never
from poolfit.verdicts.verdicts import Verdicts


def lost_pools(old: Verdicts, new: Verdicts) -> Iterator[tuple[LostWorkload, Finding | None]]:
    """Losing a pool matters if the workload runs there, or has no other. Then it is an Error too."""
    before, after = old.cluster, new.cluster
    homes: dict[str, set[str | None]] = defaultdict(set)
    for usage in before.usage or ():
        for shape in usage.shapes:
            if shape.workload:
                homes[shape.workload.owner].update(usage.pools or [None])
    before_shapes, after_shapes = _workloads(before), _workloads(after)
    was, now = (
        {o: [s.requirements for s in shapes] for o, shapes in side.items()}
        for side in (before_shapes, after_shapes)
    )
    active = {workload.owner for workload in after.pending}
    active |= {template.workload.owner for template in after.templates if not template.is_idle}
    for owner in sorted(was.keys() & now.keys()):
        remaining = _hosts(new, now[owner])
        lost = tuple(name for name in _hosts(old, was[owner]) if name not in remaining)
        if lost and (not remaining or homes[owner].intersection(lost)):
            # One that also runs on Nodes of no pool does not depend on what was lost.
            is_homeless = not remaining and owner in active and None not in homes[owner]
            is_homeless &= _is_certain(new, after_shapes[owner], was[owner])
            home = min(lost, key=lambda name: name not in homes[owner])
            finding = _last_pool_lost(owner, now[owner], home, new) if is_homeless else None
            yield LostWorkload(subject=owner, lost_pools=lost, remaining_pools=remaining), finding


def _is_certain(
    verdicts: Verdicts, shapes: Sequence[WorkloadShape], earlier: Sequence[PodRequirements]
) -> bool:
    """One whose own template changes may be meant for another place, so its verdict decides."""
    if any(shape.requirements.undecidable for shape in shapes):
        return False
    changed = [shape for shape in shapes if shape.requirements not in earlier]
    outcomes = (verdicts.alone(verdicts.in_place_of_its_own(shape)) for shape in changed)
    return not changed or any(outcome.verdict is Verdict.BLOCKED for outcome in outcomes)


def _workloads(view: ClusterView) -> dict[str, list[WorkloadShape]]:
    by_owner = defaultdict(list)
    for workload in (*view.pending, *(template.workload for template in view.templates)):
        by_owner[workload.owner].append(workload)
    return by_owner


def _hosts(verdicts: Verdicts, pods: Sequence[PodRequirements]) -> tuple[str, ...]:
    """The pools of which a new node would hold each of a workload's pods."""
    return tuple(name for name, model in verdicts.models.items() if _could_host_all(pods, model))


def _could_host_all(pods: Sequence[PodRequirements], model: PoolModel) -> bool:
    return all(could_host(model, pod) for pod in pods)


def _region_notes(verdicts: Verdicts, pods: Sequence[PodRequirements]) -> Iterator[str]:
    for name, model in verdicts.models.items():
        for region in regions_where(model, partial(_could_host_all, pods), pods):
            yield f" {guess_note(model, f'in {region} the pool {name} would take it')}"


def _last_pool_lost(owner: str, pods: Sequence[PodRequirements], pool: str, new: Verdicts) -> Finding | None:
    cause, why = Cause.SELECTOR, ", which is removed or invalid. Keep it, or let another pool take the pods."
    if isinstance(new.cluster.pools.get(pool), PoolView):
        model = new.models[pool]
        refusals = (why_never(model, pod) for pod in pods if not could_host(model, pod))
        refusal = min(refusals, key=lambda refusal: (refusal.distance, refusal.why))
        cause, why = refusal.cause, f", where {refusal.why}"
    if cause is Cause.MIN_VALUES:  # which has a finding of its own
        return None
    note = next(_region_notes(new, pods), "")
    return Finding(
        code=WORKLOAD_FITS_NOWHERE if cause in FITS_NOWHERE else WORKLOAD_BLOCKED,
        severity=Severity.WARNING if note else Severity.ERROR,
        subject=owner,
        cause=cause,
        message=f"With the change, no pool is left for {owner}. The last was {pool}{why}{note}",
    )
