"""What a pool's limits leave: the types that still fit under them, and the capacity that none can use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from poolfit.analysis.fit.type_index import AmountIndex, members
from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.capacity import TypeFit
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.v1alpha1.status import Code, Finding, LimitsStatus, Severity
from poolfit.cluster.totals import NODES
from poolfit.quantities import MILLI, ResourceList


@dataclass(frozen=True, slots=True)
class Headroom:
    types: int
    """The usable ones of which one more node may be launched."""
    status: LimitsStatus | None
    findings: tuple[Finding, ...]


def charge(fit: TypeFit, name: str) -> int:
    """Limits are on capacity, not on allocatable."""
    return MILLI if name == NODES else fit.row.capacity.amount(name)


def headroom(subject: str, model: PoolModel, limits: ResourceList, remaining: ResourceList) -> Headroom:
    index = model.index
    if not limits or not index.usable or model.pool.is_static:
        return Headroom(index.usable, None, ())
    under = index.usable
    for name, left in remaining.items():
        under &= AmountIndex((position, charge(fit, name)) for position, fit in enumerate(index.fits)).below(
            left + 1
        )
    smallest = index.fits[next(members(under or index.usable))]
    charges = {name: amount for name in limits if (amount := charge(smallest, name))}
    count = max(min(remaining[name] // amount for name, amount in charges.items()), 0) if charges else None
    stranded = {name: max(remaining[name] - (count or 0) * amount, 0) for name, amount in charges.items()}
    status = LimitsStatus(
        types_dropped=(index.usable & ~under).bit_count(),
        smallest_type=smallest.row.instance_type,
        nodes_left=count if under else 0,
        stranded=ResourceList(stranded),
    )
    if under:
        return Headroom(under, status, tuple(_lost_values(subject, model, under, remaining)))
    return Headroom(0, status, (_reached(subject, smallest, limits, remaining),))


def _amounts(amounts: Mapping[str, int]) -> str:
    return " and ".join(f"{readable(name, amount)} {name}" for name, amount in sorted(amounts.items()))


def _reached(subject: str, smallest: TypeFit, limits: ResourceList, remaining: ResourceList) -> Finding:
    name = min(name for name, left in remaining.items() if charge(smallest, name) > left)
    left = remaining[name]
    message = (
        f"The pool can launch nothing: its Nodes take {readable(name, limits[name] - left)} of the limit of "
        f"{readable(name, limits[name])} {name}, and the smallest usable type, {smallest.row.instance_type}, "
        f"needs {readable(name, charge(smallest, name))}."
    )
    if left > 0:
        message += f" {readable(name, left)} {name} is stranded. Raise the limit, or allow smaller types."
    else:
        message += " Raise the limit."
    return Finding(code=Code.LIMIT_REACHED, severity=Severity.WARNING, subject=subject, message=message)


def _lost_values(subject: str, model: PoolModel, under: int, remaining: ResourceList) -> Iterator[Finding]:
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
                code=Code.MIN_VALUES_LOST_TO_LIMITS,
                severity=Severity.WARNING if row.policy == "Strict" else Severity.INFO,
                subject=subject,
                key=row.key,
                message=message,
            )
