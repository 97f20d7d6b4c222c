"""The findings on a pool's limits."""

from collections.abc import Iterator, Mapping

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import PoolScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.limits import raise_limits
from poolfit.findings.fixes.requirements import allow_smaller_types
from poolfit.pools.limits import charge
from poolfit.wording import counted, listed, readable

LIMIT_REACHED = Code(
    "LimitReached",
    "Warning.",
    "Even the smallest usable instance type would take the pool past its limits.",
    "Raise the limit, or allow smaller types.",
)
MIN_VALUES_LOST_TO_LIMITS = Code(
    "MinValuesLostToLimits",
    "Warning. Info under BestEffort.",
    "The instance types that still fit under the pool's limits do not meet its minValues.",
    "Raise the limits, or allow smaller types.",
)


@check(PoolScope, LIMIT_REACHED, order=130, fixes=[raise_limits, allow_smaller_types])
def limit_reached(scope: PoolScope) -> Iterator[Finding]:
    smallest, limits, remaining = (
        scope.headroom.smallest,
        scope.view.inputs.launch.limits,
        scope.view.remaining_limits,
    )
    if smallest is None or scope.headroom.types:
        return
    name = min(name for name, left in remaining.items() if charge(smallest, name) > left)
    left = remaining[name]
    message = (
        f"The pool can launch nothing: its Nodes take {readable(name, limits[name] - left)} of the limit of "
        f"{readable(name, limits[name])} {name}, and the smallest usable type, {smallest.name}, "
        f"needs {readable(name, charge(smallest, name))}."
    )
    if left > 0:
        message += f" {readable(name, left)} {name} is stranded. Raise the limit, or allow smaller types."
    else:
        message += " Raise the limit."
    yield Finding(code=LIMIT_REACHED, severity=Severity.WARNING, subject=scope.model.subject, message=message)


@check(PoolScope, MIN_VALUES_LOST_TO_LIMITS, order=130, fixes=[raise_limits, allow_smaller_types])
def min_values_lost(scope: PoolScope) -> Iterator[Finding]:
    model, under, remaining = scope.model, scope.headroom.types, scope.view.remaining_limits
    if under in (0, model.index.usable):
        return
    for row in model.min_values:
        left = model.index.values(row.key, under)
        if row.satisfied and len(left) < row.required:
            message = (
                f"{row.key} needs {counted(row.required, 'value')}, but the limits leave only "
                f"{_amounts(remaining)}, "
                f"and the types that fit in that have {len(left)} ({listed(left)}). They drop "
                f"{listed(sorted(set(row.values) - set(left)))}. Raise the limits, or allow smaller types."
            )
            yield Finding(
                code=MIN_VALUES_LOST_TO_LIMITS,
                severity=Severity.WARNING if row.policy == "Strict" else Severity.INFO,
                subject=model.subject,
                key=row.key,
                message=message,
            )


def _amounts(amounts: Mapping[str, int]) -> str:
    return " and ".join(f"{readable(name, amount)} {name}" for name, amount in sorted(amounts.items()))
