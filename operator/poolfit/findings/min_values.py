"""The findings on a pool's minValues, whatever its pods are."""

from collections.abc import Iterator, Sequence
from functools import partial

from poolfit.api.v1alpha1.status import Finding, MinValuesRow, Severity
from poolfit.findings.base import MIN_VALUES_SATISFIED, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.nodes import grow_disk
from poolfit.findings.fixes.orders import FOR_ROOM
from poolfit.findings.fixes.requirements import (
    correct_values,
    lower_min_values,
    lower_min_values_to_the_cut,
    widen,
)
from poolfit.findings.instance_types import roomiest_shortage
from poolfit.instances.types import values_of
from poolfit.pools.min_values import LAUNCH_CUT
from poolfit.pools.model import PoolModel
from poolfit.pools.prices import ESTIMATE_NOTE
from poolfit.pools.regions import guess_note, regions_where
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.wording import counted, listed

MIN_VALUES_UNSATISFIED = Code(
    "MinValuesUnsatisfied",
    "Error. Warning under BestEffort, or if the region is only guessed.",
    "The pool's usable instance types have fewer values of a key than its minValues.",
    "Shrink the DaemonSet that the message names, allow more types, or lower minValues.",
)
MIN_VALUES_LOST_TO_TRUNCATION = Code(
    "MinValuesLostToTruncation",
    "Warning. Info under BestEffort or without prices.",
    "The 60 cheapest instance types, which are all that a launch keeps, do not meet minValues.",
    "Lower minValues, or exclude some of the cheap types, such as one family.",
)


@check(
    PoolModel,
    MIN_VALUES_UNSATISFIED,
    condition=MIN_VALUES_SATISFIED,
    order=30,
    fixes=[widen, correct_values, *FOR_ROOM, grow_disk, lower_min_values],
)
def unsatisfied(model: PoolModel) -> Iterator[Finding]:
    for row in (row for row in model.min_values if not row.satisfied):
        message = f"{row.key} needs {counted(row.required, 'value')} but has {row.available}"
        message += f" ({listed(row.values)})." if row.values else "."
        if row.key in model.pool.types.keys:
            message += "".join(f" {cause}." for cause in _causes_of_loss(row, model.pool, model.fits))
        else:
            message += " minValues counts only labels that instance types carry; remove it from this key."
        severity = Severity.ERROR if model.is_strict else Severity.WARNING
        if region := next(regions_where(model, partial(_meets, row.key)), None):
            severity = Severity.WARNING
            message += f" {guess_note(model, f'in {region} there would be enough')}"
        yield Finding(
            code=MIN_VALUES_UNSATISFIED,
            severity=severity,
            is_tentative=bool(region),
            subject=model.subject,
            key=row.key,
            message=message,
        )


def _meets(key: str, model: PoolModel) -> bool:
    return key in model.fitter.satisfiable_keys


def _causes_of_loss(row: MinValuesRow, pool: ResolvedPool, fits: Sequence[TypeFit]) -> Iterator[str]:
    matched = values_of(row.key, [fit.offered for fit in fits])
    crowded_out = matched - set(row.values)
    if crowded_out:
        carriers = [fit for fit in fits if values_of(row.key, [fit.offered]) & crowded_out]
        yield f"DaemonSets leave no room on {listed(sorted(crowded_out))}: {roomiest_shortage(carriers)}"
    unmatched = pool.requirements.named_values(row.key) - matched
    excluded = [
        o
        for o in pool.types.matching(pool.requirements, pool.types.excluded)
        if values_of(row.key, [o]) - matched
    ]
    if by_class := pool.types.why_ruled_out(pool.requirements, excluded):
        yield f"The node class {by_class}"
        unmatched -= values_of(row.key, excluded)
    offered_types = (*pool.types.all, *pool.types.excluded) if unmatched else ()
    known = values_of(row.key, offered_types)
    on_type = pool.requirements.restricted_to(pool.types.type_keys)
    allowed = [offered for offered in offered_types if on_type.allow(offered.instance_type.labels)]
    unoffered = unmatched & (
        known if row.key in pool.types.well_known.offering_keys else values_of(row.key, allowed)
    )
    if unmatched - known:
        yield f"There is no {listed(sorted(unmatched - known))} in {pool.types.title}"
    if unmatched & known - unoffered:
        yield f"The other requirements rule out {listed(sorted(unmatched & known - unoffered))}"
    if unoffered:
        yield (
            f"No allowed type is offered for {listed(sorted(unoffered))} in the pool's zones and capacity "
            "types"
        )
    first = "Lower the DaemonSets' requests, allow" if crowded_out else "Allow"
    first = f"Change the node class, {first[0].lower()}{first[1:]}" if by_class else first
    yield f"{first} more types, or lower minValues"


@check(PoolModel, MIN_VALUES_LOST_TO_TRUNCATION, order=40, fixes=[lower_min_values_to_the_cut])
def lost_to_truncation(model: PoolModel) -> Iterator[Finding]:
    for row in model.min_values:
        if (row.cheapest_needed or 0) > LAUNCH_CUT:
            is_strict = row.policy == "Strict"
            message = (
                f"{row.key} needs {row.required} values, which takes the {row.cheapest_needed} cheapest "
                f"types, but Karpenter keeps only {LAUNCH_CUT} at launch"
                f"{', so launches for small pods fail' if is_strict else ''}. "
                "Lower minValues, or narrow the pool so that fewer cheap types share a value."
            )
            yield Finding(
                code=MIN_VALUES_LOST_TO_TRUNCATION,
                severity=Severity.WARNING if model.prices.are_real and is_strict else Severity.INFO,
                subject=model.subject,
                key=row.key,
                message=message + ("" if model.prices.are_real else ESTIMATE_NOTE),
            )
