"""More types for a spot pool, with a minValues that keeps them."""

from collections.abc import Iterator
from dataclasses import replace

from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate
from poolfit.findings.fixes.requirements import REQUIREMENTS, as_candidate, widener_for
from poolfit.findings.fixes.widening import Changes, Goal, Widener, changed_specs
from poolfit.json_patch import END, Operation
from poolfit.pools.min_values import LAUNCH_CUT, SPOT_TO_SPOT_TYPES
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement
from poolfit.verdicts.spot import workloads_of

_SPOT = (Requirement.of(labels.CAPACITY_TYPE, "In", [labels.SPOT]),)
_MOST_WIDENINGS = 3
# More than this protects little further, and stops claims from filling large nodes.
_MOST_MIN_VALUES = 5


def more_spot_types(scope: FixScope) -> Iterator[Versions]:
    """Enough for spot-to-spot consolidation, or else for a second choice."""
    if not scope.pool:
        return
    fitting = (w.requirements for w in workloads_of(scope.view, scope.model, scope.verdicts))
    pods = [pod for pod in dict.fromkeys(fitting) if scope.model.fitter.fit(pod)]
    goal = Goal(pods=pods, among=_SPOT)
    choices = widener_for(scope, goal).choices({})
    goal = replace(goal, pods=[pod for pod, choice in zip(pods, choices, strict=False) if choice.types])
    for least in (SPOT_TO_SPOT_TYPES, 5, 2):
        widener = widener_for(scope, replace(goal, types=least))
        if solutions := widener.solutions()[:_MOST_WIDENINGS]:
            for changes in solutions:
                widened = as_candidate(scope.pool, widener.specs, changes)
                widened = replace(widened, caveats=(*widened.caveats, *_one_zone(scope)))
                if guard := _min_values(scope, scope.pool, widener, changes):
                    yield [widened.followed_by(guard)]
                yield [widened]
            return


def _one_zone(scope: FixScope) -> Iterator[str]:
    zones = scope.model.pool.requirements.named_values(labels.ZONE)
    if len(zones) == 1:
        yield f"The pool stays in {min(zones)}. Each further zone would add about as many pairs."


def _min_values(scope: FixScope, pool: str, widener: Widener, changes: Changes) -> Candidate | None:
    """Two thirds of the families that every pod has among its cheapest types, which leaves room to grow."""
    wide = scope.wide_models[scope.model]
    keys = sorted(
        LABELS.naming_keys & wide.pool.types.type_keys, key=lambda k: len(wide.index.listed_values(k))
    )
    kept = [wide.price_order.cheapest(choice.types, LAUNCH_CUT) for choice in widener.choices(changes)]
    for key in keys:
        least = min(min(len(wide.index.values(key, types)) for types in kept) * 2 // 3, _MOST_MIN_VALUES)
        if scope.model.fitter.required.get(key, 0) >= max(least, 2):
            return None
        if least < 2:
            continue
        specs = changed_specs(scope.view.inputs.launch.template.spec.requirements, changes)
        operation = Operation(
            "add", (*REQUIREMENTS, END), {"key": key, "operator": "Exists", "minValues": least}
        )
        if (position := next((n for n, spec in enumerate(specs) if spec.key == key), None)) is not None:
            operation = Operation("add", (*REQUIREMENTS, position, "minValues"), least)
        caveat = f"Karpenter then launches no node for a pod that leaves fewer than {least} values of {key}."
        return candidate(f"Set minValues {least} on {key}", pool, [operation], Reach.POOL, caveat)
    return None
