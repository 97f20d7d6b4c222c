"""One workload → its verdict, where it fits, why not elsewhere, and what to change."""

from collections import Counter
from collections.abc import Iterator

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
from poolfit.pools.model import PoolModel
from poolfit.pools.new_node import PodFit
from poolfit.pools.regions import guess_note
from poolfit.pools.usable import UsablePool
from poolfit.simulator.demand import as_running, note_on_size
from poolfit.simulator.launch import Launch
from poolfit.simulator.starting import failure_like
from poolfit.verdicts.constraints import reason_of, title_of
from poolfit.verdicts.funnel import Step, nearest_miss, steps
from poolfit.verdicts.min_values_causes import lacking_carriers, values_left
from poolfit.verdicts.outcome import Outcome
from poolfit.verdicts.refusal import Refusal, limits_left
from poolfit.verdicts.trace import PodTrace
from poolfit.verdicts.unknowns import assumed_gate, unknown_types
from poolfit.verdicts.verdicts import Verdicts
from poolfit.verdicts.waiting import only_unready_nodes, why_stalled
from poolfit.wording import counted, listed, sentence

_STEP_NAMES = {
    Cause.MIN_VALUES: "minValues",
    Cause.LIMITS: "limits",
    Cause.UNSUPPORTED: "unsupported",
    Cause.POOL_NOT_READY: "not Ready",
    Cause.AFFINITY: "pod affinity",
    Cause.TOPOLOGY_SPREAD: "topology spread",
    Cause.LAUNCH_LOOP: "launch loop",
    Cause.VOLUME: "volume",
    Cause.LAUNCH_FAILED: "launch",
    Cause.NODE_NOT_INITIALIZED: "a Node that is not initialized",
}
_OF_OTHER_PODS = (Cause.AFFINITY, Cause.TOPOLOGY_SPREAD)
_OF_WAITS = (Cause.LAUNCH_FAILED, Cause.NODE_NOT_INITIALIZED)


def explain(verdicts: Verdicts, given: WorkloadShape) -> Explanation:
    workload = as_running(verdicts.cluster, given)
    notes = [note_on_size(workload.owner)] * (workload != given)
    namespaces_with_quotas = {key.partition("/")[0] for key in verdicts.cluster.quotas}
    if workload.owner.startswith("Pod/") and workload.labels.namespace in namespaces_with_quotas:
        notes.append("whether a ResourceQuota admits it, as a Pod is assumed to exist already")
    trace = verdicts.trace(workload)
    outcome, obstacles = verdicts.outcome(workload), trace.obstacles
    nodes = ExistingNodes(
        total=len(obstacles),
        fitting=tuple(sorted(name for name, obstacle in obstacles.items() if obstacle is None)),
        reasons=dict(Counter(sorted(reason_of(o) for o in obstacles.values() if o)).most_common()),
    )
    pools = tuple(_pool_fit(trace, outcome, view) for view in verdicts.pools.views)
    return Explanation(
        subject=workload.owner,
        requests=workload.requirements.footprint,
        verdict=outcome.verdict,
        unplaced=outcome.unplaced or None,
        cause=outcome.cause,
        nearest_pool=outcome.pool,
        reason=None if outcome.verdict is Verdict.NEEDS_NODE else outcome.why or None,
        summary=_summary(trace, outcome, nodes, pools),
        existing_nodes=nodes,
        pools=pools,
        not_checked=tuple(dict.fromkeys([*notes, *_not_checked(trace)])),
    )


def _not_checked(trace: PodTrace) -> Iterator[str]:
    yield from (doubt.about for doubt in trace.doubts)
    if trace.cluster.has_old_snapshot:
        yield "the anti-affinity, priorities and volume limits that an older snapshot lacks"
    elif unseen := trace.cluster.unseen:
        yield f"the kinds that could not be read ({', '.join(unseen)})"
    if invalid := [view.pool.name for view in trace.pools.unanalysed]:
        yield f"the pools that cannot be analysed ({listed(invalid)})"
    yield "the cloud's stock and quotas"


def _summary(trace: PodTrace, outcome: Outcome, nodes: ExistingNodes, pools: tuple[PoolFit, ...]) -> str:
    served = trace.served
    if outcome.verdict is Verdict.NEEDS_NODE and outcome.why:
        new = outcome.why
    elif outcome.cause is Cause.QUOTA:
        new = "A ResourceQuota stands in the way."
    elif outcome.cause is Cause.LAUNCH_FAILED:
        new = f"Launches fail in {outcome.pool}."
    elif outcome.cause is Cause.NODE_NOT_INITIALIZED:
        new = f"Karpenter waits for a Node of {outcome.pool} that is not initialized."
    elif outcome.fits_alone:
        new = "No pool would launch nodes for all its pods."
    elif served and failure_like(
        trace.cluster, served.pool.model, served.launch.clause, served.launch.holding
    ):
        new = f"Launches fail in {served.pool.name}."
    elif served and served.pool.model.inputs.is_karpenters and (stalled := why_stalled(trace.cluster)):
        new = f"The pool {served.pool.name} would take it, but not yet: {stalled}."
    elif served and (outcome.verdict is not Verdict.UNKNOWN or not trace.doubt_of(*served)):
        new = f"A node could be launched for it in {served.pool.name}."
    elif outcome.verdict is not Verdict.BLOCKED and any(pool.launchable is None for pool in pools):
        new = "No pool is known to launch a node for it."
    elif outcome.cause is Cause.LAUNCH_LOOP:
        new = "The nodes that would be launched for it could not hold it."
    elif outcome.verdict is Verdict.NEEDS_NODE:
        new = "It would get a node together with other pods."
    else:
        new = "No pool would launch a node for it."
    if not nodes.fitting and outcome.verdict is not Verdict.FITS_NOW and trace.unready_hosts:
        return f"{only_unready_nodes(trace.unready_hosts)} {new}"
    return f"{_room(outcome.verdict, len(nodes.fitting))} {new}"


