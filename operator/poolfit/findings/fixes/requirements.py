"""Fixes to a pool's requirements."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from poolfit.api.v1alpha1.node_pool import RequirementSpec
from poolfit.api.verdict import Cause
from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate, shown
from poolfit.findings.fixes.bounds import WIDENED_KEYS
from poolfit.findings.fixes.widening import Changes, Goal, Widener, opened, wide_model
from poolfit.instances.types import values_of
from poolfit.json_patch import END, Operation, setting
from poolfit.pools.min_values import LAUNCH_CUT, cheapest_first
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.wording import counted, listed

REQUIREMENTS = ("spec", "template", "spec", "requirements")

_MOST_WIDENINGS = 4
_CAVEATS = {
    labels.ARCH: "Every image that can land there must be built for the new architecture.",
    labels.CAPACITY_TYPE: "Spot nodes can be interrupted, and on-demand ones cost more.",
}
_OTHER_KEY = "It gives up what the requirement on {} has guaranteed."


def widener_for(scope: FixScope, goal: Goal) -> Widener:
    if scope.model not in scope.wide_models:
        scope.wide_models[scope.model] = wide_model(scope.view, scope.model)
    return Widener(scope.view, scope.model, scope.wide_models[scope.model], goal)


def goal_of(scope: FixScope) -> Goal:
    """One key of the pool's minValues, or else all of them, for a workload's pods if it is about one."""
    required, key = scope.model.fitter.required, scope.finding.key or ""
    if pods := [workload.requirements for workload in scope.workloads]:
        return Goal(pods=pods, min_values=required)
    return Goal(min_values={key: required[key]} if key in required else required)


def widen(scope: FixScope) -> Iterator[Versions]:
    yield from _widenings(scope, goal_of(scope))


def allow_smaller_types(scope: FixScope) -> Iterator[Versions]:
    """That still fit under the limits."""
    if scope.need is None:
        yield from _widenings(
            scope, Goal(min_values=scope.model.fitter.required, remaining=scope.view.remaining_limits)
        )


def _widenings(scope: FixScope, goal: Goal) -> Iterator[Versions]:
    if not scope.pool or scope.model.pool.types.are_learnt:
        return
    widener = widener_for(scope, goal)
    if not (solutions := widener.solutions()) and goal.pods and not scope.model.index.usable:
        # No requirement is enough for the pods, but a pool with some type is half the way.
        widener = widener_for(scope, Goal(min_values=goal.min_values))
        solutions = widener.solutions()
    for changes in solutions[:_MOST_WIDENINGS] or filter(None, [widener.closest()]):
        yield [as_candidate(scope.pool, widener.specs, changes)]


def as_candidate(pool: str, specs: Mapping[int, RequirementSpec], changes: Changes) -> Candidate:
    phrases, operations = [], list[Operation]()
    for position in sorted(changes, reverse=True):  # so that a removal moves no later path
        phrase, steps = _edit(position, specs[position], changes[position])
        phrases.append(phrase)
        operations += steps
    keys = {LABELS.normalized(specs[position].key) for position in changes}
    others = sorted(keys - WIDENED_KEYS)
    caveats = (_CAVEATS.get(key) or _OTHER_KEY.format(key) for key in others)
    description = f"In {shown(pool)}, {' and '.join(reversed(phrases))}"
    return replace(candidate(description, pool, operations, Reach.POOL, *caveats), only_widens=not others)


def correct_values(scope: FixScope) -> Iterator[Versions]:
    """One that no type has, and that looks like a misspelling. It may also be newer than the catalog."""
    if not scope.pool or scope.model.pool.types.are_learnt:
        return
    specs, index = widener_for(scope, Goal()).specs, scope.wide_models[scope.model].index
    for position, spec in specs.items():
        known = set(index.values(LABELS.normalized(spec.key), index.all))
        for place, value in enumerate(spec.values if spec.operator == "In" else ()):
            at, others = (*REQUIREMENTS, position, "values", place), sorted(known - set(spec.values))
            for other in () if value in known else get_close_matches(value, others, n=1, cutoff=0.75):
                description = f"In {shown(scope.pool)}, change {value} to {other} in {spec.key}"
                operation, caveat = Operation("replace", at, other), f"{value} may be newer than the catalog."
                yield [candidate(description, scope.pool, [operation], Reach.POOL, caveat)]


def _edit(position: int, old: RequirementSpec, new: RequirementSpec | None) -> tuple[str, list[Operation]]:
    at = (*REQUIREMENTS, position)
    if new is None:
        phrase = f"drop the requirement {old.key} {old.operator} {listed(old.values, most=3)}".rstrip()
        if not opened(old):
            return phrase, [Operation("remove", at)]
        values = [Operation("remove", (*at, "values"))] * bool(old.values)
        return f"{phrase} but for its minValues", [Operation("replace", (*at, "operator"), "Exists"), *values]
    if old.operator == "In":
        added = new.values[len(old.values) :]
        return f"add {listed(added, most=15)} to {old.key}", [
            Operation("add", (*at, "values", END), v) for v in added
        ]
    if old.operator == "NotIn":
        gone = [n for n, value in enumerate(old.values) if value not in new.values]
        phrase = f"stop excluding {listed((old.values[n] for n in gone), most=15)} from {old.key}"
        return phrase, [Operation("remove", (*at, "values", n)) for n in reversed(gone)]
    phrase = f"change {old.key} {old.operator} {old.values[0]} to {new.values[0]}"
    return phrase, [Operation("replace", (*at, "values", 0), new.values[0])]


def further_domains(scope: FixScope) -> Iterator[Versions]:
    """For spread and anti-affinity, which a pool's own values of their key can leave too few."""
    if not scope.pool or scope.finding.cause not in (Cause.TOPOLOGY_SPREAD, Cause.AFFINITY):
        return
    keys = {LABELS.normalized(c.key) for w in scope.workloads for c in w.requirements.constraints}
    widener = widener_for(scope, goal_of(scope))
    index = scope.wide_models[scope.model].index
    for position, spec in widener.specs.items():
        if (key := LABELS.normalized(spec.key)) in keys:
            more = [
                v for v in index.values(key, index.usable) if v not in spec.values and spec.operator == "In"
            ]
            steps = [spec.model_copy(update={"values": (*spec.values, value)}) for value in more[:6]]
            yield (as_candidate(scope.pool, widener.specs, {position: step}) for step in (*steps, None))


