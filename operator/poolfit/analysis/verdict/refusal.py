"""Why a pool launches no node for a pod, and how near it comes."""

from dataclasses import dataclass, replace
from fractions import Fraction

from poolfit.analysis.fit.domains import Surroundings, topology_remedy
from poolfit.analysis.fit.funnel import SELECTION, Step, nearest_miss, steps
from poolfit.analysis.fit.limits import charge
from poolfit.analysis.fit.min_values_causes import why_broken
from poolfit.analysis.fit.new_node import PodFit, PodFitter
from poolfit.analysis.fit.preferences import required_only
from poolfit.analysis.fit.remedies import lacks_image
from poolfit.analysis.fit.topology import Rule
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.bits import members
from poolfit.analysis.pool.dead_end import dead_end
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.view import PoolView
from poolfit.quantities import CORE_RESOURCES, ResourceList
from poolfit.scheduling.affinity import Clause


@dataclass(frozen=True, slots=True)
class Refusal:
    cause: Cause
    why: str
    """With the remedy. It starts in lower case."""
    key: str | None = None
    changes: int = 1
    """How many things are in the way."""
    is_selected: bool = True
    """Whether the pool has the labels and the kinds of resource that the pod asks for."""
    shortfall: Fraction = Fraction(0)
    """The share of the pod that the nearest type lacks, or of its labels that the pool lacks."""

    @property
    def distance(self) -> tuple[bool, int, int, Fraction]:
        return not self.is_selected, self.changes, -self.cause.nearness, self.shortfall


def standing_refusal(model: PoolModel, pod: PodRequirements) -> Refusal | None:
    """By the pool and the pod alone."""
    unfit, found = model.fitter.once(_unfit, pod), []
    if pod.ignored and model.launcher.provisions:
        remedy = "Change that, or run it on a node group or a static pool"
        found.append(Refusal(Cause.UNSUPPORTED, f"Karpenter ignores the pod, as {pod.ignored}. {remedy}."))
    # A static pool may be skipped only for a gate that is taken to be off.
    if unfit and (unfit.cause in (Cause.SELECTOR, Cause.TAINT) or model.pool.is_static):
        found.append(unfit)
    if unready := model.inputs.unready:
        why = f"{unready}, so Karpenter skips the pool."
        found.append(Refusal(Cause.POOL_NOT_READY, why))
    if unfit and unfit not in found:
        found.append(unfit)
    if not found:
        return None
    changes, is_selected = sum(r.changes for r in found), all(r.is_selected for r in found)
    return replace(found[0], changes=changes, is_selected=is_selected)


def refusal_of(
    view: PoolView,
    model: PoolModel,
    pod: PodRequirements,
    around: Surroundings,
    among: int,
    remaining: ResourceList | None = None,
) -> Refusal:
    """For a pool that gets no NodeClaim. `among` are the types that it may still launch."""
    if standing := standing_refusal(model, pod):
        return standing
    launcher, every, pod_fit = model.launcher, model.index.all, model.fitter.fit(pod)
    assert pod_fit is not None
    clause, rules = pod_fit.own + pod_fit.of_volumes, list[Rule]()
    for choice in launcher.choices(required_only(pod, pod_fit.own), around, clause, pod_fit.types):
        met = (
            r for r in choice if r.requirement and launcher.claimable(pod, (*clause, r.requirement), every)
        )
        if not ((rule := next(met, None)) and rule.requirement):
            rule = choice[0]
            rest = ", and the pool has no such node for it" if rule.requirement else ""
            return Refusal(
                rule.cause, f"{rule.title} {rule.why}{rest}. {topology_remedy(rule, model.fitter)}."
            )
        clause += (rule.requirement,)
        rules.append(rule)
    free, limited = (
        launcher.claim(pod, pod_fit.own, pod_fit.of_volumes, tuple(rules), types).fit
        for types in (every, among)
    )
    if free.broken and model.is_strict:
        key, *others = free.broken
        more = f" It breaks {' and '.join(others)} too." if others else ""
        return Refusal(Cause.MIN_VALUES, why_broken(model.fitter, pod, free, key, rules) + more, key)
    if model.pool.is_static and not limited.types:
        return _by_replicas(view, model, among)
    if not limited.types or (limited.broken and model.is_strict):
        return Refusal(Cause.LIMITS, _by_limits(model, free, limited, remaining or view.remaining_limits))
    why = "only an earlier term of its node affinity suits, and Karpenter drops that before any preference"
    return Refusal(Cause.SELECTOR, f"{why}. Put that term last, or remove the preference.")


