"""One workload → its verdict, where it fits, why not elsewhere, and what to change."""

from collections import Counter
from collections.abc import Iterator

from poolfit.analysis.fit.funnel import Step, nearest_miss, steps
from poolfit.analysis.fit.launch import Launch
from poolfit.analysis.fit.min_values_causes import lacking_carriers, values_left
from poolfit.analysis.fit.new_node import PodFit
from poolfit.analysis.model import PoolModel
from poolfit.analysis.regions import guess_note
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.outcome import Outcome
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.analysis.verdict.prospects import Prospects
from poolfit.analysis.verdict.refusal import Refusal, limits_left
from poolfit.analysis.verdict.unknowns import assumed_gate, unknown_types
from poolfit.analysis.wording import counted, listed, sentence
from poolfit.api.output.explanation import (
    ExistingNodes,
    Explanation,
    FunnelStep,
    NearestMiss,
    PoolFit,
    ValuesLeft,
)
from poolfit.api.verdict import Cause, Verdict
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.providers.registry import LABELS

_NEVER_CHECKED = ("the cloud's stock and quotas", "what other Pending workloads will take")
_STEP_NAMES = {
    Cause.MIN_VALUES: "minValues",
    Cause.LIMITS: "limits",
    Cause.UNSUPPORTED: "unsupported",
    Cause.POOL_NOT_READY: "not Ready",
    Cause.AFFINITY: "pod affinity",
    Cause.TOPOLOGY_SPREAD: "topology spread",
    Cause.LAUNCH_LOOP: "launch loop",
    Cause.VOLUME: "volume",
}


def explain(engine: Engine, workload: WorkloadShape, *, is_pending: bool) -> Explanation:
    prospects = engine.prospects(workload, engine.pending_count(workload) if is_pending else 1)
    outcome, obstacles = engine.outcome(prospects), prospects.obstacles
    nodes = ExistingNodes(
        total=len(obstacles),
        fitting=tuple(sorted(name for name, obstacle in obstacles.items() if obstacle is None)),
        reasons=dict(Counter(sorted(o.reason for o in obstacles.values() if o)).most_common()),
    )
    pools = tuple(_pool_fit(prospects, outcome, view) for view in engine.pools.views)
    return Explanation(
        subject=workload.owner,
        requests=workload.requirements.footprint,
        verdict=outcome.verdict,
        cause=outcome.cause,
        nearest_pool=outcome.pool,
        reason=outcome.why or None,
        summary=_summary(prospects, outcome, nodes, pools),
        existing_nodes=nodes,
        pools=pools,
        not_checked=tuple(dict.fromkeys(_not_checked(prospects))),
    )


def _not_checked(prospects: Prospects) -> Iterator[str]:
    yield from filter(None, [prospects.pod.undecidable])
    yield from (doubt.about for doubt in prospects.doubts)
    if prospects.cluster.has_old_snapshot:
        yield "the anti-affinity, priorities and volume limits that an older snapshot lacks"
    elif unseen := prospects.cluster.unseen:
        yield f"the kinds that could not be read ({', '.join(unseen)})"
    if invalid := [view.pool.name for view in prospects.pools.unanalysed]:
        yield f"the pools that cannot be analysed ({listed(invalid)})"
    yield from _NEVER_CHECKED


def _summary(prospects: Prospects, outcome: Outcome, nodes: ExistingNodes, pools: tuple[PoolFit, ...]) -> str:
    served, may = prospects.served, outcome.verdict is Verdict.UNKNOWN
    room = f"{'may have' if may else 'has'} room on {counted(len(nodes.fitting), 'existing node')}"
    if served and not prospects.doubt_of(*served):
        new = f"A node could be launched for it in {served.pool.name}."
    elif outcome.verdict is not Verdict.BLOCKED and any(pool.launchable is None for pool in pools):
        new = "No pool is known to launch a node for it."
    elif outcome.cause is Cause.LAUNCH_LOOP:
        new = "The nodes that would be launched for it could not hold it."
    elif prospects.excess:
        new = "No pool would launch nodes for all its pods."
    else:
        new = "No pool would launch a node for it."
    return f"It {room if nodes.fitting else 'fits no existing node'}. {new}"