def _room(verdict: Verdict, fitting: int) -> str:
    """The Nodes are counted for one pod, and the verdict is on all that wait."""
    nodes = counted(fitting, "existing node")
    if verdict is Verdict.FITS_NOW and not fitting:
        return "It has room on an existing node once the other waiting pods are bound."
    if verdict is Verdict.NEEDS_NODE and fitting:
        return f"One such pod has room on {nodes}, but not all the pods that wait."
    if not fitting:
        return "It fits no existing node."
    return f"It {'may have' if verdict is Verdict.UNKNOWN else 'has'} room on {nodes}."


def _pool_fit(trace: PodTrace, outcome: Outcome, view: PoolView | InvalidView) -> PoolFit:
    name, pod = view.pool.name, trace.pod
    if (pool := trace.pools.by_name.get(name)) is None:
        faults = listed(map(str, view.errors)) if isinstance(view, InvalidView) else ""
        return PoolFit(name=name, launchable=None, message=f"Its spec is invalid: {faults}.")
    model, launch = pool.model, trace.launch_in(pool)
    fitter, index = model.fitter, model.index
    refusal = trace.refusal_in(pool, launch)
    pod_fit = fitter.best(pod, index.all)
    every = steps(fitter, pod, pod_fit)
    if refusal and refusal.cause is Cause.SELECTOR:  # which the message then names, and not a taint
        every = (step for step in every if step.cause is not Cause.TAINT)
    taken = list(_until_empty(every)) if index.usable else []
    fitting = taken[-1].types if taken else index.usable
    limited = fitter.best(pod, trace.world.launchable(pool)) if fitting else None
    if limited and model.pool.is_static:
        taken.append(Step("static pool", "its missing replicas", limited.types))
    elif limited and model.inputs.launch.limits:
        taken.append(Step("limits", f"{limits_left(pool.view.remaining_limits)} left", limited.types))
    if limited and limited.types and not launch and refusal and refusal.cause in _OF_OTHER_PODS:
        taken.append(Step(_STEP_NAMES[refusal.cause], "its rules about other pods", 0))
    funnel = (
        *_pool_steps(model),
        FunnelStep(step="DaemonSets", detail="leave some room", types=index.usable.bit_count()),
        *(FunnelStep(step=step.name, detail=step.detail, types=step.types.bit_count()) for step in taken),
    )
    launchable, message = _answer(trace, outcome, pool, launch, refusal)
    if launchable and outcome.fits_alone and outcome.verdict is Verdict.BLOCKED:
        launchable, message = False, f"{message.removesuffix('.')}, but not for all the pods that need one."
        refusal = Refusal(outcome.cause, "") if outcome.cause and outcome.pool == name else None
    if outcome.cause in _OF_WAITS and outcome.unplaced and outcome.pool == name:
        launchable = False if outcome.verdict is Verdict.BLOCKED else None
        refusal, message = Refusal(outcome.cause, ""), outcome.why
    if outcome.other_region and launchable is False and model.pool.types.guessed_region:
        there = trace.in_region(outcome.other_region)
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
    terms = [rule.term for rule, _ in launch.pins] if launch else []
    for key, required in model.fitter.required.items():
        values = values_left(key, pod_fit)
        pins = (title_of(term) for term in terms if term.key == key)
        pin = next(pins, None) if len(values) == 1 else None
        yield ValuesLeft(
            key=key, required=required, available=len(values), values=tuple(values), pinned_by=pin
        )


def _answer(
    trace: PodTrace, outcome: Outcome, pool: UsablePool, launch: Launch | None, refusal: Refusal | None
) -> tuple[bool | None, str]:
    model, chosen = pool.model, trace.chosen
    if refusal:
        if about := assumed_gate(pool, trace.pod):
            return None, f"It depends on {about}. Otherwise: {sentence(refusal.why)}"
        is_open = pool in trace.pools.provisioning and not (launch or trace.pod.ignored)
        if is_open and model.pool.types.catalog_doubt and (about := unknown_types(model, trace.pod)):
            return None, f"It depends on {about}."
        if is_open and model.fitter.may_have_other_types(trace.pod) and not trace.volume_fault:
            return None, f"Only the types that run are known, and of those {refusal.why}"
        return False, sentence(refusal.why)
    assert launch is not None
    count, smallest = counted(launch.holding.bit_count(), "type"), next(model.index.names(launch.holding))
    if model.provisions and chosen and chosen.launch.failure:
        return (
            False,
            f"{count} would hold it, but Karpenter chooses {chosen.pool.name} and then tries no other.",
        )
    doubt = trace.doubt_of(pool, launch)
    if doubt and not (doubt is trace.awaited and outcome.verdict is Verdict.NEEDS_NODE):
        return None, f"{count} would hold it, but that depends on {doubt.about}."
    if pool.may_not_grow:
        return None, f"A new {smallest} would hold it, if an autoscaler or a person grows the group."
    relaxed = f", with minValues relaxed for {listed(launch.fit.broken)}" if launch.fit.broken else ""
    return True, f"{count} could be launched, from {smallest} up{relaxed}."