def drop_zones_without_subnet(scope: FixScope) -> Iterator[Versions]:
    if scope.finding.cause not in (None, Cause.TOPOLOGY_SPREAD):
        return
    key, index, operations, names = (
        scope.finding.key or labels.ZONE,
        scope.model.index,
        list[Operation](),
        set[str](),
    )
    offered = set(index.values(key, index.all))
    for position, spec in enumerate(_specs(scope)):
        if LABELS.normalized(spec.key) == key and spec.operator == "In":
            gone = [n for n, value in enumerate(spec.values) if value not in offered]
            names.update(spec.values[n] for n in gone)
            at = (*REQUIREMENTS, position, "values")
            operations += (Operation("remove", (*at, n)) for n in reversed(gone))
    if scope.pool and offered and names:
        description = f"In {shown(scope.pool)}, take {listed(sorted(names))} out of {key}"
        yield [candidate(description, scope.pool, operations, Reach.POOL)]


def exclude_unusable_types(scope: FixScope) -> Iterator[Versions]:
    """Those that run, so that Karpenter replaces their Nodes."""
    names = [fit.name for fit in scope.model.fits if fit.seen and not fit.node.usable]
    if names and scope.model.index.usable and scope.pool in scope.manifests:
        entry = {"key": labels.INSTANCE_TYPE, "operator": "NotIn", "values": names}
        operation = setting(scope.manifests[scope.pool], (*REQUIREMENTS, END), entry)
        yield [
            candidate(
                f"In {shown(scope.pool)}, exclude {listed(names)}", scope.pool, [operation], Reach.NODES
            )
        ]


def lower_min_values(scope: FixScope) -> Iterator[Versions]:
    """To what there is. A launch may keep fewer still, and a pod that is pinned to one value has one."""
    model, key = scope.model, scope.finding.key
    fits = list(filter(None, (model.fitter.fit(workload.requirements) for workload in scope.workloads)))

    def counts(kept: Callable[[int], int]) -> dict[str, int]:
        return {
            name: min(
                sum(bool(types & kept(fit.types)) for types in fit.selection.values[name].values())
                for fit in fits
            )
            for name in model.fitter.required
        }

    if fits:
        as_launched = counts(lambda types: model.price_order.cheapest(types, LAUNCH_CUT))
        every = [counts(lambda types: types), as_launched, as_launched | ({key: 1} if key else {})]
        yield {found.description: found for each in every for found in _lowered(scope, each)}.values()
    elif model.index.usable and not scope.workloads:
        yield _lowered(scope, {row.key: row.available for row in model.min_values if row.key == key})


def lower_min_values_to_the_cut(scope: FixScope) -> Iterator[Versions]:
    model, key = scope.model, scope.finding.key or ""
    kept = cheapest_first((fit for fit in model.fits if fit.node.usable), model.prices)[:LAUNCH_CUT]
    yield _lowered(scope, {key: len(values_of(key, [fit.match.sold for fit in kept]))})


def _lowered(scope: FixScope, counts: Mapping[str, int]) -> Iterator[Candidate]:
    operations, phrases, caveats = [], [], []
    for position, spec in enumerate(_specs(scope)):
        if (count := counts.get(LABELS.normalized(spec.key))) is None or (spec.min_values or 0) <= count:
            continue
        at = (*REQUIREMENTS, position, "minValues")
        operations.append(Operation("replace", at, count) if count else Operation("remove", at))
        phrases.append(
            f"lower minValues for {spec.key} from {spec.min_values} to {count}"
            if count
            else f"remove minValues from {spec.key}"
        )
        caveats.append(
            f"It loses protection: a launch may then have {counted(max(count, 1), 'value')} of {spec.key} to "
            f"choose from and not {spec.min_values}, so a shortage of capacity is likelier to stop it."
        )
    if scope.pool and operations:
        description = f"In {shown(scope.pool)}, {' and '.join(phrases)}"
        yield candidate(description, scope.pool, operations, Reach.PROTECTION, *caveats)


def _specs(scope: FixScope) -> Sequence[RequirementSpec]:
    return scope.view.inputs.launch.template.spec.requirements
