"""The findings on a pool's instance types. Each message gives the cause, the numbers and a remedy."""

from collections.abc import Iterator, Sequence

from poolfit.analysis.pool.capacity import TypeFit, exhausted
from poolfit.analysis.pool.resolve import ResolvedPool
from poolfit.analysis.wording import counted, listed, readable
from poolfit.api.v1alpha1.status import Code, Finding, MinValuesRow, Severity
from poolfit.instances.types import values_of
from poolfit.providers.registry import LABELS
from poolfit.quantities import PODS
from poolfit.scheduling.requirements import Requirements


def nothing_matches(subject: str, pool: ResolvedPool) -> Finding:
    message = f"No instance type in {pool.types.title} meets the requirements: {_dead_end(pool)}."
    return Finding(code=Code.NO_USABLE_TYPES, severity=Severity.ERROR, subject=subject, message=message)


def _dead_end(pool: ResolvedPool) -> str:
    """Apply the requirements one by one, and name the one that removes the last type."""
    left = list(pool.types.matching(Requirements()))
    if not left:
        return "it offers none in the pool's zones. Add types or zones to it"
    for key, requirement in pool.requirements.items():
        remaining = list(pool.types.matching(Requirements([requirement]), left))
        if not remaining:
            asked = str(requirement) if len(requirement.values) <= 10 else f"the requirement on {key}"
            if not requirement.complement and not requirement.values:
                asked += " (which is also what entries that contradict each other amount to)"
            present = listed(sorted(values_of(key, left))) or "no such label"
            unknown = requirement.values - values_of(key, pool.types.all)
            is_new = key in LABELS.naming_keys and not requirement.complement
            hint = (
                "; if the catalog is out of date, see `poolfit catalog import`" if unknown and is_new else ""
            )
            return (
                f"{asked} rules out the last {counted(len(left), 'type')}, which have {present}. "
                f"Correct or widen it{hint}"
            )
        left = remaining
    raise AssertionError("some requirement removed the last type")


def unusable_types(subject: str, fits: Sequence[TypeFit]) -> Iterator[Finding]:
    unusable = [fit for fit in fits if not fit.row.usable]
    if not unusable:
        return
    remedy = "Lower the DaemonSets' requests, or allow larger types"
    if len(unusable) == len(fits):
        message = (
            f"The DaemonSets leave no room on any of the {counted(len(fits), 'matching type')}: "
            f"{_shortage(_roomiest(unusable))}. {remedy}."
        )
        yield Finding(code=Code.NO_USABLE_TYPES, severity=Severity.ERROR, subject=subject, message=message)
        return
    in_use = [fit for fit in unusable if fit.seen]
    message = (
        f"The DaemonSets leave no room on {len(unusable)} of {len(fits)} matching types "
        f"({listed(fit.row.instance_type for fit in unusable)}): {_shortage(_roomiest(in_use or unusable))}. "
    )
    if in_use:
        names = listed(fit.row.instance_type for fit in in_use)
        message += f"The pool runs nodes of {names}. Lower the DaemonSets' requests, or replace those nodes."
    else:
        message += "No node of these types runs; exclude them from the pool if they are not wanted."
    severity = Severity.ERROR if in_use else Severity.INFO
    yield Finding(code=Code.TYPES_UNUSABLE, severity=severity, subject=subject, message=message)


def _roomiest(fits: Sequence[TypeFit]) -> TypeFit:
    return fits[-1]  # they are sorted by size


def _shortage(fit: TypeFit) -> str:
    row = fit.row
    name = exhausted(row.available)[0]
    has = f"{readable(name, row.allocatable.amount(name))} of allocatable {name}"
    daemons = [daemon for daemon in fit.placement.daemons if daemon.footprint.amount(name)]
    if not daemons:
        return f"{row.instance_type} has {has} after the kubelet's reservations"
    need = row.daemon_set_overhead[name]
    text = f"{row.instance_type} has {has} and they need {readable(name, need)}"
    daemons.sort(key=lambda daemon: -daemon.footprint[name])
    if daemons[0].footprint[name] == need:
        return f"{text}, all for {daemons[0].key}"
    if name == PODS:
        return text
    return f"{text}: {listed((f'{readable(name, d.footprint[name])} for {d.key}' for d in daemons), most=3)}"


def min_values_unsatisfied(
    subject: str, row: MinValuesRow, pool: ResolvedPool, fits: Sequence[TypeFit], *, strict: bool
) -> Finding:
    message = f"{row.key} needs {counted(row.required, 'value')} but has {row.available}"
    message += f" ({listed(row.values)})." if row.values else "."
    if row.key in pool.types.keys:
        message += "".join(f" {cause}." for cause in _causes_of_loss(row, pool, fits))
    else:
        message += " minValues counts only labels that instance types carry; remove it from this key."
    severity = Severity.ERROR if strict else Severity.WARNING
    return Finding(
        code=Code.MIN_VALUES_UNSATISFIED, severity=severity, subject=subject, key=row.key, message=message
    )


def _causes_of_loss(row: MinValuesRow, pool: ResolvedPool, fits: Sequence[TypeFit]) -> Iterator[str]:
    matched = values_of(row.key, [fit.offered for fit in fits])
    crowded_out = matched - set(row.values)
    if crowded_out:
        example = _roomiest([fit for fit in fits if values_of(row.key, [fit.offered]) & crowded_out])
        yield f"DaemonSets leave no room on {listed(sorted(crowded_out))}: {_shortage(example)}"
    unmatched = pool.requirements.named_values(row.key) - matched
    offered_types = pool.types.all if unmatched else ()
    known = values_of(row.key, offered_types)
    on_type = pool.requirements.restricted_to(pool.types.type_keys)
    allowed = [offered for offered in offered_types if on_type.allow(offered.instance_type.labels)]
    unoffered = unmatched & (known if row.key in LABELS.offering_keys else values_of(row.key, allowed))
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
    yield f"{first} more types, or lower minValues"
