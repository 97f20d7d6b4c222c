"""One workload → where it fits, why not elsewhere, and what to change."""

from collections import Counter
from collections.abc import Iterator, Mapping

from poolfit.analysis.fit.existing_nodes import obstacle
from poolfit.analysis.fit.funnel import (
    Step,
    lacking_carriers,
    nearest_miss,
    steps,
    values_left,
    why_broken,
    why_missed,
)
from poolfit.analysis.fit.limits import headroom
from poolfit.analysis.fit.new_node import PodFit, pin_on
from poolfit.analysis.model import PoolModel
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.output.explanation import (
    ExistingNodes,
    Explanation,
    FunnelStep,
    NearestMiss,
    PoolFit,
    ValuesLeft,
)
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.cluster.view import ClusterView, InvalidView, PoolView

_ALWAYS_UNCHECKED = (
    "other pods' anti-affinity",
    "preemption",
    "volume attachment limits",
    "the cloud's stock and quotas",
)


def explain(workload: WorkloadShape, cluster: ClusterView, models: Mapping[str, PoolModel]) -> Explanation:
    pod = workload.requirements
    pools = tuple(_pool_fit(view, models.get(view.pool.name), pod) for view in _in_order(cluster))
    reasons = {u.state.name: obstacle(pod, u) for u in cluster.usage or () if not u.state.node.deleting}
    nodes = ExistingNodes(
        total=len(reasons),
        fitting=tuple(sorted(name for name, reason in reasons.items() if reason is None)),
        reasons=dict(Counter(sorted(filter(None, reasons.values()))).most_common()),
    )
    unchecked = (
        *pod.unchecked,
        *(["volumes that are not bound yet"] if None in pod.volumes else []),
    )
    return Explanation(
        subject=workload.owner,
        requests=pod.footprint,
        summary=_summary(nodes, pools, unchecked),
        existing_nodes=nodes,
        pools=pools,
        not_checked=(*unchecked, *_ALWAYS_UNCHECKED),
    )


def _in_order(cluster: ClusterView) -> list[PoolView | InvalidView]:
    """Karpenter's: the highest weight first, and then the name that is later in the alphabet."""

    def rank(view: PoolView | InvalidView) -> tuple[int, str]:
        weight = view.inputs.launch.weight if isinstance(view, PoolView) else None
        return weight or 0, view.pool.follows or view.pool.name

    return sorted(cluster.pools.values(), key=rank, reverse=True)


def _summary(nodes: ExistingNodes, pools: tuple[PoolFit, ...], unchecked: tuple[str, ...]) -> str:
    launching = [pool.name for pool in pools if pool.launchable]
    doubt = f", unless ruled out by its {listed(unchecked)}" if unchecked else ""
    existing = f"has room on {counted(len(nodes.fitting), 'existing node')}{doubt}"
    new = (
        f"A node could be launched for it in {launching[0]}{doubt}."
        if launching
        else "No pool would launch a node for it."
    )
    if not launching and any(pool.launchable is None for pool in pools):
        new = "No pool is known to launch a node for it."
    return f"It {existing if nodes.fitting else 'fits no existing node'}. {new}"


def _pool_fit(view: PoolView | InvalidView, model: PoolModel | None, pod: PodRequirements) -> PoolFit:
    name = view.pool.name
    if isinstance(view, InvalidView) or model is None:
        faults = listed(map(str, view.errors)) if isinstance(view, InvalidView) else ""
        return PoolFit(name=name, launchable=None, message=f"Its spec is invalid: {faults}.")
    fitter, index, launch = model.fitter, model.index, view.inputs.launch
    pod_fit = fitter.best(pod, index.all)
    under = headroom(fitter, view.remaining_limits).types
    taken = list(_until_empty(steps(fitter, pod, pod_fit))) if index.usable else []
    fitting = taken[-1].types if taken else index.usable
    limited = fitter.best(pod, under) if fitting else None
    if limited and launch.limits:
        left = listed(
            f"{readable(key, amount)} {key}" for key, amount in sorted(view.remaining_limits.items())
        )
        taken.append(Step("limits", f"{left} left", limited.types, ""))
    funnel = (
        *_pool_steps(model),
        FunnelStep(step="DaemonSets", detail="leave some room", types=index.usable.bit_count()),
        *(FunnelStep(step=step.name, detail=step.detail, types=step.types.bit_count()) for step in taken),
    )
    launchable, message = _outcome(model, pod, pod_fit if fitting else None, limited)
    short_of = lacking_carriers(pod_fit.broken[0], pod_fit) if fitting and pod_fit and pod_fit.broken else 0
    is_too_large = bool(taken) and not fitting and taken[-1].name in pod.footprint
    miss = pod_fit and nearest_miss(fitter, pod, pod_fit, index.all if is_too_large else short_of)
    return PoolFit(
        name=name,
        weight=launch.weight,
        launchable=launchable,
        message=message,
        funnel=funnel,
        removed_by=next(
            (entry.step for entry in funnel if not entry.types), "minValues" if launchable is False else None
        ),
        instance_types=tuple(index.names(limited.types)) if limited else (),
        min_values=tuple(_values(model, pod, limited)) if limited and limited.types else (),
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


def _values(model: PoolModel, pod: PodRequirements, pod_fit: PodFit) -> Iterator[ValuesLeft]:
    for key, required in model.fitter.required.items():
        values, pin = values_left(key, pod_fit), pin_on(key, pod)
        available = min(len(values), 1) if pin else len(values)
        yield ValuesLeft(key=key, required=required, available=available, values=tuple(values), pinned_by=pin)


def _outcome(
    model: PoolModel, pod: PodRequirements, pod_fit: PodFit | None, limited: PodFit | None
) -> tuple[bool | None, str]:
    fitter = model.fitter
    if pod_fit is None or limited is None:
        cause = why_missed(fitter, pod)[1]
        if fitter.may_have_other_types(pod):
            return None, f"Only the types that run are known, and of those {cause}"
        is_resource = "/" in cause.partition(" ")[0]
        return False, cause if is_resource else cause[0].upper() + cause[1:]
    fits = f"{counted(pod_fit.types.bit_count(), 'type')} would hold it"
    if pod_fit.broken and model.is_strict:
        if own := [row for row in model.min_values if not row.satisfied]:
            return (
                False,
                f"{fits}, but no pod at all can meet minValues for {own[0].key}: see `poolfit report`.",
            )
        return False, f"{fits}, but {why_broken(fitter, pod, pod_fit, pod_fit.broken[0])}"
    if not limited.types:
        return False, f"{fits}, but each would take the pool past its limits. Raise them."
    if limited.broken and model.is_strict:
        return (
            False,
            f"{fits}, but those under the limits lack minValues for {limited.broken[0]}. Raise the limits.",
        )
    smallest = next(model.index.names(limited.types))
    if doubt := fitter.doubt(pod):
        return None, f"{fits} if {doubt}, which the input does not show."
    if model.pool.types.are_learnt and not model.pool.has_unknown_types:
        return None, f"A new {smallest} would hold it, if an autoscaler or a person grows the group."
    relaxed = f", with minValues relaxed for {listed(limited.broken)}" if limited.broken else ""
    return (
        True,
        f"{counted(limited.types.bit_count(), 'type')} could be launched, from {smallest} up{relaxed}.",
    )