def _pool_fit(prospects: Prospects, outcome: Outcome, view: PoolView | InvalidView) -> PoolFit:
    name, pod = view.pool.name, prospects.pod
    if (pool := prospects.pools.by_name.get(name)) is None:
        faults = listed(map(str, view.errors)) if isinstance(view, InvalidView) else ""
        return PoolFit(name=name, launchable=None, message=f"Its spec is invalid: {faults}.")
    model, launch = pool.model, prospects.launch_in(pool)
    fitter, index = model.fitter, model.index
    refusal = prospects.refusal_in(pool, launch)
    pod_fit = fitter.best(pod, index.all)
    taken = list(_until_empty(steps(fitter, pod, pod_fit))) if index.usable else []
    fitting = taken[-1].types if taken else index.usable
    limited = fitter.best(pod, pool.launchable) if fitting else None
    if limited and model.pool.is_static:
        taken.append(Step("static pool", "its missing replicas", limited.types))
    elif limited and model.inputs.launch.limits:
        taken.append(Step("limits", f"{limits_left(pool.view.remaining_limits)} left", limited.types))
    funnel = (
        *_pool_steps(model),
        FunnelStep(step="DaemonSets", detail="leave some room", types=index.usable.bit_count()),
        *(FunnelStep(step=step.name, detail=step.detail, types=step.types.bit_count()) for step in taken),
    )
    launchable, message = _answer(prospects, pool, launch, refusal)
    if outcome.other_region and launchable is False and model.pool.types.guessed_region:
        there = prospects.in_region(outcome.other_region)
        if (hoped := there.launch_in(there.pools.by_name[name])) and not hoped.failure:
            note = guess_note(model, f"in {outcome.other_region} it would launch a node")
            launchable, message = None, f"{note} Otherwise: {message}"
    short_of = lacking_carriers(pod_fit.broken[0], pod_fit) if fitting and pod_fit and pod_fit.broken else 0
    is_too_large = bool(taken) and not fitting and taken[-1].name in pod.footprint
    miss = pod_fit and nearest_miss(fitter, pod, pod_fit, index.all if is_too_large else short_of)
    later_step = _STEP_NAMES.get(refusal.cause) if refusal else "an earlier pool"
    types = launch.holding if launch else limited.types if limited else 0
    kept = launch.fit if launch else limited
    return PoolFit(
        name=name,
        weight=model.inputs.launch.weight,
        launchable=launchable,
        cause=refusal.cause if refusal else None,
        message=message,
        funnel=funnel,
        removed_by=next((e.step for e in funnel if not e.types), later_step if launchable is False else None),
        instance_types=tuple(index.names(types)),
        min_values=tuple(_values(model, kept, launch)) if kept and kept.types else (),
        nearest_miss=NearestMiss(instance_type=miss.instance_type, short_by=miss.short_by) if miss else None,
    )


def _pool_steps(model: PoolModel) -> Iterator[FunnelStep]:
    types, fitting = model.pool.types, len(model.fits)
    reasons = [
        types.ruled_out[o.instance_type.name] for o in types.matching(model.pool.requirements, types.excluded)
    ]
    yield FunnelStep(step="catalog", detail=types.source, types=len(types.all) + len(types.excluded))
    yield FunnelStep(step="requirements", detail="the pool's", types=fitting + len(reasons))
    if reasons:
        yield FunnelStep(step="node class", detail=listed(sorted(set(reasons)), most=3), types=fitting)


def _until_empty(every: Iterator[Step]) -> Iterator[Step]:
    for step in every:
        yield step
        if not step.types:
            return


def _values(model: PoolModel, pod_fit: PodFit, launch: Launch | None) -> Iterator[ValuesLeft]:
    rules = launch.rules if launch else ()
    for key, required in model.fitter.required.items():
        values = values_left(key, pod_fit)
        pins = (rule.title for rule in rules if LABELS.normalized(rule.constraint.key) == key)
        pin = next(pins, None) if len(values) == 1 else None
        yield ValuesLeft(
            key=key, required=required, available=len(values), values=tuple(values), pinned_by=pin
        )


def _answer(
    prospects: Prospects, pool: UsablePool, launch: Launch | None, refusal: Refusal | None
) -> tuple[bool | None, str]:
    model, chosen = pool.model, prospects.chosen
    if refusal:
        if about := assumed_gate(pool, prospects.pod):
            return None, f"It depends on {about}. Otherwise: {sentence(refusal.why)}"
        is_open = pool in prospects.pools.provisioning and not (launch or prospects.pod.ignored)
        if is_open and model.pool.types.catalog_doubt and (about := unknown_types(model, prospects.pod)):
            return None, f"It depends on {about}."
        if is_open and model.fitter.may_have_other_types(prospects.pod) and not prospects.volume_fault:
            return None, f"Only the types that run are known, and of those {refusal.why}"
        return False, sentence(refusal.why)
    assert launch is not None
    count, smallest = counted(launch.holding.bit_count(), "type"), next(model.index.names(launch.holding))
    if model.launcher.provisions and chosen and chosen.launch.failure:
        return (
            False,
            f"{count} would hold it, but Karpenter chooses {chosen.pool.name} and then tries no other.",
        )
    if doubt := prospects.doubt_of(pool, launch):
        return None, f"{count} would hold it, but that depends on {doubt.about}."
    if pool.may_not_grow:
        return None, f"A new {smallest} would hold it, if an autoscaler or a person grows the group."
    relaxed = f", with minValues relaxed for {listed(launch.fit.broken)}" if launch.fit.broken else ""
    return True, f"{count} could be launched, from {smallest} up{relaxed}."
