"""One pool before and after a change → what differs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from poolfit.api.output.diff import Amounts, Counts, MinValuesChange, PoolChange, Summaries, TypeChange
from poolfit.api.v1alpha1.status import PoolReport
from poolfit.cluster.drift import Drift
from poolfit.cluster.view import InvalidView, PoolView
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels


def _pair(old: object, new: object, *path: str) -> dict[str, Any]:
    """The same field of both sides, where a side has it."""
    sides = {"before": old, "after": new}
    for name in path:
        sides = {side: getattr(value, name, None) for side, value in sides.items()}
    return sides


def pool_change(
    name: str,
    reports: tuple[PoolReport | None, PoolReport | None],
    views: tuple[PoolView | InvalidView | None, PoolView | InvalidView | None],
    models: tuple[PoolModel | None, PoolModel | None],
    *,
    is_discarded: bool,
) -> PoolChange | None:
    (old, new), (earlier, view) = reports, views
    old_rows, new_rows = ({fit.name: fit.node for fit in model.in_order} if model else {} for model in models)
    running = view.totals.instance_types if isinstance(view, PoolView) else {}
    drift = (view.drift if isinstance(view, PoolView) else None) or Drift()
    kinds = [" and ".join(m.index.values(labels.CAPACITY_TYPE, m.index.all)) for m in models if m]
    figures = ("allocatable", "daemon_set_overhead", "available")
    capacity = [
        TypeChange.model_validate(
            {"instance_type": type_name, "nodes": running.get(type_name, 0)}
            | {field: _pair(old_rows[type_name], row, field) for field in figures}
        )
        for type_name, row in new_rows.items()
        if type_name in old_rows and any(getattr(old_rows[type_name], f) != getattr(row, f) for f in figures)
    ]
    was, now = ([type_name for type_name, row in rows.items() if row.usable] for rows in (old_rows, new_rows))
    kind: Literal["Added", "Removed", "Changed"] = (
        "Added" if old is None else "Removed" if new is None else "Changed"
    )
    change = PoolChange(
        name=name,
        change=kind,
        summary=Summaries(**_pair(old, new, "summary")),
        usable=Counts(**_pair(old, new, "instance_types", "usable")),
        daemon_set_overhead=Amounts(**_pair(old, new, "daemon_set_overhead", "max")),
        types_lost=_without(was, now),
        types_gained=_without(now, was),
        min_values=tuple(_min_values_changes(old, new)),
        capacity=tuple(capacity),
        observations_discarded=is_discarded,
        drifts_by=drift.causes,
        may_drift_by=drift.possible_causes,
        capacity_types=Summaries(before=kinds[0], after=kinds[1])
        if len(set(kinds)) > 1 and all(kinds)
        else None,
        **(_limits(earlier, view) if isinstance(earlier, PoolView) and isinstance(view, PoolView) else {}),
    )
    differs: object = capacity or change.types_lost or change.types_gained or change.min_values
    differs = differs or change.limits or change.capacity_types or drift.causes or drift.possible_causes
    return change if differs or change.summary.before != change.summary.after else None


def _limits(old: PoolView, new: PoolView) -> dict[str, Any]:
    was, now = old.inputs.launch.limits, new.inputs.launch.limits
    if dict(was) == dict(now):
        return {}
    return {"limits": Amounts(before=was, after=now), "limits_used": now - new.remaining_limits}


def _without(names: Sequence[str], others: Collection[str]) -> tuple[str, ...]:
    excluded = set(others)
    return tuple(name for name in names if name not in excluded)


def _min_values_changes(old: PoolReport | None, new: PoolReport | None) -> Iterator[MinValuesChange]:
    old_rows, new_rows = ({row.key: row for row in side.min_values} if side else {} for side in (old, new))
    for key in sorted(old_rows.keys() | new_rows.keys()):
        was, now = old_rows.get(key), new_rows.get(key)
        if not (was and now) or (was.required, was.values) != (now.required, now.values):
            yield MinValuesChange(
                key=key,
                required=Counts(**_pair(was, now, "required")),
                available=Counts(**_pair(was, now, "available")),
                lost=_without(was.values, now.values) if was and now else (),
                gained=_without(now.values, was.values) if was and now else (),
            )
