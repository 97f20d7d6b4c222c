"""What `diff` would say of one object, in a line or two and only where that is certain."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import DAEMON_SET, KARPENTER_POOL
from poolfit.cluster.records.workloads import WorkloadTemplate
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.instance_types import NO_USABLE_TYPES
from poolfit.findings.min_values import MIN_VALUES_UNSATISFIED
from poolfit.findings.registry import run_checks
from poolfit.findings.workloads import blocked
from poolfit.pools.model import PoolAnalyzer, PoolModel
from poolfit.scheduling import labels
from poolfit.scheduling.topology import Relation
from poolfit.schema import Manifest
from poolfit.simulator.demand import Demand
from poolfit.simulator.disruption.candidates import Candidates
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.verdicts import Verdicts, WorkloadVerdict
from poolfit.whatif.change import Change, apply_change
from poolfit.whatif.diff import with_running_pods
from poolfit.whatif.lost_pools import lost_pools
from poolfit.wording import counted, listed

# It is called now and then, and raises once the answer would come too late.
Watch = Callable[..., None]

_NAMES = re.compile(r"(?<![\w./-])([A-Z][\w.]*/)?([a-z0-9-]+)/[a-z0-9][a-z0-9.-]*(?<![.-])")


def of_workload(
    view: ClusterView,
    models: Mapping[str, PoolModel],
    templates: Sequence[WorkloadTemplate],
    watch: Watch,
    *,
    is_rolled_out: bool,
) -> list[str]:
    """Other pods that wait are left out, so that the answer is about this workload alone."""
    view = replace(view, pending={}, held={}, templates=tuple(map(_as_if_claimed, templates)))
    owners = {template.workload.owner for template in templates}
    scenario = Scenario(is_rolled_out=lambda shape: shape.owner in owners) if is_rolled_out else Scenario()
    verdicts = Verdicts(view, models, Demand(view, scenario), progress=watch)
    for need, outcome in blocked(verdicts.of_workloads):
        if need.urgency and not _waits_for_other_pods(need, outcome.cause):
            is_partial = 0 < outcome.unplaced < need.pods
            message = (
                f"{need.owner} would get {'too few nodes' if is_partial else 'no node'} ({outcome.cause})."
            )
            return [_of_own_namespace(f"{message} {outcome.why}", need.owner.split("/")[1], view)]
    return []


def _as_if_claimed(template: WorkloadTemplate) -> WorkloadTemplate:
    """A claim or a class that it lacks may be in the same `kubectl apply`."""
    sound = tuple(volume for volume in template.workload.requirements.volumes if not volume.fault)
    return replace(template, workload=template.workload.with_volumes(sound))


def _waits_for_other_pods(need: WorkloadVerdict, cause: Cause | None) -> bool:
    """Those that it must be near may be there too."""
    terms = need.trace.pod.constraints
    return cause is Cause.AFFINITY and any(t.is_required and t.relation is Relation.AFFINITY for t in terms)


def of_change(
    state: ClusterState,
    models: Mapping[str, PoolModel],
    target: tuple[Kind[Any], str],
    manifest: Manifest | None,
    watch: Watch,
) -> list[str]:
    """To a DaemonSet or a NodePool. Without a manifest it is deleted."""
    change = Change(applied={target: manifest}) if manifest else Change(removed=[target])
    outcome, (kind, key) = apply_change(state, change), target
    if outcome.refused:
        return []
    after = outcome.state.view() if kind is DAEMON_SET else with_running_pods(outcome.state)
    touched = [
        name for name, view in after.pools.items() if kind is DAEMON_SET or key in (name, view.pool.follows)
    ]
    new_models = {
        name: model for name, model in models.items() if name in after.pools and name not in touched
    }
    # If the time is too short for all the pools that a DaemonSet bears on, those with minValues matter most.
    with suppress(TimeoutError) if kind is DAEMON_SET else nullcontext():
        for name in sorted(touched, key=lambda name: not (name in models and models[name].min_values)):
            watch()
            if isinstance(view := after.pools[name], PoolView):
                new_models[name] = PoolAnalyzer().model(view)
    changed = {name: new_models[name] for name in touched if name in new_models}
    lines = [*_broken_pools(models, changed)]
    if kind is DAEMON_SET:
        lines += _types_without_room(models, changed)
    else:
        before = with_running_pods(state)
        old, new = Verdicts(before, models, progress=watch), Verdicts(after, new_models, progress=watch)
        is_gone = kind is KARPENTER_POOL and not manifest
        lines += (*_stranded(old, new), *(_deleted(before, key) if is_gone else _drifted(old, new)))
    return [_of_own_namespace(line, key.rpartition("/")[0], after) for line in lines]


def _broken_pools(before: Mapping[str, PoolModel], after: Mapping[str, PoolModel]) -> Iterator[str]:
    """One line for all of them."""
    broken = {}
    for name, model in after.items():
        had = _faults(before[name]) if name in before else {}
        if new := [finding for identity, finding in _faults(model).items() if identity not in had]:
            broken[name] = new[0]
    if broken:
        name, *others = sorted(broken, key=lambda name: (broken[name].severity.rank, name))
        also = f" (and {listed(others, most=3)})" * bool(others)
        yield f"{broken[name].code} in the pool {name}{also}: {broken[name].message}"


def _faults(model: PoolModel) -> dict[tuple[str, str | None], Finding]:
    if model.index.usable and all(row.satisfied for row in model.min_values):
        return {}
    findings = (f for _, f in run_checks(model) if f.code in (MIN_VALUES_UNSATISFIED, NO_USABLE_TYPES))
    return {(f.code, f.key): f for f in findings if f.severity is not Severity.INFO and not f.is_tentative}


def _types_without_room(before: Mapping[str, PoolModel], after: Mapping[str, PoolModel]) -> Iterator[str]:
    pools = defaultdict(list)
    for name in sorted(before.keys() & after.keys()):
        had = {fit.name for fit in before[name].fits if fit.node.usable}
        for fit in (fit for fit in after[name].in_order if fit.name in had and not fit.node.usable):
            pools[fit.name].append(name)
    if names := sorted({name for each in pools.values() for name in each}):
        types = f"{counted(len(pools), 'instance type')} ({listed(pools, most=3)})"
        yield f"The DaemonSets would leave no room for pods on {types} of {listed(names, most=3)}."


def _stranded(old: Verdicts, new: Verdicts) -> Iterator[str]:
    """Only a count, as whoever may change a pool need not be allowed to list workloads."""
    lost = (finding for _, finding in lost_pools(old, new) if finding and finding.severity is Severity.ERROR)
    causes = {finding.subject: finding.cause for finding in lost}
    if new.cluster.pending:
        was, now = (_blocked_pending(verdicts) for verdicts in (old, new))
        causes |= {owner: cause for owner, cause in now.items() if owner not in was}
    if causes:
        by_cause = listed(
            f"{n} by {cause}" for cause, n in Counter(sorted(map(str, causes.values()))).items()
        )
        workloads = counted(len(causes), "workload")
        yield f"{workloads} would get no new node ({by_cause}). `poolfit diff` names them."


def _blocked_pending(verdicts: Verdicts) -> dict[str, Cause | None]:
    pending = Verdicts(replace(verdicts.cluster, templates=()), verdicts.models)
    return {need.owner: outcome.cause for need, outcome in blocked(pending.of_workloads)}


def _drifted(old: Verdicts, new: Verdicts) -> Iterator[str]:
    was, now = ({c.name: c.drift for c in Candidates(v.world).all() if c.drift} for v in (old, new))
    if drifted := [name for name in now if name not in was]:
        nodes = counted(len(drifted), "Node")
        yield f"Karpenter would replace {nodes}, drifted by {now[drifted[0]]}. `poolfit diff` says how fast."


def _deleted(view: ClusterView, pool: str) -> Iterator[str]:
    if nodes := sum(s.node.labels.get(labels.NODEPOOL) == pool and not s.node.deleting for s in view.nodes):
        yield f"Karpenter would drain and delete the pool's {counted(nodes, 'Node')}."


def _of_own_namespace(text: str, namespace: str, view: ClusterView) -> str:
    """Whoever applies an object may have no right to see those of other namespaces."""
    daemons = {d.key for pool in view.pools.values() if isinstance(pool, PoolView) for d in pool.daemons}

    def hidden(name: re.Match[str]) -> str:
        if name[2] == namespace or not (name[1] or name[0] in daemons):
            return name[0]
        return f"another {(name[1] or DAEMON_SET.kind).rstrip('/')}"

    return _NAMES.sub(hidden, text)