def limits_left(remaining: ResourceList) -> str:
    return listed(f"{readable(name, max(left, 0))} {name}" for name, left in sorted(remaining.items()))


def _by_replicas(view: PoolView, model: PoolModel, among: int) -> Refusal:
    if among:
        why = f"a static pool gets nodes of its cheapest type, {next(model.index.names(among))}"
        return Refusal(Cause.SIZE, f"{why}, which would not do. Allow only types that hold the pod.")
    kept = counted(view.inputs.launch.replicas or 0, "node")
    return Refusal(
        Cause.LIMITS, f"a static pool launches nothing for pods, and it has its {kept}. Raise spec.replicas."
    )


def _by_limits(model: PoolModel, free: PodFit, limited: PodFit, remaining: ResourceList) -> str:
    fits = f"{counted(free.types.bit_count(), 'type')} would hold it"
    if limited.types:
        return (
            f"{fits}, but those under the limits lack minValues for {limited.broken[0]}. Raise spec.limits."
        )
    smallest = model.fits[next(members(free.types))]
    name = min(name for name, left in remaining.items() if charge(smallest, name) > left)
    left = limits_left(remaining.only(name.__eq__))
    return (
        f"{fits}, but each would take the pool past its limits: {left} left, "
        f"and {smallest.name} has {readable(name, charge(smallest, name))}. Raise spec.limits."
    )


def _unfit(fitter: PodFitter, pod: PodRequirements) -> Refusal | None:
    """By taints, labels, volumes, ports and size."""
    index, pod_fit = fitter.index, fitter.best(pod, fitter.index.all)
    taint, refusal, before = None, None, index.usable
    for step in steps(fitter, pod, pod_fit):
        if step.cause is Cause.TAINT:
            taint = Refusal(Cause.TAINT, f"it does not tolerate the pool's taint. {step.remedy}.")
        elif step.types:
            before = step.types
        elif index.usable:
            refusal = _at_step(fitter, pod, pod_fit, step, before)
    refusal = refusal if index.usable else _without_types(fitter, pod)
    if not (taint and refusal):
        return taint or refusal
    first = refusal if refusal.cause is Cause.SELECTOR else taint
    return replace(first, changes=refusal.changes + 1, is_selected=refusal.is_selected)


def _at_step(
    fitter: PodFitter, pod: PodRequirements, pod_fit: PodFit | None, step: Step, before: int
) -> Refusal:
    assert step.cause is not None
    index, is_request = fitter.index, step.name in pod.footprint
    miss = nearest_miss(fitter, pod, pod_fit, index.all) if pod_fit and is_request else None
    what = f"its request for {step.name}" if is_request else step.name
    why = f"{what} ({step.detail}) rules out the last {counted(before.bit_count(), 'type')}"
    lacks_device = (
        step.cause is Cause.SIZE
        and is_request
        and step.name not in CORE_RESOURCES
        and not index.free.holding({step.name: 1}) & before
    )
    is_also_too_small = step.name in (SELECTION, "volume") and not index.free.holding(pod.footprint)
    return Refusal(
        step.cause,
        f"{why}{f'; {miss}' if miss else ''}. {step.remedy}.",
        changes=1 + is_also_too_small,
        is_selected=step.cause is not Cause.SELECTOR and not lacks_device,
        shortfall=max(Fraction(n, pod.footprint[name]) for name, n in miss.short_by.items())
        if miss
        else _labels_lacking(fitter, pod_fit.own if pod_fit else ()),
    )


def _labels_lacking(fitter: PodFitter, clause: Clause) -> Fraction:
    """A pool with another value of a label is nearer than one without it."""
    keys = {requirement.key for requirement in clause if not requirement.is_negative} - fitter.pool.types.keys
    return Fraction(sum(not fitter.label_requirements(key) for key in keys), len(keys) or 1)


def _without_types(fitter: PodFitter, pod: PodRequirements) -> Refusal:
    is_selected = not all(map(fitter.refuses, pod.clauses))
    if fitter.index.fits:
        why = "the DaemonSets leave room on no type. Lower their requests, or allow larger types."
        return Refusal(Cause.SIZE if is_selected else Cause.SELECTOR, why, is_selected=is_selected)
    reason = "" if fitter.pool.types.are_learnt else f": {dead_end(fitter.pool)}"
    cause = Cause.NO_IMAGE if is_selected and lacks_image(fitter, (), {}) else Cause.SELECTOR
    return Refusal(cause, f"there is no usable type{reason}.", is_selected=is_selected)
