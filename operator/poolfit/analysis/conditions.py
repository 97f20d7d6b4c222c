"""A pool's conditions and its one-line summary, which follow from its findings."""

from collections.abc import Sequence

from poolfit.api.v1alpha1.status import Condition, Finding, InstanceTypeCounts, Severity
from poolfit.findings.base import DAEMON_SETS_FIT, MIN_VALUES_SATISFIED, PREDICTION_ACCURATE
from poolfit.findings.min_values import MIN_VALUES_UNSATISFIED
from poolfit.findings.registry import CODES
from poolfit.pools.model import PoolModel
from poolfit.schema import FieldError
from poolfit.wording import counted, listed

READY = "Ready"
INVALID_SPEC = "InvalidSpec"
NO_TYPE_JUDGED = "No type judged"


def invalid_conditions(errors: Sequence[FieldError]) -> tuple[Condition, ...]:
    return (
        Condition(type=READY, status="False", reason=INVALID_SPEC, message="; ".join(map(str, errors))),
        *(
            _unknown(name, INVALID_SPEC, "The spec is invalid.")
            for name in (MIN_VALUES_SATISFIED, DAEMON_SETS_FIT, PREDICTION_ACCURATE)
        ),
    )


def conditions_of(
    model: PoolModel, counts: InstanceTypeCounts, findings: Sequence[Finding]
) -> tuple[Condition, ...]:
    alarms = [finding for finding in findings if finding.severity is not Severity.INFO]
    return (
        Condition(type=READY, status="True", reason="Computed", message="The report is complete."),
        _min_values_satisfied(model, alarms),
        _daemon_sets_fit(counts, alarms),
        _prediction_accurate(model, alarms),
    )


def _unknown(name: str, reason: str, message: str) -> Condition:
    return Condition(type=name, status="Unknown", reason=reason, message=message)


def _failed(name: str, causes: Sequence[Finding]) -> Condition:
    return Condition(
        type=name, status="False", reason=causes[0].code, message=" ".join(f.message for f in causes)
    )


def _min_values_satisfied(model: PoolModel, findings: Sequence[Finding]) -> Condition:
    if model.pool.types.are_learnt:
        return _unknown(MIN_VALUES_SATISFIED, "NoCatalog", "Only the types that run are known.")
    rows = model.min_values
    if causes := [finding for finding in findings if CODES[finding.code] == MIN_VALUES_SATISFIED]:
        return _failed(MIN_VALUES_SATISFIED, causes)
    margins = listed(f"{row.key} has {row.available} and needs {row.required}" for row in rows)
    reason, message = ("Satisfied", f"{margins}.") if rows else ("NoMinValues", "The pool sets no minValues.")
    return Condition(type=MIN_VALUES_SATISFIED, status="True", reason=reason, message=message)


def _daemon_sets_fit(counts: InstanceTypeCounts, findings: Sequence[Finding]) -> Condition:
    if not counts.matching:
        return _unknown(DAEMON_SETS_FIT, "NoMatchingTypes", "The pool has no instance type.")
    if causes := [f for f in findings if CODES[f.code] == DAEMON_SETS_FIT]:
        return _failed(DAEMON_SETS_FIT, causes)
    message = f"The DaemonSets leave room on {counts.usable} of {counted(counts.matching, 'matching type')}."
    return Condition(type=DAEMON_SETS_FIT, status="True", reason="Fit", message=message)


def _prediction_accurate(model: PoolModel, findings: Sequence[Finding]) -> Condition:
    if causes := [finding for finding in findings if CODES[finding.code] == PREDICTION_ACCURATE]:
        return _failed(PREDICTION_ACCURATE, causes)
    if not any(fit.node.source == "Observed" for fit in model.fits):
        message = "No Ready, initialised Node was launched with the current settings."
        return _unknown(PREDICTION_ACCURATE, "NoNodes", message)
    if all(fit.node.drift is None for fit in model.fits):
        return _unknown(
            PREDICTION_ACCURATE, "NoModel", "The figures are the Nodes' own; no profile predicts them."
        )
    message = "The Nodes have the room that this report gives."
    return Condition(type=PREDICTION_ACCURATE, status="True", reason="Confirmed", message=message)


def summarize(counts: InstanceTypeCounts, model: PoolModel, findings: Sequence[Finding]) -> str:
    alarms = [finding for finding in findings if finding.severity is not Severity.INFO]
    has_error = any(finding.severity is Severity.ERROR for finding in alarms)
    if not counts.matching and model.pool.types.are_learnt and not has_error:
        return NO_TYPE_JUDGED
    if not alarms:
        known = sum(bool(finding.acknowledged) for finding in findings)
        return f"OK ({known} acknowledged)" if known else "OK"
    if not counts.usable and (counts.matching or not model.pool.has_unknown_types):
        return "DaemonSets fit no type" if counts.matching else "No type matches"
    first = alarms[0]
    if first.code == MIN_VALUES_UNSATISFIED:
        row = next(row for row in model.min_values if row.key == first.key)
        headline = f"{row.key.rpartition('/')[2]}: {row.available} of {row.required}"
    else:
        headline = first.code
    return headline + (f" (+{len(alarms) - 1})" if len(alarms) > 1 else "")
