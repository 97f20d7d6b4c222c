"""Higher limits for a pool."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import ceil

from poolfit.api.verdict import Cause
from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.view import PoolView
from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate, shown, template_owner
from poolfit.json_patch import Operation
from poolfit.pools.bits import members
from poolfit.pools.limits import charge, copies
from poolfit.pools.new_node import has_enough
from poolfit.pools.room.capacity import TypeFit
from poolfit.quantities import MILLI, ResourceList, format_amount, is_bytes

# Karpenter does not pack onto the best type, so the least may not do.
_PERCENTS = (100, 125, 160, 200, 300)
_CAP = "It gives up the cap that the limit puts on the bill."


def raise_limits(scope: FixScope) -> Iterator[Versions]:
    if not scope.pool or scope.finding.cause not in (None, Cause.LIMITS):
        return
    if (replicas := scope.view.inputs.launch.replicas) is not None:
        at, pool = ("spec", "replicas"), scope.pool
        yield (
            candidate(
                f"In {shown(pool)}, raise replicas from {replicas} to {more}",
                pool,
                [Operation("replace", at, more)],
                Reach.POOL,
                "The further nodes are paid for whether pods run on them or not.",
            )
            for more in sorted({replicas + 1, replicas + 2, replicas + _pods(scope)})
        )
    elif fits := _smallest(scope):
        counts = _node_counts(scope, fits[-1])
        yield filter(None, (_raised(scope, fits, count) for count in counts))


def _node_counts(scope: FixScope, smallest: TypeFit) -> list[int]:
    """In nodes of that type, from what the pods need on the type that suits them best to a node for each."""
    if not (scope.need and (pod_fit := scope.model.fitter.fit(pod := scope.need.trace.pod))):
        return [1]
    index, pods = scope.model.index, _pods(scope)
    names = [name for name in scope.view.inputs.launch.limits if charge(smallest, name)]
    least = min(
        max((Fraction(charge(index.fits[n], name), charge(smallest, name)) for name in names), default=0)
        * ceil(Fraction(pods, max(copies(pod.footprint, room), 1)))
        for n in members(pod_fit.types)
        for room in index.free.of(n)
    )
    return sorted({pods, *(min(max(ceil(least * share / 100), 1), pods) for share in _PERCENTS)})


def _pods(scope: FixScope) -> int:
    """How many get no node. Other workloads' may take the new room first."""
    outcomes = (other.outcome for other in scope.verdicts.of_workloads if other.outcome)
    limited = (o for o in outcomes if (o.cause, o.pool) == (Cause.LIMITS, scope.view.pool.name))
    return max(sum(outcome.unplaced for outcome in limited), 1)


def _smallest(scope: FixScope) -> list[TypeFit]:
    """The smallest types that would do, as many as minValues takes."""
    model, chosen = scope.model, 0
    pod_fit = scope.need and model.fitter.fit(scope.need.trace.pod)
    for position in members(pod_fit.types if pod_fit else model.index.usable):
        chosen |= 1 << position
        required = model.fitter.required.items()
        if all(has_enough(model.index.listed_values(key).values(), chosen, least) for key, least in required):
            break
    return [model.fits[position] for position in members(chosen)]


def _raised(scope: FixScope, fits: list[TypeFit], nodes: int) -> Candidate | None:
    limits, remaining = scope.view.inputs.launch.limits, scope.view.remaining_limits
    if scope.need and scope.need.outcome and scope.need.outcome.unplaced:  # the others' nodes come first
        remaining = scope.verdicts.run.world.remaining[scope.view.pool.name]
    lacking = {
        name: nodes * max(charge(fit, name) for fit in fits) - left for name, left in remaining.items()
    }
    return limits_raised_to(scope.view, {name: limits[name] + n for name, n in lacking.items() if n > 0})


def limits_raised_to(view: PoolView, amounts: Mapping[str, int]) -> Candidate | None:
    """Each is rounded up to a whole number, or to whole GiB."""
    limits, pool = view.inputs.launch.limits, template_owner(view)
    if not (amounts and pool):
        return None
    units = {name: MILLI * (2**30 if is_bytes(name) else 1) for name in amounts}
    texts = ResourceList(
        {name: -(-amounts[name] // unit) * unit for name, unit in units.items()}
    ).to_strings()
    if amounts.keys() & view.inputs.spec.limits.keys():  # its own, or in place of those that it follows
        pool = f"{NODE_POOL.title}/{view.pool.name}"
    phrases = (f"{name} from {format_amount(name, limits[name])} to {text}" for name, text in texts.items())
    operations = (Operation("add", ("spec", "limits", name), text) for name, text in texts.items())
    description = f"In {shown(pool)}, raise the limit on {' and '.join(phrases)}"
    is_off = not all(limits[name] for name in amounts)
    caveat = "A limit of 0 is the usual way to switch a pool off." if is_off else _CAP
    return candidate(description, pool, operations, Reach.POOL, caveat)
