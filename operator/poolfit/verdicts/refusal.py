"""Why a pool launches no node for a pod, and how near it comes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.bits import members
from poolfit.pools.limits import charge
from poolfit.pools.min_values import LAUNCH_CUT
from poolfit.pools.model import PoolModel
from poolfit.pools.new_node import PodFit, PodFitter
from poolfit.pools.spec.dead_end import dead_end
from poolfit.pools.usable import UsablePool
from poolfit.quantities import CORE_RESOURCES, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.simulator.launch import Failure, Fault, Launch, alone, launch_of
from poolfit.simulator.launching import empty_claim
from poolfit.simulator.node_claim import NodeClaim
from poolfit.simulator.preferences import Attempt, required_only
from poolfit.simulator.rules import Rule, terms_alone
from poolfit.simulator.world import World
from poolfit.verdicts.constraints import remedy_of, title_of, what_it_asks
from poolfit.verdicts.funnel import KARPENTER_ESTIMATE, SELECTION, Step, nearest_miss, steps
from poolfit.verdicts.gap_causes import why_too_small
from poolfit.verdicts.min_values_causes import why_broken
from poolfit.verdicts.remedies import lacks_image
from poolfit.verdicts.waiting import WITHOUT_THE_ZONE
from poolfit.wording import counted, listed, readable, sentence

_AT_STEP = {
    SELECTION: "no instance type matches its node selector or affinity ({detail})",
    "volume": "no new node can reach its volume ({detail})",
    "host ports": "its host port is taken on every instance type ({detail})",
    "DaemonSets": "the DaemonSets leave no room on the nodes that it selects",
    KARPENTER_ESTIMATE: "Karpenter believes that no instance type has room for it",
}
_ONLY_AN_EARLIER_TERM = (
    "only an earlier term of its node affinity matches, and Karpenter drops that before any preference. "
    "Put that term last, or remove the preference."
)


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
    if pod.ignored and model.provisions:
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
    world: World, pool: UsablePool, pod: PodRequirements, rules_of: Callable[[Attempt], Sequence[Rule]]
) -> Refusal:
    """For a pool that gets no NodeClaim."""
    model, among = pool.model, world.launchable(pool)
    found = _without_limits(empty_claim(world, pool, model.index.all), pod, rules_of)
    if isinstance(found, Refusal):
        return found
    free, attempt = found
    limited = launch_of(empty_claim(world, pool, among), pod, attempt, rules_of(attempt))
    if model.pool.is_static and not limited:
        return _by_replicas(pool, among)
    if not limited or (limited.fit.broken and model.is_strict):
        broken = limited.fit.broken if limited else ()
        return Refusal(Cause.LIMITS, _by_limits(model, free.fit, broken, world.remaining[pool.name]))
    return Refusal(Cause.SELECTOR, _ONLY_AN_EARLIER_TERM)


def why_never(model: PoolModel, pod: PodRequirements) -> Refusal:
    """For a pool that gives it no node, whatever its limits and the other pods are."""
    if (launch := alone(model, pod)) and launch.failure and not model.inputs.unready:
        return of_failure(model, pod, launch)
    empty = NodeClaim(model, model.index.all)
    found = _without_limits(empty, pod, lambda attempt: [t.now() for t in terms_alone(attempt, model.fitter)])
    return found if isinstance(found, Refusal) else Refusal(Cause.SELECTOR, _ONLY_AN_EARLIER_TERM)


def of_failure(model: PoolModel, pod: PodRequirements, launch: Launch) -> Refusal:
    failure = launch.failure
    assert failure is not None
    if failure.gap:
        why = why_too_small(failure.gap, pod.footprint, model.pool)
    elif failure.rule:
        term = failure.rule.term
        why = f"the scheduler would refuse the new node: {title_of(term)} {what_it_asks(failure.rule)}"
        why = f"{why}. {remedy_of(term, model.fitter)}."
    elif failure.daemon:
        why = f"pod anti-affinity keeps it apart from DaemonSet/{failure.daemon}, which lands on the new node"
        why = f"{why}. Narrow that term, or keep the DaemonSet off the pool."
    elif failure.fault is Fault.TOO_FEW_LISTED:
        why = why_broken(model.fitter, pod, launch, failure.key or "")
    else:
        why = why_claim_fails(model, failure)
    return Refusal(failure.cause, why, failure.key)


def why_claim_fails(model: PoolModel, failure: Failure) -> str:
    """By minValues, whichever pods it has."""
    key = failure.key or ""
    required = model.fitter.required[key]
    if failure.fault is not Fault.TRUNCATED:
        has = (
            "a reserved NodeClaim has one value" if failure.is_reserved else "a pod pins it to too few values"
        )
        return f"{has} of {key}, and minValues is {required}. Remove minValues from that key."
    left = sorted(
        value for value, carriers in model.index.listed_values(key).items() if carriers & failure.kept
    )
    if failure.is_reserved:
        which, remedy = "the reserved types", "Give the reservations a pool of their own"
    else:
        which, remedy = f"the {LAUNCH_CUT} cheapest types", "Allow fewer cheap types that share a value"
    why = f"a launch keeps only {which}, which have {counted(len(left), 'value')} of {key}"
    return f"{why} ({listed(left)}), where minValues is {required}. {remedy}, or lower minValues."


def _without_limits(
    empty: NodeClaim, pod: PodRequirements, rules_of: Callable[[Attempt], Sequence[Rule]]
) -> Refusal | tuple[Launch, Attempt]:
    """What is in the way, or else the launch for the first of its terms that suits."""
    model = empty.pool
    held = pod.changed(clauses=tuple(clause + empty.clause for clause in pod.clauses))
    if standing := standing_refusal(model, pod):
        return standing
    if standing := standing_refusal(model, held):
        lost = listed(sorted(zone for requirement in empty.clause for zone in requirement.values))
        cause = Cause.VOLUME if standing.cause is Cause.VOLUME else Cause.SELECTOR
        return Refusal(cause, f"it could get a node only in {lost}, which is lost. {WITHOUT_THE_ZONE[cause]}")
    pod_fit = model.fitter.fit(held)
    assert pod_fit is not None
    attempt = required_only(pod, pod.clauses[held.clauses.index(pod_fit.own)])
    rules = rules_of(attempt)
    for count, rule in enumerate(rules, start=1):
        if not any(empty.with_pod(pod, attempt, rules[:count])):
            return _by_rule(empty, rule, pod_fit.own + pod_fit.of_volumes)
    launch = launch_of(empty, pod, attempt, rules)
    assert launch is not None
    if not (launch.fit.broken and model.is_strict):
        return launch, attempt
    key, *others = launch.fit.broken
    more = f" It breaks {' and '.join(others)} too." if others else ""
    return Refusal(Cause.MIN_VALUES, why_broken(model.fitter, pod, launch, key) + more, key)


def _by_rule(empty: NodeClaim, rule: Rule, asked: Clause) -> Refusal:
    term, is_of_hosts = rule.term, rule.term.key == labels.HOSTNAME
    chosen = [] if is_of_hosts else sorted(domain for pin in empty.choices(rule, asked, {}) for domain in pin)
    why = what_it_asks(rule, chosen) + ", and the pool has no such node for it" * bool(chosen)
    if not (is_of_hosts or empty.domains(term.key, asked)):
        why = f"finds no value of {term.constraint.key} that the pool could give it"
    remedy = remedy_of(term, empty.pool.fitter, chosen)
    if lost := [
        d for r in empty.clause if r.key == term.key and not term.owner for d in r.values if rule.allows(d)
    ]:
        remedy = f"The Nodes of {listed(sorted(lost))} still count. Make that rule a preference"
    return Refusal(term.cause, f"{title_of(term)} {why}. {remedy}.")


def limits_left(remaining: ResourceList) -> str:
    return listed(f"{readable(name, max(left, 0))} {name}" for name, left in sorted(remaining.items()))


def _by_replicas(pool: UsablePool, among: int) -> Refusal:
    model = pool.model
    if among:
        why = f"a static pool gets nodes of its cheapest type, {next(model.index.names(among))}"
        return Refusal(Cause.SIZE, f"{why}, which would not do. Allow only types that hold the pod.")
    kept = counted(model.inputs.launch.replicas or 0, "node")
    return Refusal(
        Cause.LIMITS, f"a static pool launches nothing for pods, and it has its {kept}. Raise spec.replicas."
    )


def _by_limits(model: PoolModel, free: PodFit, broken: Sequence[str], remaining: ResourceList) -> str:
    if broken:
        return (
            f"the types that fit under the limits do not meet minValues for {broken[0]}. Raise spec.limits."
        )
    smallest = model.fits[next(members(free.types))]
    name = min(name for name, left in remaining.items() if charge(smallest, name) > left)
    left = limits_left(remaining.only(name.__eq__))
    return (
        f"a new node would exceed the pool's limits. They have {left} left, and the smallest type that holds "
        f"the pod, {smallest.name}, has {readable(name, charge(smallest, name))}. Raise spec.limits."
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
    what = "no instance type has room for its request for {name} ({detail})"
    why = (what if is_request else _AT_STEP[step.name]).format(name=step.name, detail=step.detail)
    lacks_device = (
        step.cause is Cause.SIZE
        and is_request
        and step.name not in CORE_RESOURCES
        and not index.free.holding({step.name: 1}) & before
    )
    is_also_too_small = step.name in (SELECTION, "volume") and not index.free.holding(pod.footprint)
    return Refusal(
        step.cause,
        f"{why}{f'. {sentence(str(miss))}' if miss else ''}. {step.remedy}.",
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
